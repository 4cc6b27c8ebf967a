#include "Writeback.h"

#include "Formats.h"
#include "Quantization.h"
#include "Table.h"

namespace vpto::sim {
namespace {

using Layout = Writeback::Layout;
using Split = Writeback::Split;

/// The rows and columns of a row-major tile that go to one destination.
struct Part {
  Pointer destination;
  int64_t top, left, rows, columns;
};

/// Returns the origin of the whole result, which is 0 unless it is unspecified.
Origin getResultOrigin(Context &context, const Writeback &writeback) {
  Element source = writeback.sourceElement, destination = writeback.destinationElement;
  Element written = getWrittenElement(writeback);
  if (getSize(source) != 4)
    return context.unspecified({"reads an accumulator of ", getName(source), ", which the A5 does not have"});
  // Only for UB does the pointer's type select the instruction. No source says what a clip does to another type.
  if (getSize(destination) != getSize(written) && (writeback.destination.getSpace() == Space::UB || writeback.clip))
    return context.unspecified({"writes ", getName(written), " to a destination of ", getName(destination)});
  return 0;
}

/// Describes the destination. In the row-major and column-major layouts, it is a single strip.
Strips getLayout(const Writeback &writeback, const Part &part, int64_t size) {
  int64_t stride = writeback.destinationStride * size;
  if (writeback.layout == Layout::RowMajor)
    return {part.rows, part.columns * size, 0, part.columns * size, stride};
  if (writeback.layout == Layout::ColumnMajor)
    return {part.columns, part.rows * size, 0, part.rows * size, stride};
  return {part.rows, part.columns * size, stride, writeback.splitsChannels ? blockBytes : accumulatorColumns * size};
}

void scatterAtomically(Context &context, Pointer destination, const Strips &strips, Bytes &staged, int size,
                       AtomicMode update) {
  if (!update.exists())
    trap("invalid-operand", {"the control register selects an atomic update that does not exist"});
  AtomicFunction combine = update.getFunction();
  if (getSize(update.getElement()) != size) {
    Origin origin =
        context.unspecified({"combines ", size, "-byte values atomically as ", atomicTypeNames[update.type]});
    staged.addOrigin(0, staged.size(), origin);
    size = 1;
    combine = [](uint8_t *old, const uint8_t *operand, int64_t count) { std::memcpy(old, operand, count); };
  }
  strips.forEachFootprint(destination, [&](Pointer pointer, const Footprint &footprint, int64_t from) {
    context.scatterAtomically(pointer, footprint, staged, from, size, combine);
  });
}

void store(Context &context, const Writeback &writeback, const Bytes &tile, const Part &part) {
  Element element = getWrittenElement(writeback);
  int64_t size = getSize(element), pitch = writeback.n * size;
  Strips strips = getLayout(writeback, part, size);
  Staging staged(strips.measure(context));
  rearrange(staged, tile, [&](auto *to, auto *from) {
    from += part.top * pitch + part.left * size;
    if (writeback.layout == Layout::ColumnMajor)
      return transpose(to, strips.rowBytes, from, pitch, part.rows, part.columns, size);
    for (int64_t strip = 0; strip < strips.count(); ++strip)
      for (int64_t row = 0; row < strips.rows; ++row)
        to = std::copy_n(from + row * pitch + strip * strips.width, strips.getWidth(strip), to);
  });

  bool isOnChip = part.destination.getSpace() != Space::GM;
  if (isOnChip) {
    context.requireAligned(part.destination);
    if ((writeback.layout == Layout::Fractal ? strips.count() : strips.rows) > 1)
      context.requireAligned(part.destination + writeback.destinationStride * size);
  }
  if (context.checksFinite() && isFloat(element) && !isLowPrecision(element))
    context.checkFinite(staged, element);
  auto update = writeback.atomic ? writeback.atomic : AtomicMode::fromControl(context.config().control);
  if (update && !isOnChip)
    scatterAtomically(context, part.destination, strips, staged, size, *update);
  else
    strips.scatter(context, part.destination, staged);
}

/// Only a write to UB can involve the second vector core.
void distribute(Context &context, const Writeback &writeback, const Bytes &tile, Pointer destination) {
  Part part{destination, 0, 0, writeback.m, writeback.n};
  if (writeback.split != Split::None) {
    bool splitsRows = writeback.split == Split::Rows;
    int64_t &extent = splitsRows ? part.rows : part.columns;
    if (extent % 2)
      trap("invalid-operand", {extent, splitsRows ? " rows" : " columns", " cannot be split between two vector cores"});
    extent /= 2;
    store(context, writeback, tile, part);
    (splitsRows ? part.top : part.left) = extent;
  } else if (writeback.subblock != 0 && writeback.subblock != 1) {
    trap("invalid-operand", {"the vector core must be 0 or 1, but is ", writeback.subblock});
  }
  if (writeback.split != Split::None || writeback.subblock)
    part.destination = context.getPointerToUB(1, destination.offset);
  store(context, writeback, tile, part);
}

} // namespace

void execute(Context &context, const Writeback &writeback) {
  constexpr int64_t width = accumulatorColumns * 4;
  context.requireAligned(writeback.source);
  Strips strips{writeback.m, writeback.n * 4, writeback.sourceStride * width, width,
                std::max<int64_t>(writeback.rowStep, 1) * width};
  int64_t bytes = strips.measure(context), size = getSize(getWrittenElement(writeback));
  for (int64_t repeat = 0; bytes && repeat < writeback.repeats; ++repeat) {
    context.countSteps(1 + writeback.m / 4);
    Staging accumulator(bytes), tile(bytes / 4 * size);
    strips.gather(context, writeback.source + repeat * writeback.repeatSourceStride * blockBytes, accumulator);
    quantize(context, writeback, strips, accumulator, tile);
    tile.addOrigin(0, tile.size(), getResultOrigin(context, writeback));
    distribute(context, writeback, tile, writeback.destination + repeat * writeback.repeatDestinationStride * size);
  }
}

//===- Reading the ops ----------------------------------------------------===//

/// Returns the case of an enum whose keyword the attribute has. The first case is the default.
template <typename Enum>
static Enum readKeyword(const Instruction &op, std::string_view name, std::initializer_list<std::string_view> cases) {
  auto found = std::find(cases.begin(), cases.end(), op.getText(name));
  return Enum(found == cases.end() ? 0 : found - cases.begin());
}

static ColumnParameter readParameter(const Context &context, std::string_view name) {
  unsigned operand = context.op().getOperand(name);
  if (context.op().operands[operand].kind == Kind::Pointer)
    return {context.pointer(operand)};
  return {std::nullopt, encodeFloat(context.number(operand), Element::F32)};
}

static void readOperands(const Context &context, Writeback &writeback) {
  writeback.source = context.pointer(0);
  writeback.destination = context.pointer(1);
  writeback.m = context.integer("m");
  writeback.n = context.integer("n");
  writeback.sourceStride = context.integer("src_stride");
  writeback.destinationStride = context.integer("dst_stride");
  writeback.rowStep = context.integer("loop0_src_stride", 1);
  writeback.repeats = context.integer("loop3_count", 1);
  writeback.repeatSourceStride = context.integer("loop3_src_stride", 0);
  writeback.repeatDestinationStride = context.integer("loop3_dst_stride", 0);
  writeback.splitsChannels = context.integer("split", 0);
  writeback.subblock = context.integer("sub_blockid", 0);
  if (writeback.quantization.isScaled)
    writeback.scale = readParameter(context, "pre_quant");
  if (writeback.activation == Writeback::Activation::LeakyRelu)
    writeback.slope = readParameter(context, "pre_relu");
  if (const OperandGroup &limit = context.op().getGroup("clip_value"); limit.count)
    writeback.clip = writeback.destinationElement == Element::U8 ? context.integer(limit.first) & 0xFFFF
                                                                 : context.number(limit.first);
}

static Action buildWriteback(const Instruction &op) {
  Writeback options;
  options.sourceElement = op.operands[0].element;
  options.destinationElement = op.operands[1].element;
  options.quantization = parseQuantization(op, op.getText("pre_quant_mode", "no_convert"));
  if (op.getText("pre_relu_mode", "no_relu") != "no_relu")
    options.activation = op.hasOperand("pre_relu") ? Writeback::Activation::LeakyRelu : Writeback::Activation::Relu;
  if (op.hasAttribute("sat_mode"))
    options.saturation = readKeyword<Writeback::Saturation>(op, "sat_mode", {"nosat", "sat", "sat_preserve_nan"});
  if (op.hasAttribute("atomic_op"))
    options.atomic = AtomicMode::parse(op.getText("atomic_type"), op.getText("atomic_op"));
  // The manual's default layout transforms nothing, but ptoas encodes nz2nd for it.
  options.layout = readKeyword<Layout>(op, "mode", {"nz2nd", "nz2dn", "nz2nz"});
  options.split = readKeyword<Split>(op, "dst_mode", {"single", "split_m", "split_n"});
  return [options](Context &context) {
    Writeback writeback = options;
    readOperands(context, writeback);
    execute(context, writeback);
  };
}

void addWritebackOps(OpTable &table) {
  OpTable::Names names = {"mte_l0c_l1", "mte_l0c_gm", "mte_l0c_ub"};
  table.add(names, buildWriteback);
  table.setAtIssue(names, [](Context &context) {
    if (context.op().getText("unit_flag", "off") != "off")
      context.orderPipes(Pipe::M, Pipe::FIX);
  });
}

} // namespace vpto::sim
