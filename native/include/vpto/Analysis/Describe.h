// The facts that an editor shows of a lowered kernel.

#ifndef VPTO_ANALYSIS_DESCRIBE_H
#define VPTO_ANALYSIS_DESCRIBE_H

#include "vpto/Support/Facts.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::pto {

/// Fills in the arguments and the pipes, and says of the tiles in `facts.memories` which are written.
void describeKernel(func::FuncOp kernel, vpto::Facts &facts);

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_DESCRIBE_H
