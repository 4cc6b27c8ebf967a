#include "vpto/Analysis/Kernel.h"
#include "vpto/Dialect/Ops/Lane.h"
#include "vpto/Dialect/Ops/LoadStore.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Text/Verify.h"
#include "vpto/Transforms/Passes.h"

namespace mlir::pto {
#define GEN_PASS_DEF_PREPAREEMISSION
#include "vpto/Transforms/Passes.h.inc"

namespace {

constexpr StringLiteral kernelKind = "pto.kernel_kind";

void markKernel(ModuleOp module, func::FuncOp kernel) {
  Attribute kind = kernel->removeAttr(kernelKind);
  if (!module->hasAttr(kernelKind))
    module->setAttr(kernelKind, kind ? kind : KernelKindAttr::get(module.getContext(), KernelKind::Vector));
  kernel->removeAttr("pto.entry");
  kernel->removeAttr("pto.tilelang.instance");
  kernel->setAttr("pto.kernel", UnitAttr::get(module.getContext()));
}

bool isEmittable(Type type) { return type.isIntOrIndexOrFloat() || isa<PtrType>(type) || isVectorUnitType(type); }

/// Whether ptoas makes a `select` of pointers from this: it does so for a branch that only passes them on.
bool choosesPointer(Operation *op) {
  auto branch = dyn_cast<scf::IfOp>(op);
  return llvm::any_of(op->getResults(), [&](OpResult result) {
    auto passesOn = [&](scf::YieldOp yield) {
      return yield.getOperand(result.getResultNumber()).getParentBlock() != yield->getBlock();
    };
    return isa<PtrType>(result.getType()) &&
           (branch ? passesOn(branch.thenYield()) && passesOn(branch.elseYield()) : isa<arith::SelectOp>(op));
  });
}

/// What it is about a valid op that ptoas's LLVM emitter lacks; empty if nothing.
std::string getLack(Operation *op) {
  if (isa<Vselrv2Op, Vintlvv2Op, Vdintlvv2Op>(op))
    return quoted(op);
  if (auto store = dyn_cast<VstsOp>(op); store && getBitWidth(store.getValue().getType().getElementType()) == 64)
    return "`vsts` of 64-bit lanes";
  return choosesPointer(op) ? "a choice between pointers or tiles" : "";
}

LogicalResult check(Operation *op) {
  if (isHole(op))
    return success();
  for (Type type : op->getResultTypes())
    if (!isEmittable(type))
      return report(op, "cannot-lower") << "ptoas cannot emit a value of type " << type;
  if (op->hasTrait<NeedsVectorScope>() && !getEnclosingVectorScope(op))
    return report(op, "cannot-lower") << quoted(op) << " is in no vector scope";
  if (std::string lack = getLack(op); !lack.empty())
    report(op, "ptoas-lacks", DiagnosticSeverity::Warning) << "ptoas 0.49 cannot turn " << lack << " into LLVM IR";
  return success();
}

struct PrepareEmissionPass : impl::PrepareEmissionBase<PrepareEmissionPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    bool legal = succeeded(verifyAll(module));
    for (auto kernel : module.getOps<func::FuncOp>()) {
      markKernel(module, kernel);
      if (!llvm::all_of(kernel.getArgumentTypes(), isEmittable))
        legal &= succeeded(report(kernel, "cannot-lower") << "ptoas cannot emit a kernel with these arguments");
      kernel.getBody().walk([&](Operation *op) { legal &= succeeded(check(op)); });
    }
    if (!legal)
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::pto
