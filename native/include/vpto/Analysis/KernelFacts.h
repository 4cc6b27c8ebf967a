// Collects the facts about a lowered kernel that the editor displays.

#ifndef VPTO_ANALYSIS_KERNELFACTS_H
#define VPTO_ANALYSIS_KERNELFACTS_H

#include "vpto/Support/PlainData.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::pto {

/// Fills in `facts.arguments` and `facts.pipes`, and sets `written` on each tile in `facts.memories`.
void collectKernelFacts(func::FuncOp kernel, vpto::Facts &facts);

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_KERNELFACTS_H
