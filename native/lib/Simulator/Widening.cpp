#include "Widening.h"

#include "Lanes.h"

#include <limits>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace vpto::sim {

//===- Widening -----------------------------------------------------------===//

static const void *keep(const void *lanes, WideLanes &) { return lanes; }

template <typename Lane, typename Wide>
static const void *widen(const void *lanes, WideLanes &buffer) {
#pragma omp simd
  for (int lane = 0; lane < lanesOf<Lane>; ++lane)
    reinterpret_cast<Wide *>(buffer.bytes)[lane] = static_cast<const Lane *>(lanes)[lane];
  return buffer.bytes;
}

#ifdef __x86_64__
// GCC does not vectorise conversions with F16C by itself.
template <typename Wide>
[[gnu::target("avx2,f16c")]] static const void *widenWithF16c(const void *lanes, WideLanes &buffer) {
  for (int group = 0; group < lanesOf<Half> / 8; ++group) {
    __m256 floats = _mm256_cvtph_ps(_mm_loadu_si128(static_cast<const __m128i *>(lanes) + group));
    Wide *out = reinterpret_cast<Wide *>(buffer.bytes) + 8 * group;
    if constexpr (std::is_same_v<Wide, float>) {
      _mm256_store_ps(out, floats);
    } else {
      _mm256_store_pd(out, _mm256_cvtps_pd(_mm256_castps256_ps128(floats)));
      _mm256_store_pd(out + 4, _mm256_cvtps_pd(_mm256_extractf128_ps(floats, 1)));
    }
  }
  return buffer.bytes;
}
#endif

template <typename Wide>
static Widen getFloatWiden(Element element) {
#ifdef __x86_64__
  if (element == Element::F16 && Action::useAvx2())
    return widenWithF16c<Wide>;
#endif
  if (element == Element::F16)
    return widen<Half, Wide>;
  return element == Element::BF16 ? vectorised<widen<BFloat16, Wide>>() : vectorised<widen<float, Wide>>();
}

template <typename Wide>
static Widen getIntegerWiden(Element element) {
  return withLaneType(getSize(element), [&](auto type) -> Widen {
    using Lane = decltype(type);
    return isUnsigned(element) ? widen<Lane, Wide> : widen<std::make_signed_t<Lane>, Wide>;
  });
}

Widen getWiden(Element element, Element wide) {
  if (getSize(element) == getSize(wide))
    return keep;
  if (isFloat(wide))
    return wide == Element::F32 ? getFloatWiden<float>(element) : getFloatWiden<double>(element);
  return wide == Element::I32 ? getIntegerWiden<int32_t>(element) : getIntegerWiden<int64_t>(element);
}

//===- Narrowing ----------------------------------------------------------===//

template <typename Float>
static Float canonicaliseNaN(Float value) {
  return value == value ? value : std::numeric_limits<Float>::quiet_NaN();
}

/// Returns a float that rounds to f16 and bf16 as `value` does.
static float prepareRounding(float value) { return canonicaliseNaN(value); }
static float prepareRounding(double value) {
  // Round to odd at 13 fraction bits. That is exact as a float, even where bf16 is subnormal.
  constexpr uint64_t dropped = (uint64_t(1) << (52 - 13)) - 1;
  uint64_t bits = bitCast<uint64_t>(value);
  return canonicaliseNaN(float(bitCast<double>((bits | ((bits & dropped) + dropped)) & ~dropped)));
}

template <typename Wide, typename Lane>
static void narrow(Vector &result, const void *lanes, const Vector &mask) {
  using Bits = Unsigned<sizeof(Lane)>;
#pragma omp simd
  for (int lane = 0; lane < lanesOf<Lane>; ++lane) {
    Wide value = static_cast<const Wide *>(lanes)[lane];
    Bits bits;
    if constexpr (std::is_integral_v<Lane>)
      bits = value;
    else if constexpr (std::is_floating_point_v<Lane>)
      bits = bitCast<Bits>(canonicaliseNaN(Lane(value)));
    else
      bits = Lane(prepareRounding(value)).bits;
    result.lanes<Bits>()[lane] = bits & getLaneMask<Lane>(mask, lane);
  }
}

#ifdef __x86_64__
template <typename Wide>
[[gnu::target("avx2,f16c"), gnu::flatten]] static void narrowWithF16c(Vector &result, const void *lanes,
                                                                      const Vector &mask) {
  alignas(32) float floats[lanesOf<Half>];
#pragma omp simd
  for (int lane = 0; lane < lanesOf<Half>; ++lane)
    floats[lane] = prepareRounding(static_cast<const Wide *>(lanes)[lane]);
  for (int group = 0; group < lanesOf<Half> / 8; ++group) {
    __m128i halves = _mm256_cvtps_ph(_mm256_load_ps(floats + 8 * group), _MM_FROUND_TO_NEAREST_INT);
    __m128i active = _mm_srai_epi16(_mm_slli_epi16(mask.lanes<__m128i>()[group], 15), 15);
    result.lanes<__m128i>()[group] = halves & active;
  }
}
#endif

template <typename Wide>
static Narrow getFloatNarrow(Element element) {
#ifdef __x86_64__
  if (element == Element::F16 && Action::useAvx2())
    return narrowWithF16c<Wide>;
#endif
  if (element == Element::F16)
    return narrow<Wide, Half>;
  return element == Element::BF16 ? vectorised<narrow<Wide, BFloat16>>() : vectorised<narrow<Wide, float>>();
}

Narrow getNarrow(Element wide, Element element) {
  if (element == Element::F64)
    return narrow<double, double>;
  if (isFloat(wide))
    return wide == Element::F32 ? getFloatNarrow<float>(element) : getFloatNarrow<double>(element);
  return withLaneType(getSize(element), [&](auto type) -> Narrow {
    using Lane = decltype(type);
    return wide == Element::I32 ? vectorised<narrow<int32_t, Lane>>() : narrow<uint64_t, Lane>;
  });
}

} // namespace vpto::sim
