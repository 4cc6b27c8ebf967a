#ifndef VPTO_TRANSFORMS_PASSES_H
#define VPTO_TRANSFORMS_PASSES_H

#include "vpto/Dialect/Dialect.h"
#include "vpto/Support/Facts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/Pass.h"

namespace mlir::pto {

#define GEN_PASS_DECL
#include "vpto/Transforms/Passes.h.inc"

/// Also appends the plan of each memory to `memories`.
std::unique_ptr<Pass> createPlaceTiles(PlaceTilesOptions options, std::vector<vpto::Memory> &memories);

void registerLoweringPasses();

/// Verifies `module` and runs all the passes on it. Faults go to the context's diagnostic handler.
vpto::Facts lowerModule(ModuleOp module, const vpto::LoweringOptions &options);

} // namespace mlir::pto

#endif // VPTO_TRANSFORMS_PASSES_H
