// Runs loops with AVX2 where the CPU has it, for code that is not a whole action; see `Action::vectorised`.

#ifndef VPTO_LIB_SIMULATOR_OPS_VECTORISED_H
#define VPTO_LIB_SIMULATOR_OPS_VECTORISED_H

#include "Action.h"

namespace vpto::sim {

/// It is decided once, because a worker thread cannot safely read the environment again and again.
inline bool runsWithAvx2() {
  static const bool result = Action::useAvx2();
  return result;
}

#ifdef __x86_64__
template <typename Body>
[[gnu::target("avx2,fma,f16c"), gnu::flatten]] void runWithAvx2(const Body &body) {
  body();
}
#endif

template <typename Body>
void runVectorised(const Body &body) {
#ifdef __x86_64__
  if (runsWithAvx2())
    return runWithAvx2(body);
#endif
  body();
}

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_VECTORISED_H
