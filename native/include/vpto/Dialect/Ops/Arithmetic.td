// Arithmetic, comparison and reduction of vectors.

#ifndef VPTO_DIALECT_OPS_ARITHMETIC_TD
#define VPTO_DIALECT_OPS_ARITHMETIC_TD

include "vpto/Dialect/OpBase.td"

// ptoas lets some ops take a mask of any width. They pass this in place of `MaskFits`.
defvar AnyMask = []<Rule>;

//===- One vector ---------------------------------------------------------===//

class UnaryOp<string mnemonic, string meaning, Type elements = Computable, list<Rule> masking = [MaskFits<"input">]>
    : PTO_RegisterOp<mnemonic, meaning, (ins VRegOf<elements>:$input, Mask:$mask), (outs VReg:$result),
                     !listconcat([SameType<["input", "result"]>], masking)>;

def VabsOp : UnaryOp<"vabs", "Absolute value of each lane", AnyElement>;
def VexpOp : UnaryOp<"vexp", "Exponential of each lane">;
def VlnOp : UnaryOp<"vln", "Natural logarithm of each lane">;
def VnegOp : UnaryOp<"vneg", "Negate each lane", Computable, AnyMask>;
def VnotOp : UnaryOp<"vnot", "Invert the bits of each lane">;
def VreluOp : UnaryOp<"vrelu", "Zero the negative lanes", Elements<[I32, SI32, F16, F32], "i32, si32, f16 or f32">>;
def VsqrtOp : UnaryOp<"vsqrt", "Square root of each lane">;

//===- Two vectors --------------------------------------------------------===//

class BinaryOp<string mnemonic, string meaning, Type elements = Computable, list<Rule> masking = [MaskFits<"lhs">]>
    : PTO_RegisterOp<mnemonic, meaning, (ins VRegOf<elements>:$lhs, VReg:$rhs, Mask:$mask), (outs VReg:$result),
                     !listconcat([SameType<["lhs", "rhs", "result"]>], masking)>;

def VaddOp : BinaryOp<"vadd", "Add lane by lane">;
def VsubOp : BinaryOp<"vsub", "Subtract lane by lane">;
def VmulOp : BinaryOp<"vmul", "Multiply lane by lane">;
def VdivOp : BinaryOp<"vdiv", "Divide lane by lane">;
def VmaxOp : BinaryOp<"vmax", "The greater of each pair of lanes", AnyElement>;
def VminOp : BinaryOp<"vmin", "The lesser of each pair of lanes", AnyElement>;
def VandOp : BinaryOp<"vand", "Bitwise AND">;
def VorOp : BinaryOp<"vor", "Bitwise OR">;
def VxorOp : BinaryOp<"vxor", "Bitwise exclusive OR">;
def VshlOp : BinaryOp<"vshl", "Shift each lane left by its own count", Ints>;
def VshrOp : BinaryOp<"vshr", "Shift each lane right by its own count", Ints>;
def VpreluOp : BinaryOp<"vprelu", "Scale each negative lane by its own slope", F16OrF32, AnyMask>;

def VmullOp : PTO_RegisterOp<"vmull", "Multiply to the low and high halves of the full product",
  (ins VRegOf<Ints32>:$lhs, VReg:$rhs, Mask:$mask), (outs VReg:$low, VReg:$high),
  [SameType<["lhs", "rhs", "low", "high"]>, MaskFits<"lhs">]>;

class CarryOp<string mnemonic, string meaning, dag carryIn = (ins)>
    : PTO_RegisterOp<mnemonic, meaning, !con((ins VRegOf<Ints32>:$lhs, VReg:$rhs), carryIn, (ins MaskOf<32>:$mask)),
                     (outs VReg:$result, MaskOf<32>:$carry), [SameType<["lhs", "rhs", "result"]>]>;

def VaddcOp : CarryOp<"vaddc", "Add, and give the carries">;
def VsubcOp : CarryOp<"vsubc", "Subtract, and give the carries">;
def VaddcsOp : CarryOp<"vaddcs", "Add with carries in and out", (ins MaskOf<32>:$carry_in)>;
def VsubcsOp : CarryOp<"vsubcs", "Subtract with carries in and out", (ins MaskOf<32>:$carry_in)>;

//===- A vector and a scalar ----------------------------------------------===//

class WithScalarOp<string mnemonic, string meaning>
    : PTO_RegisterOp<mnemonic, meaning, (ins VRegOf<Computable>:$input, AnyType:$scalar, Mask:$mask),
                     (outs VReg:$result), [SameType<["input", "result"]>, ScalarFits<"scalar", "input">]>;

def VaddsOp : WithScalarOp<"vadds", "Add a scalar to each lane">;
def VmulsOp : WithScalarOp<"vmuls", "Multiply each lane by a scalar">;
def VmaxsOp : WithScalarOp<"vmaxs", "The greater of each lane and a scalar">;
def VminsOp : WithScalarOp<"vmins", "The lesser of each lane and a scalar">;
def VlreluOp : WithScalarOp<"vlrelu", "Scale the negative lanes by a scalar">;

class ShiftOp<string mnemonic, string meaning>
    : PTO_RegisterOp<mnemonic, meaning, (ins VRegOf<Ints>:$input, I16:$scalar, Mask:$mask), (outs VReg:$result),
                     [SameType<["input", "result"]>]>;

def VshlsOp : ShiftOp<"vshls", "Shift each lane left by one count">;
def VshrsOp : ShiftOp<"vshrs", "Shift each lane right by one count">;

//===- Fused steps --------------------------------------------------------===//

class TernaryOp<string mnemonic, string meaning, Type elements, list<Rule> masking>
    : PTO_RegisterOp<mnemonic, meaning, (ins VRegOf<elements>:$acc, VReg:$lhs, VReg:$rhs, Mask:$mask),
                     (outs VReg:$result), !listconcat([SameType<["acc", "lhs", "rhs", "result"]>], masking)>;

def VmulaOp : TernaryOp<"vmula", "Add a product to an accumulator", AnyElement, [MaskFits<"lhs">]>;
def VmaddOp : TernaryOp<"vmadd", "Multiply an accumulator, then add", Floats, AnyMask>;

def VaxpyOp : PTO_RegisterOp<"vaxpy", "Scale one vector and add another",
  (ins VRegOf<F16OrF32>:$src0, VReg:$src1, AnyType:$alpha, Mask:$mask), (outs VReg:$result),
  [SameType<["src0", "src1", "result"]>, ScalarFits<"alpha", "src0">, MaskFits<"src0">]>;

def VexpdifOp : PTO_RegisterOp<"vexpdif", "Exponential of a difference, in f32",
  (ins VRegOf<F16OrF32>:$input, VReg:$max, Mask:$mask, StrAttr:$part), (outs VRegOf<F32>:$result),
  [SameType<["input", "max"]>, MaskFits<"input">, OneOf<"part", ["EVEN", "ODD"]>]>;

class ThenConvertOp<string mnemonic, string meaning>
    : PTO_RegisterOp<mnemonic, meaning, (ins VRegOf<IntsOrFloats>:$lhs, VReg:$rhs), (outs VRegOf<IntsOrFloats>:$result),
                     [SameType<["lhs", "rhs"]>]>;

def VaddreluconvOp : ThenConvertOp<"vaddreluconv", "Add, zero the negative lanes, and convert">;
def VmulconvOp : ThenConvertOp<"vmulconv", "Multiply and convert">;

//===- Comparison and selection -------------------------------------------===//

class CompareOp<string mnemonic, string meaning, dag compared, Rule agreement>
    : PTO_RegisterOp<mnemonic, meaning, !con(compared, (ins Mask:$mask, StrAttr:$cmp_mode)), (outs Mask:$result),
                     [agreement, MaskFits<!getdagname(compared, 0)>, SameType<["mask", "result"]>,
                      OneOf<"cmp_mode", ["eq", "ne", "lt", "le", "gt", "ge"]>]>;

def VcmpOp : CompareOp<"vcmp", "Compare lane by lane", (ins VReg:$src0, VReg:$src1), SameType<["src0", "src1"]>>;
def VcmpsOp : CompareOp<"vcmps", "Compare with a scalar", (ins VReg:$src, AnyType:$scalar), ScalarFits<"scalar", "src">>;

def VselOp : PTO_RegisterOp<"vsel", "The first vector's lane where the mask is set, else the second's",
  (ins VRegOf<Computable>:$src0, VReg:$src1, Mask:$mask), (outs VReg:$result),
  [SameType<["src0", "src1", "result"]>, MaskFits<"src0">]>;

//===- Reduction ----------------------------------------------------------===//

def Groupable : Elements<[AnyI16, AnyI32, F16OrF32], "f16, f32, or integers of 16 or 32 bits">;

def VcmaxOp : UnaryOp<"vcmax", "The greatest lane and its index", AnyElement>;
def VcminOp : UnaryOp<"vcmin", "The least lane and its index", AnyElement>;
def VcgaddOp : UnaryOp<"vcgadd", "The sum of each 32-byte group", Groupable, AnyMask>;
def VcgmaxOp : UnaryOp<"vcgmax", "The greatest lane of each 32-byte group", Groupable, AnyMask>;
def VcgminOp : UnaryOp<"vcgmin", "The least lane of each 32-byte group", Groupable, AnyMask>;
def VcpaddOp : UnaryOp<"vcpadd", "Partial sums of the lanes", F16OrF32, AnyMask>;

def VcaddOp : PTO_RegisterOp<"vcadd", "The sum of the lanes; integers of under 32 bits widen",
  (ins VRegOf<Countable>:$input, Mask:$mask), (outs VReg:$result),
  [RuleOn<"holdsSum", ["result", "input"]>, MaskFits<"input">]>;

#endif // VPTO_DIALECT_OPS_ARITHMETIC_TD
