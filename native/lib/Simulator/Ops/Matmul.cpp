#include "Matmul.h"

#include "CubeLoad.h"
#include "MatmulKernel.h"
#include "Table.h"
#include "Vectorised.h"

#include <cmath>

namespace vpto::sim {
namespace {

/// A step of the micro-kernel takes longer than most, so that a GEMM of 4096 cubed uses a twelfth of the default limit.
constexpr int64_t productsPerStep = 8192;
constexpr int64_t maxExtent = 4095;

/// Each thread keeps these from one matmul to the next, since fresh pages would cost as much as the arithmetic.
struct Scratch {
  std::vector<double> left, right, strip;
};

//===- Operands -----------------------------------------------------------===//

using ByteTable = std::array<double, 256>;

/// Returns the value of each bit pattern of a one-byte type.
const ByteTable &getByteTable(Element element) {
  static const std::vector<ByteTable> tables = [] {
    std::vector<ByteTable> result(unsigned(Element::Unknown));
    for (unsigned type = 0; type < result.size(); ++type)
      for (unsigned bits = 0; bits < 256 && getSize(Element(type)) == 1; ++bits)
        result[type][bits] = decode(bits, Element(type));
    return result;
  }();
  return tables[unsigned(element)];
}

template <typename Lane>
void widen(const uint8_t *bytes, int64_t size, double *out) {
  runVectorised([=] {
#pragma omp simd
    for (int64_t i = 0; i < size / int64_t(sizeof(Lane)); ++i)
      out[i] = float(reinterpret_cast<const Lane *>(bytes)[i]);
  });
}

double decodeAt(const uint8_t *bytes, Element element) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes, getSize(element));
  return decode(bits, element);
}

void decodeAll(Context &context, const uint8_t *bytes, int64_t size, Element element, double *out) {
  if (element == Element::F16)
    return widen<Half>(bytes, size, out);
  if (element == Element::BF16)
    return widen<BFloat16>(bytes, size, out);
  if (element == Element::F32)
    return widen<float>(bytes, size, out);
  if (element == Element::I8)
    return widen<int8_t>(bytes, size, out);
  if (getSize(element) > 1) {
    context.countSteps(size / 32);
    for (int64_t at = 0; at < size; at += getSize(element))
      *out++ = decodeAt(bytes + at, element);
    return;
  }
  const ByteTable &table = getByteTable(element);
  if (!isPair(element)) {
    std::transform(bytes, bytes + size, out, [&](uint8_t bits) { return table[bits]; });
    return;
  }
  for (int64_t at = 0; at < size; ++at) {
    *out++ = table[bytes[at] & 15];
    *out++ = table[bytes[at] >> 4];
  }
}

void saturateAll(double *numbers, int64_t count, Element element) {
  runVectorised([=, largest = getLargest(element)] {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      double number = numbers[i] == numbers[i] ? numbers[i] : 0;
      number = number > largest ? largest : number;
      numbers[i] = number < -largest ? -largest : number;
    }
  });
}

double roundToTf32(double number, Rounding rounding) {
  constexpr int fractionBits = 10, minExponent = -126, dropped = 52 - fractionBits;
  bool isNearest = rounding == Rounding::NearestEven || rounding == Rounding::NearestAway;
  if (!isNearest || !(number == 0 || std::abs(number) >= 0x1p-126))
    return roundFraction(number, fractionBits, minExponent, rounding);
  uint64_t bits = bitCast<uint64_t>(number), roundsTieUp = rounding == Rounding::NearestAway || bits >> dropped & 1;
  return bitCast<double>((bits + (uint64_t(1) << (dropped - 1)) - 1 + roundsTieUp) >> dropped << dropped);
}

/// The MX scales of an operand. A block holds two for each of sixteen rows, except that GEMV's one row is contiguous.
class Scales {
public:
  Scales(Context &context, Pointer matrix, int64_t rows, int64_t depth, bool isContiguous)
      : groups(ceilDiv(depth, scaleGroup)), isContiguous(isContiguous),
        bytes(isContiguous ? groups : ceilDiv(rows, fractalRows) * ceilDiv(groups, 2) * blockBytes) {
    context.gather(getScalesOfMatrix(context, matrix), {{}, bytes.size()}, bytes);
  }

  /// Scales a strip whose first column is K = `first`.
  void apply(double *strip, int64_t rows, int64_t pitch, int64_t first, int64_t columns) const {
    const ByteTable &table = getByteTable(Element::F8E8M0);
    for (int64_t row = 0; row < rows; ++row)
      for (int64_t left = 0; left < columns; left += scaleGroup) {
        double scale = table[bytes.data()[locate(row, (first + left) / scaleGroup)]];
        for (int64_t column = left; column < std::min(columns, left + scaleGroup); ++column)
          strip[row * pitch + column] *= scale;
      }
  }

  Origin getOrigin(int64_t row) const {
    Origin merged = 0;
    for (int64_t group = 0; group < groups && !bytes.isDefined(); ++group)
      merged = std::max(merged, bytes.getOrigin(locate(row, group), 1));
    return merged;
  }

private:
  int64_t locate(int64_t row, int64_t group) const {
    int64_t block = row / fractalRows * ceilDiv(groups, 2) + group / 2;
    return isContiguous ? group : block * blockBytes + row % fractalRows * 2 + group % 2;
  }

  int64_t groups;
  bool isContiguous;
  Staging bytes;
};

struct Operand {
  Pointer pointer;
  Element element;
  int64_t rows;
  bool isContiguous;

  Strips getStrips(int64_t depth) const {
    int64_t rowBytes = isPair(element) ? ceilDiv(depth, 2) : depth * getSize(element);
    return {rows, rowBytes, (isContiguous ? 1 : roundUp(rows, fractalRows)) * blockBytes};
  }
};

/// Fills `panels` with the operand's numbers, and returns the merged origin of each row.
template <int height>
std::vector<Origin> readOperand(Context &context, const Matmul &matmul, const Operand &operand, Panels<height> &panels,
                                std::vector<double> &numbers) {
  context.requireAligned(operand.pointer);
  Strips strips = operand.getStrips(matmul.k);
  Staging bytes(strips.measure(context));
  strips.gather(context, operand.pointer, bytes);
  std::optional<Scales> scales;
  if (matmul.isScaled)
    scales.emplace(context, operand.pointer, operand.rows, matmul.k, operand.isContiguous);

  int64_t paddedRows = panels.count * height;
  numbers.resize(std::max<size_t>(numbers.size(), paddedRows * 2 * blockBytes));
  for (int64_t strip = 0, first = 0; strip < strips.count(); ++strip) {
    int64_t width = strips.getWidth(strip);
    int64_t pitch = isPair(operand.element) ? 2 * width : width / getSize(operand.element);
    int64_t count = operand.rows * pitch, columns = std::min(pitch, matmul.k - first);
    decodeAll(context, bytes.data() + strips.locate(strip), operand.rows * width, operand.element, numbers.data());
    std::fill(numbers.data() + count, numbers.data() + paddedRows * pitch, 0);
    if (matmul.saturates && isFloat(operand.element))
      saturateAll(numbers.data(), count, operand.element);
    for (int64_t i = 0; i < count && matmul.tf32Rounding; ++i)
      numbers[i] = roundToTf32(numbers[i], *matmul.tf32Rounding);
    if (scales)
      scales->apply(numbers.data(), operand.rows, pitch, first, columns);
    panels.pack(numbers.data(), pitch, first, columns);
    first += columns;
  }

  std::vector<Origin> origins(operand.rows);
  for (int64_t row = 0; row < operand.rows && scales; ++row)
    origins[row] = scales->getOrigin(row);
  for (int64_t strip = 0; strip < strips.count() && !bytes.isDefined(); ++strip)
    for (int64_t row = 0; row < operand.rows; ++row)
      origins[row] = std::max(origins[row], bytes.getOrigin(strips.locate(strip, row), strips.getWidth(strip)));
  return origins;
}

//===- The result ---------------------------------------------------------===//

/// Fills `result` with what the product is added to.
void readAddend(Context &context, const Matmul &matmul, const Strips &strips, Bytes &result) {
  if (!matmul.bias)
    return matmul.accumulates ? strips.gather(context, matmul.destination, result) : result.clear();
  Staging bias(strips.rowBytes);
  context.gather(*matmul.bias, {{}, bias.size()}, bias);
  for (int64_t strip = 0; strip < strips.count(); ++strip)
    for (int64_t row = 0; row < strips.rows; ++row)
      result.copy(strips.locate(strip, row), bias, strip * strips.width, strips.getWidth(strip));
}

/// Adds sums to elements of the result, rounding once.
void accumulate(Context &context, const Matmul &matmul, double *sums, int64_t count, uint8_t *result) {
  Element element = matmul.destinationElement;
  auto isByte = [](Element operand) { return isInteger(operand) && getSize(operand) == 1; };
  if (element == Element::F32 && !matmul.saturates)
    return runVectorised([=, out = reinterpret_cast<float *>(result)] {
#pragma omp simd
      for (int64_t i = 0; i < count; ++i)
        out[i] = float(sums[i] + out[i]);
    });
  // Within `maxExtent`, a sum of products of bytes fits in 32 bits.
  if (element == Element::I32 && isByte(matmul.leftElement) && isByte(matmul.rightElement) && !matmul.isScaled)
    return runVectorised([=, out = reinterpret_cast<int32_t *>(result)] {
#pragma omp simd
      for (int64_t i = 0; i < count; ++i)
        out[i] += int32_t(sums[i]);
    });
  if (element == Element::F32) {
    auto *out = reinterpret_cast<float *>(result);
    std::transform(sums, sums + count, out, sums, std::plus<double>());
    saturateAll(sums, count, element);
    std::copy_n(sums, count, out);
    return;
  }

  context.countSteps(count / 4);
  for (int64_t i = 0; i < count; ++i, result += getSize(element)) {
    double total = sums[i] + decodeAt(result, element);
    uint64_t bits = isInteger(element) ? encodeInteger(total, element, Rounding::Truncate, false).value
                                       : encodeFloat(matmul.saturates ? saturate(total, element) : total, element);
    std::memcpy(result, &bits, getSize(element));
  }
}

/// Gives each element of the result the merged origin of its addend, its left row and its right row.
void addOrigins(Bytes &result, const Strips &strips, const std::vector<Origin> &left,
                const std::vector<Origin> &right) {
  auto isDefined = [](const std::vector<Origin> &origins) {
    return !*std::max_element(origins.begin(), origins.end());
  };
  if (result.isDefined() && isDefined(left) && isDefined(right))
    return;
  int64_t size = strips.width / accumulatorColumns;
  Origin *origins = result.trackOrigins();
  for (size_t first = 0; first < right.size(); first += accumulatorColumns)
    for (Origin row : left)
      for (size_t column = first; column < std::min(right.size(), first + accumulatorColumns); ++column) {
        Origin merged = std::max({row, right[column], *std::max_element(origins, origins + size)});
        origins = std::fill_n(origins, size, merged);
      }
}

/// Whether the product of any two numbers of such types fits the 53 bits of a double.
bool isNarrow(Element element) { return getSize(element) <= 2 || element == Element::F32; }

} // namespace

void execute(Context &context, const Matmul &matmul) {
  int64_t m = matmul.m, n = matmul.n, k = matmul.k;
  if (std::min({m, n, k}) < 0 || std::max({m, n, k}) > maxExtent)
    trap("operand-range", {context.op().quoted(), " can only encode sizes up to ", maxExtent});
  if (!m || !n || !k)
    return;
  context.requireAligned(matmul.destination);
  context.countSteps(roundUp(m, microTileRows) * roundUp(n, microTileColumns) * k / productsPerStep);

  static thread_local Scratch scratch;
  LeftPanels left(scratch.left, m, k);
  RightPanels right(scratch.right, n, k);
  // In GEMV mode, which is the default for M = 1, the left operand is contiguous.
  bool isGemv = m == 1 && !matmul.disablesGemv;
  auto leftOrigins = readOperand(context, matmul, {matmul.left, matmul.leftElement, m, isGemv}, left, scratch.strip);
  auto rightOrigins = readOperand(context, matmul, {matmul.right, matmul.rightElement, n, false}, right, scratch.strip);

  Element element = matmul.destinationElement;
  int64_t size = getSize(element), width = accumulatorColumns * size;
  Strips strips{m, n * size, roundUp(m, fractalRows) * width, width};
  Staging result(strips.measure(context));
  readAddend(context, matmul, strips, result);
  // `readOperand` has made room for more numbers than these.
  double *sums = scratch.strip.data();
  for (int64_t strip = 0; strip < strips.count(); ++strip) {
    multiplyStrip(left, right, strip, isNarrow(matmul.leftElement) && isNarrow(matmul.rightElement), sums);
    int64_t columns = strips.getWidth(strip) / size;
    for (int64_t row = 1; row < m && columns < accumulatorColumns; ++row)
      std::memmove(sums + row * columns, sums + row * accumulatorColumns, columns * sizeof(double));
    accumulate(context, matmul, sums, m * columns, result.data() + strips.locate(strip));
  }

  addOrigins(result, strips, leftOrigins, rightOrigins);
  if ((element != Element::F32) != isInteger(matmul.leftElement) || size != 4)
    result.addOrigin(0, result.size(),
                     context.unspecified({"cannot accumulate products of ", getName(matmul.leftElement), " as ",
                                          getName(element), " on the A5"}));
  if (context.checksFinite() && isFloat(element) && !isLowPrecision(element))
    context.checkFinite(result, element);
  strips.scatter(context, matmul.destination, result);
}

static Action buildMatmul(const Instruction &op) {
  Matmul options;
  options.leftElement = op.operands[0].element;
  options.rightElement = op.operands[1].element;
  options.destinationElement = op.operands[2].element;
  options.accumulates = endsWith(op.mnemonic, "_acc");
  options.isScaled = contains(op.mnemonic, "_mx");
  options.disablesGemv = op.hasAttribute("disable_gemv");
  options.saturates = op.getText("sat_mode") == "sat";
  if (op.hasAttribute("tf32_mode"))
    options.tf32Rounding = op.getText("tf32_mode") == "round_away" ? Rounding::NearestAway : Rounding::NearestEven;
  return [options, hasBias = op.hasOperand("bias"), sizes = op.getOperand("m")](Context &context) {
    Matmul matmul = options;
    matmul.left = context.pointer(0);
    matmul.right = context.pointer(1);
    matmul.destination = context.pointer(2);
    if (hasBias)
      matmul.bias = context.pointer(3);
    matmul.m = context.integer(sizes);
    matmul.n = context.integer(sizes + 1);
    matmul.k = context.integer(sizes + 2);
    execute(context, matmul);
  };
}

void addMatmulOps(OpTable &table) {
  OpTable::Names names = {"mad", "mad_acc", "mad_bias", "mad_mx", "mad_mx_acc", "mad_mx_bias"};
  table.add(names, buildMatmul);
  table.setAtIssue(names, [](Context &context) {
    if (context.op().hasAttribute("unit_flag_mode"))
      context.orderPipes(Pipe::FIX, Pipe::M);
  });
}

} // namespace vpto::sim
