// Creating and combining masks.

#ifndef VPTO_DIALECT_OPS_MASK_TD
#define VPTO_DIALECT_OPS_MASK_TD

include "vpto/Dialect/OpBase.td"

defvar Patterns = !foreach(pattern, ["ALL", "ALLF", "H", "Q", "M3", "M4", "VL1", "VL2", "VL3", "VL4", "VL8", "VL16",
                                     "VL32", "VL64", "VL128"], "PAT_" # pattern);

class PatternOp<string stem, int width, string doc>
    : PTO_RegisterOp<stem # "_b" # width, doc, (ins StrAttr:$pattern), (outs MaskOf<width>:$result),
                     [OneOf<"pattern", Patterns>]>;

class MaskPairOp<string stem, int width, string doc>
    : PTO_RegisterOp<stem # "_b" # width, doc, (ins MaskOf<width>:$lhs, MaskOf<width>:$rhs),
                     (outs MaskOf<width>:$low, MaskOf<width>:$high)>;

foreach width = [8, 16, 32] in {
  def PsetB#width#Op : PatternOp<"pset", width, "A mask of a fixed pattern">;
  def PgeB#width#Op : PatternOp<"pge", width, "A mask of a fixed number of leading lanes">;
  def PintlvB#width#Op : MaskPairOp<"pintlv", width, "Interleave two masks">;
  def PdintlvB#width#Op : MaskPairOp<"pdintlv", width, "Deinterleave two masks into even and odd lanes">;
  def PltB#width#Op : PTO_RegisterOp<"plt_b" # width, "A tail mask, and the remaining count",
                                    (ins I32:$scalar), (outs MaskOf<width>:$mask, I32:$scalar_out)>;
  def PltmB#width#Op : PTO_RegisterOp<"pltm_b" # width, "The tail mask of one iteration of a loop over whole vectors",
                                     (ins I16:$loop, I32:$bound), (outs MaskOf<width>:$mask)>;
}

class MaskBinaryOp<string mnemonic, string doc, list<Rule> rules = []>
    : PTO_RegisterOp<mnemonic, doc, (ins Mask:$src0, Mask:$src1, Mask:$mask), (outs Mask:$result), rules>;

def PandOp : MaskBinaryOp<"pand", "AND of two masks">;
def PorOp : MaskBinaryOp<"por", "OR of two masks">;
def PxorOp : MaskBinaryOp<"pxor", "Exclusive OR of two masks">;
def PselOp : MaskBinaryOp<"psel", "Choose between two masks", [SameType<["src0", "src1", "mask", "result"]>]>;

def PnotOp : PTO_RegisterOp<"pnot", "Invert a mask",
  (ins Mask:$input, Mask:$mask), (outs Mask:$result), [SameType<["input", "mask", "result"]>]>;

def PbitcastOp : PTO_RegisterOp<"pbitcast", "The same bits, for lanes of another width",
  (ins Mask:$input), (outs Mask:$result)>;

class MaskResizeOp<string mnemonic, string doc, string wide, string narrow>
    : PTO_RegisterOp<mnemonic, doc, (ins Mask:$input, StrAttr:$part), (outs Mask:$result),
                     [RuleOn<"sameOrTwiceAsWide", [wide, narrow]>, OneOf<"part", Halves>]>;

def PpackOp : MaskResizeOp<"ppack", "Keep every other bit, in one half of a mask", "input", "result">;
def PunpackOp : MaskResizeOp<"punpack", "Spread one half of a mask over every other bit", "result", "input">;

#endif // VPTO_DIALECT_OPS_MASK_TD
