#include "Dma.h"

#include "Atomic.h"
#include "Bursts.h"
#include "Table.h"

#include <algorithm>

namespace vpto::sim {

//===- Copying ------------------------------------------------------------===//

static Footprint getFootprint(const Copy &copy, int64_t DmaLoop::*stride) {
  Footprint footprint{{}, copy.length};
  footprint.axes.reserve(copy.loops.size());
  for (auto loop = copy.loops.rbegin(); loop != copy.loops.rend(); ++loop)
    footprint.axes.push_back({loop->count, (*loop).*stride});
  return footprint;
}

static void requireAlignedBursts(Context &context, Pointer start, const Footprint &footprint) {
  if (start.getSpace() == Space::GM)
    return;
  context.requireAligned(start);
  // Contiguous bursts need not each be aligned.
  size_t axes = footprint.axes.size() - (footprint.axes.back().stride == footprint.length);
  for (size_t axis = 0; axis < axes; ++axis)
    if (footprint.axes[axis].count > 1)
      context.requireAligned(start + footprint.axes[axis].stride);
}

/// The manual says that a burst writes only its own bytes, but a user saw an A5 overwrite the rest of the block.
static void clobberLastBlocks(Context &context, Pointer destination, const Footprint &footprint) {
  Origin origin = context.unspecified({"may overwrite the rest of the last 32-byte block of a burst"});
  for (int64_t offset : listBursts(context, footprint)) {
    Pointer end = destination + offset + footprint.length;
    context.clobber(end, -end.offset & (blockBytes - 1), origin);
  }
}

static void storeAtomically(Context &context, Pointer destination, const Footprint &footprint, const Bytes &data,
                            AtomicMode update) {
  if (!update.exists())
    notSimulated({"an undocumented atomic mode"});
  int size = getSize(update.getElement());
  if (footprint.length % size || !findOverlappingBursts(context, footprint).empty())
    notSimulated({"an atomic copy of partial elements or overlapping bursts"});
  context.scatterAtomically(destination, footprint, data, 0, size, update.getFunction());
}

static void store(Context &context, Pointer destination, const Footprint &footprint, const Bytes &data) {
  requireAlignedBursts(context, destination, footprint);
  Space space = destination.getSpace();
  if (auto update = AtomicMode::fromControl(context.config().control); update && space == Space::GM)
    return storeAtomically(context, destination, footprint, data, *update);
  if (space == Space::UB && footprint.length % blockBytes)
    clobberLastBlocks(context, destination, footprint);
  context.scatter(destination, footprint, data);
}

static void fillWithPadding(Bytes &out, const Padding &padding) {
  uint64_t value = padding.value.value_or(0);
  for (int64_t at = 0, size = out.size(); at < size; ++at)
    out.data()[at] = value >> 8 * (at & (padding.elementSize - 1));
}

/// Marks the gaps between bursts as unspecified: the manual contradicts itself on whether padding fills them.
static void padGaps(Context &context, Pointer destination, const Footprint &bursts, const Padding &padding) {
  Footprint gaps{bursts.axes, bursts.axes.back().stride - bursts.length};
  if (gaps.length <= 0)
    return;
  context.countSteps(context.measure(gaps) / vectorBytes);
  Staging filler(gaps.length);
  fillWithPadding(filler, padding);
  filler.addOrigin(0, gaps.length, context.unspecified({"may or may not pad beyond the last block of a burst"}));
  for (int64_t offset : listBursts(context, gaps)) {
    Pointer gap = destination + offset + bursts.length;
    if (int64_t stop = gap.buffer->stop; gap.offset < stop)
      context.write(gap, gap.offset < stop - gaps.length ? gaps.length : stop - gap.offset, filler);
  }
}

static void storePadded(Context &context, const Copy &copy, Footprint footprint, const Bytes &rows) {
  const Padding &padding = *copy.padding;
  int64_t left = padding.left * padding.elementSize, right = padding.right * padding.elementSize;
  int64_t width = left + copy.length + right;
  if (footprint.axes.back().stride != width)
    width = roundUp(width, blockBytes);
  footprint.length = width;

  Staging padded(context.measure(footprint)), filler(width);
  fillWithPadding(filler, padding);
  if (!padding.value && width > copy.length)
    filler.addOrigin(0, width, context.unspecified({"pads with a value that this kernel has not set"}));
  for (int64_t row = 0; row < rows.size() / copy.length; ++row) {
    int64_t end = left + copy.length;
    padded.copy(row * width, filler, 0, left);
    padded.copy(row * width + left, rows, row * copy.length, copy.length);
    padded.copy(row * width + end, filler, end, width - end);
  }
  padGaps(context, copy.destination, footprint, padding);
  store(context, copy.destination, footprint, padded);
}

void execute(Context &context, const Copy &copy) {
  Footprint from = getFootprint(copy, &DmaLoop::sourceStride), to = getFootprint(copy, &DmaLoop::destinationStride);
  Staging data(context.measure(from));
  if (!data.size())
    return;
  context.gather(copy.source, from, data, 0, Bounds::Strict);
  requireAlignedBursts(context, copy.source, from);
  if (copy.padding)
    storePadded(context, copy, std::move(to), data);
  else
    store(context, copy.destination, to, data);
}

Copy getGappedCopy(Pointer source, Pointer destination, const GappedBursts &bursts, int64_t unit) {
  auto [count, length, sourceGap, destinationGap] = bursts;
  return {source, destination, length * unit, {{count, (length + sourceGap) * unit, (length + destinationGap) * unit}}};
}

//===- Reading the ops ----------------------------------------------------===//

namespace {

using LoopRegisters = std::array<DmaLoop, 2> ConfigRegisters::*;

/// The operands of `nburst(...)` and of any `loop(...)` clauses.
Copy readLoopedCopy(const Context &context) {
  const Instruction &op = context.op();
  unsigned length = op.getOperand("len_burst");
  Copy copy{context.pointer(0), context.pointer(1), context.integer(length), {}};
  const OperandGroup &counts = op.getGroup("loop_counts");
  copy.loops.reserve(counts.count + 3);
  copy.loops.push_back({context.integer(length + 1), context.integer(length + 2), context.integer(length + 3)});
  for (unsigned i = counts.first; i < counts.first + counts.count; ++i)
    copy.loops.push_back(
        {context.integer(i), context.integer(i + counts.count), context.integer(i + 2 * counts.count)});
  return copy;
}

uint64_t readBits(const Context &context, unsigned operand) {
  return zeroExtend(context.integer(operand), 8 * context.op().operands[operand].size());
}

Padding getPadding(const Context &context, std::optional<uint64_t> value, int64_t left, int64_t right) {
  // Copies of 64-bit elements use the instruction for 32-bit ones.
  return {value, std::min(context.op().operands[1].size(), 4), left, right};
}

/// Sets the registers as ptoas does for `mte_gm_ub` or `mte_ub_gm`. It leaves alone those that it can.
void configure(const Context &context, const Copy &copy, ConfigRegisters &config, LoopRegisters registers) {
  auto &[inner, outer] = config.*registers;
  if (copy.loops.size() == 2) {
    inner = copy.loops[1];
    outer.count = 1;
  } else if (copy.loops.size() > 2) {
    inner = copy.loops[2];
    outer = copy.loops[1];
  }
  if (const OperandGroup &value = context.op().getGroup("pad_value"); value.count)
    config.padding = readBits(context, value.first);
}

void addNestedCopy(OpTable &table, std::string_view name, LoopRegisters registers) {
  table.addAction({name}, [registers](Context &context) {
    Copy copy = readLoopedCopy(context);
    ConfigRegisters config = context.config();
    configure(context, copy, config, registers);
    // Loops after the first two run on the scalar unit, with the third as the outermost.
    copy.loops.resize(std::max<size_t>(copy.loops.size(), 3));
    std::copy_n((config.*registers).begin(), 2, copy.loops.begin() + 1);
    std::reverse(copy.loops.begin() + 3, copy.loops.end());
    if (context.op().hasOperand("pad_value"))
      copy.padding = getPadding(context, config.padding, context.integer("left_padding_count", 0),
                                context.integer("right_padding_count", 0));
    execute(context, copy);
  });
  // A copy with loops resets the counts to 1 afterwards, but restores neither the strides nor the padding value.
  table.setAtIssue({name}, [registers](Context &context) {
    Copy copy = readLoopedCopy(context);
    configure(context, copy, context.config(), registers);
    if (copy.loops.size() > 1)
      for (DmaLoop &loop : context.config().*registers)
        loop.count = 1;
  });
}

void addLoopSettings(OpTable &table, std::string_view direction, LoopRegisters registers) {
  table.addAction({concat({"set_loop_size_", direction})}, [registers](Context &context) {
    for (unsigned level : {0, 1})
      (context.config().*registers)[level].count = context.integer(level);
  });
  for (unsigned level : {0, 1})
    table.addAction({concat({"set_loop", level + 1, "_stride_", direction})}, [registers, level](Context &context) {
      DmaLoop &loop = (context.config().*registers)[level];
      loop = {loop.count, context.integer(0), context.integer(1)};
    });
}

/// The manual says bytes and strides, but `mte_l1_ub` counts blocks and gaps, as `copy_cbuf_to_ubuf` does.
void copyNestedBlocks(Context &context) {
  Copy copy = readLoopedCopy(context);
  DmaLoop &bursts = copy.loops.front();
  copy.length *= blockBytes;
  bursts.sourceStride = copy.length + bursts.sourceStride * blockBytes;
  bursts.destinationStride = copy.length + bursts.destinationStride * blockBytes;
  execute(context, copy);
}

void copyBlocksTo(Context &context, Pointer destination) {
  GappedBursts bursts{context.integer("n_burst"), context.integer("len_burst"), context.integer("src_stride"),
                      context.integer("dst_stride")};
  execute(context, getGappedCopy(context.pointer(0), destination, bursts));
}

/// ptoas calls the operand `sid`, but pto-isa chooses the vector core with it.
void copyBlocksToVectorCore(Context &context) {
  int64_t core = context.integer("sid");
  if (core > 1)
    trap("invalid-operand", {"the vector core must be 0 or 1, but is ", core});
  copyBlocksTo(context, core ? context.getPointerToUB(1, context.pointer(1).offset) : context.pointer(1));
}

Copy readBursts(const Context &context, std::string_view sourceStride, std::string_view destinationStride) {
  DmaLoop bursts{context.integer("n_burst"), context.integer(sourceStride), context.integer(destinationStride)};
  return {context.pointer(0), context.pointer(1), context.integer("len_burst"), {bursts}};
}

void copyIntoL1(Context &context) {
  const ConfigRegisters &config = context.config();
  Copy copy = readBursts(context, "src_stride", "dst_stride");
  copy.loops.insert(copy.loops.end(), config.loopsToL1.begin(), config.loopsToL1.end());
  execute(context, copy);
}

void copyIntoUB(Context &context) {
  const ConfigRegisters &config = context.config();
  Copy copy = readBursts(context, "gm_stride", "ub_stride");
  copy.loops.insert(copy.loops.end(), config.loopsIn.begin(), config.loopsIn.end());
  int64_t left = context.integer("left_padding_count"), right = context.integer("right_padding_count");
  if (context.integer("data_select_bit") || left || right)
    copy.padding = getPadding(context, config.padding, left, right);
  execute(context, copy);
}

void copyOutOfUB(Context &context) {
  const ConfigRegisters &config = context.config();
  Copy copy = readBursts(context, "burst_src_stride", "burst_dst_stride");
  copy.loops.insert(copy.loops.end(), config.loopsOut.begin(), config.loopsOut.end());
  execute(context, copy);
}

} // namespace

void addDmaOps(OpTable &table) {
  addNestedCopy(table, "mte_gm_ub", &ConfigRegisters::loopsIn);
  addNestedCopy(table, "mte_ub_gm", &ConfigRegisters::loopsOut);
  table.addAction({"mte_gm_l1"}, [](Context &context) { execute(context, readLoopedCopy(context)); });
  table.addAction({"mte_l1_ub"}, copyNestedBlocks);
  table.addAction({"mte_ub_ub", "mte_ub_l1", "copy_ubuf_to_ubuf", "copy_ubuf_to_cbuf"},
                  [](Context &context) { copyBlocksTo(context, context.pointer(1)); });
  table.addAction({"copy_cbuf_to_ubuf"}, copyBlocksToVectorCore);
  table.addAction({"copy_gm_to_cbuf"}, copyIntoL1);
  table.addAction({"copy_gm_to_ubuf"}, copyIntoUB);
  table.addAction({"copy_ubuf_to_gm"}, copyOutOfUB);
  addLoopSettings(table, "outtoub", &ConfigRegisters::loopsIn);
  addLoopSettings(table, "ubtoout", &ConfigRegisters::loopsOut);
  table.addAction({"set_mov_pad_val"}, [](Context &context) { context.config().padding = readBits(context, 0); });
}

} // namespace vpto::sim
