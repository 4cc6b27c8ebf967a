#include "Block.h"

namespace vpto::sim {

std::string describeStepLimit(const LaunchOptions &options) {
  std::string digits = std::to_string(options.stepLimit);
  for (int at = digits.size() - 3; at > 0; at -= 3)
    digits.insert(at, ",");
  return concat({"reaching its limit of ", digits, " steps"});
}

/// With debug information a core does not run ahead of its pipes unless it must, so that stepping follows the source.
static size_t getQueueLimit(const Program &program) { return program.hasStatements ? 1 : 64; }

Block::Block(const Program &program, const LaunchOptions &options, int64_t index, std::shared_ptr<OriginTable> table,
             const OriginTable &committedOrigins)
    : program(program), options(options), index(index), sharedOrigins(std::move(table)), origins(*sharedOrigins),
      importer(committedOrigins, origins), log(program), counts(program.instructions.size()),
      queueLimit(getQueueLimit(program)) {
  auto addCore = [&](bool isCube, int subblock, int subblocks, std::string name) {
    CoreId id{index, options.blocks, isCube, subblock, subblocks};
    cores.push_back(std::make_unique<Core>(*this, cores.size(), id, std::move(name)));
  };
  if (!program.isMixed) {
    addCore(false, 0, 1, "");
    return;
  }
  addCore(true, 0, 1, "the cube core");
  for (int subblock : {0, 1})
    addCore(false, subblock, 2, concat({"vector core ", subblock}));
}

void Block::setParameter(const Value &parameter, Scalar scalar, std::string_view mask) {
  for (const std::unique_ptr<Core> &core : cores)
    if (parameter.isRegister())
      std::transform(mask.begin(), mask.end(), core->vectors[parameter.slot].data(), [](char bit) { return bit != 0; });
    else
      core->scalarThread.getSlot(parameter.slot) = scalar;
}

void Block::beginPhase(int64_t steps) {
  budget = steps;
  checkpoint = stepsToCheckpoint = atomicBytes = 0;
  phaseStart = ++epoch;
  if (state == State::Stalled)
    state = State::Ready;
}

void Block::passCheckpoint() {
  constexpr int64_t interval = 1 << 14;
  int64_t steps = getSteps();
  if (steps > budget)
    trap("step-limit", {"the run was stopped here, after ", describeStepLimit(options)});
  checkpoint = std::min(budget, steps + interval);
  stepsToCheckpoint = checkpoint - steps;
  if ((*shouldSuspend)())
    suspend();
}

void Block::suspend() {
  isSuspended = true;
  running->pause();
}

Thread *Block::findRunnableThread() {
  // The depth of a real queue is not documented, so queues may grow when nothing else can run. The second limit bounds
  // their memory.
  for (size_t limit : {queueLimit, size_t(1) << 17})
    for (bool progressed = true; std::exchange(progressed, false);)
      for (const std::unique_ptr<Core> &core : cores)
        if (Thread *thread = core->findRunnableThread(limit, progressed))
          return thread;
  return nullptr;
}

void Block::run(const std::function<bool()> &poll) {
  shouldSuspend = &poll;
  try {
    // A suspended thread stays in `running`, so that suspending does not change the schedule.
    while (running || (running = findRunnableThread())) {
      if (program.hasBarriers && index >= maxBlocksWithBarriers && !runsAlone())
        notSimulated({"a kernel with a barrier between more than ", maxBlocksWithBarriers, " blocks"});
      running->run();
      if (running->hasYielded())
        running = nullptr;
      if (std::exchange(isSuspended, false))
        return;
    }
  } catch (const Trap &trap) {
    log.add({trap.code, trap.message, Severity::Error, running->getPosition()});
    state = State::Trapped;
    return;
  }
  bool isDone = std::all_of(cores.begin(), cores.end(), [](const auto &core) { return core->isDone(); });
  if (!isDone && observer && observer->didStall())
    return;
  state = isDone ? State::Finished : State::Stalled;
  if (!isDone && !program.hasBarriers)
    reportDeadlock();
}

/// Returns a key that sorts the waits of one core in the order in which it issued them.
static auto getIssueOrder(const Wait &wait) {
  auto key = wait.position.iterations;
  key.emplace_back(wait.position.instruction, 0);
  return key;
}

void Block::reportDeadlock() {
  std::vector<const Wait *> waits;
  for (const std::unique_ptr<Core> &core : cores)
    for (const Wait *wait : core->getStalledWaits())
      waits.push_back(wait);
  assert(!waits.empty() && "only a wait can stall a pipe");
  // The cause is a wait whose signal was never issued. The others only wait for signals that are stuck behind it.
  auto cause =
      std::find_if(waits.begin(), waits.end(), [](const Wait *wait) { return !wait->semaphore->queuedSignals; });
  // In a cycle there is none, and the wait that was issued first holds up the rest.
  if (cause == waits.end())
    cause = std::min_element(waits.begin(), waits.end(), [](const Wait *a, const Wait *b) {
      return a->position.core == b->position.core && getIssueOrder(*a) < getIssueOrder(*b);
    });
  const Wait &first = **cause;

  auto describe = [](const Wait &wait, bool withCore) {
    withCore &= !wait.position.core.empty();
    return concat({"pipe ", getName(wait.pipe), withCore ? " of " + wait.position.core : "", " waits for ",
                   wait.semaphore->name});
  };
  const char *why = first.semaphore->queuedSignals ? "is stuck behind another wait" : "nothing gives it in time";
  Report report{"endless-wait", concat({"this wait never ends: ", describe(first, false), ", which ", why}),
                Severity::Error, first.position};
  for (const Wait *wait : waits)
    if (wait != &first)
      report.notes.push_back({describe(*wait, true), wait->position.instruction});
  log.add(std::move(report));
  state = State::Trapped;
}

} // namespace vpto::sim
