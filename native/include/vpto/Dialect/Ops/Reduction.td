// Reductions across the lanes of a vector.

#ifndef VPTO_DIALECT_OPS_REDUCTION_TD
#define VPTO_DIALECT_OPS_REDUCTION_TD

include "vpto/Dialect/OpBase.td"

def GroupReducible : Elements<[AnyI16, AnyI32, F16OrF32], "f16, f32, or integers of 16 or 32 bits">;

def VcmaxOp : UnaryOp<"vcmax", "The greatest lane and its index", AnyElement>;
def VcminOp : UnaryOp<"vcmin", "The least lane and its index", AnyElement>;
def VcgaddOp : UnaryOp<"vcgadd", "The sum of each 32-byte group", GroupReducible, AnyMask>;
def VcgmaxOp : UnaryOp<"vcgmax", "The greatest lane of each 32-byte group", GroupReducible, AnyMask>;
def VcgminOp : UnaryOp<"vcgmin", "The least lane of each 32-byte group", GroupReducible, AnyMask>;
def VcpaddOp : UnaryOp<"vcpadd", "Partial sums of the lanes", F16OrF32, AnyMask>;

def VcaddOp : PTO_RegisterOp<"vcadd", "The sum of the lanes; integers of under 32 bits widen",
  (ins VRegOf<IntsOrF16F32>:$input, Mask:$mask), (outs VReg:$result),
  [RuleOn<"sumType", ["result", "input"]>, MaskFits<"input">]>;

#endif // VPTO_DIALECT_OPS_REDUCTION_TD
