// Synchronisation. These ops declare no memory effects, so that no pass drops them or moves an access across them.

#ifndef VPTO_DIALECT_OPS_SYNC_TD
#define VPTO_DIALECT_OPS_SYNC_TD

include "vpto/Dialect/OpBase.td"

class InRange<string attribute, int last> : Rule<"inRange", ["\"" # attribute # "\"", Get<attribute # "_attr">.cpp,
                                                             !cast<string>(last)]>;

//===- Within a core ------------------------------------------------------===//

class FlagOp<string mnemonic, string doc>
    : PTO_Op<mnemonic, doc, [], (ins PTO_PipeAttr:$src_pipe, PTO_PipeAttr:$dst_pipe, PTO_EventAttr:$event_id)> {
  let assemblyFormat = "`[` custom<Flag>($src_pipe, $dst_pipe, $event_id) `]` attr-dict";
}

def SetFlagOp : FlagOp<"set_flag", "Set a flag once the source pipe has finished its earlier ops">;
def WaitFlagOp : FlagOp<"wait_flag", "Block the destination pipe until a flag is set, then clear it">;

def BarrierOp : PTO_Op<"barrier", "Wait until a pipe has finished its earlier ops", [], (ins PTO_PipeAttr:$pipe)>;

def MemBarOp : PTO_VectorUnitOp<"mem_bar", "Order accesses to UB within a vector scope", [],
                                (ins PTO_MemBarKindAttr:$kind)> {
  let assemblyFormat = "custom<Quoted>($kind) attr-dict";
}

class BufferLockOp<string mnemonic, string doc>
    : PTO_Op<mnemonic, doc, [], (ins PTO_PipeAttr:$op_type, I32Attr:$buf_id, DefaultValuedAttr<I32Attr, "0">:$mode),
             (outs), [Rule<"onePipe", ["getOpType()"]>, InRange<"buf_id", 31>, InRange<"mode", 0x7fffffff>]> {
  let assemblyFormat = "custom<BufferLock>($op_type, $buf_id, $mode) attr-dict";
}

def GetBufOp : BufferLockOp<"get_buf", "Block a pipe until a numbered buffer is free, then acquire it">;
def RlsBufOp : BufferLockOp<"rls_buf", "Release a numbered buffer once a pipe has finished using it">;

//===- Between cores ------------------------------------------------------===//

class CoreSyncOp<string mnemonic, string doc, list<string> pipes, dag options = (ins), list<Rule> rules = []>
    : PTO_Op<mnemonic, doc, [],
             !con((ins PTO_PipeAttr:$pipe, OptionalAttr<I32Attr>:$event_id), options,
                  (ins Optional<Index>:$event_id_dyn)),
             (outs),
             !listconcat([Rule<"oneEventId", ["getEventIdAttr()", "getEventIdDyn()"]>,
                          OneOf<"pipe", !foreach(pipe, pipes, "PIPE_" # pipe), "stringifyPipe(getPipe())">], rules)> {
  let assemblyFormat = "custom<Angled>($pipe) `,` custom<EventId>($event_id, $event_id_dyn) attr-dict";
}

def SyncSetOp : CoreSyncOp<"sync.set", "Signal another core", ["FIX", "MTE3"],
                           (ins OptionalAttr<I32Attr>:$ffts_mode), [InRange<"ffts_mode", 2>]>;
def SyncWaitOp : CoreSyncOp<"sync.wait", "Block a pipe until another core signals",
                            ["FIX", "MTE1", "MTE2", "MTE3", "V"]>;

#endif // VPTO_DIALECT_OPS_SYNC_TD
