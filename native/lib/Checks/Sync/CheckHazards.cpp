// Finds data races between pipes, and missing `mem_bar`s within a vector scope, by running a vector-clock race detector
// over each trace of `Executions`. `CoreHazardChecker` finds those between cores. Different parameters are assumed not
// to alias.

#include "CoreHazards.h"
#include "HazardReporter.h"
#include "Overlap.h"
#include "PackedFields.h"
#include "vpto/Transforms/Passes.h"

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKHAZARDS
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// An access is compared with at most this many earlier accesses of each `AccessList`, to keep the analysis linear.
constexpr size_t maxLookBack = 64;

/// Returns the narrowest `mem_bar` kind that orders two accesses in a vector scope, and the `*_ALL` kind that also
/// does. Returns nullopt if they need no barrier.
std::optional<std::pair<MemBarKind, MemBarKind>> getRequiredFences(const MemoryAccess &first,
                                                                   const MemoryAccess &second) {
  using Kind = MemBarKind;
  if (!first.scalar && !second.scalar && first.writes && !second.writes)
    return {{Kind::VST_VLD, Kind::VV_ALL}};
  if (!first.scalar && second.scalar)
    return {{!first.writes ? Kind::VLD_ST : second.writes ? Kind::VST_ST : Kind::VST_LD, Kind::VS_ALL}};
  if (first.scalar && !second.scalar && first.writes)
    return {{second.writes ? Kind::ST_VST : Kind::ST_VLD, Kind::SV_ALL}};
  return std::nullopt;
}

/// With unit flags, the hardware itself orders a matmul and its writeback.
bool usesUnitFlags(const MemoryAccess &access) {
  return access.space == AddressSpace::L0C &&
         (access.op->hasAttr("unit_flag_mode") || access.op->hasAttr("unit_flag") || mayHavePackedUnitFlag(access.op));
}

class RaceDetector {
public:
  RaceDetector(const Slice &slice, const Execution &execution, const OverlapTest &overlap, HazardReporter &reporter,
               const CoreOrder *cores = nullptr)
      : slice(slice), execution(execution), overlap(overlap), reporter(reporter), cores(cores) {}

  void run() {
    for (const TraceEvent &event : execution.trace.events) {
      ++now;
      if (event.access)
        visitAccess(event);
      else if (event.sync && event.sync->kind == SyncOp::WaitSignal && !event.skippedSignals)
        order.acquire(event.sync->to, getAwaitedByOtherCore());
      else
        order.apply(event, now);
    }
  }

private:
  /// Accesses with the same `pipe`, `writes` and `scalar`, oldest first.
  using AccessList = SmallVector<Timestamp>;

  const TraceEvent &getEvent(Timestamp time) const { return execution.trace.events[time - 1]; }

  /// Returns the ops of this core that are known to have completed when the current wait for a signal ends.
  HappensBefore::VectorClock getAwaitedByOtherCore() const {
    if (now > cores->getEnd(execution.core))
      return order.getReleaseClock(Pipe::ALL, now);
    HappensBefore::VectorClock clock = cores->getClock(execution.core, now)[execution.core];
    for (Timestamp &time : clock)
      time = std::min(time, now);
    return clock;
  }

  void visitAccess(const TraceEvent &event) {
    const MemoryAccess &access = *event.access;
    const BaseObject *object = event.start.object;
    bool mayAlias = object->address && slice.hasAliases(access.space);
    SmallVectorImpl<AccessList> &lists = history[{access.space, mayAlias ? nullptr : object}];
    // Most recent first: the flag that orders the last access often orders the earlier ones too.
    for (ArrayRef<Timestamp> list : llvm::reverse(lists))
      for (Timestamp earlier : llvm::reverse(list.take_back(maxLookBack)))
        if (checkPair(earlier, event))
          break;

    auto kind = [](const MemoryAccess &each) { return std::tuple(each.pipe, each.writes, each.scalar); };
    AccessList *matching = llvm::find_if(
        lists, [&](const AccessList &list) { return kind(*getEvent(list.back()).access) == kind(access); });
    if (matching == lists.end())
      lists.emplace_back();
    else
      std::rotate(matching, matching + 1, lists.end());
    lists.back().push_back(now);
    accessesByPipe[unsigned(access.pipe)].push_back(now);
  }

  /// Reports the two accesses if they race. Returns true if they are now ordered, which implies that the accesses
  /// before the first in its list are too.
  bool checkPair(Timestamp time, const TraceEvent &later) {
    const TraceEvent &earlier = getEvent(time);
    const MemoryAccess &first = *earlier.access, &second = *later.access;
    // A load on the scalar pipe completes before the next op is issued.
    if (!first.writes && (!second.writes || first.pipe == Pipe::S))
      return true;
    if (time <= order.getCompletedTime(first.pipe, second.pipe))
      return true;
    auto fences = later.launch && earlier.launch == later.launch ? getRequiredFences(first, second) : std::nullopt;
    if (fences ? std::max(order.getLastFence(fences->first), order.getLastFence(fences->second)) > time
               : first.pipe == second.pipe)
      return true;
    if (later.summary && earlier.summary == later.summary)
      return false;
    OverlapTest::Result result = overlap.test(earlier, later);
    if (result == OverlapTest::No || usesUnitFlags(first) || usesUnitFlags(second))
      return false;

    // Continue as if the missing statement were there, so that it gives one warning.
    Hazard hazard{&execution, &earlier, &later, &earlier, result == OverlapTest::Certain};
    if (fences) {
      hazard.fence = fences->first;
      order.fence(fences->first, now);
    } else {
      Timestamp last = getEndOfPhase(time, first.pipe, second.pipe);
      hazard.lastToOrder = &getEvent(last);
      order.addEdge(first.pipe, second.pipe, last);
    }
    reporter.add(hazard);
    return true;
  }

  /// Returns the last access on `from` before the first one on `to` that follows `time`. One flag would order all the
  /// accesses up to there, whereas a later group, such as that of the other buffer, usually has its own.
  Timestamp getEndOfPhase(Timestamp time, Pipe from, Pipe to) const {
    const AccessList &sources = accessesByPipe[unsigned(from)], &targets = accessesByPipe[unsigned(to)];
    auto next = llvm::upper_bound(targets, time);
    return *std::prev(llvm::lower_bound(sources, next == targets.end() ? now : *next));
  }

  const Slice &slice;
  const Execution &execution;
  const OverlapTest &overlap;
  HazardReporter &reporter;
  /// Set for a mixed kernel.
  const CoreOrder *cores;

  Timestamp now = 0;
  HappensBefore order;
  /// The accesses so far, grouped so that those that can alias are together. The most recently extended list is last.
  DenseMap<std::pair<AddressSpace, const BaseObject *>, SmallVector<AccessList, 2>> history;
  std::array<AccessList, HappensBefore::pipeCount> accessesByPipe;
};

struct CheckHazardsPass : impl::CheckHazardsBase<CheckHazardsPass> {
  void runOnOperation() override {
    const Executions &executions = getAnalysis<Executions>();
    OverlapTest overlap(executions);
    HazardReporter reporter(executions);
    CoreHazardChecker coreHazards(executions, overlap);
    for (ArrayRef<Execution> block : executions.getBlocks()) {
      CoreOrder cores(executions.slice, block);
      coreHazards.check(block, cores);
      for (const Execution &execution : block)
        RaceDetector(executions.slice, execution, overlap, reporter, &cores).run();
    }
    if (!executions.slice.isMixed)
      for (const Execution &execution : executions.all)
        RaceDetector(executions.slice, execution, overlap, reporter).run();
    reporter.emitWarnings();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlir::pto
