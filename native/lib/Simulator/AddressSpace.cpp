#include "AddressSpace.h"

namespace vpto::sim {

static int64_t getArgumentSpacing(Space space) { return int64_t(1) << (space == Space::GM ? 36 : 24); }

/// Memory planning leaves the end of UB unused, but a pointer may still access it. GM holds only the arguments.
static int64_t getSize(Space space) {
  constexpr int64_t kibibytes[] = {0, 256, 512, 64, 64, 256, 4, 4};
  return kibibytes[unsigned(space)] << 10;
}

Memory &AddressSpace::addArgument(const Array &array, Space space) {
  int64_t address = (arguments.size() + 1) * getArgumentSpacing(space);
  // A writeback's instruction has only a table's offset in its bank, so that must identify the argument too.
  if (space == Space::Scaling)
    address += getSize(space) * (1 + std::count_if(arguments.begin(), arguments.end(),
                                                   [&](const auto &memory) { return memory->space == space; }));
  arguments.push_back(std::make_unique<Memory>(concat({"`", array.name, "`"}), space, address, array.size));
  arguments.back()->array = &array;
  return *arguments.back();
}

Memory &AddressSpace::getChipMemory(Space space, int bank) {
  std::unique_ptr<Memory> &memory = chipMemories[unsigned(space)][bank != 0];
  if (!memory && space == Space::Scaling && bank)
    memory = makeChipMemory("the slopes' bank of SCALING", space, getSize(space), slopeBankAddress);
  else if (!memory)
    memory = makeChipMemory(getName(space), space, getSize(space));
  return *memory;
}

Pointer AddressSpace::getPointerTo(Space space, int64_t address, int subblock) {
  int64_t spacing = getArgumentSpacing(space);
  if (space == Space::Scaling && uint64_t(address) < 2 * slopeBankAddress)
    for (const std::unique_ptr<Memory> &table : arguments)
      if (int64_t offset = address % slopeBankAddress - table->address % spacing;
          table->space == space && offset >= 0 && offset < getSize(space))
        return {&table->whole, offset};
  // An address belongs to the nearest argument. Below the first one, the index wraps and so is out of range.
  uint64_t index = (uint64_t(address) + spacing / 2) / spacing - 1;
  int bank = space == Space::UB ? subblock : space == Space::Scaling && address >= slopeBankAddress;
  bool isArgument = index < arguments.size() && arguments[index]->space == space;
  Memory &memory = isArgument ? *arguments[index] : getChipMemory(space, bank);
  return {&memory.whole, address - memory.address};
}

Pointer AddressSpace::getTile(const Instruction &op, Pointer pointer, int64_t size) {
  const Buffer &whole = *pointer.buffer;
  if (pointer.offset < whole.start || pointer.offset >= whole.stop)
    return pointer;
  auto [entry, isNew] = tiles.try_emplace({op.index, whole.memory, pointer.offset});
  if (isNew) {
    std::string name = !op.variable.empty() ? concat({"`", op.variable, "`"})
                       : op.ranges.empty()  ? concat({"the tile at byte ", pointer.offset, " of ", whole.name})
                                            : concat({"the tile of line ", op.ranges.front().line});
    int64_t stop = pointer.offset + std::clamp<int64_t>(size, 0, whole.stop - pointer.offset);
    entry->second = {std::move(name), whole.memory, pointer.offset, stop};
  }
  return {&entry->second, pointer.offset};
}

int64_t AddressSpace::getId(const Memory &memory) const {
  for (int64_t id = -2 * int64_t(spaceCount); id < int64_t(arguments.size()); ++id)
    if (findMemory(id) == &memory)
      return id;
  return INT32_MIN;
}

Memory *AddressSpace::findMemory(int64_t id) const {
  if (id >= 0)
    return size_t(id) < arguments.size() ? arguments[id].get() : nullptr;
  return ~id < 2 * spaceCount ? chipMemories[~id / 2][~id % 2].get() : nullptr;
}

} // namespace vpto::sim
