// Pairs the signals in the traces of a mixed kernel's three cores, and derives happens-before across the cores.

#ifndef VPTO_LIB_CHECKS_SYNC_COREORDER_H
#define VPTO_LIB_CHECKS_SYNC_COREORDER_H

#include "Executions.h"
#include "HappensBefore.h"

namespace mlir::pto {

struct SignalError {
  enum Kind { Unset, Unawaited, Deadlock };

  Kind kind;
  Semaphore semaphore;
  /// The wait that never ends, or the last set.
  Operation *op;
  /// The ops on the other side of the semaphore. For a deadlock, the set that is awaited and then each wait and set on
  /// the cycle.
  SmallVector<Operation *> related;
};

class CoreOrder {
public:
  using VectorClock = HappensBefore::VectorClock;
  /// For each core and pipe, the time up to which its ops are known to have completed.
  using BlockClock = std::array<VectorClock, coreCount>;

  /// `cores` has one execution for each `Core`, all with the same inputs.
  CoreOrder(const Slice &slice, ArrayRef<Execution> cores);
  CoreOrder(const CoreOrder &) = delete;

  /// Returns the number of leading events of a core's trace whose order is known. Code with signals that was not
  /// executed ends them.
  Timestamp getEnd(Core core) const { return cores[core].localClocks.size(); }
  /// Returns what happens before the access at `time`, or before the end of the wait at `time`.
  BlockClock getClock(Core core, Timestamp time) const;

  SmallVector<SignalError, 0> errors;

private:
  struct Signal {
    Core core;
    Operation *op;
    Timestamp time;
    Semaphore semaphore;
    /// How many ops of its kind the semaphore has had, up to and including this one.
    int64_t ordinal;
    /// The ops of its own core that it certainly follows. Unlike `localClocks`, this errs towards less order.
    VectorClock prerequisites;
    /// For a wait: the one before it on its pipe, the set that ends it, and what happens before it ends.
    const Signal *previous = nullptr, *set = nullptr;
    BlockClock clock = {};
  };

  /// The waits of one pipe, which end in order.
  struct WaitQueue {
    std::vector<Signal *> waits;
    size_t ended = 0;

    Signal *front() const { return ended < waits.size() ? waits[ended] : nullptr; }
  };

  struct CoreState {
    /// For each event, the ops of this core that happen before it without the help of another core.
    std::vector<VectorClock> localClocks;
    std::array<WaitQueue, HappensBefore::pipeCount> queues;
    bool isTruncated = false;
  };

  struct SemaphoreState {
    std::vector<Signal *> sets, waits;
    /// Set once a wait is reported, after which every wait ends at once.
    bool isBroken = false;

    static int64_t count(ArrayRef<Signal *> signals) { return signals.empty() ? 0 : signals.back()->ordinal; }
    int64_t getSurplus() const { return count(sets) - count(waits); }
  };

  void collectSignals(const Slice &slice, Core core, const Trace &trace);
  void pairSignals();
  void schedule();
  const Signal *findUnendedPrerequisite(const Signal &signal) const;
  bool canEnd(const Signal &wait) const;
  void breakStall(ArrayRef<const Signal *> blocked);
  void addError(SignalError::Kind kind, const Signal &signal, ArrayRef<const Signal *> related);
  void propagateClocks();

  std::array<CoreState, coreCount> cores;
  std::deque<Signal> signals;
  std::map<Semaphore, SemaphoreState> semaphores;
  /// The waits, in an order in which they can end.
  std::vector<Signal *> scheduled;
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_SYNC_COREORDER_H
