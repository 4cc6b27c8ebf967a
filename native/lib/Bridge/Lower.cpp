#include "vpto/Bridge.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/CAPI/IR.h"

vpto::Lowered vpto::lower(MlirModule module, const LoweringOptions &options) {
  mlir::pto::DiagnosticCollector collector(unwrap(module).getContext());
  Facts facts = mlir::pto::lowerModule(unwrap(module), options);
  return {collector.take(), std::move(facts)};
}
