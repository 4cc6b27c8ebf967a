// The `pto` dialect: the micro instructions of VPTO, with the names and syntax of ptoas.

#ifndef VPTO_DIALECT_DIALECT_TD
#define VPTO_DIALECT_DIALECT_TD

include "mlir/IR/DialectBase.td"

def PTO_Dialect : Dialect {
  let name = "pto";
  let cppNamespace = "::mlir::pto";
  let summary = "Micro instructions of the Ascend A5 vector and cube cores";
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;

  // Each function is defined beside the generated code that it registers, so that the families compile separately.
  defvar families = ["Arithmetic", "Buffer", "Conversion", "CubeLoad", "CubeRaw", "Dma", "LoadStore", "Mask",
                     "Matmul", "Permute", "Reduction", "Scope", "Sort", "Sync", "System", "Unaligned", "Writeback"];
  defvar parts = !listconcat(["Attributes", "Types"], !foreach(family, families, family # "Ops"));
  let extraClassDeclaration = "private:\n" # !interleave(!foreach(part, parts, "void register" # part # "();"), "\n") #
    "\nvoid registerParts() {" # !interleave(!foreach(part, parts, "register" # part # "();"), " ") # "}";
}

#endif // VPTO_DIALECT_DIALECT_TD
