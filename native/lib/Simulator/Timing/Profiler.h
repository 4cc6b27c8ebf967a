// The times of a launch: its blocks run on the machine's cores in waves.

#ifndef VPTO_LIB_SIMULATOR_TIMING_PROFILER_H
#define VPTO_LIB_SIMULATOR_TIMING_PROFILER_H

#include "Core.h"
#include "Observer.h"

namespace vpto::sim {

class Profiler {
public:
  static std::unique_ptr<Profiler> create(const Program &program, const LaunchOptions &options);
  virtual ~Profiler() = default;

  /// Any thread may call this.
  virtual std::unique_ptr<Observer> observe(int64_t block) const = 0;
  /// Takes the times of a finished block from its observer. Blocks must come in order of their indices.
  virtual void merge(int64_t block, Observer &observer) = 0;
  /// Call this once, after the last block.
  virtual std::shared_ptr<const Profile> finish() = 0;
};

/// Releases a barrier between blocks at the time of its last arrival. `ports` has those of each block, none of which
/// is running.
void timeBarrier(const std::vector<std::vector<BarrierPort *>> &ports);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_TIMING_PROFILER_H
