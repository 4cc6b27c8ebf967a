// The vector unit's loads from and stores to UB.

#ifndef VPTO_DIALECT_OPS_LOADSTORE_TD
#define VPTO_DIALECT_OPS_LOADSTORE_TD

include "vpto/Dialect/Ops/AccessBase.td"

//===- At an offset -------------------------------------------------------===//

def VldsOp : PostUpdateOp<"vlds", "Load a vector", "source",
  (ins Source:$source, Index:$offset, OptionalAttr<StrAttr>:$dist), (outs VReg:$result),
  [OneOf<"dist", ["NORM", "BRC_B8", "BRC_B16", "BRC_B32", "BRC_BLK", "US_B8", "US_B16", "DS_B8", "DS_B16", "UNPK_B8",
                  "UNPK_B16", "UNPK_B32", "UNPK4", "E2B_B16", "E2B_B32", "SPLT4CHN", "SPLT2CHN_B8", "SPLT2CHN_B16"]>]> {
  let assemblyFormat = [{
    $source `[` $offset `]` attr-dict `:` type($source) `->` qualified(type($result)) (`,` type($updated_base)^)?
  }];
}

def UvldOp : AccessOp<"uvld", "Load a vector from an unaligned address",
  (ins Source:$source, Index:$offset), (outs VReg:$result)> {
  let assemblyFormat = "$source `[` $offset `]` attr-dict `:` type($source) `->` qualified(type($result))";
}

def VstsOp : PostUpdateOp<"vsts", "Store the active lanes of a vector", "destination",
  (ins VReg:$value, Destination:$destination, Index:$offset, OptionalAttr<StrAttr>:$dist, Mask:$mask), (outs),
  [OneOf<"dist", ["NORM_B8", "NORM_B16", "NORM_B32", "1PT_B8", "1PT_B16", "1PT_B32", "PK_B16", "PK_B32", "PK_B64",
                  "PK4_B32", "MRG4CHN_B8", "MRG2CHN_B8", "MRG2CHN_B16"]>,
   Rule<"maskFitsDistribution">]> {
  let assemblyFormat = "$value `,` $destination `[` $offset `]` `,` $mask attr-dict `:` " #
                       Types<["value", "destination", "mask"]>.format # " (`->` type($updated_base)^)?";
}

def Vldsx2Op : IndexedOp<"vldsx2", "Load two vectors, deinterleaving even and odd elements", "source",
  (ins Source:$source, Index:$offset, StrAttr:$dist), (outs VReg:$low, VReg:$high),
  [SameType<["low", "high"]>, OneOf<"dist", ["BDINTLV", "DINTLV_B8", "DINTLV_B16", "DINTLV_B32"]>]>;

def Vstsx2Op : AccessOp<"vstsx2", "Store two vectors, interleaved",
  (ins VReg:$low, VReg:$high, Destination:$destination, Index:$offset, StrAttr:$dist, Mask:$mask), (outs),
  [SameType<["low", "high"]>, MaskFits<"low">, OneOf<"dist", ["INTLV_B8", "INTLV_B16", "INTLV_B32"]>]> {
  let assemblyFormat = Indexed<DefaultSyntax<arguments, results>.format>.format;
}

class MaskLoadOp<string mnemonic, string doc, list<Rule> rules = []>
    : IndexedOp<mnemonic, doc, "source", (ins Source:$source, Index:$offset, StrAttr:$dist), (outs Mask:$result),
                !listconcat(rules, [OneOf<"dist", ["NORM", "US", "DS"]>])>;

class MaskStoreOp<string mnemonic, string doc, list<Rule> rules = []>
    : IndexedOp<mnemonic, doc, "destination",
                (ins Mask:$value, Destination:$destination, Index:$offset, StrAttr:$dist), (outs),
                !listconcat(rules, [OneOf<"dist", ["NORM", "PK"]>])>;

def PldsOp : MaskLoadOp<"plds", "Load a mask">;
def PldiOp : MaskLoadOp<"pldi", "Load a mask from an immediate offset", [IsConstant<"offset">]>;
def PstsOp : MaskStoreOp<"psts", "Store a mask">;
def PstiOp : MaskStoreOp<"psti", "Store a mask at an immediate offset", [IsConstant<"offset">]>;

//===- Scattered ----------------------------------------------------------===//

def VsldbOp : PostUpdateOp<"vsldb", "Load 32-byte blocks at a stride", "source",
  (ins Source:$source, I16:$block_stride, I16:$repeat_stride, Mask:$mask), (outs VReg:$result), [MaskFits<"result">]>;

def VsstbOp : PostUpdateOp<"vsstb", "Store 32-byte blocks at a stride", "destination",
  (ins VReg:$value, Destination:$destination, I16:$block_stride, I16:$repeat_stride, Mask:$mask), (outs),
  [MaskFits<"value">]>;

class GatherOp<string mnemonic, string doc, Type indices, Type masks, list<Rule> rules>
    : AccessOp<mnemonic, doc, (ins SourcePtr:$source, VRegOf<indices>:$offsets, masks:$mask), (outs VReg:$result),
               rules>;

defvar OffsetPerLane = SameWidth<"offsets", "result">;

// From 8-bit elements it loads 128 lanes of 16 bits. ptoas 0.49 writes that with 8-bit offsets and an 8-bit result.
def Vgather2Op : GatherOp<"vgather2", "Load each lane from its own offset", Ints, Mask, [OffsetPerLane]>;
def Vgather2BcOp : GatherOp<"vgather2_bc", "Gather by 32-bit offsets", Ints32, Mask, [OffsetPerLane, MaskFits<"result">]>;
def VgatherbOp : GatherOp<"vgatherb", "Load each 32-byte block from its own byte offset", Ints32, MaskOf<32>, []>;

def VscatterOp : AccessOp<"vscatter", "Store each lane at its own offset",
  (ins VReg:$value, DestinationPtr:$destination, VRegOf<Ints>:$offsets, Mask:$mask), (outs),
  [RuleOn<"scatterOffsets", ["offsets", "value"]>]>;

#endif // VPTO_DIALECT_OPS_LOADSTORE_TD
