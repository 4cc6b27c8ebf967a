#include "Quantization.h"

#include "Formats.h"
#include "Vectorised.h"

#include <cmath>

namespace vpto::sim {

Quantization parseQuantization(const Instruction &op, std::string_view mode) {
  for (const char *word : {"hybrid", "s4", "req4", "qf162", "deqs"})
    if (contains(mode, word))
      notSimulated({"`", op.name, "` with `", mode, "`, whose arithmetic the manual does not specify,"});
  bool isScaled = mode != "no_convert" && mode != "f32_f16" && mode != "f32_bf16";
  // The first of these that the mode's name contains gives the type.
  static constexpr std::pair<const char *, Element> types[] = {{"hif8", Element::HiF8},
                                                               {"fp8", Element::F8E4M3},
                                                               {"8_", Element::U8},
                                                               {"bf16", Element::BF16},
                                                               {"f16", Element::F16}};
  for (auto [part, element] : types)
    if (contains(mode, part))
      return {element, isScaled};
  return {Element::Unknown, isScaled};
}

namespace {

using Activation = Writeback::Activation;
using Saturation = Writeback::Saturation;

/// The other fields of a scale's word, for 8-bit integer results. ptoas leaves them clear if the scale is a scalar.
constexpr int offsetShift = 37, signedShift = 46;
/// Bits of the control register.
constexpr int noSaturationShift = 48, preserveNaNShift = 50;

/// A scale or slope is an f32, of which the hardware reads only the top 19 bits.
float getFactor(uint64_t word) { return bitCast<float>(uint32_t(word & 0xFFFFE000)); }

/// Converts one row at a time, through doubles, which hold both kinds of accumulator exactly.
class Quantizer {
public:
  Quantizer(Context &context, const Writeback &writeback)
      : context(context), writeback(writeback), n(writeback.n), element(getWrittenElement(writeback)),
        size(getSize(element)), numbers(n), scales(n), slopes(n), columnOrigins(n) {
    if (writeback.quantization.isScaled)
      readParameter(writeback.scale, 8, 0, scales);
    if (writeback.activation == Activation::LeakyRelu)
      readParameter(writeback.slope, 4, slopeBankAddress, slopes);
    int64_t control = context.config().control;
    Saturation on = control >> preserveNaNShift & 1 ? Saturation::PreserveNaN : Saturation::On;
    saturation = writeback.saturation.value_or(control >> noSaturationShift & 1 ? Saturation::Off : on);
  }

  void convertRow(const Strips &strips, const Bytes &accumulator, int64_t row, Bytes &tile) {
    int64_t at = row * n * size;
    runVectorised([&] { load(strips, accumulator, row); });
    if (!accumulator.isDefined() || writeback.scale.table || writeback.slope.table)
      addOrigins(strips, accumulator, row, tile);
    if (element == Element::I32 && writeback.activation != Activation::None)
      markNegatives(tile, at);
    runVectorised([&] { transform(); });
    runVectorised([&] { encode(tile.data() + at); });
    if (isFloat(element) && element != Element::F32 && saturation != Saturation::Off)
      saturateOverflows(tile, at);
  }

private:
  /// Reads a word for each column, from a table that should be in the given bank of the scaling buffer.
  void readParameter(const ColumnParameter &parameter, int wordSize, int64_t bank, std::vector<uint64_t> &words) {
    if (!parameter.table)
      return words.assign(n, parameter.word);
    context.requireAligned(*parameter.table, accumulatorColumns * wordSize);
    Staging table(n * wordSize);
    context.gather(*parameter.table, {{}, table.size()}, table);
    // An argument has a memory of its own, which is in neither bank.
    if (parameter.table->buffer->getMemoryAddress() == slopeBankAddress - bank)
      table.addOrigin(0, table.size(),
                      context.unspecified({"reads a table from the other bank of SCALING than the one that holds it"}));
    for (int64_t column = 0; column < n; ++column) {
      words[column] = wordSize == 8 ? table.data<uint64_t>()[column] : table.data<uint32_t>()[column];
      columnOrigins[column] = std::max(columnOrigins[column], table.getOrigin(column * wordSize, wordSize));
    }
  }

  void load(const Strips &strips, const Bytes &accumulator, int64_t row) {
    for (int64_t strip = 0; strip < strips.count(); ++strip) {
      int64_t first = strips.locate(strip, row) / 4, count = strips.getWidth(strip) / 4;
      double *out = numbers.data() + strip * accumulatorColumns;
      if (getAccumulatorElement(writeback) == Element::F32)
        std::copy_n(accumulator.data<float>() + first, count, out);
      else
        std::copy_n(accumulator.data<int32_t>() + first, count, out);
    }
  }

  void addOrigins(const Strips &strips, const Bytes &accumulator, int64_t row, Bytes &tile) const {
    for (int64_t column = 0; column < n; ++column) {
      int64_t from = strips.locate(column / accumulatorColumns, row) + column % accumulatorColumns * 4;
      if (Origin origin = std::max(columnOrigins[column], accumulator.getOrigin(from, 4)))
        tile.addOrigin((row * n + column) * size, size, origin);
    }
  }

  void markNegatives(Bytes &tile, int64_t at) {
    for (int64_t column = 0; column < n; ++column)
      if (numbers[column] < 0)
        markUnspecified(tile, at + column * size, "applies ReLU to integers, but ptoas emits it for f32");
  }

  /// A writeback has at most one such reason, since they apply to different types.
  void markUnspecified(Bytes &tile, int64_t at, const char *reason) {
    if (!unspecified)
      unspecified = context.unspecified({reason});
    tile.addOrigin(at, size, unspecified);
  }

  /// Replaces each number with `compute(number, word)`, where `word` is its column's.
  template <typename Compute>
  void update(const std::vector<uint64_t> &words, Compute compute) {
    double *row = numbers.data();
    const uint64_t *parameters = words.data();
    int64_t count = n;
#pragma omp simd
    for (int64_t column = 0; column < count; ++column)
      row[column] = compute(row[column], parameters[column]);
  }

  void transform() {
    auto multiply = [](double number, uint64_t word) { return double(float(number) * getFactor(word)); };
    if (writeback.quantization.isScaled)
      update(scales, multiply);
    if (writeback.activation == Activation::Relu)
      update(slopes, [](double number, uint64_t) { return number <= 0 ? 0 : number; });
    if (writeback.activation == Activation::LeakyRelu)
      update(slopes, [&](double number, uint64_t word) { return number >= 0 ? number : multiply(number, word); });
    // The offset has nine bits, and a sign.
    if (element == Element::U8)
      update(scales, [](double number, uint64_t word) { return number + (int32_t(word >> offsetShift << 23) >> 23); });
    if (writeback.clip)
      update(scales, [limit = *writeback.clip](double number, uint64_t) {
        return number != number || number < limit ? number : limit;
      });
  }

  /// Rounds to nearest, with ties to even, and saturates. A NaN gives 0.
  static int32_t toInteger(double number, double lowest, double highest) {
    number = number == number ? number : 0;
    number = number < lowest ? lowest : number;
    number = number > highest ? highest : number;
    return int32_t(number + 0x1.8p52 - 0x1.8p52);
  }

  template <typename Lane, typename Convert>
  void encodeAs(uint8_t *bytes, Convert convert) const {
    const double *row = numbers.data();
    const uint64_t *words = scales.data();
    int64_t count = n;
#pragma omp simd
    for (int64_t column = 0; column < count; ++column)
      reinterpret_cast<Lane *>(bytes)[column] = convert(row[column], words[column]);
  }

  uint64_t encodeOne(double number) const {
    return encodeFloat(number, element, element == Element::HiF8 ? Rounding::NearestAway : Rounding::NearestEven);
  }

  /// A number that is written as a float is exact as an f32, so going through that type does not round twice.
  void encode(uint8_t *out) const {
    switch (element) {
    case Element::F32:
      return encodeAs<float>(out, [](double number, uint64_t) { return float(number); });
    case Element::F16:
      return encodeAs<uint16_t>(out, [](double number, uint64_t) { return Half(float(number)).bits; });
    case Element::BF16:
      return encodeAs<uint16_t>(out, [](double number, uint64_t) { return BFloat16(float(number)).bits; });
    case Element::I32:
      return encodeAs<int32_t>(out, [](double number, uint64_t) { return toInteger(number, INT32_MIN, INT32_MAX); });
    case Element::U8:
      return encodeAs<uint8_t>(out, [](double number, uint64_t word) {
        double lowest = -128 * int32_t(word >> signedShift & 1);
        return toInteger(number, lowest, lowest + 255);
      });
    default:
      context.countSteps(n / 8);
      std::transform(numbers.begin(), numbers.end(), out, [&](double number) { return encodeOne(number); });
    }
  }

  void saturateOverflows(Bytes &tile, int64_t at) {
    double largest = getLargest(element);
    for (int64_t column = 0; column < n; ++column) {
      double number = numbers[column];
      if (std::abs(number) <= largest || (std::isnan(number) && saturation == Saturation::PreserveNaN))
        continue;
      context.countSteps(column % 4 == 0);
      uint64_t saturated = encodeOne(saturate(number, element));
      uint8_t *out = tile.data() + at + column * size;
      // No source gives the bit's value at launch, and upstream's golden data for `mad` suggests that it is set.
      if (!writeback.saturation && std::memcmp(out, &saturated, size))
        markUnspecified(tile, at + column * size, "has no `sat` option, and may or may not saturate");
      std::memcpy(out, &saturated, size);
    }
  }

  Context &context;
  const Writeback &writeback;
  const int64_t n;
  const Element element;
  const int size;
  Saturation saturation;
  std::vector<double> numbers;
  std::vector<uint64_t> scales, slopes;
  std::vector<Origin> columnOrigins;
  Origin unspecified = 0;
};

} // namespace

void quantize(Context &context, const Writeback &writeback, const Strips &strips, const Bytes &accumulator,
              Bytes &tile) {
  Quantizer quantizer(context, writeback);
  for (int64_t row = 0; row < strips.rows; ++row)
    quantizer.convertRow(strips, accumulator, row, tile);
}

} // namespace vpto::sim
