#include "vpto/Analysis/Accesses.h"

#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/Cube.h"
#include "vpto/Dialect/Ops/Dma.h"
#include "vpto/Dialect/Ops/LoadStore.h"
#include "vpto/Dialect/Ops/Predicate.h"

namespace mlir::pto {
namespace {

bool isPlain(std::optional<StringRef> distribution) { return distribution.value_or("NORM").starts_with("NORM"); }

/// Narrows down one access, from the operands of its op.
class Describer {
public:
  Describer(Access &access, Value pointer, AddressAnalysis &analysis)
      : access(access), pointer(pointer), analysis(analysis) {}

  void describe() {
    int64_t element = getElementBytes(pointer.getType());
    // Even a load counts for one element alone: the lanes past a row's end are loaded, but seldom used.
    access.length = element;
    TypeSwitch<Operation *>(access.op)
        .Case<VldsOp, VstsOp>([&](auto op) {
          if (!op.getUpdatedBase())
            startAt(op.getOffset(), element);
          if constexpr (std::is_same_v<decltype(op), VstsOp>)
            if (isPlain(op.getDist()))
              access.length = std::max(element, getActiveBytes(op.getMask()));
        })
        .Case<Vldsx2Op, Vstsx2Op, LoadScalarOp, StoreScalarOp>([&](auto op) { startAt(op.getOffset(), element); })
        .Case<PldsOp, PstsOp>([&](auto op) { startAt(op.getOffset(), 1); })
        .Case<PldiOp, PstiOp>([&](auto op) { access.exact = isZeroInteger(op.getOffset()); })
        .Case<VsldbOp, VsstbOp, Vgather2Op, Vgather2BcOp, VgatherbOp, VscatterOp, VsturOp, VstasOp, VstarOp>(
            [&](Operation *) { access.exact = false; })
        .Case([&](CopyGmToUbufOp op) { bursts(op, op.getGmStride(), op.getUbStride()); })
        .Case([&](CopyUbufToGmOp op) { bursts(op, op.getBurstSrcStride(), op.getBurstDstStride()); })
        .Case<MteGmUbOp, MteUbGmOp, MteGmL1Op>([&](auto op) {
          bursts(op, op.getNburstSrcStride(), op.getNburstDstStride());
          for (auto [count, from, to] : llvm::zip(op.getLoopCounts(), op.getLoopSrcStrides(), op.getLoopDstStrides()))
            repeat(count, constant(access.writes ? to : from));
        })
        .Case<CopyUbufToUbufOp, CopyUbufToCbufOp, MteUbUbOp, MteUbL1Op>([&](auto op) { blocks(op); });
  }

private:
  std::optional<int64_t> constant(Value value) { return analysis.getLinear(value).getConstant(); }

  void startAt(Value offset, int64_t unitBytes) { access.start = analysis.getAddress(pointer, offset, unitBytes); }

  /// How many leading bytes a mask is sure to cover.
  int64_t getActiveBytes(Value mask) {
    Operation *maker = mask.getDefiningOp();
    if (isa_and_present<PltB8Op, PltB16Op, PltB32Op>(maker)) {
      int64_t laneBytes = cast<MaskType>(mask.getType()).getLaneBits() / 8;
      return std::min(constant(maker->getOperand(0)).value_or(0) * laneBytes, vectorBytes);
    }
    auto pattern = maker ? maker->getAttrOfType<StringAttr>("pattern") : StringAttr();
    return pattern && pattern == "PAT_ALL" ? vectorBytes : 0;
  }

  void repeat(Value count, std::optional<int64_t> stride) {
    std::optional<int64_t> known = constant(count);
    if (known == 0)
      access.length = 0;
    if (stride && known != 1)
      access.repeats.push_back({*stride, known});
  }

  template <typename Copy>
  void bursts(Copy op, Value sourceStride, Value destinationStride) {
    access.length = constant(op.getLenBurst()).value_or(1);
    repeat(op.getNBurst(), constant(access.writes ? destinationStride : sourceStride));
  }

  /// These copies count in blocks, and their strides are the gaps between bursts.
  template <typename Copy>
  void blocks(Copy op) {
    std::optional<int64_t> length = constant(op.getLenBurst());
    std::optional<int64_t> gap = constant(access.writes ? op.getDstStride() : op.getSrcStride());
    access.length = clampedProduct(length.value_or(1), blockBytes);
    repeat(op.getNBurst(), length && gap ? std::optional(clampedProduct(*length + *gap, blockBytes)) : std::nullopt);
  }

  Access &access;
  Value pointer;
  AddressAnalysis &analysis;
};

} // namespace

SmallVector<Access, 2> getAccesses(Operation *op, AddressAnalysis &analysis) {
  SmallVector<Access, 2> accesses;
  if (llvm::none_of(op->getOperandTypes(), llvm::IsaPred<PtrType>))
    return accesses;
  auto issued = dyn_cast<PipeOpInterface>(op);
  auto effectful = dyn_cast<MemoryEffectOpInterface>(op);
  if (!issued || !effectful)
    return accesses;

  SmallVector<MemoryEffects::EffectInstance, 4> effects;
  effectful.getEffects(effects);
  for (bool writes : {false, true}) {
    for (const MemoryEffects::EffectInstance &effect : effects) {
      Value pointer = effect.getValue();
      auto type = pointer ? dyn_cast<PtrType>(pointer.getType()) : PtrType();
      if (!type || isa<MemoryEffects::Write>(effect.getEffect()) != writes)
        continue;
      Access access{
          op, getPipe(issued), type.getSpace(), writes, issued.getIssuePipe() == Pipe::S, analysis.getAddress(pointer)};
      Describer(access, pointer, analysis).describe();
      if (access.length > 0)
        accesses.push_back(std::move(access));
    }
  }
  return accesses;
}

bool movesWholeVectors(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<VldsOp, VstsOp>([](auto access) { return isPlain(access.getDist()); })
      .Default(isa<Vldsx2Op, Vstsx2Op>(op));
}

bool copiesBlocks(Operation *op) {
  return isa<CopyGmToUbufOp, CopyUbufToGmOp, CopyUbufToUbufOp, CopyUbufToCbufOp, CopyCbufToUbufOp, MteGmUbOp, MteUbGmOp,
             MteUbUbOp, MteUbL1Op, MteL1UbOp>(op);
}

} // namespace mlir::pto
