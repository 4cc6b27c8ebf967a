// The part of `LaunchDebugger` that decides where to stop.

#include "LaunchDebugger.h"

#include <unordered_set>

namespace vpto::sim {

LaunchDebugger::LaunchDebugger(const Program &program, const std::deque<SharedArray> &arrays)
    : program(program), arrays(arrays), tables(program), hits(program.instructions.size()) {
  LaunchDebugger::setConditions({});
}

std::unique_ptr<Observer> LaunchDebugger::observe(Block &block) {
  return std::make_unique<BlockObserver>(*this, block);
}

void LaunchDebugger::setConditions(StopConditions given) {
  conditions = std::move(given);
  lastMatch.reset();
  std::unordered_set<int64_t> statements(conditions.statements.begin(), conditions.statements.end());
  isBreakpoint.assign(program.instructions.size(), false);
  hasPoint.assign(program.instructions.size(), false);
  for (const Instruction &op : program.instructions)
    isBreakpoint[op.index] = op.opcode == Opcode::Statement && statements.count(tables.entries[op.index].id);
  for (const StopPoint &point : conditions.points)
    hasPoint.at(point.position.instruction) = true;
}

int64_t LaunchDebugger::countHits(const std::vector<int64_t> &statements) const {
  std::unordered_set<int64_t> ids(statements.begin(), statements.end());
  int64_t total = 0;
  for (size_t index = 0; index < hits.size(); ++index)
    total += hits[index] && ids.count(tables.entries[index].id) ? hits[index] : 0;
  return total;
}

bool LaunchDebugger::tick(bool matches) {
  if (++time == conditions.until || (matches && time >= conditions.from))
    return true;
  if (matches)
    lastMatch = time;
  return false;
}

bool LaunchDebugger::endsStep(const Thread &thread) const {
  if (conditions.anyStatement || !conditions.step)
    return conditions.anyStatement;
  const Step &step = *conditions.step;
  const Core &core = thread.getCore();
  if (core.block.index == step.block && core.index == step.core)
    return thread.op().getCallDepth() <= step.depth;
  auto observer = observers.find(step.block);
  if (observer == observers.end())
    return core.block.index > step.block;
  return observer->second->block.cores.at(step.core)->isDone();
}

std::vector<size_t> LaunchDebugger::findPoints(const Position &position, StopPoint::When when) const {
  auto key = [](const Position &it) { return std::tie(it.instruction, it.block, it.core, it.iterations); };
  std::vector<size_t> found;
  for (size_t index = 0; index < conditions.points.size(); ++index)
    if (const StopPoint &point = conditions.points[index]; point.when == when && key(point.position) == key(position))
      found.push_back(index);
  return found;
}

std::vector<size_t> LaunchDebugger::findPoints(const Thread &thread, StopPoint::When when) const {
  return hasPoint[thread.op().index] ? findPoints(thread.getPosition(), when) : std::vector<size_t>();
}

LaunchDebugger::BlockObserver::BlockObserver(LaunchDebugger &debugger, Block &block)
    : debugger(debugger), block(block), variables(debugger.tables, block) {
  debugger.observers[block.index] = this;
}

Stop &LaunchDebugger::BlockObserver::stopAt(const Thread &thread) {
  debugger.stoppedThread = &thread;
  Stop &stop = debugger.stop.emplace();
  stop.time = debugger.time;
  stop.position = thread.getPosition();
  stop.core = thread.getCore().index;
  return stop;
}

bool LaunchDebugger::BlockObserver::willRun(Thread &thread) {
  const Instruction &op = thread.op();
  isStalled = false;
  printedBefore = block.log.printed.size();
  watched.clear();
  reads.clear();

  bool isStatement = op.opcode == Opcode::Statement, isStep = false, isBreakpoint = debugger.isBreakpoint[op.index];
  if (isStatement) {
    variables.enterStatement(thread);
    ++debugger.hits[op.index];
    isStep = debugger.endsStep(thread);
  }
  std::vector<size_t> points = debugger.findPoints(thread, StopPoint::Before);
  if (!debugger.tick(isStep || isBreakpoint || !points.empty()))
    return false;

  Stop &stop = stopAt(thread);
  if (isStatement)
    stop.statement = debugger.tables.entries[op.index].id;
  stop.isStep = isStep;
  stop.points = std::move(points);
  return true;
}

bool LaunchDebugger::BlockObserver::didRun(Thread &thread) {
  const Instruction &op = thread.op();
  variables.update(thread);
  if (op.opcode == Opcode::Op && op.declaredPipe != Pipe::S)
    lastOps[Agent{thread.getCore().index, op.pipe}.getIndex()] = &op;
  for (size_t line = printedBefore; line < block.log.printed.size(); ++line)
    if (debugger.printed.size() < Log::maxPrintedLines)
      debugger.printed.push_back(block.log.printed[line]);
  std::vector<size_t> points = debugger.findPoints(thread, StopPoint::After);
  if (!debugger.tick(!watched.empty() || !points.empty()))
    return false;

  Stop &stop = stopAt(thread);
  for (const auto &[index, offset] : watched)
    stop.watchpoints.push_back(index);
  stop.points = std::move(points);
  stop.source = findSource(op);
  return true;
}

void LaunchDebugger::BlockObserver::didAccess(const Context &, const Access &access) {
  const std::vector<Watchpoint> &watchpoints = debugger.conditions.watchpoints;
  if (!watchpoints.empty() && access.kind == AccessKind::Read)
    reads.push_back(access);
  for (size_t index = 0; index < watchpoints.size(); ++index) {
    const Watchpoint &watch = watchpoints[index];
    bool isWatched =
        (watch.reads && access.kind != AccessKind::Write) || (watch.writes && access.kind != AccessKind::Read);
    if (!isWatched || watch.stop <= access.start || watch.start >= access.start + access.length ||
        watch.block.value_or(block.index) != block.index || block.memories.getId(access.memory) != watch.memory)
      continue;
    std::optional<int64_t> &offset = watched[index];
    if (access.kind == AccessKind::Write && watch.start >= access.start)
      offset = access.at + watch.start - access.start;
  }
}

std::optional<std::pair<int64_t, int64_t>> LaunchDebugger::BlockObserver::findSource(const Instruction &op) const {
  // These store the bytes that they have read in the same order.
  constexpr std::string_view copies[] = {"mte_ub_gm", "mte_ub_ub", "copy_ubuf_to_gm", "copy_ubuf_to_ubuf"};
  if (watched.empty() || !watched.begin()->second || !std::count(std::begin(copies), std::end(copies), op.mnemonic))
    return std::nullopt;
  int64_t offset = *watched.begin()->second;
  for (const Access &read : reads)
    if (offset >= read.at && offset < read.at + read.length)
      return std::pair(block.memories.getId(read.memory), read.start + offset - read.at);
  return std::nullopt;
}

bool LaunchDebugger::BlockObserver::didStall() {
  if (std::exchange(isStalled, true))
    return false;
  const Core *stalled = block.cores.front().get();
  std::vector<size_t> points;
  for (const std::unique_ptr<Core> &core : block.cores)
    for (const Wait *wait : core->getStalledWaits())
      if (points.empty() && !(points = debugger.findPoints(wait->position, StopPoint::Stalled)).empty())
        stalled = core.get();
  if (!debugger.tick(!points.empty()))
    return false;

  stopAt(stalled->scalarThread).points = std::move(points);
  return true;
}

} // namespace vpto::sim
