#include "Variables.h"

#include <cctype>

namespace vpto::sim {

/// Returns the size of the lanes that the op's mask switches on and off in its results, or 0 if it does not.
static int getMaskedLaneSize(const Instruction &op) {
  constexpr std::string_view movesLanes[] = {"vsel",   "vcadd",  "vcmax",  "vcmin", "vcbmax", "vcbmin", "vcgadd",
                                             "vcgmax", "vcgmin", "vcpadd", "vsqz",  "vusqz",  "vsldb",  "vgatherb"};
  if (op.opcode != Opcode::Op || !op.unsupported.empty() || !op.hasOperand("mask") || op.results.empty() ||
      op.results[0].kind != Kind::Vector || std::count(std::begin(movesLanes), std::end(movesLanes), op.mnemonic))
    return 0;
  if (!endsWith(op.mnemonic, "cvt"))
    return op.results[0].size();
  // A conversion's mask is over its source. A source lane that holds a pair gives two results, with a bit for each.
  return isPair(op.operands[0].element) ? 0 : std::max(op.operands[0].size(), op.results[0].size());
}

/// A widening conversion reads only the source lane that `part` chooses, and so only that lane's bit of the mask.
static int getMaskOffset(const Instruction &op, int laneSize) {
  std::string_view part = endsWith(op.mnemonic, "cvt") ? op.getText("part") : "";
  int lane = !part.empty() && std::isdigit(part.back()) ? part.back() - '0' : endsWith(part, "ODD");
  return lane ? lane * op.operands[0].size() % laneSize : 0;
}

DebugTables::DebugTables(const Program &program) : entries(program.instructions.size()) {
  for (const Instruction &op : program.instructions) {
    Entry &entry = entries[op.index];
    entry.id = op.getInteger("id");
    if (op.opcode == Opcode::RecordValue)
      entry.number = valueNumbers.try_emplace(entry.id, valueNumbers.size()).first->second;
    entry.keepsMasks = op.opcode == Opcode::Move || op.mnemonic == "vbitcast";
    if ((entry.laneSize = getMaskedLaneSize(op))) {
      entry.mask = &op.operands[op.getOperand("mask")];
      entry.maskOffset = getMaskOffset(op, entry.laneSize);
    }
  }
}

Variables::Variables(const DebugTables &tables, const Block &block)
    : tables(tables), block(block), cores(block.cores.size()) {
  for (CoreState &core : cores) {
    core.threads[unsigned(Pipe::S)].slots.resize(tables.valueNumbers.size());
    core.masks.resize(block.program.vectorCount);
  }
}

void Variables::enterStatement(const Thread &thread) {
  std::vector<uint32_t> &statements = cores[thread.getCore().index].threads[unsigned(thread.pipe)].statements;
  statements.resize(thread.op().getCallDepth() + 1, thread.op().index);
  statements.back() = thread.op().index;
}

void Variables::update(const Thread &thread) {
  const Instruction &op = thread.op();
  CoreState &core = cores[thread.getCore().index];
  if (op.opcode == Opcode::RecordValue)
    return record(thread, core);
  const DebugTables::Entry &entry = tables.entries[op.index];
  for (size_t i = 0; i < op.results.size(); ++i) {
    if (op.results[i].kind != Kind::Vector)
      continue;
    LaneMask &mask = core.masks[op.results[i].slot];
    if (entry.keepsMasks)
      mask = core.masks[op.operands[i].slot];
    else if ((mask.laneSize = entry.laneSize))
      std::memcpy(mask.bytes.data(), thread.vector(*entry.mask).data() + entry.maskOffset,
                  vectorBytes - entry.maskOffset);
  }
}

void Variables::record(const Thread &thread, CoreState &core) {
  const Value &value = thread.op().operands[0];
  std::shared_ptr<Slot> &slot = core.threads[unsigned(thread.pipe)].slots[tables.entries[thread.op().index].number];
  // A queued scope writes in place, so that its issuer and the ops queued after it see its results.
  if (!slot || (thread.pipe == Pipe::S && slot.use_count() > 1))
    slot = std::make_shared<Slot>();
  slot->type = &value;
  if (!value.isRegister()) {
    slot->scalar = thread.scalar(0);
    return;
  }
  if (!slot->vector)
    slot->vector = std::make_unique<std::pair<Vector, LaneMask>>();
  slot->vector->first = thread.vector(value);
  slot->vector->second = core.masks[value.slot];
}

void Variables::enqueue(const Thread &issuer) {
  // A deadlock can queue very many ops, so only the first keep their variables.
  constexpr size_t maxCopies = 256;
  const Instruction &op = issuer.op();
  CoreState &core = cores[issuer.getCore().index];
  ThreadState &state = core.threads[unsigned(issuer.pipe)];
  // The issuer goes on before the scope has computed these, and must not show those of an earlier iteration.
  for (uint32_t at = op.index; op.opcode == Opcode::VectorScope && at < op.target; ++at)
    if (block.program.instructions[at].opcode == Opcode::RecordValue)
      state.slots[tables.entries[at].number] = std::make_shared<Slot>();
  std::deque<ThreadState> &queue = core.queues[unsigned(op.pipe)];
  queue.push_back(queue.size() < maxCopies ? state : ThreadState{state.statements, {}});
}

void Variables::dequeue(const Thread &thread) {
  CoreState &core = cores[thread.getCore().index];
  std::deque<ThreadState> &queue = core.queues[unsigned(thread.pipe)];
  ThreadState &state = core.threads[unsigned(thread.pipe)] = std::move(queue.front());
  queue.pop_front();
  state.slots.resize(tables.valueNumbers.size());
}

CallStack Variables::getCallStack(const Thread &thread) const {
  const ThreadState &state = cores[thread.getCore().index].threads[unsigned(thread.pipe)];
  CallStack stack{thread.op().index, getName(thread.op().pipe), {}};
  for (uint32_t marker : state.statements)
    stack.statements.emplace_back(marker, tables.entries[marker].id);
  return stack;
}

std::optional<RecordedValue> Variables::getValue(const Thread &thread, int64_t id) const {
  const CoreState &core = cores[thread.getCore().index];
  auto number = tables.valueNumbers.find(id);
  if (number == tables.valueNumbers.end())
    return std::nullopt;
  const Slot *slot = core.threads[unsigned(thread.pipe)].slots[number->second].get();
  if (!slot)
    return std::nullopt;
  const auto &[type, scalar, saved] = *slot;
  if (!type || (type->kind == Kind::Pointer && !scalar.buffer))
    return std::nullopt;

  constexpr const char *kinds[] = {"scalar", "pointer", "vector", "mask", "align", "unknown"};
  RecordedValue value;
  value.kind = kinds[unsigned(type->kind)];
  value.element = getName(type->element);
  value.bits = scalar.bits;
  if (const Buffer *buffer = scalar.buffer) {
    value.memory = block.memories.getId(*buffer->memory);
    value.start = buffer->start;
    value.stop = buffer->stop;
    value.space = getName(buffer->getSpace());
    value.buffer = buffer->name;
  }
  if (type->isRegister()) {
    const auto &[vector, mask] = *saved;
    value.bytes.assign(vector.data<char>(), vectorBytes);
    value.undefined = getUndefinedBytes(vector);
    for (int at = 0; mask.laneSize && at < vectorBytes; ++at)
      value.inactive += !mask.bytes[at - at % mask.laneSize];
  }
  return value;
}

} // namespace vpto::sim
