// The longest chain of dependent work up to a point in time, in bounded memory.
//
// Paths form a tree, since they share their beginnings. Only the sum for each key matters, so a run of nodes that no
// other path branches from can be merged into one.

#ifndef VPTO_LIB_SIMULATOR_TIMING_PATH_H
#define VPTO_LIB_SIMULATOR_TIMING_PATH_H

#include <cstdint>
#include <memory>
#include <vector>

namespace vpto::sim {

/// Copying a path takes constant time. A path and its copies belong to one host thread, but see `freeze`.
class Path {
public:
  struct Charge {
    uint64_t key;
    double cycles;
  };

  void add(uint64_t key, double cycles);
  /// Merges the nodes that can be merged, and returns how many remain.
  size_t compact();
  /// Returns the sum for each key, in order of keys.
  std::vector<Charge> getTotals() const;
  /// Returns an equal path whose copies may go to different threads.
  Path freeze() const;

private:
  struct Node {
    ~Node();

    std::shared_ptr<Node> parent;
    std::vector<Charge> charges;
    /// The size of `charges` when its keys were last distinct.
    size_t combined = 0;
    bool isFrozen = false;
  };

  static bool isExclusive(const std::shared_ptr<Node> &node) {
    return node && !node->isFrozen && node.use_count() == 1;
  }
  static void combineIfLong(Node &node);

  std::shared_ptr<Node> head;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_TIMING_PATH_H
