// What synchronisation has put in order at one point of a kernel: a vector clock for each pipe.

#ifndef VPTO_LIB_CHECKS_ORDER_H
#define VPTO_LIB_CHECKS_ORDER_H

#include "Flag.h"

#include <map>

namespace mlir::pto {

/// Counts the ops that have been gone through.
using Time = unsigned;

class Order {
public:
  static bool isSynchronising(Operation *op) {
    return isa<SetFlagOp, WaitFlagOp, BarrierOp, MemBarOp, GetBufOp, RlsBufOp, SyncWaitOp>(op);
  }

  /// Takes in the effect of such an op.
  void synchronise(Operation *op, Time now);
  /// Holds the pipe `then` until `first` has done its work so far.
  void handOver(Pipe first, Pipe then, Time now) { learn(then, afterWorkOf(first, now)); }
  void fence(MemBarKind kind, Time now);
  /// Where two paths meet, an order on either counts.
  void join(const Order &other);

  /// The time up to which the ops of `first` are done before the next op of `then` starts.
  Time getDoneBefore(Pipe first, Pipe then) const { return clocks[unsigned(then)][unsigned(first)]; }
  Time getLastFence(MemBarKind kind) const { return fences[unsigned(kind)]; }

private:
  static constexpr unsigned pipeCount = getMaxEnumValForPipe() + 1;
  /// For each pipe, the time up to which its ops are known to be done.
  using Clock = std::array<Time, pipeCount>;

  Clock afterWorkOf(Pipe pipe, Time now) const;
  void learn(Pipe pipe, const Clock &known);

  /// What the next op of each pipe can count on.
  std::array<Clock, pipeCount> clocks = {};
  /// The last `mem_bar` of each kind.
  std::array<Time, getMaxEnumValForMemBarKind() + 1> fences = {};
  /// What a wait for each flag, or the taking of each numbered buffer, would make known.
  std::map<Flag, Clock> flags;
  std::map<int64_t, Clock> buffers;
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_ORDER_H
