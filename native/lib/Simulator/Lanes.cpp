#include "Lanes.h"

#include <algorithm>

namespace vpto::sim {

void addLaneOrigins(Vector &result, int laneSize, const Vector &mask, std::initializer_list<const Vector *> inputs) {
  for (int at = 0; at < vectorBytes; at += laneSize) {
    Origin origin = mask.getOrigin(at, 1);
    if (mask.lanes<uint8_t>()[at])
      for (const Vector *input : inputs)
        origin = std::max(origin, input->getOrigin(at, laneSize));
    result.addOrigin(at, laneSize, origin);
  }
}

} // namespace vpto::sim
