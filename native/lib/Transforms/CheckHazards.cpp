// Finds accesses to one place that nothing orders, by a forward dataflow analysis with a vector clock for each pipe.
//
// It errs towards silence. Two accesses must be sure to overlap; where paths join, an order on either counts; and
// different parameters are taken to be different memory. Each loop is gone through a second time, to pair the accesses
// of one trip with those of the next.

#include "Advice.h"
#include "vpto/Analysis/Marks.h"
#include "vpto/Analysis/Overlap.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include "llvm/Support/SaveAndRestore.h"

#include <deque>
#include <set>

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKHAZARDS
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// Counts the ops that have been gone through.
using Time = unsigned;

constexpr unsigned pipeCount = getMaxEnumValForPipe() + 1;
/// How many earlier accesses of one pipe to one root an access is compared with. This keeps the analysis linear.
constexpr size_t lookBack = 32;

template <size_t Size>
void advance(std::array<Time, Size> &own, const std::array<Time, Size> &other) {
  for (size_t i = 0; i < Size; ++i)
    own[i] = std::max(own[i], other[i]);
}

/// For each pipe, the time up to which its ops are known to be done.
using Clock = std::array<Time, pipeCount>;

/// What is known to be in order at one point of the kernel.
struct Order {
  /// What the next op of each pipe can count on.
  std::array<Clock, pipeCount> clocks = {};
  /// The last `mem_bar` of each kind.
  std::array<Time, getMaxEnumValForMemBarKind() + 1> fences = {};
  /// What a wait for each flag, or the taking of each numbered buffer, would make known.
  std::map<Flag, Clock> flags;
  std::map<int64_t, Clock> buffers;

  Clock &of(Pipe pipe) { return clocks[unsigned(pipe)]; }

  Clock afterWorkOf(Pipe pipe, Time now) {
    Clock clock = of(pipe);
    if (pipe == Pipe::ALL)
      clock.fill(now);
    clock[unsigned(pipe)] = now;
    return clock;
  }

  void learn(Pipe pipe, const Clock &known) {
    // The scalar pipe issues the ops of all the others, so they wait with it.
    if (pipe != Pipe::S && pipe != Pipe::ALL)
      return advance(of(pipe), known);
    for (Clock &clock : clocks)
      advance(clock, known);
  }

  Time &last(MemBarKind kind) { return fences[unsigned(kind)]; }

  void fence(MemBarKind kind, Time now) {
    using Kind = MemBarKind;
    last(kind) = now;
    // A store that is done before the scalar unit goes on is done before the loads that wait for that unit.
    if (kind == Kind::ST_VLD || kind == Kind::SV_ALL)
      last(Kind::VST_VLD) = std::max({last(Kind::VST_VLD), last(Kind::VST_ST), last(Kind::VS_ALL)});
  }

  void join(const Order &other) {
    for (unsigned pipe = 0; pipe < pipeCount; ++pipe)
      advance(clocks[pipe], other.clocks[pipe]);
    advance(fences, other.fences);
    for (auto &[flag, clock] : other.flags)
      advance(flags[flag], clock);
    for (auto &[buffer, clock] : other.buffers)
      advance(buffers[buffer], clock);
  }
};

/// An access, with where in the kernel's structure it stands.
struct Seen : Access {
  Time time;
  Operation *scope;
  /// The innermost side of a branch that holds it.
  Region *guard;
  bool onEveryTrip;
};

/// Whether the one is sure to run when the other does, or the other way round.
bool runTogether(Region *one, Region *other) {
  if (!one || !other || one->isAncestor(other) || other->isAncestor(one))
    return true;
  Operation *first = one->getParentOp(), *second = other->getParentOp();
  return first->getOperand(0) == second->getOperand(0) && one->getRegionNumber() == other->getRegionNumber() &&
         first->getBlock() == second->getBlock();
}

/// The `mem_bar` that orders two accesses within a scope, and the wider one that does too; none if they need none.
std::optional<std::pair<MemBarKind, MemBarKind>> getFences(const Access &first, const Access &second) {
  using Kind = MemBarKind;
  if (!first.scalar && !second.scalar && first.writes && !second.writes)
    return {{Kind::VST_VLD, Kind::VV_ALL}};
  if (!first.scalar && second.scalar)
    return {{!first.writes ? Kind::VLD_ST : second.writes ? Kind::VST_ST : Kind::VST_LD, Kind::VS_ALL}};
  if (first.scalar && !second.scalar && first.writes)
    return {{second.writes ? Kind::ST_VST : Kind::ST_VLD, Kind::SV_ALL}};
  return std::nullopt;
}

/// With unit flags the hardware itself orders a product and its write-back.
bool usesUnitFlags(const Access &access) {
  return access.space == AddressSpace::L0C && (access.op->hasAttr("unit_flag_mode") || access.op->hasAttr("unit_flag"));
}

class HazardFinder {
public:
  explicit HazardFinder(func::FuncOp kernel) {
    kernel.walk([&](Operation *op) {
      if (auto set = dyn_cast<SetFlagOp>(op))
        usedFlags.insert(Flag::of(set));
      else if (auto wait = dyn_cast<WaitFlagOp>(op))
        usedFlags.insert(Flag::of(wait));
    });
    visit(kernel.getBody());
    for (const Seen *read : earlyReads)
      if (read->onEveryTrip || !mayBeWritten(*read))
        warnUnwritten(*read);
  }

private:
  /// Accesses can meet only if they have the same key: a memory, and a root unless its address is known.
  using Key = std::pair<unsigned, Value>;
  /// Accesses of one kind, oldest first.
  using Trail = SmallVector<const Seen *>;

  //===- Going through the kernel -----------------------------------------===//

  void visit(Region &region) {
    for (Operation &op : region.getOps()) {
      ++now;
      if (auto loop = dyn_cast<scf::ForOp>(op)) {
        visitLoop(loop);
      } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
        visitBranch(branch);
      } else if (op.getNumRegions() != 0) {
        llvm::SaveAndRestore inside(scope, op.hasTrait<IsVectorScope>() ? &op : scope);
        visit(op.getRegion(0));
      } else if (op.getNumResults() != 0 || !synchronise(&op)) {
        for (Access &access : getAccesses(&op, analysis))
          visitAccess({std::move(access), now, scope, guard, onEveryTrip});
      }
    }
  }

  void visitLoop(scf::ForOp loop) {
    Time start = now;
    visit(loop.getRegion());
    if (nextTrip || analysis.getTripCount(loop).value_or(2) < 2)
      return;
    llvm::SaveAndRestore again(nextTrip, loop);
    llvm::SaveAndRestore since(horizon, start);
    // The last trip has no next one, so what that one orders does not hold after the loop.
    llvm::SaveAndRestore kept(order);
    visit(loop.getRegion());
  }

  void visitBranch(scf::IfOp branch) {
    llvm::SaveAndRestore steady(onEveryTrip, onEveryTrip && !variesByTrip(branch));
    llvm::SaveAndRestore side(guard, &branch.getThenRegion());
    Order other = order;
    visit(*guard);
    std::swap(order, other);
    guard = &branch.getElseRegion();
    visit(*guard);
    order.join(other);
  }

  bool synchronise(Operation *op) {
    if (auto set = dyn_cast<SetFlagOp>(op)) {
      order.flags[Flag::of(set)] = order.afterWorkOf(set.getSrcPipe(), now);
    } else if (auto wait = dyn_cast<WaitFlagOp>(op)) {
      // A wait that nothing has set has a warning of its own, so it counts as if it were set just now.
      auto known = order.flags.find(Flag::of(wait));
      order.learn(wait.getDstPipe(),
                  known != order.flags.end() ? known->second : order.afterWorkOf(wait.getSrcPipe(), now));
    } else if (auto barrier = dyn_cast<BarrierOp>(op)) {
      order.learn(Pipe::ALL, order.afterWorkOf(barrier.getPipe(), now));
    } else if (auto fence = dyn_cast<MemBarOp>(op)) {
      order.fence(fence.getKind(), now);
    } else if (auto release = dyn_cast<RlsBufOp>(op)) {
      advance(order.buffers[release.getBufId()],
              order.afterWorkOf(release.getMode() == 0 ? release.getOpType() : Pipe::ALL, now));
    } else if (auto take = dyn_cast<GetBufOp>(op)) {
      order.learn(take.getOpType(), order.buffers[take.getBufId()]);
    } else if (auto signal = dyn_cast<SyncWaitOp>(op)) {
      // The other core may have waited for anything of ours, and written anywhere.
      order.learn(signal.getPipe(), order.afterWorkOf(Pipe::ALL, now));
      otherCoreWrote = true;
    } else {
      return false;
    }
    return true;
  }

  void visitAccess(Seen access) {
    const Root &root = access.start.root;
    SmallVector<Trail, 2> &trails = history[{unsigned(access.space), root.address ? Value() : root.value}];
    // Latest first: the flag that orders the last access often orders those before it too.
    if (!nextTrip || access.onEveryTrip)
      for (const Trail &trail : llvm::reverse(trails))
        compare(trail, access);
    if (nextTrip)
      return;

    const Seen *kept = &seen.emplace_back(std::move(access));
    auto kind = [](const Seen *each) { return std::tuple(each->pipe, each->writes, each->scalar); };
    Trail *own = llvm::find_if(trails, [&](const Trail &trail) { return kind(trail.back()) == kind(kept); });
    if (own == trails.end())
      trails.emplace_back();
    else
      std::rotate(own, own + 1, trails.end());
    trails.back().push_back(kept);
    trackContents(*kept);
  }

  //===- Accesses that nothing orders -------------------------------------===//

  void compare(const Trail &trail, const Seen &second) {
    const Seen &latest = *trail.back();
    // A load of the scalar pipe is done before the next op is issued.
    if (!latest.writes && (!second.writes || latest.pipe == Pipe::S))
      return;
    Time done = std::max(horizon, order.of(second.pipe)[unsigned(latest.pipe)]);
    for (const Seen *first : llvm::reverse(ArrayRef(trail).take_back(lookBack))) {
      if (first->time <= done)
        return;
      bool oneLaunch = scope && first->scope == scope && (!nextTrip || scope->isAncestor(nextTrip));
      auto fences = oneLaunch ? getFences(*first, second) : std::nullopt;
      if (fences ? std::max(order.last(fences->first), order.last(fences->second)) > first->time
                 : first->pipe == second.pipe)
        return;
      if (!collide(*first, second))
        continue;
      // Go on as if the advice were taken, so that one omission gives one warning.
      if (fences) {
        warnUnfenced(*first, second, fences->first);
        order.last(fences->first) = now;
      } else {
        warnUnordered(*first, second);
        order.learn(second.pipe, order.afterWorkOf(first->pipe, now));
      }
      return;
    }
  }

  bool collide(const Seen &first, const Seen &second) {
    if ((nextTrip && !first.onEveryTrip) || usesUnitFlags(first) || usesUnitFlags(second))
      return false;
    return surelyOverlap(first, second, {nextTrip, first.onEveryTrip && second.onEveryTrip}, analysis) &&
           runTogether(first.guard, second.guard);
  }

  /// Starts a warning that names both accesses, unless the pair has had one.
  std::optional<InFlightDiagnostic> warnOfPair(const Seen &first, const Seen &second, StringRef code) {
    if (!warned.insert({second.op, unsigned(first.pipe)}).second)
      return std::nullopt;
    auto warning = report(second.op, code, DiagnosticSeverity::Warning);
    warning << quoted(second.op) << (second.writes ? " overwrites" : " reads") << " what " << quoted(first.op)
            << (first.writes ? " writes" : " reads") << (nextTrip ? " on the trip before" : "");
    warning.attachNote(first.op->getLoc()) << "it is " << (first.writes ? "written" : "read") << " here";
    return warning;
  }

  void warnUnfenced(const Seen &first, const Seen &second, MemBarKind kind) {
    if (auto warning = warnOfPair(first, second, "missing-mem-bar")) {
      *warning << ", with no `mem_bar` of kind " << stringifyMemBarKind(kind) << " between them";
      propose(*warning, first, second, {llvm::formatv("pto.mem_bar(pto.BarrierType.{0})", stringifyMemBarKind(kind))});
    }
  }

  void warnUnordered(const Seen &first, const Seen &second) {
    auto warning = warnOfPair(first, second, "pipe-hazard");
    if (!warning)
      return;
    *warning << ", with no flag from " << getPipeName(first.pipe) << " to " << getPipeName(second.pipe)
             << " between them";
    for (unsigned event = 0; event <= getMaxEnumValForEvent(); ++event)
      if (Flag flag{first.pipe, second.pipe, Event(event)}; !usedFlags.count(flag))
        return propose(*warning, first, second, {flag.call("set_flag"), flag.call("wait_flag")});
  }

  /// Proposes `calls` in the innermost block that holds both accesses, so that they run no more often than needed.
  void propose(InFlightDiagnostic &warning, const Seen &first, const Seen &second, ArrayRef<std::string> calls) {
    Block *block = second.op->getBlock();
    while (!block->findAncestorOpInBlock(*first.op) || (nextTrip && !block->getParentOp()->isAncestor(nextTrip)))
      block = block->getParentOp()->getBlock();
    Operation *earlier = block->findAncestorOpInBlock(*first.op), *later = block->findAncestorOpInBlock(*second.op);
    // Vectors may be live all through a scope, and an inferred one has no statement of its own.
    bool after = later->hasTrait<IsVectorScope>();
    Operation *anchor = after ? earlier : later;
    if (anchor->hasTrait<IsVectorScope>())
      return;
    // The statement must be one of the innermost procedure that holds both.
    SmallVector<Location> own = unfoldCalls(anchor->getLoc()),
                          other = unfoldCalls((after ? second : first).op->getLoc());
    while (own.size() > 1 && !other.empty() && own.back() == other.pop_back_val())
      own.pop_back();
    proposeInsertion(warning, own.back(), after, calls);
  }

  /// An op's own place, then the calls through which it was inlined.
  static SmallVector<Location> unfoldCalls(Location location) {
    SmallVector<Location> places;
    while (auto site = dyn_cast<CallSiteLoc>(location)) {
      places.push_back(site.getCallee());
      location = site.getCaller();
    }
    places.push_back(location);
    return places;
  }

  //===- Tiles that nothing has written -----------------------------------===//

  void trackContents(const Seen &access) {
    const Root &root = access.start.root;
    if (access.writes) {
      if (root.kind == Root::LocalTile)
        writtenTiles.insert(root.value);
      else if (root.kind == Root::Absolute || root.kind == Root::Unknown)
        writtenAnywhere.insert(access.space);
    } else if (root.kind == Root::LocalTile && !root.value.getDefiningOp()->hasAttr(marks::fixed) &&
               !mayBeWritten(access)) {
      earlyReads.push_back(&access);
    }
  }

  bool mayBeWritten(const Access &read) const {
    return otherCoreWrote || writtenAnywhere.contains(read.space) || writtenTiles.contains(read.start.root.value);
  }

  void warnUnwritten(const Access &read) {
    Value tile = read.start.root.value;
    if (!unwrittenTiles.insert(tile).second)
      return;
    auto warning = report(read.op, "unwritten-tile", DiagnosticSeverity::Warning);
    warning << quoted(read.op) << " reads a tile that nothing has written";
    warning.attachNote(tile.getLoc()) << "the tile is made here, and holds whatever was left in its memory";
  }

  AddressAnalysis analysis;
  Order order;
  Time now = 0;
  Operation *scope = nullptr;
  Region *guard = nullptr;
  bool onEveryTrip = true;
  /// The loop that is being gone through again, and when its first trip began.
  scf::ForOp nextTrip;
  Time horizon = 0;

  std::deque<Seen> seen;
  DenseMap<Key, SmallVector<Trail, 2>> history;
  std::set<Flag> usedFlags;
  DenseSet<std::pair<Operation *, unsigned>> warned;

  DenseSet<Value> writtenTiles, unwrittenTiles;
  DenseSet<AddressSpace> writtenAnywhere;
  bool otherCoreWrote = false;
  SmallVector<const Seen *> earlyReads;
};

struct CheckHazardsPass : impl::CheckHazardsBase<CheckHazardsPass> {
  void runOnOperation() override {
    HazardFinder finder(getOperation());
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlir::pto
