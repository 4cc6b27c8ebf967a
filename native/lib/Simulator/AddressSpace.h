// The memories that a block can address.

#ifndef VPTO_LIB_SIMULATOR_ADDRESSSPACE_H
#define VPTO_LIB_SIMULATOR_ADDRESSSPACE_H

#include "Memory.h"

namespace vpto::sim {

class AddressSpace {
public:
  /// Gives the next argument a memory of its own, far from the chip's memories and from the other arguments.
  Memory &addArgument(const Array &array, Space space);
  Memory &getArgument(size_t index) const { return *arguments[index]; }

  /// Each memory is made when it is first used. UB has a bank for each vector core, and SCALING a second for slopes.
  Memory &getChipMemory(Space space, int bank);
  Pointer getPointerTo(Space space, int64_t address, int subblock);
  /// Returns `pointer`, restricted to the `size` bytes of the local tile that `op` addresses.
  Pointer getTile(const Instruction &op, Pointer pointer, int64_t size);

  /// Convert between a memory and its ID, as Debugger.h describes it. The second returns null if there is none.
  int64_t getId(const Memory &memory) const;
  Memory *findMemory(int64_t id) const;

private:
  std::vector<std::unique_ptr<Memory>> arguments;
  std::unique_ptr<Memory> chipMemories[spaceCount][2];
  std::map<std::tuple<uint32_t, const Memory *, int64_t>, Buffer> tiles;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_ADDRESSSPACE_H
