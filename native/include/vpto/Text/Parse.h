#ifndef VPTO_TEXT_PARSE_H
#define VPTO_TEXT_PARSE_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::pto {

/// The verified module that the text holds, or null after emitting what is wrong. `name` is the file of its locations.
OwningOpRef<ModuleOp> parseModule(MLIRContext *context, StringRef text, StringRef name);

} // namespace mlir::pto

#endif // VPTO_TEXT_PARSE_H
