#include "Memory.h"

namespace vpto::sim {

Space Buffer::getSpace() const { return memory->space; }
int64_t Buffer::getMemoryAddress() const { return memory->address; }

std::unique_ptr<Memory> makeChipMemory(std::string name, Space space, int64_t size, int64_t address) {
  auto memory = std::make_unique<Memory>(std::move(name), space, address, size);
  memory->storage = std::make_shared<Storage>(size);
  return memory;
}

void applyAtomically(const AtomicUpdate &update, Overlay &overlay) {
  const Staging &operand = *update.operand;
  int size = update.elementSize;
  Staging value(operand.size());
  overlay.read(update.start, value.size(), value, 0);
  update.combine(value.data(), operand.data(), value.size() / size);
  if (!value.isDefined() || !operand.isDefined())
    for (int64_t at = 0; at + size <= value.size(); at += size)
      value.addOrigin(at, size, std::max(value.getOrigin(at, size), operand.getOrigin(at, size)));
  overlay.write(update.start, value.size(), value.data(), value.getOrigins());
}

} // namespace vpto::sim
