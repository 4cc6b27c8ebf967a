// Records the statements and the values that a block's debug information marks.

#ifndef VPTO_LIB_SIMULATOR_DEBUGGER_VARIABLES_H
#define VPTO_LIB_SIMULATOR_DEBUGGER_VARIABLES_H

#include "Block.h"
#include "vpto/Simulator/Debugger.h"

#include <unordered_map>

namespace vpto::sim {

/// What is known of a program's debug information before it runs.
struct DebugTables {
  explicit DebugTables(const Program &program);

  /// Numbers the IDs of the values from 0.
  std::unordered_map<int64_t, uint32_t> valueNumbers;

  struct Entry {
    /// For a statement or a value, its ID; and for a value, its number.
    int64_t id = 0;
    uint32_t number = 0;
    /// For an op whose mask selects the lanes of its results: that mask, and the size of the lanes that it applies to.
    const Value *mask = nullptr;
    int laneSize = 0;
    /// Where each of those lanes has its bit of the mask, in bytes from its start.
    int maskOffset = 0;
    /// Its results have the bytes of its operands, and so their inactive lanes.
    bool keepsMasks = false;
  };
  /// One for each instruction.
  std::vector<Entry> entries;
};

class Variables {
public:
  Variables(const DebugTables &tables, const Block &block);

  void enterStatement(const Thread &thread);
  /// Call it after each instruction.
  void update(const Thread &thread);
  /// A queued op takes the variables with it, so that a stop there shows them as they were when it was issued.
  void enqueue(const Thread &issuer);
  void dequeue(const Thread &thread);

  CallStack getCallStack(const Thread &thread) const;
  std::optional<RecordedValue> getValue(const Thread &thread, int64_t id) const;

private:
  /// The mask under which a vector was computed. There was none if `laneSize` is 0.
  struct LaneMask {
    int laneSize = 0;
    std::array<uint8_t, vectorBytes> bytes;
  };
  struct Slot {
    /// Null until it is recorded.
    const Type *type = nullptr;
    Scalar scalar;
    std::unique_ptr<std::pair<Vector, LaneMask>> vector;
  };
  struct ThreadState {
    std::vector<uint32_t> statements;
    /// By the number of the value. Queued ops share these with their issuer, which copies one on write.
    std::vector<std::shared_ptr<Slot>> slots;
  };
  struct CoreState {
    std::array<ThreadState, pipeCount> threads;
    std::array<std::deque<ThreadState>, pipeCount> queues;
    /// By the slot of the vector.
    std::vector<LaneMask> masks;
  };

  void record(const Thread &thread, CoreState &core);

  const DebugTables &tables;
  const Block &block;
  std::vector<CoreState> cores;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_DEBUGGER_VARIABLES_H
