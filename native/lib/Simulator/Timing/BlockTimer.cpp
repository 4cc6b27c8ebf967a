#include "Timing/BlockTimer.h"

#include "Core.h"

namespace vpto::sim {

using Class = CostModel::Class;
using Cost = Profile::Cost;
using Event = Profile::Event;

static int countActiveLanes(const Vector &mask, int laneSize) {
  constexpr uint64_t firstBytes[] = {0x0101010101010101, 0x0001000100010001, 0x0000000100000001, 1};
  constexpr uint64_t evenBytes = 0x00FF00FF00FF00FF;
  // Each byte of the sum is at most 32, so it does not carry into the next.
  uint64_t sums = 0;
#pragma omp simd reduction(+ : sums)
  for (int word = 0; word < vectorBytes / 8; ++word)
    sums += mask.lanes<uint64_t>()[word];
  sums &= firstBytes[__builtin_ctz(laneSize)] * 0xFF;
  return ((sums & evenBytes) + (sums >> 8 & evenBytes)) * firstBytes[1] >> 48;
}

BlockTimer::CoreState::CoreState(uint8_t index, const CostModel &model)
    : index(index), counters(model.program.instructions.size()), vectorUnit(model.vector) {}

BlockTimer::BlockTimer(const CostModel &model, int64_t block, GmShare gmShare, int64_t maxEvents)
    : model(model), block(block), gmShare(gmShare), maxEvents(maxEvents) {
  result.pipes.resize(model.program.isMixed ? maxCores : 1);
  cores.reserve(result.pipes.size());
  for (size_t index = 0; index < result.pipes.size(); ++index)
    cores.emplace_back(index, model);
}

//===- Instructions -------------------------------------------------------===//

void BlockTimer::didAccess(const Context &context, const Access &access) {
  const CostModel::Summary &summary = model.getSummary(context.op().index);
  if (summary.kind == Class::Free || !(access.kind == AccessKind::Read ? summary.countsReads : summary.countsWrites))
    return;
  traffic.bursts += !traffic.bytes || access.start != burstEnd;
  traffic.bytes += access.length;
  burstEnd = access.start + access.length;
}

bool BlockTimer::didRun(Thread &thread) {
  Class kind = model.getSummary(thread.op().index).kind;
  if (kind == Class::Free)
    return false;
  CoreState &core = cores[thread.getCore().index];
  if (kind == Class::InScope)
    runInScope(core, thread);
  else if (kind == Class::Scalar)
    runScalar(core, thread.op().index);
  else
    runOutsideScope(core, thread);
  return false;
}

inline void BlockTimer::runInScope(CoreState &core, const Thread &thread) {
  const Instruction &op = thread.op();
  const CostModel::Summary &summary = model.getSummary(op.index);
  // A flag or a copy in the middle of a scope has ended its first part.
  if (!core.isInScope)
    beginScope(core, *core.scope);
  Counters &counters = core.counters[op.index];
  ++counters.runs;
  if (traffic.bytes) {
    counters.bytes += traffic.bytes;
    core.scopeBytes += std::exchange(traffic, {}).bytes;
  }
  if (summary.laneSize)
    counters.activeLanes += countActiveLanes(thread.getCore().vectors[summary.maskSlot], summary.laneSize);
  core.scopeFencesScalarUnit |= summary.fencesScalarUnit;
  core.vectorUnit.run(op);
}

inline void BlockTimer::runScalar(CoreState &core, uint32_t instruction) {
  Counters &counters = core.counters[instruction];
  ++counters.runs;
  double cycles = model.getScalarCycles(instruction);
  if (cycles && !counters.pending)
    core.pending.push_back(instruction);
  counters.pending += cycles;
}

void BlockTimer::runOutsideScope(CoreState &core, Thread &thread) {
  const Instruction &op = thread.op();
  switch (model.getSummary(op.index).kind) {
  case Class::ScalarAccess:
    if (core.scopeFencesScalarUnit)
      endScope(core);
    if (std::optional<TimePoint> fence = std::exchange(core.fence, {}))
      waitFor(core, Pipe::S, op.index, *fence, 0, internFlag("a `mem_bar`"));
    core.counters[op.index].bytes += std::exchange(traffic, {}).bytes;
    return runScalar(core, op.index);
  case Class::Sync:
    // A barrier has not been issued to any pipe, nor has the first lock of a buffer.
    issue(core, op);
    ++core.counters[op.index].runs;
    break;
  default:
    runOnPipe(core, thread);
  }
  core.hasIssued = false;
}

void BlockTimer::runOnPipe(CoreState &core, Thread &thread) {
  const Instruction &op = thread.op();
  if (thread.pipe == op.pipe && !(op.inVectorScope && op.pipe == Pipe::V)) {
    dequeue(core, op.pipe);
  } else {
    start(core, op.pipe, issue(core, op));
    core.scalarEvent = noEvent;
  }
  Counters &counters = core.counters[op.index];
  switch (model.getSummary(op.index).kind) {
  case Class::Scope:
    ++counters.runs;
    return beginScope(core, op);
  case Class::LoneVectorOp:
    beginScope(core, op);
    runInScope(core, thread);
    if (std::any_of(op.results.begin(), op.results.end(), [](Value it) { return it.kind == Kind::Scalar; }))
      waitFor(core, Pipe::S, op.index, now(core, Pipe::V), 0, internFlag("a result of pipe V"));
    return;
  default:
    double cycles = model.getCycles(thread, traffic, gmShare);
    ++counters.runs;
    counters.bytes += traffic.bytes;
    counters.busy += cycles;
    core.clocks[unsigned(op.pipe)].path.add(CostKey{Cost::Work, core.index, op.pipe, op.index}.pack(), cycles);
    occupy(core, op.pipe, op.index, cycles, std::exchange(traffic, {}).bytes);
  }
}

//===- The clocks of S and V ----------------------------------------------===//

TimePoint &BlockTimer::now(CoreState &core, Pipe pipe) {
  if (pipe == Pipe::S)
    flushScalarOps(core);
  else if (pipe == Pipe::V)
    endScope(core);
  return core.clocks[unsigned(pipe)];
}

void BlockTimer::flushScalarOps(CoreState &core) {
  if (core.pending.empty())
    return;
  double total = 0;
  for (uint32_t instruction : core.pending) {
    double cycles = std::exchange(core.counters[instruction].pending, 0);
    core.counters[instruction].busy += cycles;
    core.clocks[unsigned(Pipe::S)].path.add(CostKey{Cost::Work, core.index, Pipe::S, instruction}.pack(), cycles);
    total += cycles;
  }
  addScalarEvent(core, core.pending.back(), total);
  core.pending.clear();
}

/// Like `occupy`, but consecutive scalar ops share an event.
void BlockTimer::addScalarEvent(CoreState &core, uint32_t instruction, double cycles) {
  TimePoint &clock = core.clocks[unsigned(Pipe::S)];
  if (core.scalarEvent == noEvent || core.scalarEvent != clock.event) {
    occupy(core, Pipe::S, instruction, cycles, 0);
    core.scalarEvent = clock.event;
    return;
  }
  clock.time += cycles;
  clock.instruction = instruction;
  clock.blame.addWork({block, {core.index, Pipe::S}}, cycles, 0, clock.path);
  result.pipes[core.index][unsigned(Pipe::S)].busy += cycles;
  if (core.scalarEvent != droppedEvent) {
    Event &event = result.events[uint32_t(core.scalarEvent)];
    event.end = clock.time;
    event.instruction = instruction;
  }
}

void BlockTimer::beginScope(CoreState &core, const Instruction &scope) {
  core.scope = &scope;
  core.isInScope = true;
  core.vectorUnit.beginScope(scope);
}

void BlockTimer::endScope(CoreState &core) {
  if (!std::exchange(core.isInScope, false))
    return;
  int64_t cycles = core.vectorUnit.endScope();
  const Instruction &scope = *core.scope;
  const std::vector<int64_t> &totals = core.vectorUnit.getCyclesByInstruction();
  TimePoint &clock = core.clocks[unsigned(Pipe::V)];
  uint32_t end = scope.opcode == Opcode::VectorScope ? scope.target : scope.index + 1;
  for (uint32_t index = scope.index; index < end; ++index)
    if (int64_t share = totals[index] - std::exchange(core.counters[index].vectorCycles, totals[index])) {
      core.counters[index].busy += share;
      clock.path.add(CostKey{Cost::Work, core.index, Pipe::V, index}.pack(), share);
    }
  occupy(core, Pipe::V, scope.index, cycles, std::exchange(core.scopeBytes, 0));
  if (std::exchange(core.scopeFencesScalarUnit, false))
    core.fence = clock;
}

//===- Pipes --------------------------------------------------------------===//

/// Lets the scalar pipe pay for issuing `op`, and returns when that is done. Inside a scope, V issues it for free.
const TimePoint &BlockTimer::issue(CoreState &core, const Instruction &op) {
  if (--untilCompaction < 0)
    compactPaths();
  if (op.inVectorScope)
    return now(core, Pipe::V);
  TimePoint &clock = now(core, Pipe::S);
  if (!std::exchange(core.hasIssued, true) && model.issueCycles) {
    ++core.counters[op.index].issues;
    clock.path.add(CostKey{Cost::Issue, core.index, Pipe::S, op.index}.pack(), model.issueCycles);
    addScalarEvent(core, op.index, model.issueCycles);
  }
  return clock;
}

void BlockTimer::didEnqueue(Thread &issuer) {
  const Instruction &op = issuer.op();
  if (model.getSummary(op.index).kind == Class::Free)
    return;
  CoreState &core = cores[issuer.getCore().index];
  core.queues[unsigned(op.pipe)].push_back({issue(core, op), op.index});
  core.scalarEvent = noEvent;
  core.hasIssued = false;
}

uint32_t BlockTimer::dequeue(CoreState &core, Pipe pipe) {
  if (std::optional<uint32_t> started = std::exchange(core.started[unsigned(pipe)], {}))
    return *started;
  std::deque<Issued> &queue = core.queues[unsigned(pipe)];
  uint32_t instruction = queue.front().instruction;
  start(core, pipe, queue.front().when);
  queue.pop_front();
  return instruction;
}

void BlockTimer::start(CoreState &core, Pipe pipe, const TimePoint &issued) {
  if (TimePoint &clock = now(core, pipe); issued.time > clock.time)
    clock = issued;
}

/// Advances a pipe's clock past work that is on its path already.
void BlockTimer::occupy(CoreState &core, Pipe pipe, uint32_t instruction, double cycles, int64_t bytes) {
  TimePoint &clock = core.clocks[unsigned(pipe)];
  double start = std::exchange(clock.time, clock.time + cycles);
  clock.event = addEvent(Event::Op, {core.index, pipe}, instruction, start, clock.time, clock.event, -1, bytes);
  clock.agent = {core.index, pipe};
  clock.instruction = instruction;
  clock.blame.addWork({block, clock.agent}, cycles, start - std::exchange(core.idleSince[unsigned(pipe)], clock.time),
                      clock.path);
  result.pipes[core.index][unsigned(pipe)].busy += cycles;
}

//===- Synchronisation ----------------------------------------------------===//

void BlockTimer::willSynchronise(const Thread &issuer, Pipe pipe, bool isDirect) {
  CoreState &core = cores[issuer.getCore().index];
  const TimePoint &issued = issue(core, issuer.op());
  if (!isDirect && issuer.getCore().isBusy(pipe))
    return core.queues[unsigned(pipe)].push_back({issued, issuer.op().index});
  start(core, pipe, issued);
  core.started[unsigned(pipe)] = issuer.op().index;
}

void BlockTimer::didSignal(Agent agent, Semaphore &semaphore) {
  uint32_t instruction = dequeue(cores[agent.core], agent.pipe);
  TimePoint point = cores[agent.core].clocks[unsigned(agent.pipe)];
  point.event = addEvent(Event::Set, agent, instruction, point.time, point.time, point.event, getFlag(semaphore));
  point.agent = agent;
  point.instruction = instruction;
  getTimes(semaphore).push(std::move(point));
  if (agent.pipe == Pipe::S)
    cores[agent.core].scalarEvent = noEvent;
}

void BlockTimer::didWait(Agent agent, Semaphore &semaphore) {
  CoreState &core = cores[agent.core];
  uint32_t instruction = dequeue(core, agent.pipe);
  waitFor(core, agent.pipe, instruction, getTimes(semaphore).take(), model.getLatency(instruction), getFlag(semaphore));
}

void BlockTimer::didJoinPipes(const Thread &thread) {
  CoreState &core = cores[thread.getCore().index];
  Pipe waiter = thread.op().inVectorScope ? Pipe::V : Pipe::S;
  const TimePoint *last = &now(core, waiter);
  for (unsigned pipe = 0; pipe < pipeCount; ++pipe)
    if (Pipe(pipe) != Pipe::S && now(core, Pipe(pipe)).time > last->time)
      last = &core.clocks[pipe];
  waitFor(core, waiter, thread.op().index, *last, 0, internFlag("all pipes"));
}

void BlockTimer::waitFor(CoreState &core, Pipe pipe, uint32_t instruction, TimePoint signal, double latency,
                         int32_t flag) {
  TimePoint &clock = now(core, pipe);
  double stalled = signal.time + latency - clock.time;
  if (stalled <= 0)
    return;
  uint64_t key = CostKey{CostKey::stalls, core.index, pipe, instruction, signal.agent, signal.instruction}.pack();
  Profile::Stalls first{core.index,  uint8_t(pipe),     signal.agent.core, uint8_t(signal.agent.pipe),
                        instruction, signal.instruction};
  Profile::Stalls &stalls = result.stalls.try_emplace(key, std::move(first)).first->second;
  ++stalls.count;
  stalls.cycles += stalled;
  stalls.flags.insert(flag);
  result.pipes[core.index][unsigned(pipe)].waiting += stalled;

  signal.time += latency;
  signal.event = addEvent(Event::Wait, {core.index, pipe}, instruction, clock.time, signal.time, signal.event, flag);
  signal.blame.addStall(key, stalled, latency);
  if (latency)
    signal.path.add(CostKey{Cost::Latency, core.index, pipe, instruction}.pack(), latency);
  clock = std::move(signal);
}

//===- Results ------------------------------------------------------------===//

EventId BlockTimer::addEvent(Event::Kind kind, Agent agent, uint32_t instruction, double start, double end,
                             EventId previous, int32_t flag, int64_t bytes) {
  if (result.events.size() >= maxEvents) {
    ++result.droppedEvents;
    return droppedEvent;
  }
  // Pages that are never touched cost nothing, whereas growing a long timeline copies it.
  if (result.events.size() == 1 << 14)
    result.events.reserve(maxEvents);
  result.events.push_back({start, end, previous, instruction, uint32_t(std::min<int64_t>(bytes, UINT32_MAX)),
                           int32_t(block), flag, agent.core, uint8_t(agent.pipe), kind, false});
  return block << 32 | (result.events.size() - 1);
}

int32_t BlockTimer::internFlag(const std::string &name) {
  auto [entry, isNew] = flagIndices.try_emplace(name, result.flagNames.size());
  if (isNew)
    result.flagNames.push_back(name);
  return entry->second;
}

int32_t BlockTimer::getFlag(Semaphore &semaphore) {
  int32_t &flag = getTimes(semaphore).flag;
  return flag = flag < 0 ? internFlag(semaphore.name) : flag;
}

void BlockTimer::compactPaths() {
  // The interval grows with what cannot be merged, which keeps the total time linear.
  untilCompaction = 1024;
  for (CoreState &core : cores)
    for (TimePoint &clock : core.clocks)
      untilCompaction += clock.path.compact();
}

BlockTimes BlockTimer::finish() {
  for (CoreState &core : cores) {
    for (unsigned pipe = 0; pipe < pipeCount; ++pipe)
      if (const TimePoint &clock = now(core, Pipe(pipe)); clock.time > result.end.time)
        result.end = clock;
    for (const Instruction &op : model.program.instructions) {
      const Counters &counters = core.counters[op.index];
      const CostModel::Summary &summary = model.getSummary(op.index);
      int64_t runs = summary.countsAsOp ? counters.runs : 0;
      if (counters.runs || counters.busy)
        result.costs.push_back({Cost::Work, core.index, uint8_t(op.pipe), op.index, runs, counters.bytes,
                                counters.activeLanes, summary.laneSize ? runs * (vectorBytes / summary.laneSize) : 0,
                                counters.busy});
      if (counters.issues)
        result.costs.push_back(
            {Cost::Issue, core.index, uint8_t(Pipe::S), op.index, 0, 0, 0, 0, counters.issues * model.issueCycles});
    }
  }
  result.end.blame.finish(result.end.path);
  return std::move(result);
}

} // namespace vpto::sim
