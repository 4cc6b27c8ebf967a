// Decides what each wait on a path costs.
//
// Time spent stalled is a poor measure: in a serialised loop every pipe stalls, mostly for data that it really needs.
// What prevents overlap is the wait that takes the path back to a pipe that it has left, such as the wait for a free
// buffer. So the pipes of the path are kept on a stack. A return closes a cycle, and its wait is blamed for the time by
// which the cycle exceeds the work of its busiest pipe, as far as the pipe that it returns to was idle. A wait that is
// in no cycle is blamed for the work after it that could have run during its stall.

#ifndef VPTO_LIB_SIMULATOR_TIMING_WAITBLAME_H
#define VPTO_LIB_SIMULATOR_TIMING_WAITBLAME_H

#include "Clock.h"
#include "Timing/Path.h"

namespace vpto::sim {

/// It follows one path, and charges that path under the keys of its waits. Copying it takes constant time.
class WaitBlame {
public:
  /// A pipe of one block. A barrier can take the path to the same pipe of another block.
  struct BlockPipe {
    int64_t block;
    Agent agent;

    bool operator==(const BlockPipe &other) const { return block == other.block && agent == other.agent; }
  };

  void addStall(uint64_t wait, double cycles, double latency);
  /// `idle` is how long the pipe had had no work, on any path.
  void addWork(BlockPipe pipe, double cycles, double idle, Path &path);
  /// Charges what is still open at the end of the path.
  void finish(Path &path) const;

private:
  /// How the path gets from one pipe's work to another's. The scalar pipe issues everything, so it is part of these.
  struct Edge {
    /// The wait that stalled longest.
    uint64_t wait = 0;
    double stall = 0, latency = 0, scalarWork = 0;
  };

  struct Stage {
    /// S only at the bottom of the stack, where it stands for no pipe.
    BlockPipe pipe = {0, {0, Pipe::S}};
    Edge entry;
    /// The work since the path last came here, and what the cycles that it closed here would take with overlap.
    double work = 0, earlierWork = 0;
    std::shared_ptr<const Stage> below;
  };

  void enter(BlockPipe pipe, double idle, Path &path);

  Stage top;
  Edge pending;
  /// The last cycle's wait and loss. The loss cannot exceed the work that follows, so it is charged late.
  uint64_t lastWait = 0;
  double lastLoss = 0, workSinceLoss = 0;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_TIMING_WAITBLAME_H
