#ifndef VPTO_TEXT_PARSE_H
#define VPTO_TEXT_PARSE_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::pto {

/// Parses and verifies `text`, using `name` as the file name in locations. On failure, emits diagnostics and returns
/// null. Sets `crashed` if the failure was that MLIR crashed or timed out on the text.
OwningOpRef<ModuleOp> parseModule(MLIRContext *context, StringRef text, StringRef name, bool &crashed);

} // namespace mlir::pto

#endif // VPTO_TEXT_PARSE_H
