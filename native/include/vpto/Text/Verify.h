#ifndef VPTO_TEXT_VERIFY_H
#define VPTO_TEXT_VERIFY_H

#include "mlir/IR/Operation.h"

namespace mlir::pto {

/// Verifies `root` recursively. Unlike `mlir::verify`, continues after an error and reports all of them.
LogicalResult verifyAll(Operation *root);

} // namespace mlir::pto

#endif // VPTO_TEXT_VERIFY_H
