#include "CoreHazards.h"

#include "HazardReporter.h"
#include "vpto/Support/Diagnostics.h"

namespace mlir::pto {
namespace {

struct CoreAccess {
  Core core;
  Timestamp time;
  const TraceEvent *event;

  const MemoryAccess *operator->() const { return event->access; }
};

/// `second` is the access that seems to lack a wait.
struct CoreRace {
  CoreAccess first, second;
  bool isCertain;
};

/// Compares the accesses of two cores to the memory that they share.
class CorePair {
public:
  CorePair(const Slice &slice, ArrayRef<Execution> block, const CoreOrder &order, const OverlapTest &overlap, Core one,
           Core other)
      : slice(slice), order(order), overlap(overlap), one(one), other(other) {
    for (Core core : {one, other})
      for (Timestamp time = 1; time <= order.getEnd(core); ++time)
        if (const TraceEvent &event = block[core].trace.events[time - 1]; event.access && isShared(core, event))
          accesses[core].push_back({core, time, &event});
  }

  /// Returns the first race on each buffer.
  SmallVector<CoreRace> findRaces() const {
    // Each list has the reads, or the writes, of one pipe. So they complete in order.
    std::map<Buffer, std::map<std::pair<Pipe, bool>, std::vector<CoreAccess>>> lists;
    for (const CoreAccess &access : accesses[one])
      lists[getBuffer(access)][{access->pipe, access->writes}].push_back(access);
    SmallVector<CoreRace> races;
    DenseSet<const BaseObject *> racing;
    for (const CoreAccess &access : accesses[other]) {
      auto found = lists.find(getBuffer(access));
      if (found == lists.end() || racing.contains(access.event->start.object))
        continue;
      for (auto &[kind, list] : found->second) {
        if (std::optional<CoreRace> race = kind.second || access->writes ? findRace(list, access) : std::nullopt) {
          races.push_back(*race);
          racing.insert(access.event->start.object);
          break;
        }
      }
    }
    return races;
  }

private:
  using Buffer = std::pair<AddressSpace, const BaseObject *>;

  /// An access is compared with at most this many concurrent ones, to keep the analysis linear.
  static constexpr size_t maxConcurrent = 64;

  /// Each vector core has its own UB.
  bool isShared(Core core, const TraceEvent &event) const {
    if (event.access->space != AddressSpace::UB)
      return true;
    return one == CubeCore && (core != CubeCore || (event.reachedCores >> other & 1));
  }

  Buffer getBuffer(const CoreAccess &access) const {
    const BaseObject *object = access.event->start.object;
    return {access->space, object->address && slice.hasAliases(access->space) ? nullptr : object};
  }

  static bool precedes(const CoreAccess &access, const CoreOrder::BlockClock &clock) {
    const CoreOrder::VectorClock &completed = clock[access.core];
    // A load on the scalar pipe completes before the next op is issued.
    if (access->pipe == Pipe::S && !access->writes)
      return access.time <= *llvm::max_element(completed);
    return access.time <= completed[unsigned(access->pipe)];
  }

  bool precedes(const CoreAccess &first, const CoreAccess &second) const {
    return precedes(first, order.getClock(second.core, second.time));
  }

  std::optional<CoreRace> findRace(ArrayRef<CoreAccess> list, const CoreAccess &access) const {
    CoreOrder::BlockClock clock = order.getClock(access.core, access.time);
    auto next = llvm::partition_point(list, [&](const CoreAccess &each) { return precedes(each, clock); });
    for (const CoreAccess &each : ArrayRef(next, list.end()).take_front(maxConcurrent)) {
      if (precedes(access, each))
        break;
      OverlapTest::Result result = overlap.test(*each.event, *access.event);
      if (result == OverlapTest::No)
        continue;
      CoreRace race{each, access, result == OverlapTest::Certain};
      if (race.first->writes ? !race.second->writes && isOverwrite(race.first, race.second)
                             : !isOverwrite(race.second, race.first))
        std::swap(race.first, race.second);
      return race;
    }
    return std::nullopt;
  }

  /// Returns the last access before `before`, on its core, that is of the same kind and overlaps `overlapping`.
  const CoreAccess *findPrevious(const CoreAccess &before, const CoreAccess &overlapping,
                                 function_ref<bool(const CoreAccess &)> accept) const {
    for (const CoreAccess &each : llvm::reverse(accesses[before.core]))
      if (each.time < before.time && each->writes == before->writes && getBuffer(each) == getBuffer(overlapping) &&
          overlap.test(*each.event, *overlapping.event) != OverlapTest::No && accept(each))
        return &each;
    return nullptr;
  }

  /// Nothing orders the two, so decides from the data flow: returns true if `read` is meant for an earlier write, one
  /// that it does follow and whose data has not been consumed yet.
  bool isOverwrite(const CoreAccess &write, const CoreAccess &read) const {
    const CoreAccess *source = findPrevious(write, read, [&](const CoreAccess &each) { return precedes(each, read); });
    return source && !findPrevious(read, write, [&](const CoreAccess &each) {
             return precedes(*source, each) && precedes(each, write);
           });
  }

  const Slice &slice;
  const CoreOrder &order;
  const OverlapTest &overlap;
  Core one, other;
  std::array<std::vector<CoreAccess>, coreCount> accesses;
};

void reportCoreRace(const CoreRace &race, const Executions &executions, const Execution &execution) {
  const CoreAccess &first = race.first, &second = race.second;
  bool hasCube = first.core == CubeCore || second.core == CubeCore;
  InFlightDiagnostic warning = reportWarning(second->op, "core-hazard");
  warning << quoteOpName(second->op) << " on " << getCoreName(second.core) << (race.isCertain ? " " : " may ")
          << (second->writes ? "overwrite" : "read") << (race.isCertain ? "s" : "") << " what "
          << quoteOpName(first->op) << (first->writes ? " writes" : " reads") << " on " << getCoreName(first.core);
  if (hasCube)
    warning << ", with no signal from " << getPipeName(first->pipe) << " of that core to " << getPipeName(second->pipe)
            << " of this one between them";
  if (!executions.attachInputs(warning, execution))
    warning << " on some paths";
  if (!hasCube)
    warning << "; use `pto.get_subblock_idx()` to give each vector core its own part";
  if (first->op != second->op)
    warning.attachNote(first->op->getLoc()) << "it is " << (first->writes ? "written" : "read") << " here";
  attachObject(warning, *second.event->start.object);
}

} // namespace

void CoreHazardChecker::check(ArrayRef<Execution> block, const CoreOrder &order) {
  // After a wait that never ends, it cannot be told which set a wait is meant for.
  const Execution &execution = block.front();
  auto allowsCheck = [&](const SignalError &error) {
    return error.kind == SignalError::Unawaited && execution.input.isTypical;
  };
  if (execution.unknownBranches != UnknownBranches::Skip || !llvm::all_of(order.errors, allowsCheck))
    return;
  for (auto [one, other] : {std::pair(CubeCore, FirstVectorCore), std::pair(CubeCore, SecondVectorCore),
                            std::pair(FirstVectorCore, SecondVectorCore)})
    for (const CoreRace &race : CorePair(executions.slice, block, order, overlap, one, other).findRaces())
      if (reported.insert({race.second.event->start.object, one != CubeCore}).second)
        reportCoreRace(race, executions, execution);
}

} // namespace mlir::pto
