#ifndef VPTO_TRANSFORMS_PASSES_H
#define VPTO_TRANSFORMS_PASSES_H

#include "vpto/Dialect/Dialect.h"
#include "vpto/Support/PlainData.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/Pass.h"

namespace mlir::pto {

#define GEN_PASS_DECL
#include "vpto/Transforms/Passes.h.inc"

/// Creates a `pto-place-tiles` pass that also appends the layout of each memory to `memories`.
std::unique_ptr<Pass> createAllocateTiles(AllocateTilesOptions options, std::vector<vpto::Memory> &memories);

void registerLoweringPasses();

/// Verifies `module` and runs the lowering pipeline on it. Diagnostics go to the context's handler.
vpto::Facts lowerModule(ModuleOp module, const vpto::LoweringOptions &options);

} // namespace mlir::pto

#endif // VPTO_TRANSFORMS_PASSES_H
