// The checks of a kernel that ptoas has compiled from PTODSL.

#ifndef VPTO_TRANSFORMS_PTOASOUTPUT_H
#define VPTO_TRANSFORMS_PTOASOUTPUT_H

#include "vpto/Support/PlainData.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::pto {

/// Returns a module with one kernel, in the form that the checks take once its calls are inlined. `entries` is the
/// kernel's function in ptoas's output, or the one for each kind of core.
OwningOpRef<ModuleOp> importPtoasOutput(ArrayRef<func::FuncOp> entries);

/// Runs the checks that apply to machine instructions. Fails if they cannot run. Diagnostics go to the context's
/// handler.
LogicalResult checkPtoasOutput(ArrayRef<func::FuncOp> entries, const vpto::LoweringOptions &options);

} // namespace mlir::pto

#endif // VPTO_TRANSFORMS_PTOASOUTPUT_H
