#include "Barriers.h"

#include "Timing/Profiler.h"

namespace vpto::sim {

bool Barriers::complete(const std::vector<Block *> &blocks) {
  int64_t before = completed;
  for (const std::unique_ptr<Core> &core : blocks.front()->cores)
    for (const auto &[id, port] : core->barriers)
      while (completeOne(blocks, core->id.isCube, id))
        ;
  return completed > before;
}

bool Barriers::completeOne(const std::vector<Block *> &blocks, bool isCube, int64_t id) {
  std::vector<std::vector<BarrierPort *>> ports(blocks.size());
  for (size_t block = 0; block < blocks.size(); ++block)
    for (const std::unique_ptr<Core> &core : blocks[block]->cores) {
      if (core->id.isCube != isCube)
        continue;
      auto port = core->barriers.find(id);
      if (port == core->barriers.end() || !port->second.arrivals->isSignalled())
        return false;
      ports[block].push_back(&port->second);
    }

  ++completed;
  if (blocks.front()->options.timing)
    timeBarrier(ports);
  for (size_t block = 0; block < blocks.size(); ++block) {
    // The cores of one block are ordered by their clocks, and those of different blocks by the barrier's number.
    Clock clock;
    for (BarrierPort *port : ports[block])
      clock.join(port->arrivals->take());
    clock.barrier = completed;
    for (BarrierPort *port : ports[block])
      port->releases->signal(clock);
    std::vector<Clock> &history = arrivals[blocks[block]->index];
    if (!history.empty())
      clock.join(history.back());
    if (history.empty() || history.back().epochs != clock.epochs)
      history.push_back(clock);
  }
  return true;
}

bool Barriers::areOrdered(const GlobalAccess &earlier, const GlobalAccess &later) const {
  auto history = arrivals.find(earlier.position.block);
  if (history == arrivals.end())
    return false;
  auto first = std::partition_point(history->second.begin(), history->second.end(), [&](const Clock &clock) {
    return clock.epochs[earlier.accessor.agent.getIndex()] < getEpoch(earlier.stamp);
  });
  return first != history->second.end() && first->barrier <= later.barrier;
}

} // namespace vpto::sim
