// The `pto` dialect: the micro instructions of VPTO, spelt as ptoas spells them.

#ifndef VPTO_DIALECT_DIALECT_TD
#define VPTO_DIALECT_DIALECT_TD

include "mlir/IR/DialectBase.td"

def PTO_Dialect : Dialect {
  let name = "pto";
  let cppNamespace = "::mlir::pto";
  let summary = "Micro instructions of the Ascend A5 vector and cube cores";
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;

  // Each is defined beside the generated code that it registers, so that families compile apart.
  defvar parts = ["Attributes", "Types", "ArithmeticOps", "BufferOps", "CubeOps", "DmaOps", "LaneOps", "LoadStoreOps",
                  "PredicateOps", "ScopeOps", "SyncOps", "SystemOps"];
  let extraClassDeclaration = "private:\n" # !interleave(!foreach(part, parts, "void register" # part # "();"), "\n") #
    "\nvoid registerParts() {" # !interleave(!foreach(part, parts, "register" # part # "();"), " ") # "}";
}

#endif // VPTO_DIALECT_DIALECT_TD
