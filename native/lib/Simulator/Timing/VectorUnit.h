// The time that vector scopes take on one core: an out-of-order scoreboard. See docs/timing-model.md.

#ifndef VPTO_LIB_SIMULATOR_TIMING_VECTORUNIT_H
#define VPTO_LIB_SIMULATOR_TIMING_VECTORUNIT_H

#include "Timing/VectorModel.h"

namespace vpto::sim {

/// Ops arrive in program order, and each is scheduled at once, in the first cycle that has its operands and a free
/// port. That cycle may precede those of older ops. A scope's length does not depend on when it starts, or on other
/// scopes.
class VectorUnit {
public:
  /// The model must outlive the unit. Nothing is allocated before the first scope.
  explicit VectorUnit(const VectorModel &model) : model(model) {}

  /// `scope` is the instruction that is charged for the scope's overhead.
  void beginScope(const Instruction &scope);
  /// Call this for each instruction that runs in the scope, including moves and jumps.
  void run(const Instruction &op) {
    if (const Cost &cost = model.costs[op.index]; cost.kind != Cost::Free)
      schedule(cost, op.index);
  }
  /// Returns the scope's length in cycles.
  int64_t endScope();

  /// Returns the cycles charged to each instruction, or nothing if no scope has begun. Between scopes, their sum is
  /// that of the scopes' lengths.
  const std::vector<int64_t> &getCyclesByInstruction() const { return charged; }

private:
  using Cost = VectorModel::Cost;
  /// A cycle or a priority, above an instruction's index, so that one `max` selects both.
  using Tagged = uint64_t;

  /// What is scheduled in one cycle.
  struct Cycle {
    uint8_t used[VectorModel::resourceCount];
    /// The op with the highest priority among those that hold a unit, tagged with it; or 0.
    uint32_t busiest;
    /// One more than the instruction whose latency ends here and delayed another op; or 0.
    uint32_t awaited : 24;
    /// The number of ops that leave the window.
    uint32_t completions : 8;
  };

  /// The number of cycles in the ring buffers, which start at `now`.
  static constexpr uint64_t horizon = 4096;

  void schedule(const Cost &cost, uint32_t index);
  void issue(const Cost &cost, uint32_t index);
  uint64_t findFreeCycle(const Cost &cost, uint64_t from) const;
  void reserve(VectorModel::Resource resource, uint64_t cycle);
  void orderAccesses(const Cost &cost, uint32_t index);
  void stall(uint64_t length, uint32_t index);
  void stallUntil(uint64_t cycle, uint32_t index);
  void advance();
  Cycle &at(uint64_t cycle) { return cycles[cycle % horizon]; }

  const VectorModel &model;
  std::vector<Cycle> cycles;
  /// For each resource, a bit for each cycle in which it is fully used.
  std::vector<std::array<uint64_t, VectorModel::resourceCount>> full;
  /// When each register can be read, tagged with its producer.
  std::vector<Tagged> ready;
  /// For each kind of access: when the last one completes, and when barriers let the next one issue.
  std::array<uint64_t, VectorModel::accessCount> accessEnd{};
  std::array<Tagged, VectorModel::accessCount> accessStart{};
  std::vector<int64_t> charged;

  /// The cycle in which ops are being dispatched. Earlier cycles are final, and have been charged or counted as idle.
  uint64_t now = 0, scopeStart = 0;
  /// The earliest start of the next loop.
  uint64_t nextLoop = 0;
  /// When the last op completes, tagged with it.
  Tagged end = 0;
  int dispatched = 0, inFlight = 0;
  int64_t idle = 0;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_TIMING_VECTORUNIT_H
