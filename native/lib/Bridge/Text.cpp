#include "vpto/Bridge.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Text/Parse.h"
#include "vpto/Text/Render.h"
#include "vpto/Text/Verify.h"

#include "mlir/CAPI/IR.h"

namespace vpto {

Parsed parse(MlirContext context, std::string_view text, std::string_view name) {
  mlir::pto::DiagnosticCollector collector(unwrap(context));
  mlir::ModuleOp module = mlir::pto::parseModule(unwrap(context), text, name).release();
  return {wrap(module), collector.take()};
}

std::vector<Diagnostic> verify(MlirModule module) {
  mlir::pto::DiagnosticCollector collector(unwrap(module).getContext());
  (void)mlir::pto::verifyAll(unwrap(module));
  return collector.take();
}

Printed render(MlirModule module, bool generic, bool verified) {
  return mlir::pto::render(unwrap(module), generic, verified);
}

SourceRanges getSourceRanges(MlirLocation location) { return mlir::pto::getSourceRanges(unwrap(location)); }

} // namespace vpto
