// Filling and rearranging the lanes of vectors.

#ifndef VPTO_DIALECT_OPS_PERMUTE_TD
#define VPTO_DIALECT_OPS_PERMUTE_TD

include "vpto/Dialect/Ops/Documented.td"

//===- Filling ------------------------------------------------------------===//

def VbrOp : PTO_RegisterOp<"vbr", "A scalar in every lane",
  (ins AnyType:$value), (outs VReg:$result), [ScalarFits<"value", "result">]>, DocumentedFor<Integers # AllFloats>;

def VciOp : PTO_RegisterOp<"vci", "Consecutive numbers from a start",
  (ins AnyScalar:$index, OptionalAttr<StrAttr>:$order), (outs VRegOf<IntsOrF16F32>:$result),
  [ScalarFits<"index", "result">, OneOf<"order", ["ASC", "DESC"]>]>;

def VdupOp : PTO_RegisterOp<"vdup", "A scalar, or one end of a vector, in the active lanes",
  (ins AnyType:$input, Mask:$mask, OptionalAttr<StrAttr>:$position),
  (outs VRegOf<Elements<[Ints8To32, Floats], "f16, bf16, f32, or integers of 8 to 32 bits">>:$result),
  [Rule<"duplication">, MaskFits<"result">, OneOf<"position", ["LOWEST", "HIGHEST"]>]>;

//===- Rearrangement ------------------------------------------------------===//

def VpackOp : PTO_RegisterOp<"vpack", "Narrow the lanes into one half of a vector",
  (ins VRegOf<Ints>:$src, StrAttr:$part), (outs VRegOf<Elements<[UI8, UI16], "ui8 or ui16">>:$result),
  [TwiceAsWide<"src", "result">, OneOf<"part", Halves>]>;

class UnpackOp<string mnemonic, string doc>
    : PTO_RegisterOp<mnemonic, doc, (ins VRegOf<Ints>:$src, Index:$part), (outs VRegOf<Ints>:$result),
                     [TwiceAsWide<"result", "src">]> {
  let ranges = [Bits<["part"], 1>];
  let assemblyFormat = "$src `,` $part attr-dict `:` qualified(type($src)) `->` qualified(type($result))";
}

def VsunpackOp : UnpackOp<"vsunpack", "Sign-extend the lanes of one half">;
def VzunpackOp : UnpackOp<"vzunpack", "Zero-extend the lanes of one half">;

class InterleaveOp<string mnemonic, string doc>
    : PTO_RegisterOp<mnemonic, doc, (ins VReg:$lhs, VReg:$rhs), (outs VReg:$low, VReg:$high),
                     [SameType<["lhs", "rhs", "low", "high"]>]>;

def VintlvOp : InterleaveOp<"vintlv", "Interleave two vectors">;
def VdintlvOp : InterleaveOp<"vdintlv", "Deinterleave two vectors into even and odd lanes">;

class HalfInterleaveOp<string mnemonic, string doc>
    : PTO_RegisterOp<mnemonic, doc, (ins VReg:$lhs, VReg:$rhs, StrAttr:$part), (outs VReg:$result),
                     [SameType<["lhs", "rhs", "result"]>, OneOf<"part", Halves>]>;

def Vintlvv2Op : HalfInterleaveOp<"vintlvv2", "One of the results of `vintlv`">;
def Vdintlvv2Op : HalfInterleaveOp<"vdintlvv2", "One of the results of `vdintlv`">;

class PermuteOp<string mnemonic, string doc>
    : PTO_RegisterOp<mnemonic, doc, (ins VReg:$src0, VRegOf<Ints>:$src1), (outs VReg:$result),
                     [SameType<["src0", "result"]>, SameWidth<"src0", "src1">]>;

def VselrOp : PermuteOp<"vselr", "Pick lanes by index">;
def Vselrv2Op : PermuteOp<"vselrv2", "Pick lanes by index, in the second encoding">;

def VsqzOp : PTO_RegisterOp<"vsqz", "Move the active lanes to the front",
  (ins VRegOf<ArithmeticElement>:$input, Mask:$mask), (outs VReg:$result), [SameType<["input", "result"]>]>;

def VusqzOp : PTO_RegisterOp<"vusqz", "For each lane, the count of active lanes before it",
  (ins VRegOf<Elements<[I8, I16, I32, SI8, SI16, SI32], "signed integers of 8 to 32 bits">>:$src, Mask:$mask),
  (outs VReg:$result), [SameType<["src", "result"]>]>;

#endif // VPTO_DIALECT_OPS_PERMUTE_TD
