#include "vpto/Analysis/Accesses.h"
#include "vpto/Analysis/Marks.h"
#include "vpto/Dialect/Interfaces.h"
#include "vpto/Text/Verify.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::pto {
namespace {

#define GEN_PASS_REGISTRATION
#include "vpto/Transforms/Passes.h.inc"

bool hasHoles(ModuleOp module) {
  return module.walk([](Operation *op) { return isHole(op) ? WalkResult::interrupt() : WalkResult::advance(); })
      .wasInterrupted();
}

/// Puts holes in the place of our ops that break a rule, so that the rest of the kernel can still be checked.
LogicalResult exciseFaults(ModuleOp module) {
  ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) {});
  SmallVector<Operation *> faulty;
  module.walk([&](Operation *op) {
    if (isa_and_present<PTODialect>(op->getDialect()) && failed(op->getName().verifyInvariants(op)))
      faulty.push_back(op);
  });
  for (Operation *op : faulty) {
    // The body of a scope that only stands in the wrong place is still worth checking.
    if (op->hasTrait<IsVectorScope>() && op->getNumRegions() == 1 && op->getRegion(0).hasOneBlock() &&
        llvm::equal(op->getOperandTypes(), op->getRegion(0).getArgumentTypes()))
      IRRewriter(op).inlineBlockBefore(&op->getRegion(0).front(), op, op->getOperands());
    OpBuilder builder(op);
    for (Value result : op->getResults())
      result.replaceAllUsesWith(
          UnrealizedConversionCastOp::create(builder, op->getLoc(), result.getType(), ValueRange()).getResult(0));
    op->dropAllDefinedValueUses();
    op->erase();
  }
  return verify(module);
}

void findUnwrittenParameters(func::FuncOp kernel, vpto::Facts &facts) {
  AddressAnalysis analysis;
  DenseSet<int64_t> written;
  DenseSet<unsigned> writtenAnywhere;
  kernel.walk([&](Operation *op) {
    for (const Access &access : getAccesses(op, analysis)) {
      const Root &root = access.start.root;
      if (access.writes && root.kind == Root::ParameterTile)
        written.insert(facts.arguments[cast<BlockArgument>(root.value).getArgNumber()].parameter);
      else if (access.writes && root.kind != Root::LocalTile)
        writtenAnywhere.insert(unsigned(access.space));
    }
  });
  for (vpto::Memory &memory : facts.memories)
    for (vpto::PlacedTile &tile : memory.tiles)
      tile.written = !tile.parameter || written.contains(*tile.parameter) || writtenAnywhere.contains(memory.space);
}

void describe(func::FuncOp kernel, vpto::Facts &facts) {
  for (unsigned argument = 0; argument < kernel.getNumArguments(); ++argument) {
    auto number = [&](StringRef mark) -> std::optional<int64_t> {
      auto attribute = kernel.getArgAttrOfType<IntegerAttr>(argument, mark);
      return attribute ? std::optional(attribute.getValue().getLimitedValue(largestNumber)) : std::nullopt;
    };
    auto role = kernel.getArgAttrOfType<StringAttr>(argument, marks::role);
    facts.arguments.push_back(
        {number(marks::parameter).value_or(argument), role ? role.str() : "value", number(marks::axis)});
  }

  std::array<int64_t, getMaxEnumValForPipe() + 1> counts = {};
  kernel.walk([&](PipeOpInterface op) { ++counts[unsigned(getPipe(op))]; });
  for (auto [pipe, count] : llvm::enumerate(counts))
    if (count != 0)
      facts.pipes.emplace_back(getPipeName(Pipe(pipe)), count);
  findUnwrittenParameters(kernel, facts);
}

} // namespace

void registerLoweringPasses() { registerPasses(); }

vpto::Facts lowerModule(ModuleOp module, const vpto::LoweringOptions &options) {
  vpto::Facts facts;
  bool whole = succeeded(verifyAll(module));
  if (!whole && failed(exciseFaults(module)))
    return facts;
  whole = whole && !hasHoles(module);

  PassManager passes(module.getContext());
  // The last pass verifies, and reports every fault where the manager would stop at the first.
  passes.enableVerifier(false);
  passes.addPass(createInline());
  OpPassManager &onKernel = passes.nest<func::FuncOp>();
  onKernel.addPass(createLowerBuffers());
  onKernel.addPass(createFold());
  onKernel.addPass(
      createPlaceTiles({llvm::to_vector(options.sizes), llvm::to_vector(options.alignments)}, facts.memories));
  onKernel.addPass(createCheckAccesses());
  onKernel.addPass(createInferScopes());
  onKernel.addPass(createSimplify());
  // Broken source may have held the flag or the store that seems to be missing.
  if (options.hazards && whole) {
    onKernel.addPass(createCheckFlags());
    onKernel.addPass(createCheckHazards());
  }
  passes.addPass(createPrepareEmission());
  if (failed(passes.run(module)))
    return facts;

  facts.complete = whole;
  if (auto kernels = module.getOps<func::FuncOp>(); !kernels.empty())
    describe(*kernels.begin(), facts);
  return facts;
}

} // namespace mlir::pto
