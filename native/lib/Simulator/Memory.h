// A memory as one block sees it: one of the chip's own, or the storage of an argument.

#ifndef VPTO_LIB_SIMULATOR_MEMORY_H
#define VPTO_LIB_SIMULATOR_MEMORY_H

#include "Context.h"
#include "Overlay.h"
#include "Shadow.h"

namespace vpto::sim {

/// The contents of an on-chip memory.
struct Storage {
  explicit Storage(int64_t size) : data(size), origins(size, unwrittenOrigin) {}

  std::vector<uint8_t> data;
  std::vector<Origin> origins;
};

/// An atomic update of GM. The launch applies those of all blocks in order of blocks, so that sums are reproducible.
struct AtomicUpdate {
  int64_t start;
  std::unique_ptr<Staging> operand;
  int elementSize;
  AtomicFunction combine;
};

/// Applies an update to `overlay`. The origins of its operand must be those of that overlay.
void applyAtomically(const AtomicUpdate &update, Overlay &overlay);

class Memory {
public:
  Memory(std::string name, Space space, int64_t address, int64_t size)
      : space(space), address(address), whole{std::move(name), this, 0, size} {}
  Memory(const Memory &) = delete;

  const Space space;
  const int64_t address;
  const Buffer whole;

  /// On the chip there is a storage, and in GM an overlay.
  std::shared_ptr<Storage> storage;
  std::optional<Overlay> overlay;
  std::vector<AtomicUpdate> atomicUpdates;
  std::vector<std::unique_ptr<Shadow>> shadows;
  /// For LEFT and RIGHT, their MX scales.
  std::unique_ptr<Memory> scales;

  // These are for an argument.
  const Array *array = nullptr;
  /// If nothing can write it, its accesses are not recorded.
  bool isWritable = true;
  bool wasRead = false, wasMisaligned = false;
  int64_t accessedEnd = 0;
};

/// Returns a new on-chip memory, all of it unwritten.
std::unique_ptr<Memory> makeChipMemory(std::string name, Space space, int64_t size, int64_t address = 0);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_MEMORY_H
