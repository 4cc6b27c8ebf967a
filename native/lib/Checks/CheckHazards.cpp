// Finds accesses to one place that nothing orders, by a forward dataflow analysis over `Order`.
//
// It errs towards silence. Two accesses must be sure to overlap; where paths join, an order on either counts; and
// different parameters are taken to be different memory. A loop is gone through in up to three ways:
//
//   - once, for any one trip;
//   - a second time, to pair the accesses of that trip with those of the next;
//   - if several pipes work in it, through its first trips one by one, on which it is known whose turn a buffer has.

#include "HazardReporter.h"
#include "Order.h"
#include "vpto/Analysis/Overlap.h"
#include "vpto/Transforms/Passes.h"

#include "llvm/Support/SaveAndRestore.h"

#include <bitset>
#include <deque>

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKHAZARDS
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// How many earlier accesses of one pipe to one root an access is compared with. This keeps the analysis linear.
constexpr size_t lookBack = 32;

/// Where in the kernel's structure an op stands.
struct Position {
  Operation *scope = nullptr;
  /// The innermost side of a branch that holds it.
  Region *guard = nullptr;
  /// The innermost loop around it that synchronises.
  Operation *synchronisingLoop = nullptr;
  bool onEveryTrip = true;
  /// From 1, in a loop that is gone through trip by trip.
  unsigned trip = 0;

  /// An op that skips trips of a loop may skip the first and the last, and be ordered by what the other trips do.
  bool isShieldedFrom(Operation *other) const {
    return !onEveryTrip && synchronisingLoop && !synchronisingLoop->isAncestor(other);
  }
};

struct Seen : Access, Position {
  Time time;
};

/// The accesses so far, so that those that can meet are together.
class History {
public:
  /// Accesses of one kind, oldest first.
  using Trail = SmallVector<const Seen *>;

  /// Those to the same memory and root as `access`. The trail of the latest comes last.
  SmallVectorImpl<Trail> &getTrails(const Access &access) {
    const Root &root = access.start.root;
    return trails[{unsigned(access.space), root.address ? Value() : root.value}];
  }

  void add(Seen access) {
    const Seen *kept = &accesses.emplace_back(std::move(access));
    SmallVectorImpl<Trail> &all = getTrails(*kept);
    auto kind = [](const Seen *each) { return std::tuple(each->pipe, each->writes, each->scalar); };
    Trail *own = llvm::find_if(all, [&](const Trail &trail) { return kind(trail.back()) == kind(kept); });
    if (own == all.end())
      all.emplace_back();
    else
      std::rotate(own, own + 1, all.end());
    all.back().push_back(kept);
  }

private:
  std::deque<Seen> accesses;
  DenseMap<std::pair<unsigned, Value>, SmallVector<Trail, 2>> trails;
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
  explicit HazardFinder(func::FuncOp kernel) : reporter(kernel) {
    survey(kernel);
    visit(kernel.getBody());
  }

private:
  /// What an op holds.
  struct Contents {
    std::bitset<getMaxEnumValForPipe() + 1> pipes;
    bool synchronises = false;
  };

  /// The loop that is being gone through a second time, and when its first trip began.
  struct NextTrip {
    scf::ForOp loop;
    Time start = 0;
  };

  /// The same for a loop that is being gone through trip by trip.
  struct Stepping {
    scf::ForOp loop;
    Time start;
    AddressAnalysis *trip = nullptr;
    /// Of these trips alone, and forgotten after them.
    History history = {};
  };

  Contents survey(Operation *op) {
    Contents all;
    all.synchronises = Order::isSynchronising(op);
    if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<PtrType>))
      if (auto issued = dyn_cast<PipeOpInterface>(op))
        all.pipes.set(unsigned(getPipe(issued)));
    for (Region &region : op->getRegions()) {
      for (Operation &inner : region.getOps()) {
        Contents part = survey(&inner);
        all.pipes |= part.pipes;
        all.synchronises |= part.synchronises;
      }
    }
    if (isa<scf::ForOp>(op))
      loops[op] = all;
    return all;
  }

  //===- Going through the kernel -----------------------------------------===//

  AddressAnalysis &getCurrentAnalysis() { return stepping ? *stepping->trip : analysis; }

  void visit(Region &region) {
    for (Operation &op : region.getOps()) {
      ++now;
      if (auto loop = dyn_cast<scf::ForOp>(op)) {
        visitLoop(loop);
      } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
        visitBranch(branch);
      } else if (op.getNumRegions() != 0) {
        llvm::SaveAndRestore inside(position.scope, op.hasTrait<IsVectorScope>() ? &op : position.scope);
        visit(op.getRegion(0));
      } else if (Order::isSynchronising(&op)) {
        order.synchronise(&op, now);
      } else {
        for (Access &access : getAccesses(&op, getCurrentAnalysis()))
          visitAccess({std::move(access), position, now});
      }
    }
  }

  void visitLoop(scf::ForOp loop) {
    int64_t trips = getCurrentAnalysis().getTripCount(loop).value_or(2);
    if (trips == 0)
      return;
    Contents contents = loops.at(loop);
    llvm::SaveAndRestore outside(position);
    // As with `range(i)`: such a loop is empty on some trip of the loop around it.
    if (std::optional<Linear> span = getCurrentAnalysis().getSpan(loop))
      position.onEveryTrip &= llvm::none_of(span->terms, [](const Term &term) { return bool(term.loop); });
    if (contents.synchronises)
      position.synchronisingLoop = loop;
    if (nextTrip.loop || stepping || trips == 1)
      return visit(loop.getRegion());

    Time start = now;
    std::optional<Order> atStart = contents.pipes.count() > 1 ? std::optional(order) : std::nullopt;
    visit(loop.getRegion());
    // The last trip has no next one, so what later visits order does not hold after the loop.
    llvm::SaveAndRestore kept(order);
    {
      llvm::SaveAndRestore again(nextTrip, NextTrip{loop, start});
      visit(loop.getRegion());
    }
    if (!atStart)
      return;
    order = std::move(*atStart);
    stepping = Stepping{loop, start};
    analysis.forEachFirstTrip(loop, [&](AddressAnalysis &trip) {
      stepping->trip = &trip;
      ++position.trip;
      visit(loop.getRegion());
    });
    stepping.reset();
  }

  void visitBranch(scf::IfOp branch) {
    if (Region *side = getCurrentAnalysis().getSideTaken(branch))
      return visit(*side);
    llvm::SaveAndRestore outside(position);
    position.onEveryTrip &= !variesByTrip(branch.getCondition());
    Order other = order;
    for (Region &side : branch->getRegions()) {
      std::swap(order, other);
      position.guard = &side;
      visit(side);
    }
    order.join(other);
  }

  void visitAccess(Seen access) {
    if (stepping) {
      compareWith(stepping->history, now, access);
      compareWith(history, stepping->start, access);
      stepping->history.add(std::move(access));
    } else {
      compareWith(history, now, access);
      if (!nextTrip.loop)
        history.add(std::move(access));
    }
  }

  //===- Accesses that nothing orders -------------------------------------===//

  void compareWith(History &earlier, Time until, const Seen &second) {
    // Latest first: the flag that orders the last access often orders those before it too.
    for (ArrayRef<const Seen *> trail : llvm::reverse(earlier.getTrails(second))) {
      auto end = llvm::partition_point(trail, [&](const Seen *each) { return each->time <= until; });
      for (const Seen *first : llvm::reverse(ArrayRef(trail.begin(), end).take_back(lookBack)))
        if (settle(*first, second))
          break;
    }
  }

  /// Warns if the two race. True if they are in order now, as those before `first` in its trail then are too.
  bool settle(const Seen &first, const Seen &second) {
    // A load of the scalar pipe is done before the next op is issued.
    if (!first.writes && (!second.writes || first.pipe == Pipe::S))
      return true;
    if (first.time <= std::max(nextTrip.start, order.getDoneBefore(first.pipe, second.pipe)))
      return true;

    Hazard hazard{first, second, nextTrip.loop, nextTrip.loop ? 1u : 0u};
    if (first.trip != 0 && first.trip != second.trip) {
      hazard.crossedLoop = stepping->loop;
      hazard.trips = second.trip - first.trip;
    }
    bool oneLaunch = second.scope && first.scope == second.scope &&
                     (!hazard.crossedLoop || second.scope->isAncestor(hazard.crossedLoop));
    auto fences = oneLaunch ? getFences(first, second) : std::nullopt;
    if (fences ? std::max(order.getLastFence(fences->first), order.getLastFence(fences->second)) > first.time
               : first.pipe == second.pipe)
      return true;
    if (!collide(first, second, hazard.crossedLoop))
      return false;

    // Go on as if the advice were taken, so that one omission gives one warning.
    if (fences) {
      reporter.warnUnfenced(hazard, fences->first);
      order.fence(fences->first, now);
    } else {
      reporter.warnUnordered(hazard);
      order.handOver(first.pipe, second.pipe, now);
    }
    return true;
  }

  bool collide(const Seen &first, const Seen &second, scf::ForOp crossedLoop) {
    bool onEveryTrip = first.onEveryTrip && second.onEveryTrip;
    if ((crossedLoop && !onEveryTrip) || first.isShieldedFrom(second.op) || second.isShieldedFrom(first.op))
      return false;
    return surelyOverlap(first, second, {crossedLoop, onEveryTrip}, analysis) &&
           runTogether(first.guard, second.guard) && !usesUnitFlags(first) && !usesUnitFlags(second);
  }

  AddressAnalysis analysis;
  DenseMap<Operation *, Contents> loops;
  HazardReporter reporter;

  Time now = 0;
  Position position;
  Order order;
  History history;
  NextTrip nextTrip;
  std::optional<Stepping> stepping;
};

struct CheckHazardsPass : impl::CheckHazardsBase<CheckHazardsPass> {
  void runOnOperation() override {
    HazardFinder finder(getOperation());
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlir::pto
