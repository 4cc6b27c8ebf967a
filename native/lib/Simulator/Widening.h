// Conversion of a register's lanes to and from the types that C++ computes in. An op is then compiled for five of those
// rather than for every element type.

#ifndef VPTO_LIB_SIMULATOR_WIDENING_H
#define VPTO_LIB_SIMULATOR_WIDENING_H

#include "Action.h"
#include "Values.h"

namespace vpto::sim {

#ifdef __x86_64__
template <auto function, typename Result, typename... Parameters>
[[gnu::target("avx2,fma,f16c"), gnu::flatten]] Result callWithAvx2(Parameters... parameters) {
  return function(parameters...);
}
#endif

/// Like `Action::vectorised`, for a plain function.
template <auto function>
decltype(function) vectorised() {
#ifdef __x86_64__
  if (Action::useAvx2())
    return callWithAvx2<function>;
#endif
  return function;
}

/// Room for the widened lanes of any register.
struct WideLanes {
  alignas(32) uint8_t bytes[vectorBytes * sizeof(uint64_t)];
};

/// Returns the lanes of a register in the wide type. They are in `buffer`, unless they already have that type.
using Widen = const void *(*)(const void *lanes, WideLanes &buffer);
/// Writes the active lanes, and zeros in the others. Integers wrap, and floats round once, to nearest. Every NaN
/// becomes the positive quiet one, since the sign and payload that arithmetic gives depend on the CPU and the compiler.
using Narrow = void (*)(Vector &result, const void *lanes, const Vector &mask);

/// The wide type is f32 or f64 for floats, and i32, i64 or ui64 for integers.
Widen getWiden(Element element, Element wide);
Narrow getNarrow(Element wide, Element element);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_WIDENING_H
