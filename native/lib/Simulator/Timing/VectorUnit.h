// The time that vector scopes take on one core. See docs/timing-model.md.
//
// Scheduling an op costs about as much as simulating it, and kernels run the same scopes again and again. So the unit
// only records the path that a scope takes, and schedules each distinct path once.

#ifndef VPTO_LIB_SIMULATOR_TIMING_VECTORUNIT_H
#define VPTO_LIB_SIMULATOR_TIMING_VECTORUNIT_H

#include "Timing/VectorScoreboard.h"

#include <mutex>
#include <tuple>

namespace vpto::sim {

/// Straight-line code, from `first` to `last`, that ran `count` times in a row.
struct PathSegment {
  uint32_t first, last;
  uint64_t count;

  auto key() const { return std::tie(first, last, count); }
  bool operator==(const PathSegment &other) const { return key() == other.key(); }
  bool operator<(const PathSegment &other) const { return key() < other.key(); }
};

/// Shared by the cores of a launch. Entries never change or move, so they can be read without the lock.
struct ScopeCache {
  using Key = std::pair<uint32_t, std::vector<PathSegment>>;
  using Entry = std::pair<const Key, ScopeTime>;

  std::mutex mutex;
  /// By the scope's instruction and its path.
  std::map<Key, ScopeTime> times;
  size_t bytes = 0;
};

class VectorUnit {
public:
  /// The model must outlive the unit. Nothing is allocated before the first scope.
  explicit VectorUnit(const VectorModel &model) : model(model) {}

  /// `scope` is the instruction that is charged for the scope's overhead.
  void beginScope(const Instruction &scope);
  /// Call this for each instruction that runs in the scope, including moves and jumps.
  void run(const Instruction &op) {
    const VectorModel::Cost &cost = model.costs[op.index];
    if (cost.kind == VectorModel::Cost::Free)
      return;
    if (op.index != expected) {
      endSegment();
      first = op.index;
    }
    last = op.index;
    expected = cost.next;
  }
  /// Returns the scope's length in cycles.
  int64_t endScope();

  /// Returns the cycles charged to each instruction, or nothing if no scope has begun. Between scopes, their sum is
  /// that of the scopes' lengths.
  const std::vector<int64_t> &getCyclesByInstruction() const { return charged; }

private:
  static constexpr uint32_t none = -1;

  void endSegment();
  void schedulePath();
  int64_t charge(const ScopeTime &time);

  const VectorModel &model;
  /// The current scope, and the part of its path that is not scheduled yet.
  ScopeCache::Key key;
  /// The current segment, and the instruction that would extend it.
  uint32_t first = none, last = none, expected = none;
  /// Whether the scoreboard has begun the current scope.
  bool isScheduling = false;
  std::optional<VectorScoreboard> scoreboard;
  /// For each scope, the entry that it used last.
  std::vector<const ScopeCache::Entry *> recent;
  std::vector<int64_t> charged;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_TIMING_VECTORUNIT_H
