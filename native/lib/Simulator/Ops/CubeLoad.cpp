#include "CubeLoad.h"

#include "Bursts.h"
#include "Formats.h"
#include "Fractals.h"
#include "Table.h"

namespace vpto::sim {

//===- Into L1 ------------------------------------------------------------===//

/// Reads the matrices, in row-major order.
static void gatherMatrices(Context &context, const MatrixLoad &load, Bytes &out) {
  int64_t rowBytes = load.columns * load.elementSize, columnBytes = load.rows * load.elementSize;
  Axis matrices{load.count, load.sourceMatrixStride};
  if (!load.isColumnMajor)
    return context.gather(load.source, {{matrices, {load.rows, load.sourcePitch}}, rowBytes}, out, 0, Bounds::Strict);
  Staging columns(out.size());
  context.gather(load.source, {{matrices, {load.columns, load.sourcePitch}}, columnBytes}, columns, 0, Bounds::Strict);
  rearrange(out, columns, [&](auto *to, auto *from) {
    for (int64_t at = 0; at < out.size(); at += load.rows * rowBytes)
      transpose(to + at, rowBytes, from + at, columnBytes, load.columns, load.rows, load.elementSize);
  });
}

/// Writes row-major matrices as strips, padding each row with zeros to whole blocks.
static void scatterMatrices(Context &context, const MatrixLoad &load, const Bytes &matrices, int64_t rows,
                            int64_t rowBytes, int64_t stripStride) {
  int64_t strips = ceilDiv(rowBytes, blockBytes);
  Footprint footprint{{{load.count, load.matrixStride * blockBytes},
                       {strips, stripStride * blockBytes},
                       {rows, load.rowStride * blockBytes}},
                      blockBytes};
  Staging blocks(context.measure(footprint));
  rearrange(blocks, matrices, [&](auto *to, auto *from) {
    for (int64_t matrix = 0; matrix < load.count; ++matrix, from += rows * rowBytes)
      for (int64_t left = 0; left < rowBytes; left += blockBytes)
        for (int64_t row = 0; row < rows; ++row, to += blockBytes) {
          if (int64_t width = rowBytes - left; width < blockBytes)
            std::fill(std::copy_n(from + row * rowBytes + left, width, to), to + blockBytes, 0);
          else
            std::memcpy(to, from + row * rowBytes + left, blockBytes * sizeof(*to));
        }
  });
  if (std::vector<int64_t> overlapping = findOverlappingBursts(context, footprint); !overlapping.empty()) {
    Origin origin = context.unspecified({"writes some blocks more than once, in no particular order"});
    for (int64_t block : overlapping)
      blocks.addOrigin(block * blockBytes, blockBytes, origin);
  }
  context.scatter(load.destination, footprint, blocks);
}

void execute(Context &context, const MatrixLoad &load) {
  constexpr int packedColumns = 4;
  int64_t rowBytes = load.columns * load.elementSize;
  Staging matrices(context.measure({{{load.count, 0}, {load.rows, 0}}, rowBytes}));
  if (matrices.size())
    gatherMatrices(context, load, matrices);
  if (load.packsRows && load.columns > packedColumns)
    trap("invalid-operand", {"small C0 mode allows ", packedColumns, " elements in a row, not ", load.columns});
  context.requireAligned(load.destination);
  if (!load.packsRows) {
    if (matrices.size())
      scatterMatrices(context, load, matrices, load.rows, rowBytes, load.stripStride);
    return;
  }

  // The rows of each matrix are packed into one.
  int64_t packedBytes = packedColumns * load.elementSize;
  Staging packed(context.measure({{{load.count, 0}, {load.rows, 0}}, packedBytes}));
  if (!packed.size())
    return;
  packed.clear();
  for (int64_t row = 0; row < load.count * load.rows; ++row)
    packed.copy(row * packedBytes, matrices, row * rowBytes, rowBytes);
  scatterMatrices(context, load, packed, 1, load.rows * packedBytes, 1);
}

//===- Out of L1 ----------------------------------------------------------===//

/// Like `transpose`, for a source that is one block of 4-bit elements wide and has an even number of rows.
template <typename Unit>
static void transposePairs(Unit *to, int64_t toPitch, const Unit *from, int64_t rows) {
  for (int column = 0; column < 2 * blockBytes; ++column)
    for (int64_t row = 0; row < rows; row += 2) {
      Unit first = from[row * blockBytes + column / 2], second = from[(row + 1) * blockBytes + column / 2];
      int shift = column % 2 * 4;
      to[column * toPitch + row / 2] =
          std::is_same_v<Unit, Origin> ? std::max(first, second) : (first >> shift & 15) | (second >> shift & 15) << 4;
    }
}

static int64_t getElementsPerBlock(Element element) {
  return (isPair(element) ? 2 : 1) * blockBytes / getSize(element);
}

void execute(Context &context, const FractalLoad &load) {
  const Rectangle &box = load.rectangle;
  context.requireAligned(load.source);
  context.requireAligned(load.destination, fractalBytes);
  Strips source{box.height * fractalRows, box.width * blockBytes, box.sourceStride * fractalBytes};
  Staging fractals(source.measure(context));
  if (!fractals.size())
    return;
  source.gather(context, load.source + (box.left * box.sourceStride + box.top) * fractalBytes, fractals);
  Strips destination{source.rows, source.rowBytes, box.destinationStride * fractalBytes};
  if (!load.transposes)
    return destination.scatter(context, load.destination, fractals);

  // A square of this many elements is one strip wide, both before and after.
  int64_t side = getElementsPerBlock(load.element);
  destination.rows = box.width * side;
  destination.rowBytes = source.rows * blockBytes / side;
  Staging transposed(fractals.size());
  rearrange(transposed, fractals, [&](auto *to, auto *from) {
    for (int64_t across = 0; across < source.count(); ++across)
      for (int64_t down = 0; down < destination.count(); ++down) {
        int64_t pitch = destination.getWidth(down), rows = std::min(side, source.rows - down * side);
        auto *square = from + source.locate(across, down * side);
        auto *target = to + destination.locate(down, across * side);
        if (isPair(load.element))
          transposePairs(target, pitch, square, rows);
        else
          transpose(target, pitch, square, blockBytes, rows, side, getSize(load.element));
      }
  });
  destination.scatter(context, load.destination, transposed);
}

Pointer getScalesOfMatrix(Context &context, Pointer matrix) {
  // LEFT and RIGHT each have a buffer of MX scales, with one byte for every sixteen of theirs.
  constexpr int shift = 4;
  context.requireAligned(matrix, 1 << shift);
  return context.getScalesOf(matrix) + (matrix.offset >> shift);
}

void execute(Context &context, const ScaleLoad &load) {
  const Rectangle &box = load.rectangle;
  context.requireAligned(load.source);
  Footprint from{{{box.height, box.sourceStride * blockBytes}}, box.width * blockBytes};
  Staging scales(context.measure(from));
  if (!scales.size())
    return;
  context.gather(load.source + (box.top * box.sourceStride + box.left) * blockBytes, from, scales);
  context.scatter(load.destination, {{{box.height, box.destinationStride * blockBytes}}, from.length}, scales);
}

void execute(Context &context, const BiasLoad &load) {
  auto [count, length, sourceGap, destinationGap] = load.bursts;
  Element narrow = load.sourceElement, wide = load.destinationElement;
  bool widens = getSize(narrow) != getSize(wide);
  if (widens && (wide != Element::F32 || (narrow != Element::F16 && narrow != Element::BF16)))
    notSimulated({"a load of ", getName(narrow), " biases as ", getName(wide)});
  context.requireAligned(load.source);
  context.requireAligned(load.destination);
  Footprint from{{{count, (length + sourceGap) * blockBytes}}, length * blockBytes};
  Staging loaded(context.measure(from));
  if (!loaded.size())
    return;
  context.gather(load.source, from, loaded);
  int64_t rowBytes = from.length << widens;
  Footprint to{{{count, rowBytes + destinationGap * blockBytes}}, rowBytes};
  if (!widens)
    return context.scatter(load.destination, to, loaded);

  Staging widened(context.measure(to));
  for (int64_t i = 0; i < loaded.size() / 2; ++i) {
    widened.data<float>()[i] = narrow == Element::F16 ? float(loaded.data<Half>()[i]) : loaded.data<BFloat16>()[i];
    if (!loaded.isDefined())
      widened.addOrigin(4 * i, 4, loaded.getOrigin(2 * i, 2));
  }
  context.scatter(load.destination, to, widened);
}

//===- Reading the ops ----------------------------------------------------===//

namespace {

Action buildMatrixLoad(const Instruction &op) {
  return [isColumnMajor = op.getText("mode") != "nd2nz"](Context &context) {
    MatrixLoad load{context.pointer(0), context.pointer(1), context.op().operands[0].size(), isColumnMajor};
    load.count = context.integer("group_count");
    load.rows = context.integer("n_value");
    load.columns = context.integer("d_value");
    load.sourcePitch = context.integer("src_inner_stride");
    load.sourceMatrixStride = context.integer("src_outer_stride", 0);
    load.rowStride = context.integer("dst_loop2_stride");
    load.stripStride = context.integer("dst_loop3_stride");
    load.matrixStride = context.integer("dst_loop4_stride");
    load.packsRows = context.integer("smallc0_en");
    execute(context, load);
  };
}

/// The operands of the overload that takes a matrix's shape. `outer` is M or N, and `depth` is K.
struct Shape {
  int64_t outer, depth, top, left;
};

Rectangle getFractalRectangle(const Shape &shape, Element element, bool transposes) {
  int64_t perBlock = getElementsPerBlock(element), outer = shape.outer, rows = outer, columns = shape.depth;
  if (transposes) {
    // The hardware transposes whole squares of fractals.
    int64_t side = std::max<int64_t>(fractalRows, perBlock);
    columns = outer = roundUp(outer, side);
    rows = roundUp(shape.depth, side);
  }
  int64_t height = ceilDiv(rows, fractalRows), left = isPair(element) ? shape.left / 2 : shape.left;
  return {shape.top, left, height, ceilDiv(columns, perBlock), height, ceilDiv(outer, fractalRows)};
}

Rectangle getScaleRectangle(const Shape &shape, Element element, bool isLeft) {
  int64_t groups = ceilDiv(shape.depth, scaleGroup);
  // ptoas multiplies by the size of the pointer's elements, although a scale always has one byte.
  int64_t width = ceilDiv(groups * getSize(element), 2), stride = isLeft ? width : ceilDiv(groups, 2);
  return {shape.top, shape.left, ceilDiv(shape.outer, fractalRows), width, stride, stride};
}

/// Takes the rectangle from the op's six operands, or else from `fromShape` of its four.
template <typename FromShape>
Rectangle readRectangle(const Context &context, bool isLeft, FromShape fromShape) {
  constexpr int64_t maxBlocks = 255;
  auto operand = [&](unsigned index) { return context.integer(2 + index); };
  Rectangle box = context.op().operands.size() == 8
                      ? Rectangle{operand(0), operand(1), operand(2), operand(3), operand(4), operand(5)}
                      : fromShape(Shape{operand(!isLeft), operand(isLeft), operand(2), operand(3)});
  if (int64_t blocks = std::max(box.height, box.width); blocks > maxBlocks)
    trap("operand-range", {context.op().quoted(), " loads ", blocks,
                           " blocks along one axis, but the instruction can only encode ", maxBlocks});
  return box;
}

Action buildFractalLoad(const Instruction &op) {
  bool isLeft = endsWith(op.mnemonic, "a"), transposes = op.getInteger("transpose");
  return [isLeft, transposes, element = op.operands[0].element](Context &context) {
    Rectangle box =
        readRectangle(context, isLeft, [&](Shape shape) { return getFractalRectangle(shape, element, transposes); });
    execute(context, FractalLoad{context.pointer(0), context.pointer(1), box, element, transposes});
  };
}

Action buildScaleLoad(const Instruction &op) {
  return [isLeft = endsWith(op.mnemonic, "a_mx"), element = op.operands[0].element](Context &context) {
    Rectangle box =
        readRectangle(context, isLeft, [&](Shape shape) { return getScaleRectangle(shape, element, isLeft); });
    execute(context, ScaleLoad{context.pointer(0), getScalesOfMatrix(context, context.pointer(1)), box});
  };
}

GappedBursts readTableBursts(const Context &context) {
  return {context.integer("n_burst"), context.integer("len_burst"), context.integer("nburst_src_gap"),
          context.integer("nburst_dst_gap")};
}

} // namespace

void addCubeLoadOps(OpTable &table) {
  table.add({"mte_gm_l1_frac"}, buildMatrixLoad);
  table.add({"mte_l1_l0a", "mte_l1_l0b", "load_cbuf_to_ca", "load_cbuf_to_cb"}, buildFractalLoad);
  table.add({"mte_l1_l0a_mx", "mte_l1_l0b_mx"}, buildScaleLoad);
  table.addAction({"mte_l1_bt"}, [](Context &context) {
    const std::vector<Value> &operands = context.op().operands;
    execute(context, BiasLoad{context.pointer(0), context.pointer(1), readTableBursts(context), operands[0].element,
                              operands[1].element});
  });
  table.addAction({"mte_l1_fb"}, [](Context &context) {
    execute(context, getGappedCopy(context.pointer(0), context.pointer(1), readTableBursts(context), scalingUnitBytes));
  });
}

} // namespace vpto::sim
