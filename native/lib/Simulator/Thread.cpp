#include "Thread.h"

#include "Block.h"
#include "Finite.h"

namespace vpto::sim {

Thread::Thread(Core &core, Pipe pipe) : Context(core), pipe(pipe), scalarFile(core.block.program.scalarCount) {
  current = &core.block.program.instructions.front();
  scalars = scalarFile.data();
  vectors = core.vectors.data();
}

void Thread::startKernel(ConfigRegisters &config) {
  end = core.block.program.instructions.size();
  registers = &config;
}

void Thread::start(Work &work) {
  const Instruction &op = *work.op;
  next = op.index;
  end = op.opcode == Opcode::VectorScope ? op.target : next + 1;
  registers = &work.config;
  for (size_t i = 0; i < op.captures.size(); ++i)
    scalars[op.captures[i]] = work.captured[i];
  if (Observer *observer = core.block.observer.get())
    observer->willDequeue(*this);
}

void Thread::run() {
  stop = end;
  yielded = false;
  if (core.block.observer || checksFinite())
    return runObserved();
  for (const Instruction *code = core.block.program.instructions.data(); next < stop;) {
    current = &code[next++];
    current->action(*this);
  }
}

void Thread::runObserved() {
  Observer *observer = core.block.observer.get();
  const Instruction *code = core.block.program.instructions.data();
  for (bool checks = checksFinite(); next < stop;) {
    const Instruction &op = *(current = &code[next]);
    bool willQueue = op.isQueued && op.pipe != pipe && core.isBusy(op.pipe);
    if (observer && !willQueue && !std::exchange(isObserved, true) && observer->willRun(*this))
      return core.block.suspend();
    ++next;
    op.action(*this);
    if (next == op.index)
      continue;
    isObserved = false;
    if (std::exchange(hasQueued, false))
      continue;
    if (checks && op.opcode == Opcode::Op)
      checkResultsFinite(*this);
    if (observer && observer->didRun(*this))
      return core.block.suspend();
  }
}

void Thread::block(Blocker reason) {
  blocker = std::move(reason);
  yield();
}

void Thread::issue(const Action &atIssue) {
  const Instruction &op = *current;
  if (op.pipe == pipe || (!atIssue && !core.isBusy(op.pipe)))
    return op.body(*this);
  ConfigRegisters before = *registers;
  if (atIssue)
    atIssue(*this);
  if (!core.isBusy(op.pipe)) {
    ConfigRegisters *after = std::exchange(registers, &before);
    op.body(*this);
    registers = after;
    return;
  }
  Work work{&op, {}, before};
  for (uint32_t slot : op.captures)
    work.captured.push_back(scalars[slot]);
  if (op.opcode == Opcode::VectorScope)
    jump();
  core.enqueue(*this, op.pipe, std::move(work));
  hasQueued = true;
  if (Observer *observer = core.block.observer.get())
    observer->didEnqueue(*this);
}

void Thread::runOnIdleVectorUnit() {
  if (!core.isBusy(Pipe::V))
    return current->body(*this);
  --next;
  block({Blocker::IdlePipe, {nullptr, Pipe::V, {}}});
}

//===- Control flow -------------------------------------------------------===//

void Thread::move() {
  for (size_t i = 0; i < current->results.size(); ++i) {
    const Value &from = current->operands[i], &to = current->results[i];
    if (from.isRegister())
      vectors[to.slot] = vectors[from.slot];
    else
      scalars[to.slot] = scalars[from.slot];
  }
}

void Thread::beginFor() {
  if (integer(2) <= 0)
    trap("invalid-operand", {"the step of this loop must be positive, but is ", integer(2)});
  setScalar(0, scalar(0));
  setScalar(1, {});
  if (integer(0) >= integer(1))
    jump();
}

void Thread::nextFor() {
  int64_t &index = scalars[current->results[0].slot].bits;
  // The index is below the bound, so the unsigned difference is exact even where their sum would overflow.
  if (uint64_t(integer(1) - index) <= uint64_t(integer(2)))
    return;
  index += integer(2);
  ++scalars[current->results[1].slot].bits;
  jump();
}

Action Thread::getControlAction(Opcode opcode) {
  auto action = [](auto body) { return Action([body](Context &context) { body(of(context)); }); };
  switch (opcode) {
  case Opcode::EnterRegion:
    return action([](Thread &self) {
      ++self.core.block.counts[self.current->index];
      self.core.block.countSteps(self.current->target);
    });
  case Opcode::Move:
    return action([](Thread &self) { self.move(); });
  case Opcode::Jump:
    return action([](Thread &self) { self.jump(); });
  case Opcode::JumpUnless:
    return action([](Thread &self) {
      if (!self.integer(0))
        self.jump();
    });
  case Opcode::BeginFor:
    return action([](Thread &self) { self.beginFor(); });
  case Opcode::NextFor:
    return action([](Thread &self) { self.nextFor(); });
  case Opcode::BeginWhile:
    return action([](Thread &self) { self.setScalar(0, {}); });
  case Opcode::NextWhile:
    return action([](Thread &self) {
      self.setInteger(0, self.getResultScalar(0).bits + 1);
      self.jump();
    });
  case Opcode::CubeSection:
  case Opcode::VectorSection:
    return action([isCube = opcode == Opcode::CubeSection](Thread &self) {
      if (self.core.id.isCube != isCube)
        self.jump();
    });
  case Opcode::VectorScope:
    return action([](Thread &self) { self.core.beginVectorScope(); });
  case Opcode::Statement:
  case Opcode::RecordValue:
    return action([](Thread &) {});
  case Opcode::Op:
    break;
  }
  return {};
}

} // namespace vpto::sim
