// The accesses and synchronisation ops that one execution of a kernel issues, in program order.

#ifndef VPTO_LIB_CHECKS_SYNC_TRACE_H
#define VPTO_LIB_CHECKS_SYNC_TRACE_H

#include "Concolic.h"

namespace mlir::pto {

struct TracedIteration {
  scf::ForOp loop;
  int64_t number;
  /// The index of the enclosing iteration in `Trace::iterations`, which is less than this one's.
  unsigned parent;
};

/// An access, a synchronisation op, or, if it is neither, a gap: code with synchronisation that was not executed.
struct TraceEvent {
  Operation *op;
  /// With the ID that it has in this execution.
  std::optional<SyncOp> sync = std::nullopt;

  const MemoryAccess *access = nullptr;
  ConcolicValue start = {};
  /// An index into `Trace::iterations`.
  unsigned iteration = 0;
  /// Identifies one execution of a vector scope, and is 0 outside.
  unsigned launch = 0;
  /// Non-zero if the event summarises the accesses of skipped iterations, which `repetitions` describes. Events with
  /// the same number summarise the same iterations, so their order is unknown.
  unsigned summary = 0;
  SmallVector<StridedDim, 0> repetitions = {};
  /// Non-zero if the event stands for this many executions of a signal, in skipped iterations.
  int64_t skippedSignals = 0;
  /// For an access of the cube core to UB: one bit for each `Core` whose UB it certainly reaches.
  unsigned reachedCores = 0;

  bool isGap() const { return !sync && !access; }
};

struct Trace {
  std::vector<TraceEvent> events;
  /// The first entry represents the kernel's body.
  std::vector<TracedIteration> iterations = {{{}, 0, 0}};
  size_t executedOps = 0;
  bool hasUnknownCondition = false;
};

/// What to do with a branch whose condition is unknown.
enum class UnknownBranches {
  Skip,
  /// Execute each arm between two gaps, so that its accesses are compared only with each other.
  Isolate
};

/// Executes `slice`, in time that does not depend on the trip counts of its loops. `core` selects the sections.
Trace traceSlice(const Slice &slice, const InputValues &inputs, UnknownBranches unknownBranches, Core core);

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_SYNC_TRACE_H
