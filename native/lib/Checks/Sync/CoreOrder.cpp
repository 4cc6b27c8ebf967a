// The n-th wait on a semaphore ends after its n-th set. A wait blocks only its pipe, so the waits are scheduled pipe by
// pipe, and a deadlock is a state in which no pipe's next wait can end.
//
// Each core's trace skips loop iterations on its own, and keeps only the number of signals in them. To report nothing
// false, a skipped set is as early as possible when looking for deadlocks, and as late as possible when ordering
// accesses.

#include "CoreOrder.h"

#include "llvm/ADT/SetVector.h"

namespace mlir::pto {

CoreOrder::CoreOrder(const Slice &slice, ArrayRef<Execution> executions) {
  for (Core core : allCores)
    collectSignals(slice, core, executions[core].trace);
  pairSignals();
  schedule();
  for (auto &[semaphore, state] : semaphores)
    if (state.getSurplus() > 0 && !cores[semaphore.to].isTruncated)
      addError(SignalError::Unawaited, *state.sets.back(), SmallVector<const Signal *>(ArrayRef(state.waits)));
  propagateClocks();
}

void CoreOrder::collectSignals(const Slice &slice, Core core, const Trace &trace) {
  CoreState &state = cores[core];
  HappensBefore possible, certain;
  Timestamp now = 0, lastExecuted = 0;
  for (const TraceEvent &event : trace.events) {
    if (event.isGap() ? slice.lookup(event.op)->containsSignal
                      : event.sync && event.sync->kind == SyncOp::WaitForCore) {
      state.isTruncated = true;
      return;
    }
    ++now;
    lastExecuted = event.skippedSignals ? lastExecuted : now;
    possible.apply(event, now);
    // The manual leaves open whether a barrier on one pipe blocks the others.
    if (event.sync && (event.sync->kind != SyncOp::PipeBarrier || event.sync->from == Pipe::ALL))
      certain.applySyncOp(*event.sync, now);
    Pipe pipe = event.access ? event.access->pipe : event.sync ? event.sync->to : Pipe::ALL;
    state.localClocks.push_back(possible.getReleaseClock(pipe, now));
    if (!event.sync || !event.sync->isSignal())
      continue;

    bool sets = event.sync->kind == SyncOp::SetSignal;
    Semaphore semaphore = Semaphore::of(core, event.sync->id, sets);
    std::vector<Signal *> &sameKind = sets ? semaphores[semaphore].sets : semaphores[semaphore].waits;
    int64_t ordinal = SemaphoreState::count(sameKind) + std::max<int64_t>(event.skippedSignals, 1);
    VectorClock prerequisites = certain.getReleaseClock(pipe, std::min(now - 1, lastExecuted));
    sameKind.push_back(&signals.emplace_back(Signal{core, event.op, now, semaphore, ordinal, prerequisites}));
    if (sets)
      continue;
    std::vector<Signal *> &queue = state.queues[unsigned(pipe)].waits;
    signals.back().previous = queue.empty() ? nullptr : queue.back();
    queue.push_back(&signals.back());
  }
}

void CoreOrder::pairSignals() {
  for (auto &[semaphore, state] : semaphores) {
    auto set = state.sets.begin();
    for (Signal *wait : state.waits) {
      while (set != state.sets.end() && (*set)->ordinal < wait->ordinal)
        ++set;
      wait->set = set == state.sets.end() ? nullptr : *set;
    }
  }
}

//===- Deadlocks ------------------------------------------------------------===//

const CoreOrder::Signal *CoreOrder::findUnendedPrerequisite(const Signal &signal) const {
  for (auto [queue, time] : llvm::zip(cores[signal.core].queues, signal.prerequisites))
    if (const Signal *wait = queue.front(); wait && wait->time <= time)
      return wait;
  return nullptr;
}

bool CoreOrder::canEnd(const Signal &wait) const {
  if (findUnendedPrerequisite(wait))
    return false;
  if (semaphores.at(wait.semaphore).isBroken)
    return true;
  return wait.set ? !findUnendedPrerequisite(*wait.set) : cores[wait.semaphore.from].isTruncated;
}

void CoreOrder::schedule() {
  for (;;) {
    size_t before = scheduled.size();
    SmallVector<const Signal *> blocked;
    for (CoreState &core : cores) {
      for (WaitQueue &queue : core.queues) {
        for (; queue.front() && canEnd(*queue.front()); ++queue.ended)
          scheduled.push_back(queue.front());
        if (queue.front())
          blocked.push_back(queue.front());
      }
    }
    if (blocked.empty())
      return;
    if (scheduled.size() == before)
      breakStall(blocked);
  }
}

/// Reports the wait that is to blame, and lets it end. One missing set soon blocks every core.
void CoreOrder::breakStall(ArrayRef<const Signal *> blocked) {
  for (const Signal *wait : blocked) {
    SemaphoreState &state = semaphores.at(wait->semaphore);
    if (state.getSurplus() < 0 && !cores[wait->semaphore.from].isTruncated && !findUnendedPrerequisite(*wait)) {
      state.isBroken = true;
      return addError(SignalError::Unset, *wait, SmallVector<const Signal *>(ArrayRef(state.sets)));
    }
  }

  // Every set exists, so following what each wait depends on leads to a cycle.
  llvm::SetVector<const Signal *> path;
  const Signal *wait = blocked.front();
  for (;; wait = findUnendedPrerequisite(*wait->set)) {
    while (const Signal *earlier = findUnendedPrerequisite(*wait))
      wait = earlier;
    if (!path.insert(wait))
      break;
  }
  SmallVector<const Signal *> cycle;
  for (const Signal *each : llvm::make_range(llvm::find(path, wait), path.end()))
    cycle.append({each, each->set});
  semaphores.at(wait->semaphore).isBroken = true;
  if (errors.empty())
    addError(SignalError::Deadlock, *wait, ArrayRef(cycle).drop_front());
}

void CoreOrder::addError(SignalError::Kind kind, const Signal &signal, ArrayRef<const Signal *> related) {
  llvm::SetVector<Operation *> ops;
  for (const Signal *each : related)
    ops.insert(each->op);
  errors.push_back({kind, signal.semaphore, signal.op, SmallVector<Operation *>(ops.getArrayRef())});
}

//===- Clocks ---------------------------------------------------------------===//

static void joinBlockClocks(CoreOrder::BlockClock &target, const CoreOrder::BlockClock &other) {
  for (Core core : allCores)
    HappensBefore::join(target[core], other[core]);
}

CoreOrder::BlockClock CoreOrder::getClock(Core core, Timestamp time) const {
  const VectorClock &local = cores[core].localClocks[time - 1];
  BlockClock clock = {};
  clock[core] = local;
  for (auto [queue, completed] : llvm::zip(cores[core].queues, local)) {
    auto next =
        llvm::upper_bound(queue.waits, completed, [](Timestamp t, const Signal *wait) { return t < wait->time; });
    if (next != queue.waits.begin())
      joinBlockClocks(clock, next[-1]->clock);
  }
  return clock;
}

/// One pass in the order of the schedule is enough, except around skipped iterations.
void CoreOrder::propagateClocks() {
  for (bool changed = true; std::exchange(changed, false);) {
    for (Signal *wait : scheduled) {
      BlockClock clock = wait->clock;
      if (wait->set && !semaphores.at(wait->semaphore).isBroken)
        joinBlockClocks(clock, getClock(wait->set->core, wait->set->time));
      else
        for (VectorClock &each : clock)
          each.fill(std::numeric_limits<Timestamp>::max());
      if (wait->previous)
        joinBlockClocks(clock, wait->previous->clock);
      changed |= clock != wait->clock;
      wait->clock = clock;
    }
  }
}

} // namespace mlir::pto
