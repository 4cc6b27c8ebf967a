// Streams of unaligned loads and stores.

#ifndef VPTO_DIALECT_OPS_UNALIGNED_TD
#define VPTO_DIALECT_OPS_UNALIGNED_TD

include "vpto/Dialect/Ops/AccessBase.td"

// Each stream needs a state of its own, so two that start alike must never be merged.
defvar FreshAlign = Res<Align, "", [MemAlloc<AlignRegisters>]>;

class StartsStream : Rule<"startsAlignChain">;
class InStream<string state> : RuleOn<"continuesAlignChain", [state]>;

def VldasOp : AccessOp<"vldas", "Start a stream of unaligned loads",
  (ins SourcePtr:$source), (outs FreshAlign:$result), [StartsStream<>]>;

def VldusOp : AccessOp<"vldus", "Load a vector from an unaligned address",
  (ins SourcePtr:$source, Align:$align, Optional<Index>:$increment),
  !con((outs VReg:$result, Align:$updated_align), UpdatedBase),
  [InStream<"align">, RuleOnAll<"allOrNone", ["increment", "updated_base"]>, SameType<["source", "updated_base"]>]> {
  let assemblyFormat = "$source `,` $align (`,` $increment^)? attr-dict `:` " # Types<["source", "align"]>.format #
                       " (`,` type($increment)^)? `->` " # Types<["result", "updated_align"]>.format #
                       " (`,` type($updated_base)^)?";
}

def InitAlignOp : AccessOp<"init_align", "Start a stream of unaligned stores",
  (ins), (outs FreshAlign:$result), [StartsStream<>]>;

def VstusOp : PostUpdateOp<"vstus", "Append a count of leading lanes to a stream", "base",
  (ins Align:$align_in, I32:$offset, VReg:$value, DestinationPtr:$base), (outs Align:$align_out),
  [InStream<"align_in">]>;

def VsturOp : PTO_VectorUnitOp<"vstur", "Append squeezed lanes to a stream, at the offset in register AR",
  [MemoryEffects<[MemRead<ControlRegisters>, MemWrite<ControlRegisters>]>],
  (ins Align:$align_in, VReg:$value, DestinationPtr:$base, StrAttr:$mode), (outs Align:$align_out),
  [InStream<"align_in">, OneOf<"mode", ["POST_UPDATE", "NO_POST_UPDATE"]>]>;

defvar MaskWords = BufferOf<PtrIn<LenientUB>, Elements<[UI16, UI32, I16, I32], "ui16 or ui32">>;
def PstuOp : AccessOp<"pstu", "Append a mask to a stream",
  (ins Align:$align_in, Mask:$value, Writes<MaskWords>:$base), (outs Align:$align_out, Ptr:$base_out),
  [InStream<"align_in">, SameType<["base", "base_out"]>, Rule<"maskFitsWords">]>;

def VstasOp : PostUpdateOp<"vstas", "Flush a stream at an offset", "destination",
  (ins Align:$value, Destination:$destination, I32:$offset), (outs), [InStream<"value">]>;

def VstarOp : PTO_VectorUnitOp<"vstar", "Flush a stream at the offset in register AR", [ReadsControl],
  (ins Align:$value, Destination:$destination), (outs), [InStream<"value">]>;

def SprclrOp : PTO_VectorUnitOp<"sprclr", "Clear a special register", [WritesControl],
  (ins StrAttr:$spr), (outs), [OneOf<"spr", ["AR"]>, Rule<"inExplicitScope">]>;

defvar RegisterWord = BufferOf<PtrIn<UB>, Elements<[UI32, I32], "ui32 or i32">>;

class RegisterStoreOp<string mnemonic, string doc, list<Rule> rules = []>
    : IndexedOp<mnemonic, doc, "destination", (ins StrAttr:$spr, Writes<RegisterWord>:$destination, I32:$offset),
                (outs), !listconcat(rules, [OneOf<"spr", ["AR"]>, Rule<"inExplicitScope">]), [ReadsControl]>;

def SprstsOp : RegisterStoreOp<"sprsts", "Store a special register at an offset in bytes">;
def SprstiOp : RegisterStoreOp<"sprsti", "Store a special register at an immediate offset in words",
                               [IsConstant<"offset">]> {
  let ranges = [SignedBits<["offset"], 8>];
}

#endif // VPTO_DIALECT_OPS_UNALIGNED_TD
