// Conversions between element types.

#include "Converters.h"
#include "Exp.h"
#include "Lanes.h"
#include "Table.h"

#include <cmath>

namespace vpto::sim {

/// Returns a mode attribute without its optional prefix: `Z` for `ROUND_Z`, and `ODD` for `PART_ODD`.
static std::string_view getMode(const Instruction &op, std::string_view attribute, std::string_view absent) {
  std::string_view mode = op.getText(attribute, absent);
  return mode.substr(mode.rfind('_') + 1);
}

static Rounding getRounding(const Instruction &op, std::string_view attribute) {
  std::string_view mode = getMode(op, attribute, "R");
  size_t index = std::string_view("RAFCZO").find(mode);
  if (mode.size() != 1 || index == mode.npos)
    notSimulated({"rounding mode `", mode, "`"});
  return Rounding(index);
}

namespace {

/// Where the lanes of a conversion lie. A vector is divided into *words*, each as large as the wider of the two lanes.
/// The op's `part` selects one of the narrow lanes in each word. A pair of 4-bit floats corresponds to two lanes.
struct Layout {
  explicit Layout(const Instruction &op)
      : source(op.operands[0].element), target(op.results[0].element), count(isPair(source) || isPair(target) ? 2 : 1),
        sourceSize(getSize(source) * (isPair(target) ? 2 : 1)), targetSize(getSize(target) * (isPair(source) ? 2 : 1)),
        wordSize(std::max(sourceSize, targetSize)) {
    std::string_view name = getMode(op, "part", "EVEN");
    int part = name.size() == 2 ? (name[1] - '0') & 3 : name == "ODD";
    sourceAt = part * sourceSize % wordSize;
    targetAt = part * targetSize % wordSize;
  }

  /// Merges into each lane of `result` the origin of its mask bit, and if it is active, those of its input lanes.
  [[gnu::noinline]] void addOrigins(Vector &result, const Vector &mask,
                                    std::initializer_list<const Vector *> inputs) const {
    Vector masked;
    addLaneOrigins(masked, getSize(source), mask, inputs);
    if (masked.isDefined())
      return;
    // These are the two lanes of a pair, or else the same lane.
    const Origin *first = masked.getOrigins() + sourceAt, *last = first + sourceSize - 1;
    Origin *origins = result.trackOrigins() + targetAt;
    for (int word = 0; word < vectorBytes; word += wordSize)
      if (Origin origin = std::max(first[word], last[word]))
        std::fill_n(origins + word, targetSize, std::max(origin, origins[word]));
    result.dropUnusedOrigins();
  }

  Element source, target;
  /// The numbers in a word.
  int count;
  /// In bytes. The positions are within a word.
  int sourceSize, targetSize, wordSize, sourceAt, targetAt;
};

/// A `vcvt`. Calling it runs the path that handles any types, one number at a time.
struct Conversion : Layout {
  explicit Conversion(const Instruction &op) : Layout(op), rounding(getRounding(op, "rnd")) {
    // Where the instruction has no `sat`, it saturates to an integer type but not to a float type.
    std::string_view mode = getMode(op, "sat", isInteger(target) ? "SAT" : "NOSAT");
    saturating = mode == "SAT" || mode == "ENABLE";
    // Upstream's golden data has infinities and NaNs for such overflows, in spite of `SAT`.
    mayNotSaturate = saturating && source == Element::F32 && (target == Element::F8E4M3 || target == Element::F8E5M2) &&
                     rounding != Rounding::NearestEven;
  }

  bool isOverflowUnspecified() const { return !saturating || mayNotSaturate; }

  EncodedInteger convert(uint64_t bits) const {
    if (isInteger(source) && isInteger(target) && !saturating)
      return {isUnsigned(source) ? int64_t(bits) : signExtend(bits, getBitWidth(source)), false};
    double value = decode(bits, source);
    if (isInteger(target))
      return encodeInteger(value, target, rounding, saturating);
    return {int64_t(encodeFloat(saturating ? saturate(value, target) : value, target, rounding)),
            mayNotSaturate && std::abs(value) > getLargest(target)};
  }

  [[gnu::noinline]] void operator()(Context &context) const {
    const Vector &input = context.vector(0), &mask = context.vector(1);
    Vector &result = context.beginVector(0);
    result.clear();
    Origin overflow = 0;
    int sourceBits = 8 * sourceSize / count, targetBits = 8 * targetSize / count;
    for (int word = 0; word < vectorBytes; word += wordSize) {
      uint64_t from = 0, to = 0;
      std::memcpy(&from, input.data() + word + sourceAt, sourceSize);
      for (int i = 0; i < count; ++i) {
        if (!mask.data()[word + sourceAt + i * sourceBits / 8])
          continue;
        auto [value, overflowed] = convert(zeroExtend(from >> i * sourceBits, sourceBits));
        to |= zeroExtend(value, targetBits) << i * targetBits;
        if (overflowed && isOverflowUnspecified()) {
          const char *how = saturating ? "` with a rounding mode other than `R`" : "` without saturating";
          overflow = overflow ? overflow : context.unspecified({"overflows `", getName(target), how});
          result.addOrigin(word + targetAt, targetSize, overflow);
        }
      }
      std::memcpy(result.data() + word + targetAt, &to, targetSize);
    }
    if (!input.isDefined() || !mask.isDefined())
      addOrigins(result, mask, {&input});
  }

  Rounding rounding;
  bool saturating, mayNotSaturate;
};

} // namespace

//===- vcvt ---------------------------------------------------------------===//

template <typename Word, typename Decoder, typename Encoder>
static Action vectorise(const Conversion &conversion, const Decoder &decoder, const Encoder &encoder) {
  return Action::vectorised([conversion, decoder, encoder](Context &context) {
    const Vector &input = context.vector(0), &mask = context.vector(1);
    Vector &result = context.beginVector(0);
    uint32_t sourceShift = 8 * conversion.sourceAt, targetShift = 8 * conversion.targetAt, overflowed = 0;
    uint32_t targetBits = zeroExtend(-1, 8 * conversion.targetSize);
    // A copy, so that the compiler knows that the loop's stores do not change it.
    const Encoder encode = encoder;
    const std::conditional_t<(sizeof(Decoder) > blockBytes), const Decoder &, Decoder> decode = decoder;
    Word *__restrict words = result.lanes<Word>();
#pragma omp simd reduction(| : overflowed)
    for (int word = 0; word < lanesOf<Word>; ++word) {
      // Zero converts to zero, so it is enough to mask the input.
      uint32_t active = -(uint32_t(mask.lanes<Word>()[word]) >> sourceShift & 1);
      uint32_t bits = uint32_t(input.lanes<Word>()[word]) >> sourceShift & active;
      words[word] = (encode(decode(bits)).word & targetBits) << targetShift;
      overflowed |= encode(decode(bits)).overflowed;
    }
    if (overflowed && conversion.isOverflowUnspecified())
      conversion(context);
    else if (!input.isDefined() || !mask.isDefined())
      conversion.addOrigins(result, mask, {&input});
  });
}

static bool isSmallFloat(Element element) {
  return element == Element::F16 || element == Element::F8E4M3 || element == Element::F8E5M2;
}

template <typename Float>
static Action buildFromFloat(const Conversion &c) {
  using Word = Unsigned<sizeof(Float)>;
  FloatDecoder<Float> decoder;
  if constexpr (std::is_same_v<Float, float>) {
    if (c.mayNotSaturate) {
      SmallFloatEncoder encode(c.target, c.rounding, c.saturating);
      return vectorise<Word>(c, decoder, [encode, largest = getMagnitude(getLargest(c.target))](float value) {
        return EncodedLane{encode(value).word, getMagnitude(value) > largest};
      });
    }
  }
  if (isSmallFloat(c.target))
    return vectorise<Word>(c, decoder, SmallFloatEncoder(c.target, c.rounding, c.saturating));
  if (isInteger(c.target) && c.target != Element::U32 && c.wordSize == 4)
    return vectorise<uint32_t>(c, decoder, RoundingEncoder(c.target, c.rounding));
  if constexpr (std::is_same_v<Float, Half>)
    if (isInteger(c.target) && c.wordSize == 2)
      return vectorise<uint16_t>(c, decoder, RoundingEncoder(c.target, c.rounding));
  if constexpr (std::is_same_v<Float, float>) {
    if (c.target == Element::BF16)
      return vectorise<uint32_t>(c, decoder, BF16Encoder(c.rounding, c.saturating));
  } else if (c.target == Element::F32) {
    return vectorise<uint32_t>(c, decoder, F32Encoder());
  }
  return c;
}

static Action buildFromInteger(const Conversion &c) {
  IntegerDecoder decoder(c.source);
  if (isInteger(c.target)) {
    ClampingEncoder encoder(c.source, c.target, c.saturating);
    return c.wordSize == 4 ? vectorise<uint32_t>(c, decoder, encoder) : vectorise<uint16_t>(c, decoder, encoder);
  }
  if (c.target == Element::F16 && c.wordSize == 2)
    return vectorise<uint16_t>(c, decoder, SmallFloatEncoder(c.target, c.rounding, c.saturating));
  if (c.target == Element::F32 && c.source != Element::U32 && c.rounding == Rounding::NearestEven)
    return vectorise<uint32_t>(c, decoder, F32Encoder());
  return c;
}

static Action buildConversion(const Instruction &op) {
  Conversion conversion(op);
  if (conversion.count > 1 || (conversion.wordSize != 2 && conversion.wordSize != 4))
    return conversion;
  if (isInteger(conversion.source))
    return buildFromInteger(conversion);
  switch (conversion.source) {
  case Element::F32:
    return buildFromFloat<float>(conversion);
  case Element::F16:
    return buildFromFloat<Half>(conversion);
  case Element::BF16:
    return buildFromFloat<BFloat16>(conversion);
  default:
    if (conversion.target == Element::F32)
      return vectorise<uint32_t>(conversion, TableDecoder(conversion.source), F32Encoder());
    return conversion;
  }
}

//===- Other ops ----------------------------------------------------------===//

/// Marks the lanes that are infinite although the exact product is not.
[[gnu::noinline]] static void markOverflows(Context &context, Vector &result, int part) {
  Origin overflow = 0;
  for (int lane = 0; lane < lanesOf<float>; ++lane) {
    double product = context.vector(0).lanes<float>()[lane] * context.number(1);
    if (std::isinf(float(result.lanes<Half>()[2 * lane + part])) && std::isfinite(product)) {
      overflow = overflow ? overflow : context.unspecified({"overflows `f16`"});
      result.addOrigin((2 * lane + part) * sizeof(Half), sizeof(Half), overflow);
    }
  }
}

static Action buildScaledConversion(const Instruction &op) {
  // The verifier allows no other mode, and it is the one for which truncating first does not change the result.
  SmallFloatEncoder encoder(Element::F16, Rounding::NearestAway, false);
  return Action::vectorised([layout = Layout(op), encoder](Context &context) {
    const Vector &input = context.vector(0), &mask = context.vector(2);
    Vector &result = context.beginVector(0);
    const SmallFloatEncoder encode = encoder;
    double scale = context.number(1);
    uint32_t shift = 8 * layout.targetAt, infinite = 0;
#pragma omp simd reduction(| : infinite)
    for (int lane = 0; lane < lanesOf<float>; ++lane) {
      uint64_t truncated = bitCast<uint64_t>(input.lanes<float>()[lane] * scale) >> 29 << 29;
      uint32_t bits = encode(bitCast<double>(truncated)).word & getLaneMask<float>(mask, lane);
      result.lanes<uint32_t>()[lane] = bits << shift;
      infinite |= (bits & 0x7FFF) == 0x7C00;
    }
    // It has no `sat`, and the manual does not say whether it saturates.
    if (infinite)
      markOverflows(context, result, layout.targetAt / sizeof(Half));
    if (!input.isDefined() || !mask.isDefined())
      layout.addOrigins(result, mask, {&input});
  });
}

template <typename Float>
static Action buildRoundingOf(Rounding rounding) {
  return Action::vectorised([rounder = IntegralRounder(rounding)](Context &context) {
    mapLanes<Float>(
        context.beginVector(0), context.vector(1), [rounder](Float value) { return Float(rounder(value)); },
        context.vector(0));
  });
}

static Action buildRounding(const Instruction &op) {
  Rounding rounding = getRounding(op, "round_mode");
  switch (op.results[0].element) {
  case Element::F32:
    return buildRoundingOf<float>(rounding);
  case Element::F16:
    return buildRoundingOf<Half>(rounding);
  case Element::BF16:
    return buildRoundingOf<BFloat16>(rounding);
  default:
    notSimulated({"`", op.name, "` on `", getName(op.results[0].element), "`"});
  }
}

template <typename Float>
static Action buildExponentialOfDifference(const Instruction &op) {
  return Action::vectorised([layout = Layout(op)](Context &context) {
    const Vector &input = context.vector(0), &max = context.vector(1), &mask = context.vector(2);
    Vector &result = context.beginVector(0);
    uint32_t shift = 8 * layout.sourceAt;
    FloatDecoder<Float> decode;
#pragma omp simd
    for (int word = 0; word < lanesOf<uint32_t>; ++word) {
      float difference = decode(input.lanes<uint32_t>()[word] >> shift) - decode(max.lanes<uint32_t>()[word] >> shift);
      uint32_t active = -(mask.lanes<uint32_t>()[word] >> shift & 1);
      result.lanes<uint32_t>()[word] = bitCast<uint32_t>(float(exponential(difference))) & active;
    }
    if (!input.isDefined() || !max.isDefined() || !mask.isDefined())
      layout.addOrigins(result, mask, {&input, &max});
  });
}

void addConversionOps(OpTable &table) {
  table.add({"vcvt"}, buildConversion);
  table.add({"vmulscvt"}, buildScaledConversion);
  table.add({"vtrc"}, buildRounding);
  table.add({"vexpdif"}, [](const Instruction &op) {
    return op.operands[0].element == Element::F16 ? buildExponentialOfDifference<Half>(op)
                                                  : buildExponentialOfDifference<float>(op);
  });
  table.addAction({"vbitcast"}, [](Context &context) {
    // Only the result of `vsqz` itself tells `vstur` how much to store.
    (context.beginVector(0) = context.vector(0)).usedBytes = -1;
  });
}

} // namespace vpto::sim
