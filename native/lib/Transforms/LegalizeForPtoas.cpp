#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/Conversion.h"
#include "vpto/Dialect/Ops/CubeLoad.h"
#include "vpto/Dialect/Ops/Dma.h"
#include "vpto/Dialect/Ops/LoadStore.h"
#include "vpto/Dialect/Ops/Mask.h"
#include "vpto/Dialect/Ops/Matmul.h"
#include "vpto/Dialect/Ops/Permute.h"
#include "vpto/Dialect/Ops/Sort.h"
#include "vpto/Dialect/Ops/Writeback.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Text/Text.h"
#include "vpto/Transforms/Passes.h"

namespace mlir::pto {
#define GEN_PASS_DEF_LEGALIZEFORPTOAS
#include "vpto/Transforms/Passes.h.inc"

namespace {

constexpr StringLiteral kernelKindAttrName = "pto.kernel_kind";

void setKernelAttrs(ModuleOp module, func::FuncOp kernel) {
  Attribute kind = kernel->removeAttr(kernelKindAttrName);
  if (!module->hasAttr(kernelKindAttrName))
    module->setAttr(kernelKindAttrName, kind ? kind : KernelKindAttr::get(module.getContext(), KernelKind::Vector));
  kernel->removeAttr("pto.entry");
  kernel->removeAttr("pto.tilelang.instance");
  kernel->setAttr("pto.kernel", UnitAttr::get(module.getContext()));
}

//===- Ops that ptoas cannot compile --------------------------------------===//

/// ptoas cannot compile a `select` of pointers or registers, but it creates one when it canonicalizes an `scf.if`.
bool isUnsupportedSelectType(Type type) { return isa<PtrType>(type) || isVectorUnitType(type); }

/// Passes `value` through an identity op that ptoas does not fold. Returns null if its type has no such op.
Value createIdentityOp(ImplicitLocOpBuilder &builder, Value value) {
  Type type = value.getType();
  if (isa<PtrType>(type))
    return AddPtrOp::create(builder, type, value, arith::ConstantIndexOp::create(builder, 0));
  if (isa<MaskType>(type))
    return PbitcastOp::create(builder, type, value);
  if (isa<VRegType>(type) && getElementType(type).isIntOrFloat())
    return VbitcastOp::create(builder, type, value);
  return {};
}

void warnUnsupported(Operation *op, const Twine &what, StringRef advice = "") {
  reportWarning(op, "ptoas-lacks") << "ptoas 0.49 cannot turn " << what << " into LLVM IR" << advice;
}

void preventIfConversion(scf::IfOp branch) {
  for (OpResult result : branch.getResults()) {
    OpOperand &yielded = branch.elseYield()->getOpOperand(result.getResultNumber());
    if (!isUnsupportedSelectType(result.getType()) || yielded.get().getParentBlock() == branch.elseBlock())
      continue;
    ImplicitLocOpBuilder builder(branch.getLoc(), branch.elseYield());
    if (Value identity = createIdentityOp(builder, yielded.get()))
      yielded.set(identity);
    else if (branch.thenYield().getOperand(result.getResultNumber()).getParentBlock() != branch.thenBlock())
      warnUnsupported(branch, "a branch that selects between two existing values of this type");
  }
}

void convertSelectToIf(arith::SelectOp select) {
  if (!isUnsupportedSelectType(select.getType()))
    return;
  ImplicitLocOpBuilder builder(select.getLoc(), select);
  auto branch = scf::IfOp::create(builder, select.getType(), select.getCondition(), /*withElseRegion=*/true);
  for (auto [region, value] : llvm::zip(branch->getRegions(), select->getOperands().drop_front())) {
    builder.setInsertionPointToEnd(&region.front());
    scf::YieldOp::create(builder, value);
  }
  select->replaceAllUsesWith(branch);
  select.erase();
  preventIfConversion(branch);
}

/// ptoas has no default distribution for 64-bit lanes. With a full mask, storing them as 32-bit lanes is equivalent.
void setExplicitDistribution(VstsOp store) {
  if (store.getDist() || getBitWidth(store.getValue().getType().getElementType()) != 64)
    return;
  if (auto mask = store.getMask().getDefiningOp<PsetB32Op>(); mask && mask.getPattern() == "PAT_ALL")
    return store.setDist("NORM_B32");
  warnUnsupported(store, "a masked `vsts` of 64-bit lanes",
                  "; store them as NORM_B32, with two lanes of the mask for each");
}

/// To unroll the outer loops of a copy, ptoas casts its pointers to `i8`, and then rejects the cast if it is a no-op.
void castI8PointersToUnsigned(Operation *copy) {
  ImplicitLocOpBuilder builder(copy->getLoc(), copy);
  for (OpOperand &operand : copy->getOpOperands())
    if (auto type = dyn_cast<PtrType>(operand.get().getType()); type && type.getElementType().isSignlessInteger(8))
      operand.set(CastPtrOp::create(
          builder, PtrType::get(builder.getIntegerType(8, /*isSigned=*/false), type.getSpace()), operand.get()));
}

bool isSupportedMatmul(Type operand, Type accumulator) {
  if (operand.isInteger())
    return operand.isInteger(8) && !operand.isUnsignedInteger() && accumulator.isInteger(32);
  return operand.isF16() || accumulator.isF32();
}

/// Returns true if ptoas has an instruction for the op's element types. These rules were found by experiment.
bool hasSupportedElementTypes(Operation *op) {
  auto element = [&](unsigned operand) { return getElementType(op->getOperand(operand).getType()); };
  auto isF16OrF32 = llvm::IsaPred<Float16Type, Float32Type>;
  return TypeSwitch<Operation *, bool>(op)
      .Case<VintlvOp, VdintlvOp, Vgather2Op>([&](Operation *) { return !isLowPrecision(element(0)); })
      .Case([&](VbitsortOp) { return isF16OrF32(element(1)); })
      .Case([&](MteL0cUbOp) { return isF16OrF32(element(1)); })
      .Case<MteGmL1Op, MteGmL1FracOp>([&](Operation *) { return getBitWidth(element(0)) != 64; })
      .Case<MadOp, MadAccOp, MadBiasOp>([&](Operation *) { return isSupportedMatmul(element(0), element(2)); })
      .Case([&](VldsOp load) {
        bool needsBytes = load.getDist() == "UNPK4" || load.getDist() == "SPLT4CHN";
        return !needsBytes || getBitWidth(getElementType(load.getResult().getType())) == 8;
      })
      .Default(true);
}

void legalizeForPtoas(Operation *op) {
  if (!hasSupportedElementTypes(op))
    warnUnsupported(op, "this " + quoteOpName(op), "; it has no such instruction for these element types");
  TypeSwitch<Operation *>(op)
      .Case<scf::IfOp>(preventIfConversion)
      .Case<arith::SelectOp>(convertSelectToIf)
      .Case<VstsOp>(setExplicitDistribution)
      .Case<MteGmUbOp, MteUbGmOp, MteGmL1Op, MteL1UbOp>([](auto copy) {
        // Except for `mte_l1_ub`, the hardware runs two loop levels itself, and ptoas unrolls only the rest.
        if (copy.getLoopCounts().size() > (isa<MteL1UbOp>(*copy) ? 0 : 2))
          castI8PointersToUnsigned(copy);
      })
      .Case<Vselrv2Op, Vintlvv2Op, Vdintlvv2Op>(
          [](Operation *unsupported) { warnUnsupported(unsupported, quoteOpName(unsupported)); });
}

//===- Legality -----------------------------------------------------------===//

bool isLegalType(Type type) {
  return type.isIntOrIndexOrFloat() || isa<PtrType, VectorType>(type) || isVectorUnitType(type);
}

LogicalResult checkLegality(Operation *op) {
  if (isHole(op))
    return success();
  for (Type type : op->getResultTypes())
    if (!isLegalType(type))
      return report(op, "cannot-lower") << "ptoas cannot emit a value of type " << type;
  if (auto loop = dyn_cast<scf::ForOp>(op); loop && getConstantIntValue(loop.getStep()).value_or(1) <= 0)
    return report(op, "loop-step") << "this loop's step evaluates to " << *getConstantIntValue(loop.getStep())
                                   << ", but a step that is computed at run time must be positive";
  if (op->hasTrait<NeedsVectorScope>() && !getEnclosingVectorScope(op))
    return report(op, "cannot-lower") << quoteOpName(op) << " is not inside a vector scope";
  return success();
}

struct LegalizeForPtoasPass : impl::LegalizeForPtoasBase<LegalizeForPtoasPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    module.walk(legalizeForPtoas);
    bool legal = succeeded(verifyAll(module));
    for (auto kernel : module.getOps<func::FuncOp>()) {
      setKernelAttrs(module, kernel);
      if (!llvm::all_of(kernel.getArgumentTypes(), isLegalType))
        legal &= succeeded(report(kernel, "cannot-lower") << "ptoas cannot emit a kernel with these arguments");
      kernel.getBody().walk([&](Operation *op) { legal &= succeeded(checkLegality(op)); });
    }
    if (!legal)
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::pto
