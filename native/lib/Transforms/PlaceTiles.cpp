// Tiles get memory of their own wherever there is room, since sharing it calls for flags that the author did not write.
// Only if they do not fit so does a tile take the place of one whose last use is behind it.

#include "vpto/Analysis/Kernel.h"
#include "vpto/Analysis/Marks.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

namespace mlir::pto {
#define GEN_PASS_DEF_PLACETILES
#include "vpto/Transforms/Passes.h.inc"

namespace {

struct Interval {
  int64_t begin, end;
  bool meets(const Interval &other) const { return begin < other.end && other.begin < end; }
};

constexpr Interval always = {0, largestNumber};

struct Tile {
  AllocTileOp alloc;
  int64_t bytes;
  std::optional<int64_t> address;
  /// In the numbers of ops.
  Interval life = always;

  bool isFixed() const { return bool(AllocTileOp(alloc).getAddr()); }
  Interval place() const { return {*address, *address + bytes}; }
};

/// When each op runs, counting ops in program order.
class Schedule {
public:
  explicit Schedule(Operation *kernel) { number(kernel); }

  /// From the allocation to the last use of any pointer into the tile.
  Interval getLife(AllocTileOp alloc) const {
    Interval life = spans.at(alloc);
    llvm::SetVector<Operation *> users(alloc->user_begin(), alloc->user_end());
    for (size_t i = 0; i < users.size(); ++i) {
      Operation *user = users[i];
      if (isa<scf::YieldOp, scf::ForOp>(user) || (isa<CastPtrOp>(user) && !isa<PtrType>(user->getResultTypes()[0])))
        return always;
      life.end = std::max(life.end, spans.at(alloc->getBlock()->findAncestorOpInBlock(*user)).end);
      for (Value result : user->getResults())
        if (isa<PtrType>(result.getType()))
          users.insert(result.user_begin(), result.user_end());
    }
    return life;
  }

private:
  void number(Operation *op) {
    int64_t begin = next++;
    for (Region &region : op->getRegions())
      for (Operation &inner : region.getOps())
        number(&inner);
    spans[op] = {begin, next};
  }

  DenseMap<Operation *, Interval> spans;
  int64_t next = 0;
};

/// The plan of one memory.
class Planner {
public:
  Planner(AddressSpace space, int64_t capacity, int64_t alignment, bool fromTop)
      : space(space), capacity(capacity), alignment(alignment), fromTop(fromTop) {}

  void add(AllocTileOp alloc) {
    Tile tile{alloc, getTileBytes(alloc.getType()), std::nullopt};
    if (std::optional<int64_t> address = tile.isFixed() ? getConstantIntValue(alloc.getAddr()) : std::nullopt) {
      tile.address = std::clamp(*address, -largestNumber, largestNumber);
      if (*tile.address < 0 || tile.place().end > capacity)
        report(alloc, "memory-capacity") << "a tile of " << tile.bytes << " bytes at address " << *address
                                         << " does not lie within the " << capacity << " bytes of " << name();
      else if (*address % alignment != 0)
        report(alloc, "tile-alignment") << "a tile in " << name() << " must start at a multiple of " << alignment
                                        << " bytes, not at " << *address;
    }
    tiles.push_back(tile);
  }

  void place(func::FuncOp kernel) {
    if (placeAll())
      return;
    Schedule schedule(kernel);
    for (Tile &tile : tiles)
      if (!tile.isFixed())
        tile.life = schedule.getLife(tile.alloc);
    if (placeAll())
      warnOfReuse();
    else
      reportOverflow();
  }

  /// Also finds room for the kernel's own tiles, which a caller is free to put elsewhere.
  vpto::Memory describe(func::FuncOp kernel) {
    vpto::Memory memory{unsigned(space), capacity, 0, {}};
    for (Tile &tile : tiles)
      if (tile.address)
        memory.tiles.push_back({*tile.address, tile.bytes, getSourceRanges(tile.alloc.getLoc()), std::nullopt});
    for (BlockArgument argument : kernel.getArguments()) {
      std::optional<int64_t> bytes = marks::getNumber(kernel.getArgAttr(argument.getArgNumber(), marks::bytes));
      std::optional<int64_t> parameter = marks::getNumber(kernel.getArgAttr(argument.getArgNumber(), marks::parameter));
      if (!bytes || !parameter || getAddressSpace(argument.getType()) != space)
        continue;
      int64_t address = findRoom(*bytes, always);
      occupy({address, address + *bytes}, always);
      memory.tiles.push_back({address, *bytes, {}, parameter});
    }

    llvm::stable_sort(memory.tiles, [](const auto &a, const auto &b) { return a.address < b.address; });
    int64_t covered = -largestNumber;
    for (const vpto::PlacedTile &tile : memory.tiles) {
      memory.used += std::max<int64_t>(0, tile.address + tile.size - std::max(covered, tile.address));
      covered = std::max(covered, tile.address + tile.size);
    }
    return memory;
  }

  void rewrite() {
    for (Tile &tile : tiles) {
      ImplicitLocOpBuilder builder(tile.alloc.getLoc(), tile.alloc);
      Value address = tile.isFixed() ? Value(tile.alloc.getAddr())
                                     : arith::ConstantIntOp::create(builder, *tile.address, 64).getResult();
      for (Operation *user : llvm::make_early_inc_range(tile.alloc->getUsers())) {
        auto pointer = CastPtrOp::create(builder, user->getResult(0).getType(), address);
        pointer->setAttr(marks::bytes, builder.getI64IntegerAttr(tile.bytes));
        if (tile.isFixed())
          pointer->setAttr(marks::fixed, builder.getUnitAttr());
        user->replaceAllUsesWith(pointer);
        user->erase();
      }
      tile.alloc.erase();
    }
  }

private:
  struct Occupied {
    Interval place, life;
  };

  StringRef name() const { return getMemoryName(space); }

  void occupy(Interval place, Interval life) {
    auto after = llvm::partition_point(occupied, [&](const Occupied &o) { return o.place.begin <= place.begin; });
    occupied.insert(after, {place, life});
  }

  /// The lowest place that is free throughout `life`, or the highest. If there is none, the end of the last tile.
  int64_t findRoom(int64_t bytes, Interval life) const {
    int64_t gapStart = 0;
    std::optional<int64_t> best;
    auto consider = [&](int64_t gapEnd) {
      if (int64_t last = std::min(gapEnd, capacity) - bytes; gapStart <= last)
        best = fromTop ? last / alignment * alignment : best.value_or(gapStart);
    };
    for (const Occupied &other : occupied) {
      if (!other.life.meets(life))
        continue;
      consider(other.place.begin);
      if (other.place.end > gapStart)
        gapStart = llvm::alignTo(std::min(other.place.end, largestNumber), alignment);
    }
    consider(capacity);
    return best.value_or(gapStart);
  }

  bool overflows(const Tile &tile) const { return !tile.isFixed() && tile.place().end > capacity; }

  bool placeAll() {
    occupied.clear();
    for (Tile &tile : tiles)
      if (tile.isFixed() && tile.address)
        occupy(tile.place(), always);
    // A tile that is too large by itself comes last, so that the others are not blamed for it.
    for (bool oversized : {false, true}) {
      for (Tile &tile : tiles) {
        if (tile.isFixed() || (tile.bytes > capacity) != oversized)
          continue;
        tile.address = findRoom(tile.bytes, tile.life);
        occupy(tile.place(), tile.life);
      }
    }
    return llvm::none_of(tiles, [&](const Tile &tile) { return overflows(tile); });
  }

  void reportOverflow() {
    bool full = false;
    for (Tile &tile : tiles) {
      if (!overflows(tile))
        continue;
      if (tile.bytes > capacity) {
        report(tile.alloc, "memory-capacity")
            << "this tile takes " << tile.bytes << " bytes, and " << name() << " holds " << capacity;
      } else if (!std::exchange(full, true)) {
        auto error = report(tile.alloc, "memory-capacity");
        error << "the other tiles leave no room for these " << tile.bytes << " bytes in the " << capacity << " of "
              << name();
        for (Tile &other : tiles)
          if (other.address && !overflows(other) && other.life.meets(tile.life))
            error.attachNote(other.alloc.getLoc()) << "this tile takes " << other.bytes << " bytes";
      }
    }
  }

  void warnOfReuse() {
    for (auto tile = tiles.begin(); tile != tiles.end(); ++tile) {
      auto earlier = std::find_if(tiles.begin(), tile, [&](const Tile &other) {
        return !tile->isFixed() && !other.isFixed() && other.place().meets(tile->place());
      });
      if (earlier == tile)
        continue;
      auto warning = reportWarning(tile->alloc, "memory-reuse");
      warning << name() << " is full, so this tile takes the place of an earlier one; every pipe must have done with "
              << "that one before this one is written";
      warning.attachNote(earlier->alloc.getLoc()) << "the earlier tile";
    }
  }

  AddressSpace space;
  int64_t capacity, alignment;
  bool fromTop;
  SmallVector<Tile> tiles;
  /// By address.
  SmallVector<Occupied> occupied;
};

struct PlaceTilesPass : impl::PlaceTilesBase<PlaceTilesPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    std::map<AddressSpace, SmallVector<AllocTileOp>> allocations;
    DenseSet<AddressSpace> addressedByHand;
    bool lowered = true;
    kernel.walk([&](Operation *op) {
      if (auto alloc = dyn_cast<AllocTileOp>(op)) {
        allocations[alloc.getType().getSpace()].push_back(alloc);
        lowered &= llvm::all_of(op->getUsers(), [](Operation *user) {
          return isa<TileBufAddrOp>(user) && isa<PtrType>(user->getResultTypes()[0]);
        });
      } else if (auto cast = dyn_cast<CastPtrOp>(op); cast && isa<IntegerType>(cast.getInput().getType())) {
        addressedByHand.insert(getAddressSpace(cast.getType()).value_or(AddressSpace::GM));
      }
    });
    if (!lowered) {
      report(kernel, "cannot-lower") << "buffers must be lowered before tiles are placed";
      return signalPassFailure();
    }
    for (BlockArgument argument : kernel.getArguments())
      if (auto pointer = dyn_cast<PtrType>(argument.getType()))
        if (kernel.getArgAttr(argument.getArgNumber(), marks::bytes) && isOnChip(pointer))
          allocations.try_emplace(pointer.getSpace());

    for (auto &[space, allocs] : allocations) {
      auto lookUp = [index = unsigned(space)](const auto &numbers, int64_t least) {
        return index < numbers.size() ? std::clamp(numbers[index], least, largestNumber) : least;
      };
      // Addresses written by hand count up from zero, with no size to go by, so tiles keep to the other end.
      Planner planner(space, lookUp(sizes, 0), lookUp(alignments, 1), addressedByHand.contains(space));
      for (AllocTileOp alloc : allocs)
        planner.add(alloc);
      planner.place(kernel);
      if (memories)
        memories->push_back(planner.describe(kernel));
      planner.rewrite();
    }
  }

  std::vector<vpto::Memory> *memories = nullptr;
};

} // namespace

std::unique_ptr<Pass> createPlaceTiles(PlaceTilesOptions options, std::vector<vpto::Memory> &memories) {
  auto pass = std::make_unique<PlaceTilesPass>(std::move(options));
  pass->memories = &memories;
  return pass;
}

} // namespace mlir::pto
