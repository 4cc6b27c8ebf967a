// The happens-before relation at one program point, represented as a vector clock for each pipe.

#ifndef VPTO_LIB_CHECKS_HAPPENSBEFORE_H
#define VPTO_LIB_CHECKS_HAPPENSBEFORE_H

#include "Flag.h"

#include <map>

namespace mlir::pto {

/// The number of ops visited so far.
using Timestamp = unsigned;

class HappensBefore {
public:
  static bool isSyncOp(Operation *op) {
    return isa<SetFlagOp, WaitFlagOp, BarrierOp, MemBarOp, GetBufOp, RlsBufOp, SyncWaitOp>(op);
  }

  /// Applies the effect of an op for which `isSyncOp` is true.
  void applySyncOp(Operation *op, Timestamp now);
  /// Makes everything issued so far on `from` happen before the next op on `to`.
  void addEdge(Pipe from, Pipe to, Timestamp now) { acquire(to, getReleaseClock(from, now)); }
  void fence(MemBarKind kind, Timestamp now);
  /// Joins two control-flow paths. An ordering on either path counts.
  void join(const HappensBefore &other);

  /// Returns the time up to which the ops on `from` complete before the next op on `to` starts.
  Timestamp getCompletedTime(Pipe from, Pipe to) const { return clocks[unsigned(to)][unsigned(from)]; }
  Timestamp getLastFence(MemBarKind kind) const { return fences[unsigned(kind)]; }

private:
  static constexpr unsigned pipeCount = getMaxEnumValForPipe() + 1;
  /// For each pipe, the time up to which its ops are known to have completed.
  using VectorClock = std::array<Timestamp, pipeCount>;

  VectorClock getReleaseClock(Pipe pipe, Timestamp now) const;
  void acquire(Pipe pipe, const VectorClock &released);

  /// The clock that the next op on each pipe observes.
  std::array<VectorClock, pipeCount> clocks = {};
  /// The time of the last `mem_bar` of each kind.
  std::array<Timestamp, getMaxEnumValForMemBarKind() + 1> fences = {};
  /// The clock that a `wait_flag` on each flag, or a `get_buf` on each buffer ID, acquires.
  std::map<Flag, VectorClock> flags;
  std::map<int64_t, VectorClock> buffers;
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_HAPPENSBEFORE_H
