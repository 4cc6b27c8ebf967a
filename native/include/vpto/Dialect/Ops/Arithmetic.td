// Lane-wise arithmetic and comparison of vectors.

#ifndef VPTO_DIALECT_OPS_ARITHMETIC_TD
#define VPTO_DIALECT_OPS_ARITHMETIC_TD

include "vpto/Dialect/Ops/Documented.td"

//===- One vector ---------------------------------------------------------===//

def VabsOp : UnaryOp<"vabs", "Absolute value of each lane", AnyElement>, DocumentedFor<SignedIntegers # BasicFloats>;
def VexpOp : UnaryOp<"vexp", "Exponential of each lane">, DocumentedFor<BasicFloats>;
def VlnOp : UnaryOp<"vln", "Natural logarithm of each lane">, DocumentedFor<BasicFloats>;
def VnegOp : UnaryOp<"vneg", "Negate each lane", ArithmeticElement, AnyMask>, DocumentedFor<Integers # BasicFloats>;
def VnotOp : UnaryOp<"vnot", "Invert the bits of each lane">, DocumentedFor<AllIntegers>;
def VreluOp : UnaryOp<"vrelu", "Zero the negative lanes", Elements<[I32, SI32, F16, F32], "i32, si32, f16 or f32">>;
def VsqrtOp : UnaryOp<"vsqrt", "Square root of each lane">, DocumentedFor<BasicFloats>;

//===- Two vectors --------------------------------------------------------===//

class BinaryOp<string mnemonic, string doc, Type elements = ArithmeticElement, list<Rule> masking = [MaskFits<"lhs">]>
    : PTO_RegisterOp<mnemonic, doc, (ins VRegOf<elements>:$lhs, VReg:$rhs, Mask:$mask), (outs VReg:$result),
                     !listconcat([SameType<["lhs", "rhs", "result"]>], masking)>;

def VaddOp : BinaryOp<"vadd", "Add lane by lane">, DocumentedFor<AllIntegers # AllFloats>;
def VsubOp : BinaryOp<"vsub", "Subtract lane by lane">, DocumentedFor<AllIntegers # AllFloats>;
def VmulOp : BinaryOp<"vmul", "Multiply lane by lane">, DocumentedFor<["i16", "i32", "ui16", "ui32"] # AllFloats>;
def VdivOp : BinaryOp<"vdiv", "Divide lane by lane">, DocumentedFor<["i16", "i32"] # BasicFloats>;
def VmaxOp : BinaryOp<"vmax", "The greater of each pair of lanes", AnyElement>, DocumentedFor<Integers # AllFloats>;
def VminOp : BinaryOp<"vmin", "The lesser of each pair of lanes", AnyElement>, DocumentedFor<Integers # AllFloats>;
def VandOp : BinaryOp<"vand", "Bitwise AND", AnyElement>;
def VorOp : BinaryOp<"vor", "Bitwise OR", AnyElement>;
def VxorOp : BinaryOp<"vxor", "Bitwise exclusive OR", AnyElement>;
def VpreluOp : BinaryOp<"vprelu", "Scale each negative lane by its own slope", F16OrF32, AnyMask>;

// ptoas 0.49 needs counts of the same type as the lanes, and 0.60 needs signed ones.
class LaneShiftOp<string mnemonic, string doc>
    : PTO_RegisterOp<mnemonic, doc, (ins VRegOf<Ints>:$lhs, VRegOf<Ints>:$rhs, Mask:$mask), (outs VReg:$result),
                     [SameType<["lhs", "result"]>, SameWidth<"lhs", "rhs">, MaskFits<"lhs">]>;

def VshlOp : LaneShiftOp<"vshl", "Shift each lane left by its own count">;
def VshrOp : LaneShiftOp<"vshr", "Shift each lane right by its own count">;

def VmullOp : PTO_RegisterOp<"vmull", "Multiply to the low and high halves of the full product",
  (ins VRegOf<Ints32>:$lhs, VReg:$rhs, Mask:$mask), (outs VReg:$low, VReg:$high),
  [SameType<["lhs", "rhs", "low", "high"]>, MaskFits<"lhs">]>;

class CarryOp<string mnemonic, string doc, dag carryIn = (ins)>
    : PTO_RegisterOp<mnemonic, doc, !con((ins VRegOf<Ints32>:$lhs, VReg:$rhs), carryIn, (ins MaskOf<32>:$mask)),
                     (outs VReg:$result, MaskOf<32>:$carry), [SameType<["lhs", "rhs", "result"]>]>;

def VaddcOp : CarryOp<"vaddc", "Add, and return the carries">;
def VsubcOp : CarryOp<"vsubc", "Subtract, and return the carries">;
def VaddcsOp : CarryOp<"vaddcs", "Add with carries in and out", (ins MaskOf<32>:$carry_in)>;
def VsubcsOp : CarryOp<"vsubcs", "Subtract with carries in and out", (ins MaskOf<32>:$carry_in)>;

//===- A vector and a scalar ----------------------------------------------===//

class WithScalarOp<string mnemonic, string doc>
    : PTO_RegisterOp<mnemonic, doc, (ins VRegOf<ArithmeticElement>:$input, AnyType:$scalar, Mask:$mask),
                     (outs VReg:$result), [SameType<["input", "result"]>, ScalarFits<"scalar", "input">]>;

def VaddsOp : WithScalarOp<"vadds", "Add a scalar to each lane">, DocumentedFor<Integers # AllFloats>;
def VmulsOp : WithScalarOp<"vmuls", "Multiply each lane by a scalar">;
def VmaxsOp : WithScalarOp<"vmaxs", "The greater of each lane and a scalar">;
def VminsOp : WithScalarOp<"vmins", "The lesser of each lane and a scalar">;
def VlreluOp : WithScalarOp<"vlrelu", "Scale the negative lanes by a scalar">, DocumentedFor<BasicFloats>;

class ShiftOp<string mnemonic, string doc>
    : PTO_RegisterOp<mnemonic, doc, (ins VRegOf<Ints>:$input, I16:$scalar, Mask:$mask), (outs VReg:$result),
                     [SameType<["input", "result"]>]>;

def VshlsOp : ShiftOp<"vshls", "Shift each lane left by one count">;
def VshrsOp : ShiftOp<"vshrs", "Shift each lane right by one count">;

//===- Fused ops ----------------------------------------------------------===//

class TernaryOp<string mnemonic, string doc, Type elements, list<Rule> masking>
    : PTO_RegisterOp<mnemonic, doc, (ins VRegOf<elements>:$acc, VReg:$lhs, VReg:$rhs, Mask:$mask),
                     (outs VReg:$result), !listconcat([SameType<["acc", "lhs", "rhs", "result"]>], masking)>;

def VmulaOp : TernaryOp<"vmula", "Add a product to an accumulator", AnyElement, [MaskFits<"lhs">]>;
def VmaddOp : TernaryOp<"vmadd", "Multiply an accumulator, then add", Floats, AnyMask>;

def VaxpyOp : PTO_RegisterOp<"vaxpy", "Scale one vector and add another",
  (ins VRegOf<F16OrF32>:$src0, VReg:$src1, AnyType:$alpha, Mask:$mask), (outs VReg:$result),
  [SameType<["src0", "src1", "result"]>, ScalarFits<"alpha", "src0">, MaskFits<"src0">]>;

def VexpdifOp : PTO_RegisterOp<"vexpdif", "Exponential of a difference, in f32",
  (ins VRegOf<F16OrF32>:$input, VReg:$max, Mask:$mask, StrAttr:$part), (outs VRegOf<F32>:$result),
  [SameType<["input", "max"]>, MaskFits<"input">, OneOf<"part", ["EVEN", "ODD"]>]>;

class ThenConvertOp<string mnemonic, string doc>
    : PTO_RegisterOp<mnemonic, doc, (ins VRegOf<IntsOrFloats>:$lhs, VReg:$rhs), (outs VRegOf<IntsOrFloats>:$result),
                     [SameType<["lhs", "rhs"]>]>;

def VaddreluconvOp : ThenConvertOp<"vaddreluconv", "Add, zero the negative lanes, and convert">;
def VmulconvOp : ThenConvertOp<"vmulconv", "Multiply and convert">;

//===- Comparison and selection -------------------------------------------===//

class CompareOp<string mnemonic, string doc, dag compared, Rule typeRule>
    : PTO_RegisterOp<mnemonic, doc, !con(compared, (ins Mask:$mask, StrAttr:$cmp_mode)), (outs Mask:$result),
                     [typeRule, MaskFits<!getdagname(compared, 0)>, SameType<["mask", "result"]>,
                      OneOf<"cmp_mode", ["eq", "ne", "lt", "le", "gt", "ge"]>]>;

def VcmpOp : CompareOp<"vcmp", "Compare lane by lane", (ins VReg:$src0, VReg:$src1), SameType<["src0", "src1"]>>;
def VcmpsOp : CompareOp<"vcmps", "Compare with a scalar",
  (ins VReg:$src, AnyType:$scalar), ScalarFits<"scalar", "src">>;

def VselOp : PTO_RegisterOp<"vsel", "The first vector's lane where the mask is set, else the second's",
  (ins VRegOf<ArithmeticElement>:$src0, VReg:$src1, Mask:$mask), (outs VReg:$result),
  [SameType<["src0", "src1", "result"]>, MaskFits<"src0">]>;

#endif // VPTO_DIALECT_OPS_ARITHMETIC_TD
