// The types that an operand or result may have. A summary ends the sentence "operand #0 must be ...".

#ifndef VPTO_DIALECT_CONSTRAINTS_TD
#define VPTO_DIALECT_CONSTRAINTS_TD

include "mlir/IR/OpBase.td"
include "vpto/Dialect/Types.td"

//===- Elements -----------------------------------------------------------===//

class Elements<list<Type> types, string summary> : AnyTypeOf<types, summary>;

def AnyElement : Type<TruePred, "any type">;
def LowPrecision : Type<CPred<"::mlir::pto::isLowPrecision($_self)">, "an 8- or 4-bit float">;
def ArithmeticElement : Type<Neg<LowPrecision.predicate>, "integers, or floats of 16 bits or more">;
def IntsOrFloats : Elements<[AnyInteger, AnyFloat], "integers, or floats other than hif8 and the 4-bit ones">;
def Ints : Elements<[AnyInteger], "integers">;
def Ints32 : Elements<[AnyI32], "32-bit integers">;
def Ints8To32 : Elements<[AnyI8, AnyI16, AnyI32], "8-, 16- or 32-bit integers">;
def F16OrF32 : Elements<[F16, F32], "f16 or f32">;
def Floats : Elements<[F16, BF16, F32], "f16, bf16 or f32">;
def IntsOrF16F32 : Elements<[Ints8To32, F16OrF32], "f16, f32, or integers of 8 to 32 bits">;

def AnyScalar : AnyTypeOf<[AnyInteger, AnyFloat], "an integer or a float">;
def PadScalar : AnyTypeOf<[I8, I16, I32, F16, BF16, F32], "i8, i16, i32, f16, bf16 or f32">;

//===- Registers ----------------------------------------------------------===//

defvar VReg = PTO_VRegType;
defvar Mask = PTO_MaskType;
defvar Align = PTO_AlignType;

class VRegOf<Type elements> : Type<
  And<[VReg.predicate,
       SubstLeaves<"$_self", "::llvm::cast<::mlir::pto::VRegType>($_self).getElementType()", elements.predicate>]>,
  "a vector of " # elements.summary, VReg.cppType>;

class MaskOf<int width> : Type<
  And<[Mask.predicate, CPred<"::llvm::cast<::mlir::pto::MaskType>($_self).getLaneBits() == " # width>]>,
  "a b" # width # " mask", Mask.cppType>;

//===- Buffers ------------------------------------------------------------===//

class Memory<Pred condition, string name> {
  Pred predicate = condition;
  string summary = name;
}

class IsIn<string space> : CPred<"::mlir::pto::getAddressSpace($_self) == ::mlir::pto::AddressSpace::" # space>;
class Exactly<string space, string name = space> : Memory<IsIn<space>, name>;

def GM : Exactly<"GM">;
def UB : Exactly<"UB">;
def L1 : Exactly<"L1">;
def L0A : Exactly<"L0A">;
def L0B : Exactly<"L0B">;
def L0C : Exactly<"L0C">;
def BiasTable : Exactly<"Bias", "the bias table">;
def ScalingBuffer : Exactly<"Scaling", "the scaling buffer">;

// For many ops, ptoas rejects only the most likely wrong memory, and so do we. The summary names the intended one.
class NotGM<string intended> : Memory<Neg<GM.predicate>, intended>;
def LenientGM : Memory<Neg<UB.predicate>, "GM">;
def LenientUB : NotGM<"UB">;
def LenientL1 : Memory<And<[CPred<"::mlir::pto::getAddressSpace($_self).has_value()">,
                          Neg<Or<[GM.predicate, UB.predicate]>>]>, "L1">;

defvar Ptr = PTO_PtrType;
def Buffer : AnyTypeOf<[Ptr, AnyMemRef], "a pointer or memref">;

class PtrIn<Memory memory>
    : Type<And<[Ptr.predicate, memory.predicate]>, "a pointer into " # memory.summary, Ptr.cppType>;
class BufferIn<Memory memory> : Type<And<[Buffer.predicate, memory.predicate]>, "a buffer in " # memory.summary>;

def AnyView : AnyTypeOf<[PTO_TensorViewType, PTO_PartitionViewType, AnyMemRef], "a view or memref">;
class NotOnChip<Type buffer> : Type<And<[buffer.predicate, Neg<CPred<"::mlir::pto::isOnChip($_self)">>]>,
                                    buffer.summary # " in GM">;

class BufferOf<Type buffer, Type elements> : Type<
  And<[buffer.predicate, SubstLeaves<"$_self", "::mlir::pto::getElementType($_self)", elements.predicate>]>,
  buffer.summary # " that holds " # elements.summary, buffer.cppType>;

#endif // VPTO_DIALECT_CONSTRAINTS_TD
