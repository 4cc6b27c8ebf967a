// Every size here grows with every operand, so taking 1 for a run-time count and 0 for a run-time stride or position
// gives a lower bound.

#include "CubeFootprint.h"

#include "vpto/Analysis/ScalingBuffer.h"
#include "vpto/Dialect/Ops/CubeLoad.h"
#include "vpto/Dialect/Ops/CubeRaw.h"
#include "vpto/Dialect/Ops/Matmul.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::pto {
namespace {

using Footprints = SmallVector<Footprint, 4>;

constexpr int64_t fractalRows = 16, fractalBytes = fractalRows * blockBytes;
constexpr int64_t mxGroupSize = 32, accumulatorBytes = 4, scaleBytes = 8, slopeBytes = 4, scalingUnitBytes = 64;

int64_t constantOr(Value value, int64_t fallback) {
  return std::clamp<int64_t>(value ? getConstantIntValue(value).value_or(fallback) : fallback, 0, int64_t(1) << 40);
}
int64_t leastCount(Value value) { return constantOr(value, 1); }
int64_t leastDistance(Value value) { return constantOr(value, 0); }

int64_t unitsFor(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

int64_t getValueBits(Value pointer) {
  Type element = getElementType(pointer.getType());
  return isa<F4E1M2x2Type, F4E2M1x2Type>(element) ? 4 : std::max(getBitWidth(element), 1u);
}
int64_t bytesFor(int64_t values, Value pointer) { return unitsFor(saturatingMul(values, getValueBits(pointer)), 8); }

/// Returns the end of the last of `count` pieces of `length` bytes, or 0 if there is no data.
int64_t repeated(int64_t length, int64_t count, int64_t stride) {
  return length && count ? saturatingMul(count - 1, stride) + length : 0;
}

/// Returns the end of a matrix that is stored as strips, each `stripBytes` wide and `stripRows` high.
int64_t stripedEnd(int64_t rows, int64_t rowBytes, int64_t stripRows, int64_t stripBytes = blockBytes) {
  int64_t lastStrip = repeated(rowBytes ? (rowBytes - 1) % stripBytes + 1 : 0, rows, stripBytes);
  return repeated(lastStrip, unitsFor(rowBytes, stripBytes), saturatingMul(stripRows, stripBytes));
}

//===- Loads --------------------------------------------------------------===//

Footprints burstFootprints(MteGmL1Op op) {
  int64_t length = leastCount(op.getLenBurst()), count = leastCount(op.getNBurst());
  int64_t pitch = leastDistance(op.getNburstDstStride()), bytes = repeated(length, count, pitch);
  for (auto [loopCount, stride] : llvm::zip(op.getLoopCounts(), op.getLoopDstStrides()))
    bytes = std::min(repeated(bytes, leastCount(loopCount), leastDistance(stride)), maxMagnitude);
  // Contiguous bursts need not each be aligned.
  bool hasGaps = count > 1 && getConstantIntValue(op.getLenBurst()).value_or(pitch) != pitch;
  return {{"destination", op.getDestination(), bytes, blockBytes, hasGaps ? pitch : 0}};
}

Footprints fractalFootprints(MteGmL1FracOp op) {
  int64_t rows = leastCount(op.getNValue()), blocks = 0;
  int64_t size = getElementBytes(op.getSource().getType());
  if (getConstantIntValue(op.getSmallc0En()) == 0) {
    int64_t strip = repeated(1, rows, leastDistance(op.getDstLoop2Stride()));
    blocks =
        repeated(strip, unitsFor(leastCount(op.getDValue()) * size, blockBytes), leastDistance(op.getDstLoop3Stride()));
  } else if (getConstantIntValue(op.getSmallc0En())) {
    blocks = unitsFor(rows * 4 * size, blockBytes);
  }
  blocks = repeated(blocks, leastCount(op.getGroupCount()), leastDistance(op.getDstLoop4Stride()));
  return {{"destination", op.getDestination(), saturatingMul(blocks, blockBytes)}};
}

/// `widening` is the ratio of the destination's element size to the source's.
template <typename TableLoadOp>
Footprints tableFootprints(TableLoadOp op, int64_t unit, int64_t widening) {
  auto end = [&](int64_t length, Value gap) {
    return repeated(length, leastCount(op.getNBurst()), length + leastDistance(gap) * unit);
  };
  int64_t length = leastCount(op.getLenBurst()) * unit;
  return {{"source", op.getSource(), end(length, op.getNburstSrcGap())},
          {"destination", op.getDestination(), end(length * widening, op.getNburstDstGap())}};
}

bool loadsScales(Operation *op) { return isa<MteL1L0aMxOp, MteL1L0bMxOp>(op); }
bool takesShape(Operation *load) { return load->getNumOperands() == 6; }

bool transposes(Operation *load) {
  auto transpose = load->getAttrOfType<BoolAttr>("transpose");
  return transpose && transpose.getValue();
}

/// Returns M or N, and then K, of a load that takes a shape.
std::pair<int64_t, int64_t> getOuterAndDepth(Operation *load) {
  bool isLeft = isa<MteL1L0aOp, MteL1L0aMxOp>(load);
  return {leastCount(load->getOperand(isLeft ? 2 : 3)), leastCount(load->getOperand(isLeft ? 3 : 2))};
}

Footprints operandLoadFootprints(Operation *op, const BlockRectangle &box) {
  Value source = op->getOperand(0), destination = op->getOperand(1);
  // A single row may be contiguous, for GEMV. It then ends long before the last block that is loaded.
  bool mayBeContiguous = takesShape(op) ? getOuterAndDepth(op).first == 1 : box.height == 1;
  if (loadsScales(op)) {
    int64_t blocks = saturatingMul(box.top, box.sourceStride) + box.left +
                     repeated(mayBeContiguous ? 1 : box.width, box.height, box.sourceStride);
    return {{"source", source, saturatingMul(blocks, blockBytes)}};
  }

  // Without a shape, all but the first value of the last fractal may be padding.
  int64_t perBlock = std::max<int64_t>(blockBytes * 8 / getValueBits(source), 1);
  int64_t rows = repeated(1, box.height, fractalRows), columns = repeated(1, box.width, perBlock);
  if (takesShape(op)) {
    std::tie(rows, columns) = getOuterAndDepth(op);
    if (transposes(op))
      std::swap(rows, columns);
  }
  int64_t stripRows = mayBeContiguous && !transposes(op) ? 1 : box.sourceStride * fractalRows;
  int64_t read = saturatingMul(saturatingMul(box.left, box.sourceStride) + box.top, fractalBytes) +
                 stripedEnd(rows, bytesFor(columns, source), stripRows);

  rows = box.height * fractalRows, columns = box.width * perBlock;
  if (transposes(op))
    std::swap(rows, columns);
  int64_t written = stripedEnd(rows, bytesFor(columns, source), box.destinationStride * fractalRows);
  return {{"source", source, read}, {"destination", destination, written, fractalBytes}};
}

//===- Matmuls and writebacks ---------------------------------------------===//

Footprints productFootprints(Operation *op, int64_t m, int64_t n, int64_t k, bool disablesGemv) {
  int64_t height = llvm::alignTo(m, fractalRows);
  Value left = op->getOperand(0), right = op->getOperand(1), sums = op->getOperand(2);
  bool isGemv = m == 1 && !disablesGemv;
  Footprints all = {{"left matrix", left, stripedEnd(m, bytesFor(k, left), isGemv ? 1 : height)},
                    {"right matrix", right, stripedEnd(n, bytesFor(k, right), llvm::alignTo(n, fractalRows))},
                    {"accumulator", sums, stripedEnd(m, bytesFor(n, sums), height, bytesFor(fractalRows, sums))}};
  if (isa<MadBiasOp, MadMxBiasOp, MadBiasRawOp, MadMxBiasRawOp>(op))
    all.push_back({"bias", op->getOperand(3), bytesFor(n, sums)});
  return all;
}

Footprints matmulFootprints(Operation *op) {
  OperandRange sizes = op->getOperands().take_back(3);
  return productFootprints(op, leastCount(sizes[0]), leastCount(sizes[1]), leastCount(sizes[2]),
                           op->hasAttr("disable_gemv"));
}

Footprints rawMatmulFootprints(Operation *op) {
  std::optional<int64_t> xt = getConstantIntValue(op->getOperands().back());
  auto size = [&](unsigned shift) { return xt ? *xt >> shift & 0xFFF : 1; };
  return productFootprints(op, size(0), size(24), size(12), xt.value_or(0) >> 61 & 1);
}

Footprint writtenFootprint(WritebackOpInterface op) {
  int64_t m = leastCount(op.getM()), n = leastCount(op.getN());
  if (auto split = op->getAttrOfType<UbSplitAttr>("dst_mode"); split && split.getValue() != UbSplit::Single) {
    int64_t &halved = split.getValue() == UbSplit::SplitM ? m : n;
    halved = unitsFor(halved, 2);
  }
  int64_t size = getElementBytes(op.getDestination().getType()), pitch = leastDistance(op.getDstStride()) * size;
  int64_t rows = m, rowBytes = n * size;
  if (op.getMode() == StoreLayout::Nz2dn) {
    rows = n, rowBytes = m * size;
  } else if (op.getMode() == StoreLayout::Nz2nz) {
    int64_t stripBytes = constantOr(op.getSplit(), op.getSplit() ? 1 : 0) ? blockBytes : 2 * blockBytes;
    bool isKnown = !op.getSplit() || getConstantIntValue(op.getSplit());
    rows = isKnown ? unitsFor(n * size, stripBytes) : 1;
    rowBytes = n ? repeated((n * size - 1) % stripBytes + 1, m, stripBytes) : 0;
  }
  int64_t bytes = repeated(repeated(rowBytes, rows, pitch), leastCount(op.getLoop3Count()),
                           leastDistance(op.getLoop3DstStride()) * size);
  return {"destination", op.getDestination(), bytes, blockBytes, rows > 1 ? pitch : 0};
}

Footprints writebackFootprints(WritebackOpInterface op) {
  int64_t rows = repeated(1, leastCount(op.getM()), std::max<int64_t>(leastCount(op.getLoop0SrcStride()), 1));
  int64_t n = leastCount(op.getN());
  int64_t read =
      stripedEnd(rows, n * accumulatorBytes, leastDistance(op.getSrcStride()), fractalRows * accumulatorBytes);
  read = repeated(read, leastCount(op.getLoop3Count()), leastDistance(op.getLoop3SrcStride()) * blockBytes);
  Footprints all = {{"accumulator", op.getSource(), read}, writtenFootprint(op)};
  if (op.getPreQuant() && op.getPreQuantMode() != QuantMode::NoConvert)
    all.push_back({"scale table", op.getPreQuant(), n * scaleBytes, scaleTableAlignment});
  if (op.getPreRelu())
    all.push_back({"slope table", op.getPreRelu(), n * slopeBytes, slopeTableAlignment});
  return all;
}

} // namespace

std::optional<BlockRectangle> getLoadedRectangle(Operation *op) {
  if (!isa<MteL1L0aOp, MteL1L0bOp, LoadCbufToCaOp, LoadCbufToCbOp>(op) && !loadsScales(op))
    return std::nullopt;
  Value source = op->getOperand(0);
  OperandRange sizes = op->getOperands().drop_front(2);
  if (!takesShape(op))
    return BlockRectangle{leastDistance(sizes[0]), leastDistance(sizes[1]), leastCount(sizes[2]),
                          leastCount(sizes[3]),    leastCount(sizes[4]),    leastCount(sizes[5])};

  auto [outer, depth] = getOuterAndDepth(op);
  int64_t top = leastDistance(sizes[2]), left = leastDistance(sizes[3]);
  if (loadsScales(op)) {
    // ptoas multiplies by the size of the pointer's elements, although a scale always has one byte.
    int64_t groups = unitsFor(depth, mxGroupSize), width = unitsFor(groups * getElementBytes(source.getType()), 2);
    int64_t stride = isa<MteL1L0aMxOp>(op) ? width : unitsFor(groups, 2);
    return BlockRectangle{top, left, unitsFor(outer, fractalRows), width, stride, stride};
  }

  int64_t perBlock = std::max<int64_t>(blockBytes * 8 / getValueBits(source), 1), rows = outer, columns = depth;
  if (transposes(op)) {
    // The hardware transposes whole squares of fractals.
    int64_t side = std::max(fractalRows, perBlock);
    rows = llvm::alignTo(depth, side);
    columns = outer = llvm::alignTo(outer, side);
  }
  int64_t height = unitsFor(rows, fractalRows);
  return BlockRectangle{top,    getValueBits(source) == 4 ? left / 2 : left,
                        height, unitsFor(columns, perBlock),
                        height, unitsFor(outer, fractalRows)};
}

SmallVector<Footprint, 4> getCubeFootprints(Operation *op) {
  if (std::optional<BlockRectangle> box = getLoadedRectangle(op))
    return operandLoadFootprints(op, *box);
  return TypeSwitch<Operation *, Footprints>(op)
      .Case<MteGmL1Op>(burstFootprints)
      .Case<MteGmL1FracOp>(fractalFootprints)
      .Case([](MteL1BtOp load) {
        return tableFootprints(load, blockBytes, accumulatorBytes / getElementBytes(load.getSource().getType()));
      })
      .Case([](MteL1FbOp load) { return tableFootprints(load, scalingUnitBytes, 1); })
      .Case<MadOp, MadAccOp, MadBiasOp, MadMxOp, MadMxAccOp, MadMxBiasOp>(matmulFootprints)
      .Case<MadRawOp, MadBiasRawOp, MadMxRawOp, MadMxBiasRawOp>(rawMatmulFootprints)
      .Case<WritebackOpInterface>(writebackFootprints)
      .Default([](Operation *) { return Footprints(); });
}

} // namespace mlir::pto
