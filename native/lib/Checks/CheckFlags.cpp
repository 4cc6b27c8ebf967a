// Counts the sets and waits of each flag over the kernel's structure.
//
// A pipelined loop often sets under one condition and waits under another, and the two make up for each other in ways
// that no count shows. So an uneven branch or loop is reported only if it is the flag's only one. But the first
// trips of such a loop can often be counted exactly, and show a wait that lacks its first set.

#include "Flag.h"
#include "vpto/Analysis/Addresses.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKFLAGS
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// What a stretch of code does to one flag.
struct Tally {
  Operation *lastSet = nullptr, *lastWait = nullptr;
  /// Sets less waits: at the end, and where that is least before anything leaves it in doubt.
  int64_t net = 0, lowest = 0;
  Operation *waitAtLowest = nullptr;

  /// A loop or branch whose sets and waits differ in number, and one of those that are too many.
  struct Uneven {
    Operation *around = nullptr, *surplus = nullptr;
  } uneven;
  /// How many of them leave the count unknown.
  unsigned doubts = 0;

  static Tally of(SetFlagOp set) { return {set, nullptr, 1, 0, nullptr, {}}; }
  static Tally of(WaitFlagOp wait) { return {nullptr, wait, -1, -1, wait, {}}; }

  Operation *getSurplus() const { return net > 0 ? lastSet : lastWait; }

  void setLowest(int64_t count, Operation *wait) {
    lowest = count;
    waitAtLowest = wait;
  }

  /// Takes in all of `other` but its counts.
  void note(const Tally &other) {
    lastSet = other.lastSet ? other.lastSet : lastSet;
    lastWait = other.lastWait ? other.lastWait : lastWait;
    if (other.doubts > doubts || !uneven.around)
      uneven = other.uneven;
    doubts += other.doubts;
  }

  void append(const Tally &next) {
    if (doubts == 0 && net + next.lowest < lowest)
      setLowest(net + next.lowest, next.waitAtLowest);
    note(next);
    net = std::clamp(net + next.net, -largestNumber, largestNumber);
  }

  void doubt(Uneven reason, unsigned weight) {
    uneven = reason;
    doubts += weight;
    net = lowest = 0;
  }
};

using Tallies = std::map<Flag, Tally>;

void appendAll(Tallies &all, const Tallies &next) {
  for (auto &[flag, tally] : next)
    all[flag].append(tally);
}

class FlagCounter {
public:
  explicit FlagCounter(AddressAnalysis &analysis) : analysis(analysis) {}

  Tallies count(Region &region) {
    Tallies all;
    for (Operation &op : region.getOps()) {
      if (auto set = dyn_cast<SetFlagOp>(op))
        all[Flag::of(set)].append(Tally::of(set));
      else if (auto wait = dyn_cast<WaitFlagOp>(op))
        all[Flag::of(wait)].append(Tally::of(wait));
      else if (auto loop = dyn_cast<scf::ForOp>(op))
        appendAll(all, countLoop(loop));
      else if (auto branch = dyn_cast<scf::IfOp>(op))
        appendAll(all, countBranch(branch));
      else if (op.getNumRegions() != 0)
        appendAll(all, count(op.getRegion(0)));
    }
    return all;
  }

private:
  Tallies countLoop(scf::ForOp loop) {
    std::optional<int64_t> trips = analysis.getTripCount(loop);
    if (trips == 0 && analysis.isForOneTrip())
      return {};
    Tallies all = count(loop.getRegion()), firstTrips;
    if (!analysis.isForOneTrip() && llvm::any_of(all, [](const auto &entry) { return entry.second.doubts != 0; }))
      analysis.forEachFirstTrip(
          loop, [&](AddressAnalysis &trip) { appendAll(firstTrips, FlagCounter(trip).count(loop.getRegion())); });

    for (auto &[flag, tally] : all) {
      bool doubtful = tally.doubts != 0;
      repeat(tally, loop, trips);
      auto first = firstTrips.find(flag);
      if (!doubtful || first == firstTrips.end())
        continue;
      if (trips && *trips <= AddressAnalysis::firstTrips && first->second.doubts == 0)
        tally = first->second;
      else
        tally.setLowest(first->second.lowest, first->second.waitAtLowest);
    }
    return all;
  }

  static void repeat(Tally &body, scf::ForOp loop, std::optional<int64_t> trips) {
    if (body.net == 0)
      return;
    if (!trips || *trips == 0)
      return body.doubt({loop, body.getSurplus()}, 1);
    if (body.doubts == 0) {
      body.uneven = {loop, body.getSurplus()};
      body.lowest += std::min<int64_t>(0, clampedProduct(body.net, *trips - 1));
    }
    body.net = clampedProduct(body.net, *trips);
  }

  Tallies countBranch(scf::IfOp branch) {
    if (Region *side = analysis.getSideTaken(branch))
      return count(*side);
    Tallies all = count(branch.getThenRegion()), otherwise = count(branch.getElseRegion());
    for (auto &[flag, tally] : otherwise)
      all.try_emplace(flag);
    for (auto &[flag, tally] : all)
      choose(tally, otherwise[flag], branch);
    return all;
  }

  static void choose(Tally &one, const Tally &other, scf::IfOp branch) {
    bool varies = variesByTrip(branch.getCondition());
    Tally own = one;
    one.note(other);
    if (own.net != other.net) {
      const Tally &further = std::abs(own.net) > std::abs(other.net) ? own : other;
      // One that changes from trip to trip may make up for itself.
      one.doubt({branch, further.getSurplus()}, varies ? 2 : 1);
    } else if (varies ? other.lowest > own.lowest : other.lowest < own.lowest) {
      one.setLowest(other.lowest, other.waitAtLowest);
    }
  }

  AddressAnalysis &analysis;
};

/// Whether the two differ by one slip: the event, one pipe, or the order of the pipes.
bool areAlike(Flag one, Flag other) {
  int differences = (one.from != other.from) + (one.to != other.to) + (one.event != other.event);
  return differences == 1 || (one.from == other.to && one.to == other.from && one.event == other.event);
}

void reportNeverSet(Flag flag, Operation *wait, Tallies &all) {
  auto warning = reportWarning(wait, "unset-flag");
  warning << "nothing in this kernel sets " << flag.describe() << ", so " << getPipeName(flag.to)
          << " waits for ever unless the caller does";
  auto meant = llvm::find_if(all, [&](const auto &entry) {
    return entry.second.lastSet && !entry.second.lastWait && areAlike(flag, entry.first);
  });
  if (meant == all.end())
    return proposeInsertion(warning, wait->getLoc(), /*after=*/false, {flag.call("set_flag")});
  warning.attachNote(meant->second.lastSet->getLoc())
      << "this sets " << meant->first.describe() << ", which nothing awaits";
  // One slip, one warning.
  meant->second = {};
}

void reportNeverAwaited(Flag flag, Operation *set) {
  auto warning = reportWarning(set, "unawaited-flag");
  warning << "nothing in this kernel awaits " << flag.describe() << ", so it is still set when the kernel ends";
  proposeInsertion(warning, set->getLoc(), /*after=*/true, {flag.call("wait_flag")});
}

void reportUneven(Flag flag, const Tally &tally) {
  auto [around, surplus] = tally.uneven;
  bool isSet = isa<SetFlagOp>(surplus);
  auto warning = reportWarning(surplus, "unbalanced-flag");
  warning << flag.describe() << " is " << (isSet ? "set" : "awaited");
  if (isa<scf::ForOp>(around))
    warning << " more often than it is " << (isSet ? "awaited" : "set") << " on each trip of this loop";
  else
    warning << " more often on this side of the branch than on the other";
  warning.attachNote((isSet ? tally.lastWait : tally.lastSet)->getLoc())
      << "it is " << (isSet ? "awaited" : "set") << " here";
}

void reportMiscount(Flag flag, const Tally &tally) {
  if (tally.doubts == 1 || (tally.doubts == 0 && tally.net != 0 && tally.uneven.around)) {
    reportUneven(flag, tally);
  } else if (tally.lowest < 0) {
    auto warning = reportWarning(tally.waitAtLowest, "unset-flag");
    warning << flag.describe() << " is not set when this wait is reached";
    warning.attachNote(tally.lastSet->getLoc()) << "it is set here";
  } else if (tally.doubts == 0 && tally.net > 0) {
    auto warning = reportWarning(tally.lastSet, "unawaited-flag");
    warning << flag.describe() << " is set more often than it is awaited, so it is still set when the kernel ends";
    warning.attachNote(tally.lastWait->getLoc()) << "the last wait";
  }
}

struct CheckFlagsPass : impl::CheckFlagsBase<CheckFlagsPass> {
  void runOnOperation() override {
    AddressAnalysis analysis;
    Tallies all = FlagCounter(analysis).count(getOperation().getBody());
    for (auto &[flag, tally] : all)
      if (tally.lastWait && !tally.lastSet)
        reportNeverSet(flag, tally.lastWait, all);
    for (auto &[flag, tally] : all) {
      if (tally.lastSet && tally.lastWait)
        reportMiscount(flag, tally);
      else if (tally.lastSet)
        reportNeverAwaited(flag, tally.lastSet);
    }
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlir::pto
