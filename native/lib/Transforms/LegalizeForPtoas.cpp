// The last pass of lowering. It rewrites the kernel, without changing its meaning, into ops that ptoas 0.49 compiles.

#include "PtoasUtils.h"
#include "vpto/Analysis/Sections.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Arithmetic.h"
#include "vpto/Dialect/Ops/Conversion.h"
#include "vpto/Dialect/Ops/CubeLoad.h"
#include "vpto/Dialect/Ops/Dma.h"
#include "vpto/Dialect/Ops/Mask.h"
#include "vpto/Dialect/Ops/Permute.h"
#include "vpto/Dialect/Ops/Unaligned.h"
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
  // ptoas splits a module by its sections only if the module has no kind.
  if (!module->hasAttr(kernelKindAttrName) && !hasSections(module))
    module->setAttr(kernelKindAttrName, kind ? kind : KernelKindAttr::get(module.getContext(), KernelKind::Vector));
  kernel->removeAttr("pto.entry");
  kernel->removeAttr("pto.tilelang.instance");
  kernel->setAttr("pto.kernel", UnitAttr::get(module.getContext()));
}

//===- Ops that ptoas cannot compile --------------------------------------===//

void preventIfConversion(scf::IfOp branch) {
  for (OpResult result : branch.getResults()) {
    OpOperand &yielded = branch.elseYield()->getOpOperand(result.getResultNumber());
    if (!isUnsupportedSelectType(result.getType()) || yielded.get().getParentBlock() == branch.elseBlock())
      continue;
    ImplicitLocOpBuilder builder(branch.getLoc(), branch.elseYield());
    if (Value identity = createIdentityOp(builder, yielded.get()))
      yielded.set(identity);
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

void legalizeStore(VstsOp store) {
  ImplicitLocOpBuilder builder(store.getLoc(), store);
  unsigned width = getLaneWidth(store.getValue());
  if (isWidePackedStore(store) && width <= 32)
    return store.getMaskMutable().assign(castMask(builder, store.getMask(), width));
  if (store.getDist() || width != 64)
    return;
  // There is no distribution for 64-bit lanes. Store pairs of 32-bit lanes, each under the mask bit of the first.
  store.setDist("NORM_B32");
  if (auto full = store.getMask().getDefiningOp<PsetB32Op>(); full && full.getPattern() == "PAT_ALL")
    return;
  Value mask = castMask(builder, store.getMask(), 32);
  Type type = mask.getType();
  Value even = PdintlvB32Op::create(builder, type, type, mask, mask).getLow();
  store.getMaskMutable().assign(PintlvB32Op::create(builder, type, type, even, even).getLow());
}

Type getByteType(MLIRContext *context) { return IntegerType::get(context, 8, IntegerType::Unsigned); }

/// Retypes the result of a load as bytes, and casts it back for its users.
void produceBytes(Value result) {
  ImplicitLocOpBuilder builder(result.getLoc(), result.getContext());
  builder.setInsertionPointAfterValue(result);
  auto lanes = VbitcastOp::create(builder, result.getType(), result);
  result.replaceAllUsesExcept(lanes, lanes);
  result.setType(getVectorOf(getByteType(result.getContext())));
}

/// These distributions move bytes whatever the lanes are, but ptoas takes them only for 8-bit lanes. The offset counts
/// lanes, so it is scaled too.
void loadAsBytes(VldsOp load) {
  TypedValue<VRegType> result = load.getResult();
  if ((load.getDist() != "UNPK4" && load.getDist() != "SPLT4CHN") || getLaneWidth(result) == 8)
    return;
  ImplicitLocOpBuilder builder(load.getLoc(), load);
  Value laneBytes = arith::ConstantIndexOp::create(builder, getLaneWidth(result) / 8);
  load.getOffsetMutable().assign(builder.createOrFold<arith::MulIOp>(load.getOffset(), laneBytes));
  produceBytes(result);
}

/// ptoas picks the instruction by the result type, so a gather of bytes must have 8-bit types although it widens.
void legalizeGather(Vgather2Op gather) {
  Type source = getElementType(gather.getSource().getType());
  unsigned width = getLaneWidth(gather);
  bool isFloat8 = isLowPrecision(getElementType(gather.getType())) && canCastLanes(gather);
  if (!isFloat8 && !(getBitWidth(source) == 8 && width == 16))
    return;
  ImplicitLocOpBuilder builder(gather.getLoc(), gather);
  Type bytes = getByteType(builder.getContext());
  Type element = source.isInteger(8) ? source : bytes;
  retypeGather(builder, gather, element, bytes, element);
}

void matchCountToLanes(Operation *shift) {
  ImplicitLocOpBuilder builder(shift->getLoc(), shift);
  shift->setOperand(1, castLanes(builder, shift->getOperand(1), getElementType(shift->getOperand(0).getType())));
}

/// Replaces an interleave, or one half of it, with `ShuffleOp`. ptoas has neither the halves nor 8-bit floats.
template <typename ShuffleOp>
void legalizeShuffle(Operation *op) {
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  Type element = getElementType(lhs.getType());
  bool asBytes = isLowPrecision(element) && canCastLanes(lhs);
  if (isa<ShuffleOp>(op) && !asBytes)
    return;
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Type carrier = asBytes ? getByteType(builder.getContext()) : element;
  lhs = castLanes(builder, lhs, carrier);
  rhs = castLanes(builder, rhs, carrier);
  ValueRange halves = ShuffleOp::create(builder, lhs.getType(), lhs.getType(), lhs, rhs)->getResults();
  if (!isa<ShuffleOp>(op))
    halves = halves.slice(cast<StringAttr>(op->getAttr("part")) == "HIGHER", 1);
  for (auto [result, half] : llvm::zip_equal(op->getResults(), halves))
    result.replaceAllUsesWith(castLanes(builder, half, element));
  op->erase();
}

void replaceWithVselr(Vselrv2Op select) {
  IRRewriter(select).replaceOpWithNewOp<VselrOp>(select, select.getType(), select.getSrc0(), select.getSrc1());
}

/// A copy of bursts counts in bytes, so its pointers can have any element type.
void legalizeCopyPointers(Operation *copy, size_t loops) {
  Type element = getElementType(copy->getOperand(0).getType());
  // Except for `mte_l1_ub`, the hardware runs two loop levels itself. To unroll the rest, ptoas casts the pointers to
  // `i8`, and then rejects the cast if it is a no-op.
  bool isUnrolled = loops > (isa<MteL1UbOp>(copy) ? 0 : 2);
  bool lacksWidth = isa<MteGmL1Op>(copy) && getBitWidth(element) == 64;
  ImplicitLocOpBuilder builder(copy->getLoc(), copy);
  for (OpOperand &operand : copy->getOpOperands())
    if (auto type = dyn_cast<PtrType>(operand.get().getType()))
      if (lacksWidth || (isUnrolled && type.getElementType().isSignlessInteger(8)))
        operand.set(castPointer(builder, operand.get(), getByteType(builder.getContext())));
}

Value getMovedVector(VsldbOp load) { return load.getResult(); }
template <typename StoreOp>
Value getMovedVector(StoreOp store) {
  return store.getValue();
}

void moveBytes(ImplicitLocOpBuilder &builder, VsldbOp load) {
  load.getMaskMutable().assign(castMask(builder, load.getMask(), 8));
  produceBytes(load.getResult());
}

void moveBytes(ImplicitLocOpBuilder &builder, VsstbOp store) {
  store.getMaskMutable().assign(castMask(builder, store.getMask(), 8));
  store.getValueMutable().assign(castLanes(builder, store.getValue(), getByteType(store.getContext())));
}

void moveBytes(ImplicitLocOpBuilder &builder, VstusOp store) {
  Type bytes = getByteType(store.getContext());
  Value laneBytes = arith::ConstantIntOp::create(builder, getLaneWidth(store.getValue()) / 8, 32);
  store.getOffsetMutable().assign(builder.createOrFold<arith::MulIOp>(store.getOffset(), laneBytes));
  store.getValueMutable().assign(castLanes(builder, store.getValue(), bytes));
  // A second result is the advanced pointer, which must keep its type.
  if (store->getNumResults() == 1)
    store.getBaseMutable().assign(castPointer(builder, store.getBase(), bytes));
}

/// One intrinsic serves all element types of this op, and ptoas rejects a second call of it with another type.
template <typename AccessOp>
void unifyElementTypes(func::FuncOp kernel) {
  SmallVector<AccessOp> accesses;
  kernel.walk([&](AccessOp access) { accesses.push_back(access); });
  if (llvm::all_equal(llvm::map_range(accesses, [](AccessOp op) { return getLLVMElementType(getMovedVector(op)); })))
    return;
  for (AccessOp access : accesses) {
    ImplicitLocOpBuilder builder(access.getLoc(), access);
    if (getLaneWidth(getMovedVector(access)) != 8)
      moveBytes(builder, access);
  }
}

void legalizeAccesses(func::FuncOp kernel) {
  unifyElementTypes<VsldbOp>(kernel);
  unifyElementTypes<VsstbOp>(kernel);
  unifyElementTypes<VstusOp>(kernel);
}

void legalizeForPtoas(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case<func::FuncOp>(legalizeAccesses)
      .Case<scf::IfOp>(preventIfConversion)
      .Case<arith::SelectOp>(convertSelectToIf)
      .Case<VstsOp>(legalizeStore)
      .Case<VldsOp>(loadAsBytes)
      .Case<Vgather2Op>(legalizeGather)
      .Case<VshlOp, VshrOp>(matchCountToLanes)
      .Case<VintlvOp, Vintlvv2Op>(legalizeShuffle<VintlvOp>)
      .Case<VdintlvOp, Vdintlvv2Op>(legalizeShuffle<VdintlvOp>)
      .Case<Vselrv2Op>(replaceWithVselr)
      .Case<MteGmUbOp, MteUbGmOp, MteGmL1Op, MteL1UbOp>(
          [](auto copy) { legalizeCopyPointers(copy, copy.getLoopCounts().size()); });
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
    module.walk(checkPtoasSupport);
    bool legal = succeeded(verifyAll(module));
    for (auto kernel : module.getOps<func::FuncOp>()) {
      setKernelAttrs(module, kernel);
      if (legal)
        mergeSections(kernel);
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
