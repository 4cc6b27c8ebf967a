// The element types for which ptoas's manual documents an instruction.

#ifndef VPTO_DIALECT_OPS_DOCUMENTED_TD
#define VPTO_DIALECT_OPS_DOCUMENTED_TD

include "vpto/Dialect/OpBase.td"

// A second base class, for an op whose verifier in ptoas accepts more types than the manual lists for the A5.
// `pto-check-vector-ops` warns about the others. The types are those of the op's first result; `iN` includes `siN`.
class DocumentedFor<list<string> elements> {
  list<string> documentedElements = elements;
  code extraClassDeclaration =
    "static constexpr ::llvm::StringLiteral documentedElements = " # Listed<elements>.cpp # ";";
}

defvar SignedIntegers = ["i8", "i16", "i32"];
defvar Integers = SignedIntegers # ["ui8", "ui16", "ui32"];
defvar AllIntegers = Integers # ["i64", "ui64"];
defvar BasicFloats = ["f16", "f32"];
defvar AllFloats = ["f16", "bf16", "f32"];

#endif // VPTO_DIALECT_OPS_DOCUMENTED_TD
