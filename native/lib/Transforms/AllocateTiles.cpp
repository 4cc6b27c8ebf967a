// Assigns addresses to local tiles. Tiles get disjoint memory whenever they fit, because sharing memory would need
// synchronisation that the user did not write. Only if they do not fit is the memory of dead tiles reused.

#include "DebugInfo.h"
#include "vpto/Analysis/LoweringAttrs.h"
#include "vpto/Analysis/ScalingBuffer.h"
#include "vpto/Analysis/Sections.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/System.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

namespace mlir::pto {
#define GEN_PASS_DEF_ALLOCATETILES
#include "vpto/Transforms/Passes.h.inc"

namespace {

struct Interval {
  int64_t begin, end;
  bool overlaps(const Interval &other) const { return begin < other.end && other.begin < end; }
};

constexpr Interval wholeKernel = {0, maxMagnitude};

struct TileAllocation {
  AllocTileOp alloc;
  int64_t bytes;
  std::optional<int64_t> address;
  /// In the op numbering of `LiveRanges`.
  Interval liveRange = wholeKernel;

  bool isFixed() const { return bool(AllocTileOp(alloc).getAddr()); }
  Interval getAddressRange() const { return {*address, *address + bytes}; }
};

/// Computes live ranges over a numbering of the ops in program order.
class LiveRanges {
public:
  explicit LiveRanges(Operation *kernel) : debugUses(kernel) { numberOps(kernel); }

  /// Returns the interval from the allocation to the last use of any pointer into the tile.
  Interval getLiveRange(AllocTileOp alloc) const {
    Interval liveRange = opIntervals.at(alloc);
    KernelKind owner = alloc.getType().getSpace() == AddressSpace::UB ? KernelKind::Vector : KernelKind::Cube;
    llvm::SetVector<Operation *> users;
    auto addUsers = [&](Value pointer) {
      for (OpOperand &use : pointer.getUses())
        if (!debugUses.contains(use))
          users.insert(use.getOwner());
    };
    addUsers(alloc);
    for (size_t i = 0; i < users.size(); ++i) {
      Operation *user = users[i];
      if (isa<DebugPrintOp, DebugAssertOp>(user))
        continue;
      if (isa<scf::YieldOp, scf::ForOp>(user) || (isa<CastPtrOp>(user) && !isa<PtrType>(user->getResultTypes()[0])))
        return wholeKernel;
      // Program order says nothing about when another core uses this memory.
      if (!runsOn(user, owner))
        return wholeKernel;
      liveRange.end = std::max(liveRange.end, opIntervals.at(alloc->getBlock()->findAncestorOpInBlock(*user)).end);
      for (Value result : user->getResults())
        if (isa<PtrType>(result.getType()))
          addUsers(result);
    }
    return liveRange;
  }

private:
  void numberOps(Operation *op) {
    int64_t begin = next++;
    for (Region &region : op->getRegions())
      for (Operation &inner : region.getOps())
        numberOps(&inner);
    opIntervals[op] = {begin, next};
  }

  DebugUses debugUses;
  DenseMap<Operation *, Interval> opIntervals;
  int64_t next = 0;
};

/// Allocates the tiles of one address space.
class TileAllocator {
public:
  TileAllocator(AddressSpace space, int64_t capacity, int64_t alignment, bool fromTop)
      : space(space), capacity(capacity), alignment(alignment), fromTop(fromTop) {}

  void add(AllocTileOp alloc) {
    TileAllocation tile{alloc, getTileBytes(alloc.getType()), std::nullopt};
    if (std::optional<int64_t> address = tile.isFixed() ? getConstantIntValue(alloc.getAddr()) : std::nullopt) {
      tile.address = std::clamp(*address, -maxMagnitude, maxMagnitude);
      bool holdsSlopes = isInSlopeBank(space, *address);
      int64_t unit = holdsSlopes ? slopeTableAlignment : alignment;
      if (*tile.address < 0 || tile.getAddressRange().end > capacity + (holdsSlopes ? slopeBankAddress : 0))
        report(alloc, "memory-capacity") << "a tile of " << tile.bytes << " bytes at address " << *address
                                         << " does not fit in the " << capacity << " bytes of " << name();
      else if (*address % unit != 0)
        report(alloc, "tile-alignment") << "a tile in " << name() << " must start at a multiple of " << unit
                                        << " bytes, not at " << *address;
    }
    tiles.push_back(tile);
  }

  void allocate(func::FuncOp kernel) {
    if (tryAllocate())
      return;
    LiveRanges liveRanges(kernel);
    for (TileAllocation &tile : tiles)
      if (!tile.isFixed())
        tile.liveRange = liveRanges.getLiveRange(tile.alloc);
    if (tryAllocate())
      warnAboutReuse();
    else
      reportOverflow();
  }

  /// Returns the layout. It includes a free address for each tile parameter, which the caller may use or ignore.
  vpto::Memory getMemoryLayout(func::FuncOp kernel) {
    vpto::Memory memory{name().str(), capacity, 0, {}};
    for (TileAllocation &tile : tiles)
      if (tile.address)
        memory.tiles.push_back({*tile.address, tile.bytes, getSourceRanges(tile.alloc.getLoc()), std::nullopt});
    for (BlockArgument argument : kernel.getArguments()) {
      auto bytes = attrs::getInteger(kernel.getArgAttr(argument.getArgNumber(), attrs::bytes));
      auto parameter = attrs::getInteger(kernel.getArgAttr(argument.getArgNumber(), attrs::parameter));
      if (!bytes || !parameter || getAddressSpace(argument.getType()) != space)
        continue;
      int64_t address = findFreeAddress(*bytes, wholeKernel);
      occupy({address, address + *bytes}, wholeKernel);
      memory.tiles.push_back({address, *bytes, {}, parameter});
    }

    llvm::stable_sort(memory.tiles, [](const auto &a, const auto &b) { return a.address < b.address; });
    int64_t covered = -maxMagnitude;
    for (const vpto::PlacedTile &tile : memory.tiles) {
      memory.used += std::max<int64_t>(0, tile.address + tile.size - std::max(covered, tile.address));
      covered = std::max(covered, tile.address + tile.size);
    }
    return memory;
  }

  void rewrite() {
    for (TileAllocation &tile : tiles) {
      ImplicitLocOpBuilder builder(tile.alloc.getLoc(), tile.alloc);
      Value address = tile.isFixed() ? Value(tile.alloc.getAddr())
                                     : arith::ConstantIntOp::create(builder, *tile.address, 64).getResult();
      for (Operation *user : llvm::make_early_inc_range(tile.alloc->getUsers())) {
        auto pointer = CastPtrOp::create(builder, user->getResult(0).getType(), address);
        pointer->setAttr(attrs::bytes, builder.getI64IntegerAttr(tile.bytes));
        if (tile.isFixed())
          pointer->setAttr(attrs::fixed, builder.getUnitAttr());
        user->replaceAllUsesWith(pointer);
        user->erase();
      }
      tile.alloc.erase();
    }
  }

private:
  struct Occupied {
    Interval addressRange, liveRange;
  };

  StringRef name() const { return getMemoryName(space); }

  void occupy(Interval addressRange, Interval liveRange) {
    auto after =
        llvm::partition_point(occupied, [&](const Occupied &o) { return o.addressRange.begin <= addressRange.begin; });
    occupied.insert(after, {addressRange, liveRange});
  }

  /// Returns the lowest address (or the highest, if `fromTop`) that is free throughout `liveRange`. If there is none,
  /// returns the end of the last tile.
  int64_t findFreeAddress(int64_t bytes, Interval liveRange) const {
    int64_t gapStart = 0;
    std::optional<int64_t> best;
    auto consider = [&](int64_t gapEnd) {
      if (int64_t last = std::min(gapEnd, capacity) - bytes; gapStart <= last)
        best = fromTop ? last / alignment * alignment : best.value_or(gapStart);
    };
    for (const Occupied &other : occupied) {
      if (!other.liveRange.overlaps(liveRange))
        continue;
      consider(other.addressRange.begin);
      if (other.addressRange.end > gapStart)
        gapStart = llvm::alignTo(std::min(other.addressRange.end, maxMagnitude), alignment);
    }
    consider(capacity);
    return best.value_or(gapStart);
  }

  bool overflows(const TileAllocation &tile) const { return !tile.isFixed() && tile.getAddressRange().end > capacity; }

  bool tryAllocate() {
    occupied.clear();
    for (TileAllocation &tile : tiles)
      if (tile.isFixed() && tile.address)
        occupy(tile.getAddressRange(), wholeKernel);
    // Allocate tiles that exceed the capacity by themselves last, so that the other tiles are not reported.
    for (bool oversized : {false, true}) {
      for (TileAllocation &tile : tiles) {
        if (tile.isFixed() || (tile.bytes > capacity) != oversized)
          continue;
        tile.address = findFreeAddress(tile.bytes, tile.liveRange);
        occupy(tile.getAddressRange(), tile.liveRange);
      }
    }
    return llvm::none_of(tiles, [&](const TileAllocation &tile) { return overflows(tile); });
  }

  void reportOverflow() {
    bool full = false;
    for (TileAllocation &tile : tiles) {
      if (!overflows(tile))
        continue;
      if (tile.bytes > capacity) {
        report(tile.alloc, "memory-capacity")
            << "this tile takes " << tile.bytes << " bytes, but " << name() << " holds " << capacity;
      } else if (!std::exchange(full, true)) {
        auto error = report(tile.alloc, "memory-capacity");
        error << "the other tiles leave no room for these " << tile.bytes << " bytes in the " << capacity
              << " bytes of " << name();
        for (TileAllocation &other : tiles)
          if (other.address && !overflows(other) && other.liveRange.overlaps(tile.liveRange))
            error.attachNote(other.alloc.getLoc()) << "this tile takes " << other.bytes << " bytes";
      }
    }
  }

  void warnAboutReuse() {
    for (auto tile = tiles.begin(); tile != tiles.end(); ++tile) {
      auto earlier = std::find_if(tiles.begin(), tile, [&](const TileAllocation &other) {
        return !tile->isFixed() && !other.isFixed() && other.getAddressRange().overlaps(tile->getAddressRange());
      });
      if (earlier == tile)
        continue;
      auto warning = reportWarning(tile->alloc, "memory-reuse");
      warning << name() << " is full, so this tile reuses the memory of an earlier one; every pipe must finish with "
              << "that one before this one is written";
      warning.attachNote(earlier->alloc.getLoc()) << "the earlier tile is allocated here";
    }
  }

  AddressSpace space;
  int64_t capacity, alignment;
  bool fromTop;
  SmallVector<TileAllocation> tiles;
  /// Sorted by address.
  SmallVector<Occupied> occupied;
};

struct AllocateTilesPass : impl::AllocateTilesBase<AllocateTilesPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    std::map<AddressSpace, SmallVector<AllocTileOp>> allocations;
    DenseSet<AddressSpace> spacesWithRawAddresses;
    bool lowered = true;
    kernel.walk([&](Operation *op) {
      if (auto alloc = dyn_cast<AllocTileOp>(op)) {
        allocations[alloc.getType().getSpace()].push_back(alloc);
        lowered &= llvm::all_of(op->getUsers(), [](Operation *user) {
          return isa<TileBufAddrOp>(user) && isa<PtrType>(user->getResultTypes()[0]);
        });
      } else if (auto cast = dyn_cast<CastPtrOp>(op); cast && isa<IntegerType>(cast.getInput().getType())) {
        spacesWithRawAddresses.insert(getAddressSpace(cast.getType()).value_or(AddressSpace::GM));
      }
    });
    if (!lowered) {
      report(kernel, "cannot-lower") << "buffers must be lowered before tiles are allocated";
      return signalPassFailure();
    }
    for (BlockArgument argument : kernel.getArguments())
      if (auto pointer = dyn_cast<PtrType>(argument.getType()))
        if (kernel.getArgAttr(argument.getArgNumber(), attrs::bytes) && isOnChip(pointer))
          allocations.try_emplace(pointer.getSpace());

    for (auto &[space, allocs] : allocations) {
      auto lookUp = [index = unsigned(space)](const auto &values, int64_t minimum) {
        return index < values.size() ? std::clamp(values[index], minimum, maxMagnitude) : minimum;
      };
      // Raw addresses usually count up from zero and have no known size, so allocate tiles from the other end.
      TileAllocator allocator(space, lookUp(sizes, 0), lookUp(alignments, 1), spacesWithRawAddresses.contains(space));
      for (AllocTileOp alloc : allocs)
        allocator.add(alloc);
      allocator.allocate(kernel);
      if (memories)
        memories->push_back(allocator.getMemoryLayout(kernel));
      allocator.rewrite();
    }
  }

  std::vector<vpto::Memory> *memories = nullptr;
};

} // namespace

std::unique_ptr<Pass> createAllocateTiles(AllocateTilesOptions options, std::vector<vpto::Memory> &memories) {
  auto pass = std::make_unique<AllocateTilesPass>(std::move(options));
  pass->memories = &memories;
  return pass;
}

} // namespace mlir::pto
