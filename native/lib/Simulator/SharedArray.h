// An argument as the whole launch sees it. Blocks are merged into it in order, which is when races between them are
// found.

#ifndef VPTO_LIB_SIMULATOR_SHAREDARRAY_H
#define VPTO_LIB_SIMULATOR_SHAREDARRAY_H

#include "Barriers.h"

namespace vpto::sim {

class SharedArray {
public:
  SharedArray(Array array, Space space, bool isWritable);
  SharedArray(const SharedArray &) = delete;

  /// Blocks share an array on the chip in place, so they must run one at a time, and with one table of origins.
  bool isOnChip() const { return storage != nullptr; }

  /// Adds the block's view of the array to its address space.
  void attach(Block &block) const;
  /// Takes over what a block did with that view in its last phase. `importer` translates its origins to the launch's.
  void merge(Block &block, Memory &view, OriginImporter &importer, const Barriers &barriers);
  /// Writes what has been merged to the caller's memory.
  void commit();

  /// Reads the array in GM as it would be if the block were merged now.
  void peek(const Block &block, const Memory &view, int64_t start, Bytes &out) const;
  /// See `Simulation::getUndefinedBytes`.
  std::string getUndefinedBytes() const;

  /// `origins` are those of the launch, or for an array on the chip, those that the blocks shared.
  ArrayOutcome getOutcome(const OriginTable &origins) const;

private:
  void findRaces(Block &block, Memory &view, const Barriers &barriers);

  CommittedArray committed;
  const Space space;
  const bool isWritable;
  std::shared_ptr<Storage> storage;

  /// The writes of this phase.
  Overlay pending{committed, nullptr};
  IntervalSet pendingRanges;
  /// The last access of each kind to each byte, by any block.
  std::array<GlobalAccesses, 3> accesses;

  IntervalSet written;
  ArrayOutcome outcome;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_SHAREDARRAY_H
