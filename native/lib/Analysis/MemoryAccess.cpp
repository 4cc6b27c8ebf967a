#include "vpto/Analysis/MemoryAccess.h"

#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/CubeLoad.h"
#include "vpto/Dialect/Ops/Dma.h"
#include "vpto/Dialect/Ops/LoadStore.h"
#include "vpto/Dialect/Ops/Mask.h"
#include "vpto/Dialect/Ops/Unaligned.h"

namespace mlir::pto {
namespace {

bool isContiguous(std::optional<StringRef> distribution) { return distribution.value_or("NORM").starts_with("NORM"); }

/// Computes the start, length and strides of an access from the operands of its op.
class AccessRefiner {
public:
  AccessRefiner(MemoryAccess &access, Value pointer, AddressAnalysis &analysis)
      : access(access), pointer(pointer), analysis(analysis) {}

  void refine() {
    int64_t elementBytes = getElementBytes(pointer.getType());
    // A vector load also counts as one element: it reads lanes past the end of a row, but those are seldom used.
    access.length = elementBytes;
    access.pointer = pointer;
    TypeSwitch<Operation *>(access.op)
        .Case<LoadOp, StoreOp, LdDevOp, StDevOp>([&](auto op) { setStart(op.getOffset(), elementBytes); })
        .Case([&](VstsOp op) {
          setStart(op.getOffset(), elementBytes);
          if (isContiguous(op.getDist()))
            access.length = std::max(elementBytes, getActiveBytes(op.getMask()));
          if (Operation *mask = op.getMask().getDefiningOp(); isa_and_present<PltB8Op, PltB16Op, PltB32Op>(mask))
            if (!getConstant(mask->getOperand(0)))
              access.runTimeSizes.push_back(mask->getOperand(0));
        })
        // These count their offset in lanes, whatever the pointer's type.
        .Case<VldsOp, UvldOp, Vldsx2Op>([&](auto op) { setStart(op.getOffset(), getLaneBytes(op->getResult(0))); })
        .Case([&](Vstsx2Op op) { setStart(op.getOffset(), getLaneBytes(op.getLow())); })
        .Case<LoadScalarOp, StoreScalarOp, SprstiOp>([&](auto op) { setStart(op.getOffset(), elementBytes); })
        .Case<PldsOp, PstsOp, SprstsOp>([&](auto op) { setStart(op.getOffset(), 1); })
        .Case<PldiOp, PstiOp>([&](auto op) { access.exact = op.getUpdatedBase() || isZeroInteger(op.getOffset()); })
        .Case<VsturOp, VstasOp, VstarOp>([&](Operation *) { access.exact = false; })
        .Case<VsldbOp, VsstbOp, Vgather2Op, Vgather2BcOp, VgatherbOp, VscatterOp>([&](Operation *) {
          access.exact = false;
          access.extent = MemoryAccess::Indexed;
        })
        .Case([&](CopyGmToUbufOp op) { refineBurstCopy(op, op.getGmStride(), op.getUbStride()); })
        .Case([&](CopyUbufToGmOp op) { refineBurstCopy(op, op.getBurstSrcStride(), op.getBurstDstStride()); })
        .Case<MteGmUbOp, MteUbGmOp, MteGmL1Op>([&](auto op) {
          refineBurstCopy(op, op.getNburstSrcStride(), op.getNburstDstStride());
          for (auto [count, sourceStride, destinationStride] :
               llvm::zip(op.getLoopCounts(), op.getLoopSrcStrides(), op.getLoopDstStrides()))
            addDim(count, getConstant(access.writes ? destinationStride : sourceStride));
        })
        .Case<CopyUbufToUbufOp, CopyUbufToCbufOp, CopyCbufToUbufOp, MteUbUbOp, MteUbL1Op>(
            [&](auto op) { refineBlockCopy(op, op.getSrcStride(), op.getDstStride()); })
        .Case([&](MteL1UbOp op) { refineLoopedBlockCopy(op); })
        .Default([&](Operation *op) {
          // The cube's loads may start anywhere after their pointer, so nothing is assumed about reads.
          if (access.writes && !access.scalar && !op->hasTrait<NeedsVectorScope>())
            access.extent = MemoryAccess::Unbounded;
        });
  }

private:
  std::optional<int64_t> getConstant(Value value) { return analysis.getLinearExpr(value).getConstant(); }

  /// Returns a length or a count if it is constant, and otherwise records it.
  std::optional<int64_t> getSize(Value size) {
    std::optional<int64_t> constant = getConstant(size);
    if (!constant) {
      access.runTimeSizes.push_back(size);
      access.extent = MemoryAccess::Unbounded;
    }
    return constant;
  }

  static int64_t getLaneBytes(Value vector) { return getByteWidth(getElementType(vector.getType())); }

  /// An op that returns its updated pointer adds the offset only after the access.
  void setStart(Value offset, int64_t unitBytes) {
    if (llvm::any_of(access.op->getResultTypes(), llvm::IsaPred<PtrType>))
      return;
    access.start = analysis.getAddress(pointer, offset, unitBytes);
    access.offset = offset;
    access.offsetUnitBytes = unitBytes;
  }

  /// Returns the number of leading bytes that `mask` is known to enable.
  int64_t getActiveBytes(Value mask) {
    Operation *definingOp = mask.getDefiningOp();
    if (isa_and_present<PltB8Op, PltB16Op, PltB32Op>(definingOp)) {
      int64_t laneBytes = cast<MaskType>(mask.getType()).getLaneBits() / 8;
      return std::min(getConstant(definingOp->getOperand(0)).value_or(0) * laneBytes, vectorBytes);
    }
    auto pattern = definingOp ? definingOp->getAttrOfType<StringAttr>("pattern") : StringAttr();
    return pattern && pattern == "PAT_ALL" ? vectorBytes : 0;
  }

  void addDim(Value count, std::optional<int64_t> stride) {
    std::optional<int64_t> constantCount = getSize(count);
    if (constantCount == 0)
      access.length = 0;
    if (stride && constantCount != 1)
      access.dims.push_back({*stride, constantCount});
  }

  template <typename CopyOp>
  void refineBurstCopy(CopyOp op, Value sourceStride, Value destinationStride) {
    access.length = getSize(op.getLenBurst()).value_or(1);
    addDim(op.getNBurst(), getConstant(access.writes ? destinationStride : sourceStride));
  }

  /// For copies whose lengths are in blocks, and whose stride operands are the gaps between bursts.
  template <typename CopyOp>
  void refineBlockCopy(CopyOp op, Value sourceGap, Value destinationGap) {
    std::optional<int64_t> length = getSize(op.getLenBurst());
    std::optional<int64_t> gap = getConstant(access.writes ? destinationGap : sourceGap);
    access.length = saturatingMul(length.value_or(1), blockBytes);
    addDim(op.getNBurst(), length && gap ? std::optional(saturatingMul(*length + *gap, blockBytes)) : std::nullopt);
  }

  /// Its bursts are in blocks and gaps, and its loops in bytes and strides.
  void refineLoopedBlockCopy(MteL1UbOp op) {
    refineBlockCopy(op, op.getNburstSrcStride(), op.getNburstDstStride());
    for (auto [count, stride] :
         llvm::zip(op.getLoopCounts(), access.writes ? op.getLoopDstStrides() : op.getLoopSrcStrides()))
      addDim(count, getConstant(stride));
  }

  MemoryAccess &access;
  Value pointer;
  AddressAnalysis &analysis;
};

} // namespace

SmallVector<MemoryAccess, 2> getMemoryAccesses(Operation *op, AddressAnalysis &analysis) {
  SmallVector<MemoryAccess, 2> accesses;
  if (llvm::none_of(op->getOperandTypes(), llvm::IsaPred<PtrType>))
    return accesses;
  auto pipeOp = dyn_cast<PipeOpInterface>(op);
  auto effectOp = dyn_cast<MemoryEffectOpInterface>(op);
  if (!pipeOp || !effectOp)
    return accesses;

  SmallVector<MemoryEffects::EffectInstance, 4> effects;
  effectOp.getEffects(effects);
  for (bool writes : {false, true}) {
    for (const MemoryEffects::EffectInstance &effect : effects) {
      Value pointer = effect.getValue();
      auto type = pointer ? dyn_cast<PtrType>(pointer.getType()) : PtrType();
      if (!type || isa<MemoryEffects::Write>(effect.getEffect()) != writes)
        continue;
      MemoryAccess access{
          op, getPipe(pipeOp), type.getSpace(), writes, pipeOp.getIssuePipe() == Pipe::S, analysis.getAddress(pointer)};
      AccessRefiner(access, pointer, analysis).refine();
      if (access.length > 0)
        accesses.push_back(std::move(access));
    }
  }
  return accesses;
}

bool isAlignedVectorAccess(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<VldsOp, VstsOp>([](auto access) { return isContiguous(access.getDist()); })
      .Default(isa<Vldsx2Op, Vstsx2Op>(op));
}

bool isBlockCopy(Operation *op) {
  return isa<CopyGmToUbufOp, CopyUbufToGmOp, CopyUbufToUbufOp, CopyUbufToCbufOp, CopyCbufToUbufOp, MteGmUbOp, MteUbGmOp,
             MteUbUbOp, MteUbL1Op, MteL1UbOp>(op);
}

} // namespace mlir::pto
