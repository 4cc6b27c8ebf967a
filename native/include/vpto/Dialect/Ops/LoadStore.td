// The vector unit's accesses to UB.

#ifndef VPTO_DIALECT_OPS_LOADSTORE_TD
#define VPTO_DIALECT_OPS_LOADSTORE_TD

include "vpto/Dialect/OpBase.td"

defvar Source = Reads<BufferIn<LooseUB>>;
defvar SourcePtr = Reads<PtrIn<LooseUB>>;
defvar Destination = Writes<BufferIn<LooseUB>>;
defvar DestinationPtr = Writes<PtrIn<LooseUB>>;

class AccessOp<string mnemonic, string meaning, dag inputs, dag outputs = (outs), list<Rule> rules = []>
    : PTO_VectorUnitOp<mnemonic, meaning, [], inputs, outputs, rules>;

//===- At an offset -------------------------------------------------------===//

// With an `updated_base` result, the access is at the base, which then advances by the offset.
defvar UpdatedBase = (outs Optional<Buffer>:$updated_base);

def VldsOp : AccessOp<"vlds", "Load a vector",
  (ins Source:$source, Index:$offset, OptionalAttr<StrAttr>:$dist), !con((outs VReg:$result), UpdatedBase),
  [SameType<["source", "updated_base"]>,
   OneOf<"dist", ["NORM", "BRC_B8", "BRC_B16", "BRC_B32", "BRC_BLK", "US_B8", "US_B16", "DS_B8", "DS_B16", "UNPK_B8",
                  "UNPK_B16", "UNPK_B32", "UNPK4", "E2B_B16", "E2B_B32", "SPLT4CHN", "SPLT2CHN_B8", "SPLT2CHN_B16"]>]> {
  let assemblyFormat = [{
    $source `[` $offset `]` attr-dict `:` type($source) `->` qualified(type($result)) (`,` type($updated_base)^)?
  }];
}

def VstsOp : AccessOp<"vsts", "Store the active lanes of a vector",
  (ins VReg:$value, Destination:$destination, Index:$offset, OptionalAttr<StrAttr>:$dist, Mask:$mask), UpdatedBase,
  [SameType<["destination", "updated_base"]>,
   OneOf<"dist", ["NORM_B8", "NORM_B16", "NORM_B32", "1PT_B8", "1PT_B16", "1PT_B32", "PK_B16", "PK_B32", "PK_B64",
                  "PK4_B32", "MRG4CHN_B8", "MRG2CHN_B8", "MRG2CHN_B16"]>,
   Rule<"maskFitsDistribution">]> {
  let assemblyFormat = "$value `,` $destination `[` $offset `]` `,` $mask attr-dict `:` " #
                       Types<["value", "destination", "mask"]>.format # " (`->` type($updated_base)^)?";
}

// One whose usual syntax has `%buffer[%offset]` in place of `%buffer, %offset`.
class IndexedOp<string mnemonic, string meaning, dag inputs, dag outputs, list<Rule> rules>
    : AccessOp<mnemonic, meaning, inputs, outputs, rules> {
  let assemblyFormat = !subst("`,` $offset", "`[` $offset `]`", UsualSyntax<inputs, outputs>.format);
}

def Vldsx2Op : IndexedOp<"vldsx2", "Load two vectors, parting the even elements from the odd",
  (ins Source:$source, Index:$offset, StrAttr:$dist), (outs VReg:$low, VReg:$high),
  [SameType<["low", "high"]>, OneOf<"dist", ["BDINTLV", "DINTLV_B8", "DINTLV_B16", "DINTLV_B32"]>]>;

def Vstsx2Op : IndexedOp<"vstsx2", "Store two vectors, interleaved",
  (ins VReg:$low, VReg:$high, Destination:$destination, Index:$offset, StrAttr:$dist, Mask:$mask), (outs),
  [SameType<["low", "high"]>, MaskFits<"low">, OneOf<"dist", ["INTLV_B8", "INTLV_B16", "INTLV_B32"]>]>;

class MaskLoadOp<string mnemonic, string meaning, list<Rule> rules = []>
    : IndexedOp<mnemonic, meaning, (ins Source:$source, Index:$offset, StrAttr:$dist), (outs Mask:$result),
                !listconcat(rules, [OneOf<"dist", ["NORM", "US", "DS"]>])>;

class MaskStoreOp<string mnemonic, string meaning, list<Rule> rules = []>
    : IndexedOp<mnemonic, meaning, (ins Mask:$value, Destination:$destination, Index:$offset, StrAttr:$dist), (outs),
                !listconcat(rules, [OneOf<"dist", ["NORM", "PK"]>])>;

def PldsOp : MaskLoadOp<"plds", "Load a mask">;
def PldiOp : MaskLoadOp<"pldi", "Load a mask from an immediate offset", [IsConstant<"offset">]>;
def PstsOp : MaskStoreOp<"psts", "Store a mask">;
def PstiOp : MaskStoreOp<"psti", "Store a mask at an immediate offset", [IsConstant<"offset">]>;

//===- Scattered ----------------------------------------------------------===//

def VsldbOp : AccessOp<"vsldb", "Load 32-byte blocks at a stride",
  (ins Source:$source, I16:$block_stride, I16:$repeat_stride, Mask:$mask), (outs VReg:$result), [MaskFits<"result">]>;

defvar BlockStoreInputs = (ins VReg:$value, Destination:$destination, I16:$block_stride, I16:$repeat_stride, Mask:$mask);
def VsstbOp : AccessOp<"vsstb", "Store 32-byte blocks at a stride", BlockStoreInputs, UpdatedBase,
                       [SameType<["destination", "updated_base"]>, MaskFits<"value">]> {
  let assemblyFormat = UsualSyntax<BlockStoreInputs, (outs)>.format # " (`->` type($updated_base)^)?";
}

class GatherOp<string mnemonic, string meaning, Type indices, Type masks = Mask, list<Rule> rules = []>
    : AccessOp<mnemonic, meaning, (ins SourcePtr:$source, VRegOf<indices>:$offsets, masks:$mask), (outs VReg:$result),
               !listconcat([SameWidth<"offsets", "result">], rules)>;

def Vgather2Op : GatherOp<"vgather2", "Load each lane from its own offset", Ints>;
def Vgather2BcOp : GatherOp<"vgather2_bc", "Gather by 32-bit offsets", Ints32, Mask, [MaskFits<"result">]>;
def VgatherbOp : GatherOp<"vgatherb", "Load each 32-byte block from its own byte offset", Ints32, MaskOf<32>>;

def VscatterOp : AccessOp<"vscatter", "Store each lane at its own offset",
  (ins VReg:$value, DestinationPtr:$destination, VRegOf<Ints32>:$offsets, Mask:$mask), (outs),
  [SameWidth<"offsets", "value">]>;

//===- Unaligned streams --------------------------------------------------===//

// Each stream needs a state of its own, so two that start alike must never be merged.
defvar FreshAlign = Res<Align, "", [MemAlloc<AlignRegisters>]>;

class StartsStream : Rule<"startsAlignChain">;
class InStream<string state> : RuleOn<"continuesAlignChain", [state]>;

def VldasOp : AccessOp<"vldas", "Start a stream of unaligned loads",
  (ins SourcePtr:$source), (outs FreshAlign:$result), [StartsStream<>]>;

def VldusOp : AccessOp<"vldus", "Load a vector from an unaligned address",
  (ins SourcePtr:$source, Align:$align), (outs VReg:$result, Align:$updated_align), [InStream<"align">]>;

def InitAlignOp : AccessOp<"init_align", "Start a stream of unaligned stores",
  (ins), (outs FreshAlign:$result), [StartsStream<>]>;

def VstusOp : AccessOp<"vstus", "Append a count of leading lanes to a stream",
  (ins Align:$align_in, I32:$offset, VReg:$value, DestinationPtr:$base), (outs Align:$align_out),
  [InStream<"align_in">]>;

def VsturOp : PTO_VectorUnitOp<"vstur", "Append squeezed lanes to a stream, at the offset in register AR",
  [MemoryEffects<[MemRead<ControlRegisters>, MemWrite<ControlRegisters>]>],
  (ins Align:$align_in, VReg:$value, DestinationPtr:$base, StrAttr:$mode), (outs Align:$align_out),
  [InStream<"align_in">, OneOf<"mode", ["POST_UPDATE", "NO_POST_UPDATE"]>]>;

defvar MaskWords = Holding<PtrIn<LooseUB>, Elements<[UI16, UI32, I16, I32], "ui16 or ui32">>;
def PstuOp : AccessOp<"pstu", "Append a mask to a stream",
  (ins Align:$align_in, Mask:$value, Writes<MaskWords>:$base), (outs Align:$align_out, Ptr:$base_out),
  [InStream<"align_in">, SameType<["base", "base_out"]>, Rule<"maskFitsWords">]>;

def VstasOp : AccessOp<"vstas", "Flush a stream at an offset",
  (ins Align:$value, Destination:$destination, I32:$offset), (outs), [InStream<"value">]>;

def VstarOp : PTO_VectorUnitOp<"vstar", "Flush a stream at the offset in register AR", [ReadsControl],
  (ins Align:$value, Destination:$destination), (outs), [InStream<"value">]>;

def SprclrOp : PTO_VectorUnitOp<"sprclr", "Clear a special register", [WritesControl],
  (ins StrAttr:$spr), (outs), [OneOf<"spr", ["AR"]>, Rule<"inWrittenScope">]>;

//===- Sorting, from UB to UB ---------------------------------------------===//

def VbitsortOp : PTO_Op<"vbitsort", "Sort each group of 32 scores, with their indices",
  [RunsOn<"V">, RefusesVectorScope],
  (ins Writes<PtrIn<UB>>:$destination, Reads<PtrIn<UB>>:$source, Reads<PtrIn<UB>>:$indices, Index:$repeat_times)>;

def Vmrgsort4Op : PTO_Op<"vmrgsort4", "Merge up to four sorted lists",
  [RunsOn<"V">, RefusesVectorScope, WritesControl],
  (ins Writes<Holding<PtrIn<UB>, F16OrF32>>:$destination, Reads<PtrIn<UB>>:$source0, Reads<PtrIn<UB>>:$source1,
       Reads<PtrIn<UB>>:$source2, Reads<PtrIn<UB>>:$source3, I64:$count, I64:$config), (outs),
  [SameElements<["destination", "source0", "source1", "source2", "source3"]>]>;

#endif // VPTO_DIALECT_OPS_LOADSTORE_TD
