#include "vpto/Bridge.h"
#include "vpto/Dialect/Dialect.h"
#include "vpto/Simulator/Decode.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Text/Text.h"
#include "vpto/Transforms/Passes.h"
#include "vpto/Transforms/PtoasOutput.h"

#include "mlir/CAPI/IR.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/Passes.h"

namespace vpto {

void registerDialects(MlirDialectRegistry registry) {
  using namespace mlir;
  unwrap(registry)
      ->insert<arith::ArithDialect, cf::ControlFlowDialect, func::FuncDialect, math::MathDialect, memref::MemRefDialect,
               pto::PTODialect, scf::SCFDialect>();
}

void registerPasses() {
  mlir::registerCanonicalizer();
  mlir::registerCSE();
  mlir::pto::registerLoweringPasses();
}

Parsed parse(MlirContext context, std::string_view text, std::string_view name) {
  mlir::pto::DiagnosticCollector collector(unwrap(context));
  bool crashed = false;
  mlir::ModuleOp module = mlir::pto::parseModule(unwrap(context), text, name, crashed).release();
  return {wrap(module), collector.take(), crashed};
}

std::vector<Diagnostic> verify(MlirModule module) {
  mlir::pto::DiagnosticCollector collector(unwrap(module).getContext());
  (void)mlir::pto::verifyAll(unwrap(module));
  return collector.take();
}

Lowered lower(MlirModule module, const LoweringOptions &options) {
  mlir::pto::DiagnosticCollector collector(unwrap(module).getContext());
  Facts facts = mlir::pto::lowerModule(unwrap(module), options);
  return {collector.take(), std::move(facts)};
}

std::pair<std::vector<Diagnostic>, bool> checkPtoasOutput(const std::vector<MlirOperation> &entries,
                                                          const LoweringOptions &options) {
  llvm::SmallVector<mlir::func::FuncOp> functions;
  for (MlirOperation entry : entries)
    functions.push_back(mlir::cast<mlir::func::FuncOp>(unwrap(entry)));
  mlir::pto::DiagnosticCollector collector(functions.front().getContext());
  bool ran = mlir::succeeded(mlir::pto::checkPtoasOutput(functions, options));
  return {collector.take(), ran};
}

Printed render(MlirModule module, bool generic, bool verified) {
  return mlir::pto::render(unwrap(module), generic, verified);
}

SourceRanges getSourceRanges(MlirLocation location) { return mlir::pto::getSourceRanges(unwrap(location)); }

std::optional<sim::Kernel> decodeKernel(MlirOperation function, MlirOperation vectorFunction, bool fromPtoas) {
  return sim::decodeKernel(unwrap(function), unwrap(vectorFunction), fromPtoas);
}

std::vector<std::string> getSimulatedOps() { return sim::getSimulatedOps(); }

std::unique_ptr<sim::Simulation> startSimulation(const sim::Kernel &kernel, std::vector<sim::Array> arrays,
                                                 std::vector<sim::ArgumentValue> arguments,
                                                 const sim::LaunchOptions &options) {
  return sim::Simulation::create(kernel, std::move(arrays), std::move(arguments), options);
}

} // namespace vpto
