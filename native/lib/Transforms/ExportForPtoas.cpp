// Adapts lowered VPTO to one release of ptoas, so that the instructions which it encodes do what the IR means.
//
// The names of the changes are those in vpto_native/profiles.py. What cannot be adapted is left as it is: lowering has
// warned about it.

#include "PtoasUtils.h"
#include "VectorScopeUtils.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Arithmetic.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/Conversion.h"
#include "vpto/Dialect/Ops/CubeLoad.h"
#include "vpto/Dialect/Ops/Dma.h"
#include "vpto/Dialect/Ops/Mask.h"
#include "vpto/Dialect/Ops/Reduction.h"
#include "vpto/Dialect/Ops/Sort.h"
#include "vpto/Dialect/Ops/Sync.h"
#include "vpto/Transforms/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::pto {
#define GEN_PASS_DEF_EXPORTFORPTOAS
#include "vpto/Transforms/Passes.h.inc"

namespace {

//===- In every release ---------------------------------------------------===//

void swapValues(OpOperand &first, OpOperand &second) {
  Value saved = first.get();
  first.set(second.get());
  second.set(saved);
}

/// ptoas packs a loop register's first operand where the hardware reads the second. That holds for both counts, and for
/// the strides of copies to GM: as in copies from GM, the low 40 bits are the stride in GM.
void swapLoopOperands(Operation *op) {
  if (isa<SetLoopSizeOutToUbOp, SetLoopSizeUbToOutOp, SetLoop1StrideUbToOutOp, SetLoop2StrideUbToOutOp>(op))
    swapValues(op->getOpOperand(0), op->getOpOperand(1));
  // ptoas expands the two innermost loops to those registers, and any others to software loops.
  if (auto copy = dyn_cast<MteUbGmOp>(op))
    for (unsigned level = 0; level < std::min<size_t>(copy.getLoopCounts().size(), 2); ++level)
      swapValues(copy.getLoopSrcStridesMutable()[level], copy.getLoopDstStridesMutable()[level]);
}

/// ptoas treats `get_vms4_sr` as pure, although each merge changes its results.
void pinMergeCounts(GetVms4SrOp read, int64_t number) {
  ImplicitLocOpBuilder builder(read.getLoc(), read);
  // A distinct attribute prevents CSE with an earlier read.
  read->setAttr("vpto.read", builder.getI64IntegerAttr(number));
  // A condition that always holds, but that depends on each enclosing loop, prevents hoisting.
  Value always;
  for (auto loop = read->getParentOfType<scf::ForOp>(); loop; loop = loop->getParentOfType<scf::ForOp>()) {
    Value started =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::sge, loop.getInductionVar(), loop.getLowerBound());
    always = always ? arith::AndIOp::create(builder, always, started).getResult() : started;
  }
  if (!always)
    return;
  Value zero = arith::ConstantIntOp::create(builder, 0, 16);
  auto branch = scf::IfOp::create(builder, read->getResultTypes(), always, /*withElseRegion=*/true);
  read->replaceAllUsesWith(branch);
  read->moveBefore(branch.thenBlock(), branch.thenBlock()->end());
  builder.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(builder, read->getResults());
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, SmallVector<Value>(read->getNumResults(), zero));
}

//===- In the earlier releases --------------------------------------------===//

/// The instruction takes the address of the matrix in L0 in units of 16 bytes.
void scaleMxAddress(ImplicitLocOpBuilder &builder, Operation *op) {
  if (!isa<MteL1L0aMxOp, MteL1L0bMxOp>(op))
    return;
  OpOperand &destination = op->getOpOperand(1);
  Value bytes = CastPtrOp::create(builder, builder.getI64Type(), destination.get());
  Value units = arith::ShRUIOp::create(builder, bytes, arith::ConstantIntOp::create(builder, 4, 64));
  destination.set(CastPtrOp::create(builder, destination.get().getType(), units));
}

/// The offset counts the destination's elements, but ptoas would scale it by the width of the lanes.
void foldOffsetIntoPointer(ImplicitLocOpBuilder &builder, Operation *op) {
  auto store = dyn_cast<VstsOp>(op);
  if (!store || store.getUpdatedBase() || getConstantIntValue(store.getOffset()) == 0)
    return;
  Value base = store.getDestination();
  if (getBitWidth(getElementType(base.getType())) == getLaneWidth(store.getValue()))
    return;
  store.getDestinationMutable().assign(AddPtrOp::create(builder, base.getType(), base, store.getOffset()));
  store.getOffsetMutable().assign(arith::ConstantIndexOp::create(builder, 0));
}

/// A fractal holds 64 columns of 4-bit floats, and ptoas would drop the last one if it were at most half full.
void roundUpFp4Depth(ImplicitLocOpBuilder &builder, Operation *op) {
  TypeSwitch<Operation *>(op).Case<MteL1L0aOp, MteL1L0bOp>([&](auto load) {
    if (!load.getStrides().empty() || load.getTranspose() ||
        !isa<F4E1M2x2Type, F4E2M1x2Type>(getElementType(load.getSource().getType())))
      return;
    Value padded = builder.createOrFold<arith::AddIOp>(load.getK(), arith::ConstantIntOp::create(builder, 63, 64));
    load.getKMutable().assign(
        builder.createOrFold<arith::AndIOp>(padded, arith::ConstantIntOp::create(builder, -64, 64)));
  });
}

//===- In the later releases ----------------------------------------------===//

void useB32Mask(ImplicitLocOpBuilder &builder, Operation *op) {
  auto store = dyn_cast<VstsOp>(op);
  if (!store || !isWidePackedStore(store))
    return;
  store.getMaskMutable().assign(castMask(builder, store.getMask(), 32));
  // Besides the lanes that the mask fits, ptoas takes only bytes, and only for `PK4_B32`.
  unsigned width = getLaneWidth(store.getValue());
  if (width == 16 || (width == 8 && store.getDist() == "PK_B64"))
    store.getValueMutable().assign(castLanes(builder, store.getValue(), builder.getI32Type()));
}

/// A gather of bytes has 128 lanes of 16 bits, and now says so in its types. Offsets may no longer be signed.
void useWideningGather(ImplicitLocOpBuilder &builder, Operation *op) {
  auto gather = dyn_cast<Vgather2Op>(op);
  if (!gather)
    return;
  Type element = getElementType(gather.getType());
  if (isLowPrecision(element))
    element = builder.getIntegerType(8, /*isSigned=*/false);
  unsigned width = getBitWidth(element);
  if (width > 32)
    return;
  Type lanes = width == 8 ? cast<IntegerType>(element).scaleElementBitwidth(2) : element;
  Type offsets = getElementType(gather.getOffsets().getType());
  if (width == 8 || offsets.isSignedInteger())
    offsets = builder.getIntegerType(getBitWidth(lanes), /*isSigned=*/false);
  retypeGather(builder, gather, element, offsets, lanes);
}

/// The instruction has no variant for 8-bit floats.
void scatterAsBytes(ImplicitLocOpBuilder &builder, Operation *op) {
  auto scatter = dyn_cast<VscatterOp>(op);
  if (!scatter || !isLowPrecision(getElementType(scatter.getValue().getType())))
    return;
  Type bytes = builder.getIntegerType(8, /*isSigned=*/false);
  scatter.getValueMutable().assign(castLanes(builder, scatter.getValue(), bytes));
  scatter.getDestinationMutable().assign(castPointer(builder, scatter.getDestination(), bytes));
}

/// The instruction is the same, but the pointer must now say that each byte holds two values.
void useI4Destination(ImplicitLocOpBuilder &builder, Operation *op) {
  auto writeback = dyn_cast<WritebackOpInterface>(op);
  if (writeback && writeback.getPreQuantMode() && stringifyEnum(*writeback.getPreQuantMode()).contains("s4"))
    op->setOperand(1, castPointer(builder, op->getOperand(1), builder.getI4Type()));
}

void useSignedCount(ImplicitLocOpBuilder &builder, Operation *op) {
  if (!isa<VshlOp, VshrOp>(op))
    return;
  Value count = op->getOperand(1);
  op->setOperand(1, castLanes(builder, count, builder.getIntegerType(getLaneWidth(count), /*isSigned=*/true)));
}

void useIntraBlockOp(ImplicitLocOpBuilder &builder, Operation *op) {
  if (auto set = dyn_cast<SyncSetOp>(op))
    SetIntraBlockOp::create(builder, set.getPipeAttr(), set.getEventIdAttr(), set.getEventIdDyn());
  else if (auto wait = dyn_cast<SyncWaitOp>(op))
    WaitIntraBlockOp::create(builder, wait.getPipeAttr(), wait.getEventIdAttr(), wait.getEventIdDyn());
  else
    return;
  op->erase();
}

/// ptoas would combine the inputs and reduce once. That rounds differently, overflows where the reduction widens, and
/// changes the lanes that hold an index.
void keepReductionsApart(ImplicitLocOpBuilder &builder, Operation *op) {
  if (!isa<VaddOp, VmaxOp, VminOp>(op))
    return;
  for (OpOperand &operand : op->getOpOperands())
    if (isa_and_present<VcaddOp, VcmaxOp, VcminOp, VcgaddOp, VcgmaxOp, VcgminOp>(operand.get().getDefiningOp()))
      operand.set(VbitcastOp::create(builder, operand.get().getType(), operand.get()));
}

LogicalResult moveSyncOutOfScopes(func::FuncOp kernel) {
  kernel.walk(replaceVectorBarriers);
  SmallVector<VecScopeOp> toSplit = findSplittableScopes(kernel);
  if (toSplit.empty() || succeeded(splitAtSyncOps(kernel, toSplit)))
    return success();
  return kernel.emitError("cannot split the vector scopes at their flags and barriers");
}

//===- The pass -----------------------------------------------------------===//

using Rewrite = void (*)(ImplicitLocOpBuilder &, Operation *);

/// A rewrite for the releases before a change, or for those that have it.
struct Adaptation {
  enum { Before, Since } applies;
  StringLiteral change;
  Rewrite rewrite;
};

constexpr Adaptation adaptations[] = {
    {Adaptation::Before, "scaled-mx-address", scaleMxAddress},
    {Adaptation::Before, "partial-fp4-fractals", roundUpFp4Depth},
    {Adaptation::Since, "b32-packed-masks", useB32Mask},
    {Adaptation::Since, "widening-gather", useWideningGather},
    {Adaptation::Since, "typed-quantisation", useI4Destination},
    {Adaptation::Since, "narrow-scatter", scatterAsBytes},
    {Adaptation::Since, "merged-reductions", keepReductionsApart},
    {Adaptation::Since, "intra-block-ops", useIntraBlockOp},
    {Adaptation::Since, "signed-shift-counts", useSignedCount},
    // After `useB32Mask`, which may change the lanes.
    {Adaptation::Before, "element-store-offsets", foldOffsetIntoPointer},
};

struct ExportForPtoasPass : impl::ExportForPtoasBase<ExportForPtoasPass> {
  using Base::Base;

  bool has(StringRef change) const { return llvm::is_contained(changes, change); }

  void rewriteEach(Rewrite rewrite) {
    getOperation().walk([&](func::FuncOp kernel) {
      kernel.getBody().walk([&](Operation *op) {
        ImplicitLocOpBuilder builder(op->getLoc(), op);
        rewrite(builder, op);
      });
    });
  }

  void runOnOperation() override {
    eraseDebugOps(getOperation());
    if (has("no-sync-in-scopes"))
      for (auto kernel : getOperation().getOps<func::FuncOp>())
        if (failed(moveSyncOutOfScopes(kernel)))
          return signalPassFailure();
    for (const Adaptation &adaptation : adaptations)
      if (has(adaptation.change) == (adaptation.applies == Adaptation::Since))
        rewriteEach(adaptation.rewrite);
    getOperation().walk(swapLoopOperands);
    int64_t reads = 0;
    getOperation().walk([&](GetVms4SrOp read) { pinMergeCounts(read, reads++); });
    // Lowering's casts for the oldest release may have been bypassed.
    getOperation().walk([](Operation *op) {
      if (isa<PbitcastOp, VbitcastOp>(op) && op->use_empty())
        op->erase();
    });
  }
};

} // namespace
} // namespace mlir::pto
