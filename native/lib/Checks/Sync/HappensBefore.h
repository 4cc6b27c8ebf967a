// The happens-before relation at one point of a trace, represented as a vector clock for each pipe.

#ifndef VPTO_LIB_CHECKS_SYNC_HAPPENSBEFORE_H
#define VPTO_LIB_CHECKS_SYNC_HAPPENSBEFORE_H

#include "Trace.h"

#include <map>

namespace mlir::pto {

/// The one-based position of an event in its trace.
using Timestamp = unsigned;

class HappensBefore {
public:
  static constexpr unsigned pipeCount = getMaxEnumValForPipe() + 1;
  /// For each pipe, the time up to which its ops are known to have completed.
  using VectorClock = std::array<Timestamp, pipeCount>;

  static void join(VectorClock &target, const VectorClock &other);

  /// Code that was not executed counts as ordering everything. What a signal orders is left to `CoreOrder`.
  void apply(const TraceEvent &event, Timestamp now);
  void applySyncOp(const SyncOp &sync, Timestamp now);
  /// Makes everything issued on `from` up to `time` happen before the next op on `to`.
  void addEdge(Pipe from, Pipe to, Timestamp time) { acquire(to, getReleaseClock(from, time)); }
  void fence(MemBarKind kind, Timestamp now);

  /// Returns the time up to which the ops on `from` complete before the next op on `to` starts.
  Timestamp getCompletedTime(Pipe from, Pipe to) const { return clocks[unsigned(to)][unsigned(from)]; }
  Timestamp getLastFence(MemBarKind kind) const { return fences[unsigned(kind)]; }

  VectorClock getReleaseClock(Pipe pipe, Timestamp now) const;
  void acquire(Pipe pipe, const VectorClock &released);

private:
  struct FlagState {
    /// The clock of the last set.
    VectorClock clock = {};
    /// Sets minus waits.
    int count = 0;
  };

  /// The clock that the next op on each pipe observes.
  std::array<VectorClock, pipeCount> clocks = {};
  /// The time of the last `mem_bar` of each kind.
  std::array<Timestamp, getMaxEnumValForMemBarKind() + 1> fences = {};
  std::map<Flag, FlagState> flags;
  /// The clock that a `get_buf` on each buffer ID acquires.
  std::map<int64_t, VectorClock> buffers;
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_SYNC_HAPPENSBEFORE_H
