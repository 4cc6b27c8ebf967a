#include "Formats.h"

#include "Values.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace vpto::sim {

static constexpr double infinity = std::numeric_limits<double>::infinity();
static constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// `exponent` must be that of a normal double.
static double powerOfTwo(int exponent) { return bitCast<double>(uint64_t(exponent + 1023) << 52); }
static int getExponent(double value) { return int(bitCast<uint64_t>(value) >> 52 & 0x7FF) - 1023; }

//===- Rounding -----------------------------------------------------------===//

double roundToIntegral(double value, Rounding rounding) {
  double magnitude = std::abs(value);
  if (!(magnitude < 0x1p52))
    return value;
  int64_t whole = magnitude;
  double fraction = magnitude - whole;
  switch (rounding) {
  case Rounding::NearestEven:
    whole += (fraction > 0.5) | (fraction == 0.5 && whole & 1);
    break;
  case Rounding::NearestAway:
    whole += fraction >= 0.5;
    break;
  case Rounding::Floor:
    whole += fraction > 0 && value < 0;
    break;
  case Rounding::Ceiling:
    whole += fraction > 0 && value > 0;
    break;
  case Rounding::Truncate:
    break;
  case Rounding::Odd:
    whole |= fraction > 0;
    break;
  }
  return std::copysign(double(whole), value);
}

double roundFraction(double value, int fractionBits, int minExponent, Rounding rounding) {
  if (!std::isfinite(value))
    return value;
  int exponent = std::max(getExponent(value), minExponent) - fractionBits;
  return std::ldexp(roundToIntegral(std::ldexp(value, -exponent), rounding), exponent);
}

//===- Floats with a biased exponent --------------------------------------===//

const FloatFormat *getFormat(Element element) {
  static constexpr FloatFormat f32{32, 23, -126, 0x7F7FFFFF, 0x7F800000, 0x7FC00000},
      f16{16, 10, -14, 0x7BFF, 0x7C00, 0x7E00}, bf16{16, 7, -126, 0x7F7F, 0x7F80, 0x7FC0},
      e4m3{8, 3, -6, 0x7E, 0x7F, 0x7F}, e5m2{8, 2, -14, 0x7B, 0x7C, 0x7E}, e1m2{4, 2, 0, 7, 7, 0},
      e2m1{4, 1, 0, 7, 7, 0};
  switch (element) {
  case Element::F32:
    return &f32;
  case Element::F16:
    return &f16;
  case Element::BF16:
    return &bf16;
  case Element::F8E4M3:
    return &e4m3;
  case Element::F8E5M2:
    return &e5m2;
  case Element::F4E1M2x2:
    return &e1m2;
  case Element::F4E2M1x2:
    return &e2m1;
  default:
    return nullptr;
  }
}

static double decodeBiased(uint64_t bits, const FloatFormat &format) {
  uint32_t code = zeroExtend(bits, format.width - 1);
  double sign = bits >> (format.width - 1) & 1 ? -1 : 1;
  if (code > format.largestCode)
    return std::copysign(code == format.infinityCode && code != format.nanCode ? infinity : notANumber, sign);
  // Subnormal numbers share the exponent of the smallest normal ones.
  uint32_t binade = std::max<uint32_t>(code >> format.fractionBits, 1) - 1;
  uint32_t significand = code - (binade << format.fractionBits);
  return sign * significand * powerOfTwo(int(binade) + format.minExponent - format.fractionBits);
}

static bool overflowsToInfinity(bool negative, Rounding rounding) {
  return rounding == Rounding::NearestEven || rounding == Rounding::NearestAway ||
         rounding == (negative ? Rounding::Floor : Rounding::Ceiling);
}

static uint64_t encodeBiased(double value, const FloatFormat &format, Rounding rounding) {
  uint64_t sign = uint64_t(std::signbit(value)) << (format.width - 1);
  if (std::isnan(value))
    return format.nanCode ? sign | format.nanCode : 0;
  if (std::isinf(value))
    return sign | format.infinityCode;
  int exponent = std::max(getExponent(value), format.minExponent);
  int64_t significand = std::abs(roundToIntegral(value * powerOfTwo(format.fractionBits - exponent), rounding));
  // The leading bit of the significand adds one to the exponent's field, and so does a carry.
  uint64_t code = (uint64_t(exponent - format.minExponent) << format.fractionBits) + significand;
  if (code > format.largestCode)
    code = overflowsToInfinity(sign, rounding) ? format.infinityCode : format.largestCode;
  return sign | code;
}

//===- HiF8 ---------------------------------------------------------------===//

static constexpr uint8_t hif8Infinity = 0x6F, hif8NaN = 0x80;

/// After the sign come a prefix that gives the exponent's width, a sign-magnitude exponent, and a fraction.
static double decodeHiF8Magnitude(unsigned code) {
  constexpr struct {
    unsigned prefix, prefixBits, exponentBits;
  } layouts[] = {{0b11, 2, 4}, {0b10, 2, 3}, {0b01, 2, 2}, {0b001, 3, 1}, {0b0001, 4, 0}};
  for (auto [prefix, prefixBits, exponentBits] : layouts) {
    if (code >> (7 - prefixBits) != prefix)
      continue;
    int fractionBits = 7 - prefixBits - exponentBits, exponent = 0;
    if (exponentBits) {
      // The exponent's sign takes the place of its leading bit.
      int field = zeroExtend(code >> fractionBits, exponentBits), leading = 1 << (exponentBits - 1);
      exponent = field & leading ? -field : field | leading;
    }
    return (zeroExtend(code, fractionBits) | 1 << fractionBits) * powerOfTwo(exponent - fractionBits);
  }
  return code ? powerOfTwo(int(code) - 23) : 0;
}

static double decodeHiF8(uint8_t bits) {
  if (bits == hif8NaN)
    return notANumber;
  double magnitude = (bits & 0x7F) == hif8Infinity ? infinity : decodeHiF8Magnitude(bits & 0x7F);
  return bits & 0x80 ? -magnitude : magnitude;
}

static uint8_t encodeHiF8(double value, Rounding rounding) {
  // Infinity is encoded where the next number after the largest would be, so it is the last entry.
  using Entry = std::pair<double, uint8_t>;
  static const auto ascending = [] {
    std::array<Entry, 128> entries;
    for (unsigned code = 0; code < entries.size(); ++code)
      entries[code] = {decodeHiF8Magnitude(code), code};
    std::sort(entries.begin(), entries.end());
    return entries;
  }();
  if (std::isnan(value))
    return hif8NaN;
  double magnitude = std::min(std::abs(value), ascending.back().first);
  auto above = std::lower_bound(ascending.begin() + 1, ascending.end(), Entry(magnitude, 0)), below = above - 1;
  double rank = (below - ascending.begin()) + (magnitude - below->first) / (above->first - below->first);
  uint8_t code = ascending[size_t(std::abs(roundToIntegral(std::copysign(rank, value), rounding)))].second;
  return value < 0 && code ? code | 0x80 : code;
}

//===- E8M0, an exponent alone --------------------------------------------===//

static double decodeE8M0(uint8_t bits) { return bits == 0xFF ? notANumber : powerOfTwo(bits - 127); }

static uint8_t encodeE8M0(double value, Rounding rounding) {
  return value > 0 ? std::clamp(getExponent(roundFraction(value, 0, -127, rounding)) + 127, 0, 0xFF) : 0xFF;
}

//===- Any type -----------------------------------------------------------===//

/// Folds the bits that a double cannot hold into its last one.
static double keepStickyBit(uint64_t magnitude) {
  if (magnitude >> 53 == 0)
    return int64_t(magnitude);
  int dropped = 11 - __builtin_clzll(magnitude);
  return int64_t(magnitude >> dropped | (zeroExtend(magnitude, dropped) != 0)) * powerOfTwo(dropped);
}

double decode(uint64_t bits, Element element) {
  if (isUnsigned(element))
    return keepStickyBit(zeroExtend(bits, getBitWidth(element)));
  if (isInteger(element)) {
    int64_t value = signExtend(bits, getBitWidth(element));
    return value < 0 ? -keepStickyBit(-uint64_t(value)) : keepStickyBit(value);
  }
  switch (element) {
  case Element::F32:
    return bitCast<float>(uint32_t(bits));
  case Element::F64:
    return bitCast<double>(bits);
  case Element::HiF8:
    return decodeHiF8(bits);
  case Element::F8E8M0:
    return decodeE8M0(bits);
  default:
    return getFormat(element) ? decodeBiased(bits, *getFormat(element)) : notANumber;
  }
}

uint64_t encodeFloat(double value, Element element, Rounding rounding) {
  if (element == Element::F32 && rounding == Rounding::NearestEven)
    return bitCast<uint32_t>(float(value));
  switch (element) {
  case Element::F64:
    return bitCast<uint64_t>(value);
  case Element::HiF8:
    return encodeHiF8(value, rounding);
  case Element::F8E8M0:
    return encodeE8M0(value, rounding);
  default:
    return getFormat(element) ? encodeBiased(value, *getFormat(element), rounding) : 0;
  }
}

EncodedInteger encodeInteger(double value, Element element, Rounding rounding, bool saturating) {
  int width = getBitWidth(element), valueBits = width - !isUnsigned(element);
  int64_t max = valueBits ? zeroExtend(-1, valueBits) : 0, min = isUnsigned(element) ? 0 : ~max;
  double integral = roundToIntegral(value, rounding);
  bool above = integral >= powerOfTwo(valueBits), below = integral < double(min);
  if (!above && !below && !std::isnan(value))
    return {integral < 0x1p63 ? int64_t(integral) : int64_t(uint64_t(integral)), false};
  if (saturating)
    return {above ? max : below ? min : 0, true};
  int64_t wide = std::abs(integral) < 0x1p63 ? int64_t(integral) : 0;
  return {isUnsigned(element) ? int64_t(zeroExtend(wide, width)) : signExtend(wide, width), true};
}

double getLargest(Element element) {
  if (const FloatFormat *format = getFormat(element))
    return decodeBiased(format->largestCode, *format);
  return element == Element::HiF8 ? 0x1p15 : element == Element::F8E8M0 ? 0x1p127 : std::numeric_limits<double>::max();
}

double saturate(double value, Element element) {
  double largest = getLargest(element);
  return std::isnan(value) ? 0 : std::clamp(value, -largest, largest);
}

} // namespace vpto::sim
