// The parts of `Context` that do not access memory.

#include "Block.h"
#include "Formats.h"

namespace vpto::sim {

double Context::number(unsigned operand) const { return decode(integer(operand), current->operands[operand].element); }

const CoreId &Context::getCoreId() const { return core.id; }
SpecialRegisters &Context::special() { return core.special; }
void Context::countSteps(int64_t steps) { core.block.countSteps(steps); }

Pointer Context::getPointerTo(Space space, int64_t address) {
  return core.block.memories.getPointerTo(space, address, core.id.subblock);
}

Pointer Context::getPointerToUB(int subblock, int64_t address) {
  return {&core.block.memories.getChipMemory(Space::UB, subblock).whole, address};
}

Pointer Context::getScalesOf(Pointer operand) {
  constexpr int64_t scaleBytes = 4096;
  Memory &memory = *operand.buffer->memory;
  if (!memory.scales)
    memory.scales = makeChipMemory(concat({"the scales of ", getName(memory.space)}), memory.space, scaleBytes);
  return {&memory.scales->whole, 0};
}

void Context::orderPipes(Pipe first, Pipe then) {
  auto done = std::make_shared<Semaphore>(concat({"the earlier work of pipe ", getName(first)}));
  core.signal(Thread::of(*this), first, done);
  core.wait(Thread::of(*this), then, done);
}

Position Context::getPosition() const {
  Position position{current->index, core.id.block, core.name, {}};
  position.iterations.reserve(current->loops.size());
  for (const EnclosingLoop &loop : current->loops)
    position.iterations.emplace_back(loop.instruction, scalars[loop.iterationSlot].bits);
  return position;
}

void Context::report(const char *code, Severity severity, std::initializer_list<MessagePart> message) {
  if (!core.block.log.hasReported(current->index, code, severity))
    core.block.log.add({code, concat(message), severity, getPosition()});
}

Origin Context::defer(const char *code, Severity severity, std::initializer_list<MessagePart> message) {
  return core.block.origins.add(Report{code, concat(message), severity, getPosition()});
}

Origin Context::unspecified(std::initializer_list<MessagePart> reason, const char *code) {
  return defer(code, Severity::Warning, {op().quoted(), " ", concat(reason)});
}

void Context::reportUse(Origin origin, std::string_view consequence) {
  Report report = core.block.origins.get(origin).resolve();
  report.message += concat({", ", consequence});
  core.block.log.add(std::move(report));
}

bool Context::canPrint() const { return core.block.log.canPrint(); }
void Context::print(std::string line) { core.block.log.print({getPosition(), std::move(line)}); }

} // namespace vpto::sim
