// The individual bursts of a strided access.

#ifndef VPTO_LIB_SIMULATOR_OPS_BURSTS_H
#define VPTO_LIB_SIMULATOR_OPS_BURSTS_H

#include "Context.h"

namespace vpto::sim {

/// Returns the offset of each burst, in order.
std::vector<int64_t> listBursts(Context &context, const Footprint &footprint);

/// Returns the index of each burst that shares a byte with another.
std::vector<int64_t> findOverlappingBursts(Context &context, const Footprint &footprint);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_BURSTS_H
