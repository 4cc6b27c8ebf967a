// The part of `LaunchDebugger` that reads the state at a stop.

#include "LaunchDebugger.h"

#include <stdexcept>

namespace vpto::sim {

const LaunchDebugger::BlockObserver &LaunchDebugger::getStoppedBlock() const {
  if (!stop)
    throw std::logic_error("the launch is not at a stop");
  return *observers.at(stop->position.block);
}

const Thread &LaunchDebugger::getThread(unsigned core) const {
  const Core &chosen = *getStoppedBlock().block.cores.at(core);
  return core == stop->core ? *stoppedThread : chosen.scalarThread;
}

std::vector<std::string> LaunchDebugger::getCoreNames() const {
  std::vector<std::string> names;
  for (const std::unique_ptr<Core> &core : getStoppedBlock().block.cores)
    names.push_back(core->name);
  return names;
}

std::optional<CallStack> LaunchDebugger::getCallStack(unsigned core) const {
  const Thread &thread = getThread(core);
  CallStack stack = getStoppedBlock().variables.getCallStack(thread);
  if (core != stop->core && (stack.statements.empty() || thread.getCore().isDone()))
    return std::nullopt;
  return stack;
}

std::optional<RecordedValue> LaunchDebugger::getValue(unsigned core, int64_t id) const {
  return getStoppedBlock().variables.getValue(getThread(core), id);
}

std::vector<PipeState> LaunchDebugger::getPipes(unsigned index) const {
  const Core &core = getThread(index).getCore();
  std::vector<PipeState> pipes(pipeCount);
  for (unsigned pipe = 0; pipe < pipeCount; ++pipe) {
    pipes[pipe].name = getName(Pipe(pipe));
    pipes[pipe].queued = core.getQueueLength(Pipe(pipe));
    if (const Instruction *op = getStoppedBlock().lastOps[Agent{core.index, Pipe(pipe)}.getIndex()])
      pipes[pipe].lastOp = op->index;
  }
  for (const Wait *wait : core.getStalledWaits())
    if (!wait->semaphore->isSignalled()) {
      pipes[unsigned(wait->pipe)].waitsFor = wait->semaphore->name;
      pipes[unsigned(wait->pipe)].wait = wait->position.instruction;
    }
  if (const Thread &scalar = core.scalarThread; scalar.blocker && scalar.blocker->kind == Thread::Blocker::AllPipes) {
    pipes[unsigned(Pipe::S)].waitsFor = "all pipes to finish";
    pipes[unsigned(Pipe::S)].wait = scalar.op().index;
  }
  return pipes;
}

std::vector<FlagState> LaunchDebugger::getFlags(unsigned index) const {
  const Core &core = getThread(index).getCore();
  std::vector<FlagState> flags;
  auto addAll = [&](const auto &semaphores) {
    for (const auto &[key, semaphore] : semaphores)
      if (semaphore)
        flags.push_back({semaphore->name, semaphore->countSignals(), semaphore->queuedSignals});
  };
  addAll(core.flags);
  addAll(core.bufferReleases);
  addAll(core.block.signals);
  return flags;
}

std::pair<std::string, std::string> LaunchDebugger::read(int64_t id, int64_t start, int64_t length) const {
  Block &block = getStoppedBlock().block;
  const Memory *memory = block.memories.findMemory(id);
  if (!memory || start < 0 || length < 0 || start > memory->whole.stop - length)
    throw std::out_of_range("those bytes are not in that memory");
  Staging bytes(length);
  if (const Storage *storage = memory->storage.get()) {
    std::copy_n(storage->data.data() + start, length, bytes.data());
    std::copy_n(storage->origins.data() + start, length, bytes.trackOrigins());
  } else {
    arrays[id].peek(block, *memory, start, bytes);
  }
  bytes.dropUnusedOrigins();
  return {std::string(bytes.data<char>(), length), getUndefinedBytes(bytes)};
}

} // namespace vpto::sim
