#include "Core.h"

#include "Block.h"

namespace vpto::sim {

const char *getName(FenceClass access) {
  constexpr const char *names[] = {"VLD", "VST", "LD", "ST"};
  return names[unsigned(access)];
}

Core::Core(Block &block, uint8_t index, CoreId id, std::string name)
    : block(block), index(index), id(id), name(std::move(name)), vectors(block.program.vectorCount),
      scalarThread(*this, Pipe::S) {
  scalarThread.startKernel(config);
}

//===- Synchronisation ----------------------------------------------------===//

Clock Core::release(Pipe pipe) {
  Clock clock = getClock(pipe);
  clock.epochs[Agent{index, pipe}.getIndex()] = block.endEpoch();
  return clock;
}

void Core::acquire(Pipe pipe, const Clock &clock) {
  if (pipe != Pipe::S)
    return clocks[unsigned(pipe)].join(clock);
  // The scalar pipe issues the work of all the others.
  for (unsigned each = 0; each < pipeCount; ++each)
    if (queues[each].empty())
      clocks[each].join(clock);
    else if (Clock *last = std::get_if<Clock>(&queues[each].back()))
      last->join(clock);
    else
      queues[each].push_back(clock);
}

void Core::giveSignal(Pipe pipe, Semaphore &semaphore) {
  semaphore.signal(release(pipe));
  if (block.observer)
    block.observer->didSignal({index, pipe}, semaphore);
}

void Core::takeSignal(Pipe pipe, Semaphore &semaphore) {
  acquire(pipe, semaphore.take());
  if (block.observer)
    block.observer->didWait({index, pipe}, semaphore);
}

void Core::order(Pipe first, Pipe then) {
  // Through the scalar pipe `first` would also wait for itself, which a fence between two units does not promise.
  Epoch &own = clocks[unsigned(first)].epochs[Agent{index, first}.getIndex()], before = own;
  acquire(then, release(first));
  own = before;
}

void Core::push(Thread &issuer, Pipe pipe, Item item) {
  std::list<Item> &queue = queues[unsigned(pipe)];
  queue.push_back(std::move(item));
  if (queue.size() >= block.queueLimit && !issuer.blocker)
    issuer.block({Thread::Blocker::QueueSpace, {nullptr, pipe, {}}});
}

/// The scalar pipe has no queue, and an op inside a vector scope is already past that of the vector pipe.
bool Core::runsDirectly(const Thread &issuer, Pipe pipe) const {
  return pipe == Pipe::S || (pipe == Pipe::V && issuer.op().inVectorScope);
}

void Core::signal(Thread &issuer, Pipe pipe, const SemaphoreRef &semaphore) {
  bool direct = runsDirectly(issuer, pipe);
  if (block.observer)
    block.observer->willSynchronise(issuer, pipe, direct);
  if (isBusy(pipe) && !direct) {
    ++semaphore->queuedSignals;
    return push(issuer, pipe, Signal{semaphore});
  }
  giveSignal(pipe, *semaphore);
  // A stalled pipe that can go on does so first, so that ops run in program order where they can.
  if (std::any_of(queues.begin(), queues.end(), [](const auto &queue) { return !queue.empty(); }))
    issuer.yield();
}

void Core::wait(Thread &issuer, Pipe pipe, const SemaphoreRef &semaphore) {
  bool direct = runsDirectly(issuer, pipe);
  if (block.observer)
    block.observer->willSynchronise(issuer, pipe, direct);
  if (semaphore->isSignalled() && (direct || !isBusy(pipe)))
    takeSignal(pipe, *semaphore);
  else if (direct)
    issuer.block({Thread::Blocker::Signal, {semaphore, pipe, issuer.getPosition()}});
  else
    push(issuer, pipe, Wait{semaphore, pipe, issuer.getPosition()});
}

void Core::beginVectorScope() { scopeStart = block.endEpoch(); }

void Core::fence(FenceClass earlier, FenceClass later) {
  // Fences compose: after VST_ST and then ST_VLD, the vector stores before both are ordered before a vector load.
  for (Epoch(&from)[fenceClassCount] : fences)
    from[unsigned(later)] = std::max(from[unsigned(later)], from[unsigned(earlier)]);
  fences[unsigned(earlier)][unsigned(later)] = block.endEpoch();
}

//===- Scheduling ---------------------------------------------------------===//

bool Core::tryToUnblock(Thread &thread, size_t queueLimit, bool &progressed) {
  if (!thread.blocker)
    return true;
  const Wait &wait = thread.blocker->wait;
  switch (thread.blocker->kind) {
  case Thread::Blocker::Signal:
    if (!wait.semaphore->isSignalled())
      return false;
    takeSignal(wait.pipe, *wait.semaphore);
    break;
  case Thread::Blocker::AllPipes: {
    Clock all;
    for (unsigned each = 0; each < pipeCount; ++each)
      if (isBusy(Pipe(each)) && Pipe(each) != thread.pipe)
        return false;
    for (unsigned each = 0; each < pipeCount; ++each)
      all.join(release(Pipe(each)));
    clocks.fill(all);
    if (block.observer)
      block.observer->didJoinPipes(thread);
    break;
  }
  case Thread::Blocker::IdlePipe:
    if (isBusy(wait.pipe))
      return false;
    break;
  case Thread::Blocker::QueueSpace:
    if (queues[unsigned(wait.pipe)].size() >= queueLimit)
      return false;
    break;
  }
  thread.blocker.reset();
  return progressed = true;
}

Thread *Core::advance(Pipe pipe, size_t queueLimit, bool &progressed) {
  for (std::list<Item> &queue = queues[unsigned(pipe)]; !queue.empty(); queue.pop_front(), progressed = true) {
    if (auto *wait = std::get_if<Wait>(&queue.front())) {
      if (!wait->semaphore->isSignalled())
        break;
      takeSignal(pipe, *wait->semaphore);
    } else if (auto *signal = std::get_if<Signal>(&queue.front())) {
      --signal->semaphore->queuedSignals;
      giveSignal(pipe, *signal->semaphore);
    } else if (auto *clock = std::get_if<Clock>(&queue.front())) {
      acquire(pipe, *clock);
    } else {
      std::unique_ptr<Thread> &thread = pipeThreads[unsigned(pipe)];
      if (!thread)
        thread = std::make_unique<Thread>(*this, pipe);
      if (!std::exchange(hasStarted[unsigned(pipe)], true))
        thread->start(std::get<Work>(queue.front()));
      if (!tryToUnblock(*thread, queueLimit, progressed))
        break;
      if (!thread->isDone())
        return thread.get();
      hasStarted[unsigned(pipe)] = false;
    }
  }
  return nullptr;
}

Thread *Core::findRunnableThread(size_t queueLimit, bool &progressed) {
  for (bool changed = true; std::exchange(changed, false); progressed |= changed)
    for (unsigned pipe = 0; pipe < pipeCount; ++pipe)
      if (Thread *thread = advance(Pipe(pipe), queueLimit, changed))
        return thread;
  return tryToUnblock(scalarThread, queueLimit, progressed) && !scalarThread.isDone() ? &scalarThread : nullptr;
}

bool Core::isDone() const {
  return scalarThread.isDone() &&
         std::all_of(queues.begin(), queues.end(), [](const auto &queue) { return queue.empty(); });
}

std::vector<const Wait *> Core::getStalledWaits() const {
  std::vector<const Wait *> waits;
  for (unsigned pipe = 0; pipe < pipeCount; ++pipe) {
    const Thread *thread = Pipe(pipe) == Pipe::S ? &scalarThread : pipeThreads[pipe].get();
    if (thread && thread->blocker && thread->blocker->kind == Thread::Blocker::Signal)
      waits.push_back(&thread->blocker->wait);
    else if (const Wait *wait = queues[pipe].empty() ? nullptr : std::get_if<Wait>(&queues[pipe].front()))
      waits.push_back(wait);
  }
  return waits;
}

} // namespace vpto::sim
