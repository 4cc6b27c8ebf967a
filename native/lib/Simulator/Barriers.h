// The barriers between blocks, and the order that they give to accesses of different blocks.

#ifndef VPTO_LIB_SIMULATOR_BARRIERS_H
#define VPTO_LIB_SIMULATOR_BARRIERS_H

#include "Block.h"

namespace vpto::sim {

class Barriers {
public:
  /// Completes every barrier at which the cores of one kind in all blocks have arrived. Returns whether there was one.
  bool complete(const std::vector<Block *> &blocks);

  /// Whether `earlier` came before its block's arrival at a barrier that the pipe of `later` had passed.
  bool areOrdered(const GlobalAccess &earlier, const GlobalAccess &later) const;

private:
  bool completeOne(const std::vector<Block *> &blocks, bool isCube, int64_t id);

  /// For each block, what it had finished at each barrier so far. A later entry includes the earlier ones.
  std::map<int64_t, std::vector<Clock>> arrivals;
  int64_t completed = 0;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_BARRIERS_H
