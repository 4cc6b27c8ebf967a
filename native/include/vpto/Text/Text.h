// Parsing, verifying and printing modules.

#ifndef VPTO_TEXT_TEXT_H
#define VPTO_TEXT_TEXT_H

#include "vpto/Support/PlainData.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::pto {

/// Parses and verifies `text`, using `name` as the file name in locations. On failure, emits diagnostics and returns
/// null. Sets `crashed` if the failure was that MLIR crashed or timed out on the text.
OwningOpRef<ModuleOp> parseModule(MLIRContext *context, StringRef text, StringRef name, bool &crashed);

/// Verifies `root` recursively. Unlike `mlir::verify`, continues after an error and reports all of them.
LogicalResult verifyAll(Operation *root);

/// Prints `root` as text that ptoas can parse. Invalid IR is printed in generic form, unless `verified` is set, which
/// skips verification.
vpto::Printed render(Operation *root, bool generic, bool verified);

} // namespace mlir::pto

#endif // VPTO_TEXT_TEXT_H
