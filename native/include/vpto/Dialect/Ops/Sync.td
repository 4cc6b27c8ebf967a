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

class DynamicFlagOp<string mnemonic, string doc>
    : PTO_Op<mnemonic, doc, [], (ins PTO_PipeAttr:$src_pipe, PTO_PipeAttr:$dst_pipe, Index:$event_id)> {
  let assemblyFormat = "`[` $src_pipe `,` $dst_pipe `,` $event_id `]` attr-dict";
  let ranges = [Range<["event_id"], 0, 7>];
}

def SetFlagDynOp : DynamicFlagOp<"set_flag_dyn", "Set a flag whose number is a value">;
def WaitFlagDynOp : DynamicFlagOp<"wait_flag_dyn", "Wait for a flag whose number is a value">;

def BarrierOp : PTO_Op<"barrier", "Wait until a pipe has finished its earlier ops", [], (ins PTO_PipeAttr:$pipe)>;

def MemBarOp : PTO_VectorUnitOp<"mem_bar", "Order accesses to UB within a vector scope", [],
                                (ins PTO_MemBarKindAttr:$kind)> {
  let assemblyFormat = "custom<Quoted>($kind) attr-dict";
}

class BufferLockOp<string mnemonic, string doc, dag buffer, list<Rule> rules = []>
    : PTO_Op<mnemonic, doc, [], !con((ins PTO_PipeAttr:$op_type), buffer, (ins DefaultValuedAttr<I32Attr, "0">:$mode)),
             (outs), !listconcat([Rule<"onePipe", ["getOpType()"]>], rules, [InRange<"mode", 0x7fffffff>])> {
  let assemblyFormat = "custom<BufferLock>($op_type, $buf_id, $mode) attr-dict";
}

def GetBufOp : BufferLockOp<"get_buf", "Block a pipe until a numbered buffer is free, then acquire it",
                            (ins I32Attr:$buf_id), [InRange<"buf_id", 31>]>;
def RlsBufOp : BufferLockOp<"rls_buf", "Release a numbered buffer once a pipe has finished using it",
                            (ins I32Attr:$buf_id), [InRange<"buf_id", 31>]>;
let ranges = [Range<["buf_id"], 0, 31>] in {
  def GetBufDynOp : BufferLockOp<"get_buf_dyn", "Acquire a buffer whose number is a value", (ins Index:$buf_id)>;
  def RlsBufDynOp : BufferLockOp<"rls_buf_dyn", "Release a buffer whose number is a value", (ins Index:$buf_id)>;
}

//===- Between cores ------------------------------------------------------===//

class CoreSyncOp<string mnemonic, string doc, int lastEvent, dag options = (ins), list<Rule> rules = []>
    : PTO_Op<mnemonic, doc, [],
             !con((ins PTO_PipeAttr:$pipe, OptionalAttr<I32Attr>:$event_id), options,
                  (ins Optional<Index>:$event_id_dyn)),
             (outs),
             !listconcat([Rule<"oneEventId", ["getEventIdAttr()", "getEventIdDyn()"]>, InRange<"event_id", lastEvent>,
                          OneOf<"pipe", ["PIPE_FIX", "PIPE_MTE1", "PIPE_MTE2", "PIPE_MTE3", "PIPE_V"],
                                "stringifyPipe(getPipe())">], rules)> {
  let assemblyFormat = "custom<Angled>($pipe) `,` custom<EventId>($event_id, $event_id_dyn) attr-dict";
  let ranges = [Range<["event_id_dyn"], 0, lastEvent>];
}

// These two have their meaning in ptoas 0.49, where they stay within a block. In 0.60 they signal across blocks.
defvar FftsMode = (ins OptionalAttr<I32Attr>:$ffts_mode);
def SyncSetOp : CoreSyncOp<"sync.set", "Signal another core", 31, FftsMode, [InRange<"ffts_mode", 2>]>;
def SyncWaitOp : CoreSyncOp<"sync.wait", "Block a pipe until another core signals", 31, FftsMode,
                            [InRange<"ffts_mode", 2>]>;

def SetIntraBlockOp : CoreSyncOp<"set_intra_block", "Signal another core of this block", 31>;
def WaitIntraBlockOp : CoreSyncOp<"wait_intra_block", "Block a pipe until another core of this block signals", 31>;

def SetCrossBlockOp : CoreSyncOp<"set_cross_block", "Signal the cores of this kind in all blocks", 15,
                                 (ins DefaultValuedAttr<I32Attr, "0">:$ffts_mode), [InRange<"ffts_mode", 0>]>;
def WaitCrossBlockOp : CoreSyncOp<"wait_cross_block", "Block a pipe until the cores of this kind in all blocks signal",
                                  15>;

def SetFftsOp : PTO_Op<"set_ffts", "Set the address through which blocks signal each other", [], (ins Ptr:$ffts)> {
  let assemblyFormat = "$ffts attr-dict `:` custom<Pointer>(type($ffts))";
}

//===- Memory barriers and the data cache ---------------------------------===//

def DsbOp : PTO_Op<"dsb", "Wait until earlier scalar accesses to a memory are complete", [],
                   (ins PTO_DsbMemoryAttr:$mem)> {
  let assemblyFormat = "custom<Quoted>($mem) attr-dict";
}

def FenceBarrierAllOp : PTO_Op<"fence.barrier_all", "Order all earlier accesses before all later ones", [],
                               (ins PTO_FenceScopeAttr:$scope)>;

def GMOrUB : Memory<Or<[GM.predicate, UB.predicate]>, "GM or UB">;

def DcciOp : PTO_Op<"dcci", "Write back and invalidate the data cache", [],
  (ins BufferIn<GMOrUB>:$ptr, PTO_CacheExtentAttr:$cache, OptionalAttr<PTO_CacheLinesAttr>:$dst)> {
  let assemblyFormat = "$ptr custom<Quoted>($cache) (`,` custom<Quoted>($dst)^)? attr-dict `:` type($ptr)";
}

def CmoCacheInvalidOp : PTO_Op<"cmo.cacheinvalid", "Invalidate one line of the data cache, or all of it", [],
  (ins Optional<NotOnChip<AnyTypeOf<[Buffer, AnyView], "a buffer or view">>>:$addr, PTO_AddressSpaceAttr:$space),
  (outs), [OneOf<"space", ["gm", "zero"], "stringifyAddressSpace(getSpace())">]> {
  let assemblyFormat = "custom<CacheTarget>($addr, type($addr), $space) attr-dict";
}

#endif // VPTO_DIALECT_OPS_SYNC_TD
