#include "vpto/Analysis/Kernel.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/Cube.h"
#include "vpto/Dialect/Ops/Dma.h"
#include "vpto/Dialect/Ops/Lane.h"
#include "vpto/Dialect/Ops/LoadStore.h"
#include "vpto/Dialect/Ops/Predicate.h"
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

//===- Forms that ptoas's emitter lacks -----------------------------------===//

/// Whether ptoas, which has no `select` of pointers or registers, would make one of a branch that passes this on.
bool defiesSelect(Type type) { return isa<PtrType>(type) || isVectorUnitType(type); }

/// The same value from an op that ptoas does not fold away; null if there is no such op for its type.
Value makeAnew(ImplicitLocOpBuilder &builder, Value value) {
  Type type = value.getType();
  if (isa<PtrType>(type))
    return AddPtrOp::create(builder, type, value, arith::ConstantIndexOp::create(builder, 0));
  if (isa<MaskType>(type))
    return PbitcastOp::create(builder, type, value);
  if (isa<VRegType>(type) && getElementType(type).isIntOrFloat())
    return VbitcastOp::create(builder, type, value);
  return {};
}

void warnOfLack(Operation *op, const Twine &what, StringRef advice = "") {
  reportWarning(op, "ptoas-lacks") << "ptoas 0.49 cannot turn " << what << " into LLVM IR" << advice;
}

void keepAsBranch(scf::IfOp branch) {
  for (OpResult result : branch.getResults()) {
    OpOperand &yielded = branch.elseYield()->getOpOperand(result.getResultNumber());
    if (!defiesSelect(result.getType()) || yielded.get().getParentBlock() == branch.elseBlock())
      continue;
    ImplicitLocOpBuilder builder(branch.getLoc(), branch.elseYield());
    if (Value same = makeAnew(builder, yielded.get()))
      yielded.set(same);
    else if (branch.thenYield().getOperand(result.getResultNumber()).getParentBlock() != branch.thenBlock())
      warnOfLack(branch, "a choice between two values of this type that were made before it");
  }
}

void turnIntoBranch(arith::SelectOp select) {
  if (!defiesSelect(select.getType()))
    return;
  ImplicitLocOpBuilder builder(select.getLoc(), select);
  auto branch = scf::IfOp::create(builder, select.getType(), select.getCondition(), /*withElseRegion=*/true);
  for (auto [side, value] : llvm::zip(branch->getRegions(), select->getOperands().drop_front())) {
    builder.setInsertionPointToEnd(&side.front());
    scf::YieldOp::create(builder, value);
  }
  select->replaceAllUsesWith(branch);
  select.erase();
  keepAsBranch(branch);
}

/// ptoas has no default distribution for 64-bit lanes. Under a full mask, storing their halves is the same.
void stateDistribution(VstsOp store) {
  if (store.getDist() || getBitWidth(store.getValue().getType().getElementType()) != 64)
    return;
  if (auto mask = store.getMask().getDefiningOp<PsetB32Op>(); mask && mask.getPattern() == "PAT_ALL")
    return store.setDist("NORM_B32");
  warnOfLack(store, "a masked `vsts` of 64-bit lanes", "; store them as NORM_B32, with two lanes of the mask for each");
}

/// ptoas unrolls the outer loops of a copy with a cast to `i8` pointers, and then refuses a cast that changes nothing.
void avoidSignlessBytes(Operation *copy) {
  ImplicitLocOpBuilder builder(copy->getLoc(), copy);
  for (OpOperand &operand : copy->getOpOperands())
    if (auto type = dyn_cast<PtrType>(operand.get().getType()); type && type.getElementType().isSignlessInteger(8))
      operand.set(CastPtrOp::create(
          builder, PtrType::get(builder.getIntegerType(8, /*isSigned=*/false), type.getSpace()), operand.get()));
}

bool hasProduct(Type factor, Type sum) {
  if (factor.isInteger())
    return factor.isInteger(8) && !factor.isUnsignedInteger() && sum.isInteger(32);
  return factor.isF16() || sum.isF32();
}

/// Whether ptoas has an instruction for the op's element types, as far as trying it has shown.
bool hasInstruction(Operation *op) {
  auto element = [&](unsigned operand) { return getElementType(op->getOperand(operand).getType()); };
  auto isHalfOrSingle = llvm::IsaPred<Float16Type, Float32Type>;
  return TypeSwitch<Operation *, bool>(op)
      .Case<VintlvOp, VdintlvOp, Vgather2Op>([&](Operation *) { return !isLowPrecision(element(0)); })
      .Case([&](VbitsortOp) { return isHalfOrSingle(element(1)); })
      .Case([&](MteL0cUbOp) { return isHalfOrSingle(element(1)); })
      .Case<MteGmL1Op, MteGmL1FracOp>([&](Operation *) { return getBitWidth(element(0)) != 64; })
      .Case<MadOp, MadAccOp, MadBiasOp>([&](Operation *) { return hasProduct(element(0), element(2)); })
      .Case([&](VldsOp load) {
        bool needsBytes = load.getDist() == "UNPK4" || load.getDist() == "SPLT4CHN";
        return !needsBytes || getBitWidth(getElementType(load.getResult().getType())) == 8;
      })
      .Default(true);
}

void avoidLacks(Operation *op) {
  if (!hasInstruction(op))
    warnOfLack(op, "this " + quoted(op), "; it has no such instruction for these element types");
  TypeSwitch<Operation *>(op)
      .Case<scf::IfOp>(keepAsBranch)
      .Case<arith::SelectOp>(turnIntoBranch)
      .Case<VstsOp>(stateDistribution)
      .Case<MteGmUbOp, MteUbGmOp, MteGmL1Op, MteL1UbOp>([](auto copy) {
        // The hardware has two loops of its own for all but the last of these.
        if (copy.getLoopCounts().size() > (isa<MteL1UbOp>(*copy) ? 0 : 2))
          avoidSignlessBytes(copy);
      })
      .Case<Vselrv2Op, Vintlvv2Op, Vdintlvv2Op>([](Operation *lacking) { warnOfLack(lacking, quoted(lacking)); });
}

//===- Legality -----------------------------------------------------------===//

bool isEmittable(Type type) {
  return type.isIntOrIndexOrFloat() || isa<PtrType, VectorType>(type) || isVectorUnitType(type);
}

LogicalResult check(Operation *op) {
  if (isHole(op))
    return success();
  for (Type type : op->getResultTypes())
    if (!isEmittable(type))
      return report(op, "cannot-lower") << "ptoas cannot emit a value of type " << type;
  if (auto loop = dyn_cast<scf::ForOp>(op); loop && getConstantIntValue(loop.getStep()).value_or(1) <= 0)
    return report(op, "loop-step") << "this loop's step comes to " << *getConstantIntValue(loop.getStep())
                                   << ", and one that is computed at run time must be positive";
  if (op->hasTrait<NeedsVectorScope>() && !getEnclosingVectorScope(op))
    return report(op, "cannot-lower") << quoted(op) << " is in no vector scope";
  return success();
}

struct PrepareEmissionPass : impl::PrepareEmissionBase<PrepareEmissionPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    module.walk(avoidLacks);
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
