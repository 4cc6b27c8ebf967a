#ifndef VPTO_TEXT_VERIFY_H
#define VPTO_TEXT_VERIFY_H

#include "mlir/IR/Operation.h"

namespace mlir::pto {

/// Verifies an op and all that it holds. Unlike MLIR's verifier it goes on after a fault, and so emits them all.
LogicalResult verifyAll(Operation *root);

} // namespace mlir::pto

#endif // VPTO_TEXT_VERIFY_H
