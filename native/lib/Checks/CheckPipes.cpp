// Warns about an op that runs on, or synchronises, a pipe that its kind of core lacks.

#include "vpto/Analysis/Sections.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKPIPES
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// Only the pipes of the other kind of core count as absent: no source says which core has the rest.
bool lacksPipe(KernelKind core, Pipe pipe) {
  return core == KernelKind::Cube ? pipe == Pipe::V : llvm::is_contained({Pipe::M, Pipe::MTE1, Pipe::FIX}, pipe);
}

SmallVector<Pipe, 2> getPipesOf(Operation *op) {
  if (auto pipeOp = dyn_cast<PipeOpInterface>(op))
    return {pipeOp.getIssuePipe()};
  SmallVector<Pipe, 2> pipes;
  for (StringAttr name : op->getName().getAttributeNames())
    if (auto pipe = op->getAttrOfType<PipeAttr>(name))
      pipes.push_back(pipe.getValue());
  return pipes;
}

void checkPipes(Operation *root, KernelKind core) {
  root->walk([&](Operation *op) {
    for (Pipe pipe : getPipesOf(op)) {
      if (!lacksPipe(core, pipe))
        continue;
      reportWarning(op, "absent-pipe") << quoteOpName(op) << " uses pipe " << getPipeName(pipe) << ", which a "
                                       << stringifyKernelKind(core) << " core does not have";
      break;
    }
  });
}

struct CheckPipesPass : impl::CheckPipesBase<CheckPipesPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    bool isMixed = false;
    kernel.walk([&](Operation *op) {
      if (isSection(op)) {
        isMixed = true;
        checkPipes(op, *getSectionUnit(op));
      }
    });
    for (Operation *owner = kernel; owner && !isMixed; owner = owner->getParentOp())
      if (auto kind = owner->getAttrOfType<KernelKindAttr>("pto.kernel_kind"))
        return checkPipes(kernel, kind.getValue());
  }
};

} // namespace
} // namespace mlir::pto
