#ifndef VPTO_LIB_SIMULATOR_TIMING_LIVENESS_H
#define VPTO_LIB_SIMULATOR_TIMING_LIVENESS_H

#include "Program.h"

namespace vpto::sim {

/// Returns whether each instruction would be in a build. Debug ops would not, nor would whatever serves only them.
std::vector<bool> findLiveInstructions(const Program &program);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_TIMING_LIVENESS_H
