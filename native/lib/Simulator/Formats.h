// Number formats, and conversion between them in every rounding mode.

#ifndef VPTO_LIB_SIMULATOR_FORMATS_H
#define VPTO_LIB_SIMULATOR_FORMATS_H

#include "Types.h"

#include <cstring>

namespace vpto::sim {

template <typename To, typename From>
To bitCast(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  std::memcpy(static_cast<void *>(&result), &value, sizeof(To));
  return result;
}

/// Returns `condition ? chosen : other` without a branch, so that loops of conversions vectorise.
inline uint32_t selectBits(bool condition, uint32_t chosen, uint32_t other) {
  uint32_t mask = -uint32_t(condition);
  return (chosen & mask) | (other & ~mask);
}

/// Lanes of f16 and of bf16. They convert to `float` exactly, and from it to nearest, with ties to even.
struct Half {
  Half() = default;
  explicit Half(float value) {
    uint32_t word = bitCast<uint32_t>(value);
    int32_t magnitude = word & 0x7FFFFFFF;
    // Adding 0.5 shifts the fraction of a subnormal result into place, and rounds it.
    uint32_t subnormal = bitCast<uint32_t>(bitCast<float>(magnitude) + 0.5f) - bitCast<uint32_t>(0.5f);
    uint32_t normal = (uint32_t(magnitude) - (112 << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    uint32_t special = selectBits(magnitude > 0x7F800000, 0x7E00, 0x7C00);
    uint32_t finite = selectBits(magnitude < 113 << 23, subnormal, normal);
    bits = (word >> 16 & 0x8000) | selectBits(magnitude >= 143 << 23, special, finite);
  }
  operator float() const {
    int32_t shifted = (bits & 0x7FFF) << 13;
    uint32_t subnormal = bitCast<uint32_t>(bitCast<float>(shifted + (113 << 23)) - 0x1p-14f);
    uint32_t normal = shifted + selectBits(shifted >= 31 << 23, 224 << 23, 112 << 23);
    return bitCast<float>(uint32_t(bits & 0x8000) << 16 | selectBits(shifted < 1 << 23, subnormal, normal));
  }

  uint16_t bits;
};

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value) {
    uint32_t word = bitCast<uint32_t>(value);
    bool isNaN = int32_t(word & 0x7FFFFFFF) > 0x7F800000;
    bits = selectBits(isNaN, (word & 0x80000000) | 0x7FC00000, word + 0x7FFF + (word >> 16 & 1)) >> 16;
  }
  operator float() const { return bitCast<float>(uint32_t(bits) << 16); }

  uint16_t bits;
};

enum class Rounding { NearestEven, NearestAway, Floor, Ceiling, Truncate, Odd };

/// The encoding of a float type with a sign, a biased exponent and a fraction. A *code* is the bits without the sign.
struct FloatFormat {
  int width, fractionBits, minExponent;
  /// What overflow and NaN give. A type without infinity has its NaN there, and one without either has a number.
  uint32_t largestCode, infinityCode, nanCode;
};
/// Returns null for f64, `f8e8m0`, `hif8` and the integers. For a pair, it describes one of the two.
const FloatFormat *getFormat(Element element);

/// Rounds to an integer.
double roundToIntegral(double value, Rounding rounding);
/// Rounds to the precision of a float type, ignoring overflow.
double roundFraction(double value, int fractionBits, int minExponent, Rounding rounding);

/// Returns the value of the low bits of `bits`. For a pair of 4-bit floats, that is the first of them. A 64-bit integer
/// keeps a sticky bit, so that rounding the result again gives the same as rounding once.
double decode(uint64_t bits, Element element);
/// Returns the bits of a float, or of one of a pair. Overflow gives infinity, unless the mode rounds towards zero
/// there.
uint64_t encodeFloat(double value, Element element, Rounding rounding = Rounding::NearestEven);

struct EncodedInteger {
  int64_t value;
  /// Also true for a NaN.
  bool overflowed;
};
/// On overflow the value wraps, unless `saturating`.
EncodedInteger encodeInteger(double value, Element element, Rounding rounding, bool saturating);

/// Returns the largest finite value of a float type.
double getLargest(Element element);
/// Clamps to the finite range of a float type. A NaN gives 0.
double saturate(double value, Element element);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_FORMATS_H
