// Warns where a write to one tile with a fixed address destroys data that is later read from another. Tiles may share
// memory on purpose: in turn, or with one as a view that lies wholly within the other.

#include "ForwardWalk.h"
#include "vpto/Analysis/LoweringAttrs.h"
#include "vpto/Analysis/MemoryAccess.h"
#include "vpto/Analysis/Sections.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKTILEOVERLAP
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// Two tiles that share `bytes` bytes, in the order of their allocation.
struct OverlappingPair {
  std::array<Value, 2> tiles;
  int64_t bytes;
  bool isNested;
  bool reported = false;
};

/// The accesses to the two tiles of a pair, on some path.
struct PairHistory {
  std::array<Operation *, 2> lastWrite = {};
  /// When the walk visited `lastWrite`.
  std::array<unsigned, 2> writeTime = {};
  /// The write to the other tile, if it came after this tile's last write.
  std::array<Operation *, 2> clobber = {};
  /// The reads since the last write to either tile.
  std::array<Operation *, 2> read = {};
};

struct PairHistories {
  SmallVector<PairHistory> all;

  void join(const PairHistories &other) {
    for (auto [ours, theirs] : llvm::zip(all, other.all)) {
      for (unsigned side : {0, 1}) {
        // If one path refills the tile, a later read may be guarded by the same condition, so only that path counts.
        if (theirs.writeTime[side] > ours.writeTime[side]) {
          ours.lastWrite[side] = theirs.lastWrite[side];
          ours.writeTime[side] = theirs.writeTime[side];
          ours.clobber[side] = theirs.clobber[side];
        } else if (theirs.writeTime[side] == ours.writeTime[side]) {
          for (auto field : {&PairHistory::lastWrite, &PairHistory::clobber})
            if (!(ours.*field)[side])
              (ours.*field)[side] = (theirs.*field)[side];
        }
      }
    }
  }
};

class TileOverlapChecker {
public:
  void run(func::FuncOp kernel) {
    findPairs(kernel);
    if (pairs.empty())
      return;
    for (KernelKind unit : getUnitsToCheck(kernel))
      walk(kernel, unit);
  }

private:
  /// Bounds the running time for a kernel that puts hundreds of tiles at one address.
  static constexpr size_t maxPairs = 256;

  void walk(func::FuncOp kernel, KernelKind unit) {
    PairHistories histories{SmallVector<PairHistory>(pairs.size())};
    walkForward(kernel.getBody(), histories, analysis, [&](Operation *op, PairHistories &state) {
      if (!runsOn(op, unit))
        return;
      for (const MemoryAccess &access : getMemoryAccesses(op, analysis))
        for (auto [pair, history] : llvm::zip(pairs, state.all))
          for (unsigned side : {0, 1})
            if (pair.tiles[side] == access.start.base.value)
              record(access, pair, history, side);
    });
  }

  void findPairs(func::FuncOp kernel) {
    SmallVector<BaseObject> tiles;
    kernel.walk([&](CastPtrOp cast) {
      if (!cast->hasAttr(attrs::fixed))
        return;
      BaseObject tile = analysis.getAddress(cast).base;
      if (!tile.address || !tile.bytes)
        return;
      for (const BaseObject &other : tiles) {
        int64_t bytes = std::min(*tile.address + *tile.bytes, *other.address + *other.bytes) -
                        std::max(*tile.address, *other.address);
        if (bytes > 0 && getAddressSpace(other.value.getType()) == getAddressSpace(cast.getType()) &&
            pairs.size() < maxPairs)
          pairs.push_back({{other.value, tile.value}, bytes, bytes == std::min(*tile.bytes, *other.bytes)});
      }
      tiles.push_back(tile);
    });
  }

  void record(const MemoryAccess &access, OverlappingPair &pair, PairHistory &history, unsigned side) {
    unsigned other = 1 - side;
    if (access.writes) {
      // Data that has been read may have been meant to change: that is an update through a view.
      if (pair.isNested && (history.read[0] || history.read[1]))
        history.lastWrite[other] = nullptr;
      history.clobber[other] = history.lastWrite[other] ? access.op : nullptr;
      history.lastWrite[side] = access.op;
      history.writeTime[side] = ++now;
      history.clobber[side] = nullptr;
      history.read = {};
      return;
    }
    history.read[side] = access.op;
    // A view is written and read in place of its tile. Writing both and then reading both treats them as separate.
    bool areSeparate = !pair.isNested || (history.read[other] && pair.tiles[0].getType() == pair.tiles[1].getType());
    for (unsigned victim : {0, 1})
      if (areSeparate && history.clobber[victim] && history.read[victim])
        warn(pair, history.clobber[victim], history.read[victim]);
  }

  static void warn(OverlappingPair &pair, Operation *write, Operation *read) {
    if (std::exchange(pair.reported, true))
      return;
    auto warning = reportWarning(pair.tiles[1].getDefiningOp(), "overlapping-tiles");
    warning << "this tile shares " << pair.bytes << " bytes with an earlier one while both are in use";
    warning.attachNote(pair.tiles[0].getLoc()) << "the earlier tile is allocated here";
    warning.attachNote(write->getLoc()) << "one of them is written here";
    warning.attachNote(read->getLoc()) << "the other is then read here";
  }

  AddressAnalysis analysis;
  SmallVector<OverlappingPair> pairs;
  unsigned now = 0;
};

struct CheckTileOverlapPass : impl::CheckTileOverlapBase<CheckTileOverlapPass> {
  void runOnOperation() override { TileOverlapChecker().run(getOperation()); }
};

} // namespace
} // namespace mlir::pto
