// Reductions across the lanes of a vector.

#ifndef VPTO_DIALECT_OPS_REDUCTION_TD
#define VPTO_DIALECT_OPS_REDUCTION_TD

include "vpto/Dialect/Ops/Documented.td"

def VcmaxOp : UnaryOp<"vcmax", "The greatest lane and its index", AnyElement>, DocumentedFor<Integers # BasicFloats>;
def VcminOp : UnaryOp<"vcmin", "The least lane and its index", AnyElement>, DocumentedFor<Integers # BasicFloats>;
def VcgaddOp : UnaryOp<"vcgadd", "The sum of each 32-byte group", IntsOrF16F32, AnyMask>;
def VcgmaxOp : UnaryOp<"vcgmax", "The greatest lane of each 32-byte group", IntsOrF16F32, AnyMask>;
def VcgminOp : UnaryOp<"vcgmin", "The least lane of each 32-byte group", IntsOrF16F32, AnyMask>;
def VcpaddOp : UnaryOp<"vcpadd", "Partial sums of the lanes", F16OrF32, AnyMask>;

def VcaddOp : PTO_RegisterOp<"vcadd", "The sum of the lanes; integers of under 32 bits widen",
  (ins VRegOf<IntsOrF16F32>:$input, Mask:$mask), (outs VReg:$result),
  [RuleOn<"sumType", ["result", "input"]>, MaskFits<"input">]>;

class ExtremumOp<string mnemonic, string doc>
    : PTO_RegisterOp<mnemonic, doc, (ins VRegOf<IntsOrF16F32>:$input, Mask:$mask), (outs VReg:$value, Mask:$predicate),
                     [SameType<["input", "value"]>, SameType<["mask", "predicate"]>]>;

def VcbmaxOp : ExtremumOp<"vcbmax", "The greatest lane, and a mask of the lanes that equal it">;
def VcbminOp : ExtremumOp<"vcbmin", "The least lane, and a mask of the lanes that equal it">;

// A vector holds 128 of the 256 bins: the lower half if `bin` is 0, and the upper half if it is 1.
class HistogramOp<string mnemonic, string doc>
    : PTO_RegisterOp<mnemonic, doc,
                     (ins VRegOf<Elements<[AnyI16], "16-bit integers">>:$acc,
                          VRegOf<Elements<[AnyI8], "8-bit integers">>:$source, MaskOf<8>:$mask, I32:$bin),
                     (outs VReg:$result), [SameType<["acc", "result"]>]>;

def Dhistv2Op : HistogramOp<"dhistv2", "Add to each bin the count of lanes that equal it">;
def Chistv2Op : HistogramOp<"chistv2", "Add to each bin the count of lanes that do not exceed it">;

#endif // VPTO_DIALECT_OPS_REDUCTION_TD
