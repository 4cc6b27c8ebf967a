// Schedules the ops of a vector scope out of order. See docs/timing-model.md.

#ifndef VPTO_LIB_SIMULATOR_TIMING_VECTORSCOREBOARD_H
#define VPTO_LIB_SIMULATOR_TIMING_VECTORSCOREBOARD_H

#include "Timing/VectorModel.h"

#include <functional>
#include <memory>

namespace vpto::sim {

struct ScopeTime {
  int64_t cycles;
  /// The same cycles, by instruction.
  std::vector<std::pair<uint32_t, int64_t>> shares;
};

/// Ops arrive in program order, and each is scheduled at once, in the first cycle that has its operands and a free
/// port. That cycle may precede those of older ops. A scope's length does not depend on when it starts, or on other
/// scopes.
class VectorScoreboard {
public:
  explicit VectorScoreboard(const VectorModel &model);

  void beginScope(uint32_t scope);
  /// Runs the instructions from `first` to `last`, both included.
  void run(uint32_t first, uint32_t last);
  /// Has the effect of `count` calls of `body`, which runs the same instructions each time, and about `length` of them.
  void repeat(uint64_t count, uint64_t length, const std::function<void()> &body);
  ScopeTime endScope();

private:
  using Cost = VectorModel::Cost;
  /// A cycle, above an instruction's index, so that one `max` selects both.
  using Tagged = uint64_t;

  /// What is scheduled in one cycle.
  struct Cycle {
    uint8_t used[VectorModel::resourceCount];
    /// The op with the highest priority among those that hold a unit, below that priority; or 0.
    uint32_t busiest;
    /// One more than the instruction whose latency ends here and delayed another op; or 0.
    uint32_t awaited;
    /// The number of ops that leave the window.
    uint32_t completions;
  };

  /// The reservations of the cycles from `now` on, in ring buffers.
  struct Calendar {
    static constexpr uint64_t horizon = 4096;

    Cycle &at(uint64_t cycle) { return cycles[cycle % horizon]; }
    uint64_t findFreeCycle(const Cost &cost, uint64_t from) const;
    void reserve(VectorModel::Resource resource, uint8_t capacity, uint64_t cycle);

    Cycle cycles[horizon];
    /// For each resource, a bit for each cycle in which it is fully used.
    uint64_t full[horizon / 64][VectorModel::resourceCount];
  };

  void runControl(const Cost &cost, uint32_t index);
  void issue(const Cost &cost, uint32_t index);
  std::vector<uint64_t> getRelativeState() const;
  void orderAccesses(const Cost &cost, uint32_t index);
  void stall(uint64_t length, uint32_t index);
  void stallUntil(uint64_t cycle, uint32_t index);
  void advance(uint64_t until, int maxInFlight);

  const VectorModel &model;
  std::unique_ptr<Calendar> calendar;
  /// When each register can be read, tagged with its producer.
  std::vector<Tagged> ready;
  /// For each kind of access: when the last one completes, and when barriers let the next one issue.
  std::array<uint64_t, VectorModel::accessCount> accessEnd{};
  std::array<Tagged, VectorModel::accessCount> accessStart{};
  /// The cycles of each instruction in this scope, which are zero outside the range below.
  std::vector<int64_t> charged;
  uint32_t lowest = 0, highest = 0;

  /// The cycle in which ops are being dispatched. Earlier cycles are final, and have been charged or counted as idle.
  uint64_t now = 0, scopeStart = 0;
  /// The cycles of this scope that `repeat` has skipped, which `now` does not count.
  int64_t skipped = 0;
  /// The earliest start of the next loop.
  uint64_t nextLoop = 0;
  /// When the last op completes, tagged with it.
  Tagged end = 0;
  int dispatched = 0, inFlight = 0;
  int64_t idle = 0;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_TIMING_VECTORSCOREBOARD_H
