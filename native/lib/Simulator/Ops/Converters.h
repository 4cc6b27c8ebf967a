// Conversions of one lane without branches, so that loops of them vectorise. They give the same bits as Formats.cpp.
//
// Modes and limits are data, not template arguments, which keeps the number of loops to compile small. A *decoder*
// takes a word whose low bits are the lane, and returns a `float` or an `int32_t`. An *encoder* takes that, and returns
// a word whose low bits are the result.

#ifndef VPTO_LIB_SIMULATOR_OPS_CONVERTERS_H
#define VPTO_LIB_SIMULATOR_OPS_CONVERTERS_H

#include "Formats.h"
#include "Values.h"

#include <algorithm>

namespace vpto::sim {

constexpr uint32_t floatSign = 0x80000000;
constexpr int32_t floatInfinity = 0x7F800000;

/// The bits of a float's magnitude are in the same order as its value, with NaN above infinity.
inline int32_t getMagnitude(float value) { return bitCast<uint32_t>(value) & ~floatSign; }
inline bool isNegative(float value) { return bitCast<int32_t>(value) < 0; }

/// Decides whether rounding adds one to a truncated magnitude: it does if the dropped part exceeds a threshold.
class RoundingRule {
public:
  /// `half` and `one` are those two amounts, in an encoding of the dropped part that keeps its order.
  RoundingRule(Rounding rounding, int32_t half, int32_t one) {
    int32_t never = one - 1;
    const int32_t thresholds[][3] = {{half, half, -1}, {half - 1, half - 1, 0}, {never, 0, 0},
                                     {0, never, 0},    {never, never, 0},       {0, 0, never}};
    positive = thresholds[unsigned(rounding)][0];
    negative = thresholds[unsigned(rounding)][1];
    addedIfOdd = thresholds[unsigned(rounding)][2];
  }

  int32_t round(int32_t truncated, int32_t dropped, bool isNegative) const {
    int32_t threshold = selectBits(isNegative, negative, positive) + (addedIfOdd & -(truncated & 1));
    return truncated + (dropped > threshold);
  }

private:
  int32_t positive, negative, addedIfOdd;
};

class IntegralRounder {
public:
  explicit IntegralRounder(Rounding rounding) : rule(rounding, getMagnitude(0.5f), getMagnitude(1.0f)) {}

  /// `magnitude` must be below 2^31.
  int32_t roundMagnitude(float magnitude, bool isNegative) const {
    int32_t truncated = magnitude;
    return rule.round(truncated, getMagnitude(magnitude - truncated), isNegative);
  }
  float operator()(float value) const {
    int32_t magnitude = getMagnitude(value), small = std::min(magnitude, getMagnitude(0x1p23f));
    float rounded = roundMagnitude(bitCast<float>(small), isNegative(value));
    // From 2^23 on, every float is an integer.
    return bitCast<float>((bitCast<uint32_t>(value) & floatSign) | (getMagnitude(rounded) + (magnitude - small)));
  }

private:
  RoundingRule rule;
};

/// Clamps to the finite range of a float type, if `enabled`. A NaN then gives 0.
class Saturation {
public:
  Saturation(Element target, bool enabled)
      : largest(enabled ? getMagnitude(getLargest(target)) : INT32_MAX), lastKept(enabled ? floatInfinity : INT32_MAX) {
  }

  float operator()(float value) const {
    int32_t magnitude = getMagnitude(value);
    uint32_t clamped = (bitCast<uint32_t>(value) & floatSign) | std::min(magnitude, largest);
    return bitCast<float>(selectBits(magnitude > lastKept, 0, clamped));
  }

private:
  int32_t largest, lastKept;
};

//===- Decoders -----------------------------------------------------------===//

template <typename Float>
struct FloatDecoder {
  float operator()(uint32_t word) const {
    return bitCast<Float>(std::conditional_t<sizeof(Float) == 2, uint16_t, uint32_t>(word));
  }
};

/// A `ui32` of 2^31 or more comes out negative.
class IntegerDecoder {
public:
  explicit IntegerDecoder(Element source)
      : bits(zeroExtend(-1, getBitWidth(source))), sign(isUnsigned(source) ? 0 : 1u << (getBitWidth(source) - 1)) {}

  int32_t operator()(uint32_t word) const { return ((word & bits) ^ sign) - sign; }

private:
  uint32_t bits, sign;
};

/// For an 8-bit float.
class TableDecoder {
public:
  explicit TableDecoder(Element source) {
    for (unsigned bits = 0; bits < std::size(values); ++bits)
      values[bits] = decode(bits, source);
  }

  float operator()(uint32_t word) const { return values[word & 0xFF]; }

private:
  float values[256];
};

//===- Encoders -----------------------------------------------------------===//

struct EncodedLane {
  uint32_t word;
  /// Non-zero if the result was clamped to the range of an integer type.
  uint32_t overflowed = 0;
};

/// From an integer, it rounds to nearest.
struct F32Encoder {
  EncodedLane operator()(float value) const { return {bitCast<uint32_t>(value)}; }
};

class BF16Encoder {
public:
  BF16Encoder(Rounding rounding, bool saturating)
      : saturate(Element::BF16, saturating), rule(rounding, 0x8000, 0x10000) {}

  EncodedLane operator()(float value) const {
    value = saturate(value);
    int32_t magnitude = getMagnitude(value), code = rule.round(magnitude >> 16, magnitude & 0xFFFF, isNegative(value));
    return {(bitCast<uint32_t>(value) & floatSign) >> 16 | selectBits(magnitude > floatInfinity, 0x7FC0, code)};
  }

private:
  Saturation saturate;
  RoundingRule rule;
};

/// For f16 and the 8-bit floats with a biased exponent, whose ranges lie well within that of f32.
class SmallFloatEncoder {
public:
  SmallFloatEncoder(Element target, Rounding rounding, bool saturating)
      : format(*getFormat(target)), saturate(target, saturating), rounder(rounding),
        positiveOverflow(encodeFloat(0x1p64, target, rounding)),
        negativeOverflow(zeroExtend(encodeFloat(-0x1p64, target, rounding), format.width - 1)) {}

  EncodedLane operator()(float value) const {
    value = saturate(value);
    bool negative = isNegative(value);
    int32_t magnitude = getMagnitude(value), finite = std::min(magnitude, getMagnitude(0x1p64f));
    int32_t lowest = format.minExponent + 127, exponent = std::max(finite >> 23, lowest);
    float scale = bitCast<float>((254 + format.fractionBits - exponent) << 23);
    int32_t significand = rounder.roundMagnitude(bitCast<float>(finite) * scale, negative);
    int32_t code = std::min<int32_t>(((exponent - lowest) << format.fractionBits) + significand,
                                     selectBits(negative, negativeOverflow, positiveOverflow));
    uint32_t special = selectBits(magnitude > floatInfinity, format.nanCode, format.infinityCode);
    return {(bitCast<uint32_t>(value) & floatSign) >> (32 - format.width) |
            selectBits(magnitude >= floatInfinity, special, code)};
  }

private:
  FloatFormat format;
  Saturation saturate;
  IntegralRounder rounder;
  /// The code that overflow gives: the largest one, or the one after it.
  uint32_t positiveOverflow, negativeOverflow;
};

/// Rounds a float, and always saturates. The target is not `ui32`.
class RoundingEncoder {
public:
  RoundingEncoder(Element target, Rounding rounding)
      : rounder(rounding), max(encodeInteger(0x1p32, target, rounding, true).value),
        min(encodeInteger(-0x1p32, target, rounding, true).value) {}

  EncodedLane operator()(float value) const {
    bool negative = isNegative(value);
    int32_t magnitude = getMagnitude(value), huge = getMagnitude(0x1p31f);
    int32_t rounded = rounder.roundMagnitude(bitCast<float>(std::min(magnitude, huge - 1)), negative);
    int32_t integer = selectBits(negative, -rounded, rounded), clamped = std::min(std::max(integer, min), max);
    uint32_t special = selectBits(magnitude > floatInfinity, 0, selectBits(negative, min, max));
    return {selectBits(magnitude >= huge, special, clamped), uint32_t(integer ^ clamped) | (magnitude >= huge)};
  }

private:
  IntegralRounder rounder;
  int32_t max, min;
};

/// Between integers.
class ClampingEncoder {
public:
  ClampingEncoder(Element source, Element target, bool saturating) {
    if (!saturating)
      return;
    max = std::min<int64_t>(encodeInteger(0x1p32, target, Rounding::Truncate, true).value, INT32_MAX);
    min = isUnsigned(source) ? 0 : encodeInteger(-0x1p32, target, Rounding::Truncate, true).value;
    belowMin = isUnsigned(source) ? max : min;
  }

  EncodedLane operator()(int32_t value) const { return {selectBits(value < min, belowMin, std::min(value, max))}; }

private:
  int32_t max = INT32_MAX, min = INT32_MIN, belowMin = 0;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_CONVERTERS_H
