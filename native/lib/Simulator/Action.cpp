#include "Action.h"

#include <cstdlib>

namespace vpto::sim {

Action::State::State(void *body, void (*destroy)(void *)) : std::shared_ptr<void>(body, destroy) {}

bool Action::useAvx2() {
#ifdef __x86_64__
  // Every CPU that has these two also has F16C.
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && !std::getenv("VPTO_SIMULATOR_BASELINE");
#else
  return false;
#endif
}

} // namespace vpto::sim
