// The machine instructions that fill L1, and that load from it.

#include "CubeLoad.h"
#include "Raw.h"
#include "Table.h"

#include <algorithm>

namespace vpto::sim {

static Action buildMatrixLoad(const Instruction &op) {
  return [size = op.operands[0].size(), isColumnMajor = endsWith(op.mnemonic, "dn2nz")](Context &context) {
    Word layout = getRegister(context, CubeRegister::NzLayout);
    MatrixLoad load;
    load.source = context.pointer("source");
    load.destination = context.pointer("destination");
    load.elementSize = size;
    load.isColumnMajor = isColumnMajor;
    load.count = layout.field(15, 0);
    load.rows = context.integer("n_value");
    load.columns = context.integer("d_value");
    load.sourcePitch = context.integer("loop1_src_stride");
    load.sourceMatrixStride = context.integer("loop4_src_stride");
    load.rowStride = layout.field(31, 16);
    load.stripStride = layout.field(47, 32);
    load.matrixStride = layout.field(63, 48);
    load.packsRows = context.integer("smallc0_en");
    execute(context, load);
  };
}

static void fill(Context &context) {
  constexpr int countBits = 15;
  auto getCount = [&](std::string_view name) -> int64_t {
    int64_t count = context.integer(name);
    if (count < 0 || count >> countBits)
      trap("operand-range", {"`", name, "` of ", context.op().quoted(), " is ", count,
                             ", but the instruction can only encode 0 to ", (1 << countBits) - 1});
    return count;
  };
  int64_t length = getCount("block_num_32b") * blockBytes;
  Footprint footprint = {{{getCount("repeat_times"), length + getCount("dst_gap_32b") * blockBytes}}, length};
  uint32_t pattern = context.integer("raw_value");
  if (context.op().getInteger("fill_word_bits") == 16)
    pattern = (pattern & 0xFFFF) * 0x10001;
  Staging bytes(context.measure(footprint));
  std::fill_n(bytes.data<uint32_t>(), bytes.size() / sizeof(pattern), pattern);
  Pointer start = context.pointer("dst") + context.integer("byte_offset", 0);
  context.requireAligned(start);
  context.scatter(start, footprint, bytes);
}

static GappedBursts getBursts(const Context &context) {
  return {context.integer("n_burst"), context.integer("len_burst"), context.integer("source_gap"),
          context.integer("dst_gap")};
}

/// The source's type selects the instruction. The one for bf16 always widens, and the one for f16 only on request.
static void loadBias(Context &context) {
  Element source = context.op().operands[0].element;
  bool widens = source == Element::BF16 || (source == Element::F16 && context.integer("conv_control"));
  execute(context, BiasLoad{context.pointer("source"), context.pointer("destination"), getBursts(context), source,
                            widens ? Element::F32 : source});
}

static void loadScalingBuffer(Context &context) {
  execute(context, getGappedCopy(context.pointer("source"), context.pointer("destination"), getBursts(context),
                                 scalingUnitBytes));
}

static Rectangle getRectangle(const Context &context) {
  return {context.integer(2u), context.integer(3u), context.integer(4u),
          context.integer(5u), context.integer(6u), context.integer(7u)};
}

static void loadPairs(Context &context) {
  execute(context, FractalLoad{context.pointer("source"), context.pointer("destination"), getRectangle(context),
                               context.op().operands[0].element, context.integer("transpose") != 0});
}

/// The destination is an address in the buffer of scales. A matmul looks there at its operand's address divided by 16.
static void loadScales(Context &context) {
  Pointer destination = context.pointer("destination");
  Pointer matrix = context.getPointerTo(destination.getSpace(), destination.getAddress() * 16);
  execute(context, ScaleLoad{context.pointer("source"), getScalesOfMatrix(context, matrix), getRectangle(context)});
}

void addRawLoadOps(OpTable &table) {
  table.add({"copy_gm_to_cbuf_multi_nd2nz", "copy_gm_to_cbuf_multi_dn2nz"}, buildMatrixLoad);
  table.addAction({"raw_fill_l1", "create_cbuf_matrix"}, &fill);
  table.addAction({"copy_cbuf_to_bt"}, &loadBias);
  table.addAction({"copy_cbuf_to_fbuf"}, &loadScalingBuffer);
  table.addAction({"load_cbuf_to_ca_s4", "load_cbuf_to_cb_s4"}, &loadPairs);
  table.addAction({"load_cbuf_to_ca_mx", "load_cbuf_to_cb_mx"}, &loadScales);
}

} // namespace vpto::sim
