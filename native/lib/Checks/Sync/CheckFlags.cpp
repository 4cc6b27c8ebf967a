// Checks that the `set_flag` and `wait_flag` ops of each flag alternate.
//
// They are first counted over the structured control flow, which can name the branch or loop that is unbalanced. A
// software-pipelined loop often sets a flag under one condition and waits under another, and the two cancel out in ways
// that such counting cannot show. So an unbalanced branch or loop is reported only if it is the only one for that flag.
// The remaining flags, and those whose event is chosen at run time, are counted along the traces of `Executions`.

#include "Executions.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include <map>
#include <set>

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKFLAGS
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// The effect of a sequence of ops on one flag.
struct FlagBalance {
  Operation *lastSet = nullptr, *lastWait = nullptr;
  /// Sets minus waits: the final value, and its minimum up to the point where the count becomes unknown.
  int64_t net = 0, minimum = 0;
  Operation *waitAtMinimum = nullptr;

  /// A loop or branch with different numbers of sets and waits, and one of the excess ops in it.
  struct Imbalance {
    Operation *regionOp = nullptr, *excessOp = nullptr;
  } imbalance;
  /// The number of imbalances that make the count unknown.
  unsigned unknowns = 0;

  static FlagBalance of(SetFlagOp set) { return {set, nullptr, 1, 0, nullptr, {}}; }
  static FlagBalance of(WaitFlagOp wait) { return {nullptr, wait, -1, -1, wait, {}}; }

  Operation *getExcessOp() const { return net > 0 ? lastSet : lastWait; }

  void setMinimum(int64_t count, Operation *wait) {
    minimum = count;
    waitAtMinimum = wait;
  }

  /// Merges everything from `other` except `net` and `minimum`.
  void mergeOps(const FlagBalance &other) {
    lastSet = other.lastSet ? other.lastSet : lastSet;
    lastWait = other.lastWait ? other.lastWait : lastWait;
    if (other.unknowns > unknowns || !imbalance.regionOp)
      imbalance = other.imbalance;
    unknowns += other.unknowns;
  }

  void append(const FlagBalance &next) {
    if (unknowns == 0 && net + next.minimum < minimum)
      setMinimum(net + next.minimum, next.waitAtMinimum);
    mergeOps(next);
    net = std::clamp(net + next.net, -maxMagnitude, maxMagnitude);
  }

  void markUnknown(Imbalance reason, unsigned weight) {
    imbalance = reason;
    unknowns += weight;
    net = minimum = 0;
  }
};

using FlagBalances = std::map<Flag, FlagBalance>;

void appendAll(FlagBalances &balances, const FlagBalances &next) {
  for (auto &[flag, balance] : next)
    balances[flag].append(balance);
}

class FlagCounter {
public:
  FlagCounter(AddressAnalysis &analysis, KernelKind unit) : analysis(analysis), unit(unit) {}

  FlagBalances count(Region &region) {
    FlagBalances balances;
    for (Operation &op : region.getOps()) {
      if (auto set = dyn_cast<SetFlagOp>(op))
        balances[Flag::of(set)].append(FlagBalance::of(set));
      else if (auto wait = dyn_cast<WaitFlagOp>(op))
        balances[Flag::of(wait)].append(FlagBalance::of(wait));
      else if (auto loop = dyn_cast<scf::ForOp>(op))
        appendAll(balances, countLoop(loop));
      else if (auto branch = dyn_cast<scf::IfOp>(op))
        appendAll(balances, countBranch(branch));
      else if (op.getNumRegions() != 0 && runsOn(&op, unit))
        appendAll(balances, count(op.getRegion(0)));
    }
    return balances;
  }

private:
  FlagBalances countLoop(scf::ForOp loop) {
    std::optional<int64_t> tripCount = analysis.getTripCount(loop);
    FlagBalances balances = count(loop.getRegion());
    for (auto &[flag, balance] : balances)
      applyTripCount(balance, loop, tripCount);
    return balances;
  }

  static void applyTripCount(FlagBalance &body, scf::ForOp loop, std::optional<int64_t> tripCount) {
    if (body.net == 0)
      return;
    if (!tripCount || *tripCount == 0)
      return body.markUnknown({loop, body.getExcessOp()}, 1);
    if (body.unknowns == 0) {
      body.imbalance = {loop, body.getExcessOp()};
      body.minimum += std::min<int64_t>(0, saturatingMul(body.net, *tripCount - 1));
    }
    body.net = saturatingMul(body.net, *tripCount);
  }

  FlagBalances countBranch(scf::IfOp branch) {
    FlagBalances balances = count(branch.getThenRegion()), elseBalances = count(branch.getElseRegion());
    for (auto &[flag, balance] : elseBalances)
      balances.try_emplace(flag);
    for (auto &[flag, balance] : balances)
      joinBranches(balance, elseBalances[flag], branch);
    return balances;
  }

  static void joinBranches(FlagBalance &joined, const FlagBalance &other, scf::IfOp branch) {
    bool isLoopVariant = isDefinedInLoop(branch.getCondition());
    FlagBalance original = joined;
    joined.mergeOps(other);
    if (original.net != other.net) {
      const FlagBalance &larger = std::abs(original.net) > std::abs(other.net) ? original : other;
      // A loop-variant branch may balance out across iterations, so it counts twice and is never reported.
      joined.markUnknown({branch, larger.getExcessOp()}, isLoopVariant ? 2 : 1);
    } else if (isLoopVariant ? other.minimum > original.minimum : other.minimum < original.minimum) {
      joined.setMinimum(other.minimum, other.waitAtMinimum);
    }
  }

  AddressAnalysis &analysis;
  KernelKind unit;
};

/// Returns true if the flags differ only in the event, in one pipe, or in the order of the pipes.
bool isLikelyTypo(Flag one, Flag other) {
  int differences = (one.from != other.from) + (one.to != other.to) + (one.event != other.event);
  return differences == 1 || (one.from == other.to && one.to == other.from && one.event == other.event);
}

void reportNeverSet(Flag flag, Operation *wait, FlagBalances &balances) {
  auto warning = reportWarning(wait, "unset-flag");
  warning << "nothing in this kernel sets " << flag.describe() << ", so " << getPipeName(flag.to) << " waits forever"
          << (isFromPtodsl(wait) ? "" : " unless the caller sets it");
  auto intended = llvm::find_if(balances, [&](const auto &entry) {
    return entry.second.lastSet && !entry.second.lastWait && isLikelyTypo(flag, entry.first);
  });
  if (intended == balances.end())
    return attachFixIt(warning, wait->getLoc(), /*after=*/false, {flag.formatCall("set_flag", wait)});
  warning.attachNote(intended->second.lastSet->getLoc())
      << "this sets " << intended->first.describe() << ", which is never awaited";
  // Suppress the second warning for the same typo.
  intended->second = {};
}

void reportNeverAwaited(Flag flag, Operation *set) {
  auto warning = reportWarning(set, "unawaited-flag");
  warning << "nothing in this kernel awaits " << flag.describe() << ", so it is still set when the kernel ends";
  attachFixIt(warning, set->getLoc(), /*after=*/true, {flag.formatCall("wait_flag", set)});
}

void reportImbalance(Flag flag, const FlagBalance &balance) {
  auto [regionOp, excessOp] = balance.imbalance;
  bool isSet = isa<SetFlagOp>(excessOp);
  auto warning = reportWarning(excessOp, "unbalanced-flag");
  warning << flag.describe() << " is " << (isSet ? "set" : "awaited");
  if (isa<scf::ForOp>(regionOp))
    warning << " more often than it is " << (isSet ? "awaited" : "set") << " on each iteration of this loop";
  else
    warning << " more often in this branch than in the other";
  warning.attachNote((isSet ? balance.lastWait : balance.lastSet)->getLoc())
      << "it is " << (isSet ? "awaited" : "set") << " here";
}

InFlightDiagnostic reportUnset(Flag flag, Operation *wait, Operation *set) {
  InFlightDiagnostic warning = reportWarning(wait, "unset-flag");
  warning << flag.describe() << " is not set when this wait is reached";
  if (set)
    warning.attachNote(set->getLoc()) << "it is set here";
  return warning;
}

InFlightDiagnostic reportUnawaited(Flag flag, Operation *set, Operation *wait) {
  InFlightDiagnostic warning = reportWarning(set, "unawaited-flag");
  warning << flag.describe() << " is set more often than it is awaited, so it is still set when the kernel ends";
  if (wait)
    warning.attachNote(wait->getLoc()) << "the last wait is here";
  return warning;
}

InFlightDiagnostic reportSetTwice(Flag flag, Operation *set, Operation *earlier) {
  InFlightDiagnostic warning = reportWarning(set, "flag-set-twice");
  warning << flag.describe() << " is set again before it is awaited, so one signal may be lost; use another event, or "
          << "move a `" << flag.formatCall("wait_flag", set) << "` between the two";
  warning.attachNote(earlier->getLoc()) << "it is first set here"
                                        << (set == earlier ? ", in an earlier iteration" : "");
  return warning;
}

/// Returns true if it reports the flag.
bool reportCountMismatch(Flag flag, const FlagBalance &balance) {
  if (balance.unknowns == 1 || (balance.unknowns == 0 && balance.net != 0 && balance.imbalance.regionOp))
    reportImbalance(flag, balance);
  else if (balance.minimum < 0)
    reportUnset(flag, balance.waitAtMinimum, balance.lastSet);
  else if (balance.unknowns == 0 && balance.net > 0)
    reportUnawaited(flag, balance.lastSet, balance.lastWait);
  else
    return false;
  return true;
}

/// Reports what counting over the control flow proves, and returns the flags that need no further check.
std::set<Flag> checkBalances(func::FuncOp kernel, KernelKind unit) {
  AddressAnalysis analysis;
  FlagBalances balances = FlagCounter(analysis, unit).count(kernel.getBody());
  if (!balances.empty())
    kernel.walk([&](Operation *op) {
      if (std::optional<SyncOp> sync = SyncOp::of(op); sync && sync->isFlag() && sync->dynamicId && runsOn(op, unit))
        for (unsigned event = 0; event <= getMaxEnumValForEvent(); ++event)
          balances.erase({sync->from, sync->to, Event(event)});
    });

  std::set<Flag> reported;
  for (auto &[flag, balance] : balances)
    if (!balance.lastSet || !balance.lastWait)
      reported.insert(flag);
  for (auto &[flag, balance] : balances)
    if (balance.lastWait && !balance.lastSet)
      reportNeverSet(flag, balance.lastWait, balances);
  for (auto &[flag, balance] : balances) {
    if (balance.lastSet && !balance.lastWait)
      reportNeverAwaited(flag, balance.lastSet);
    else if (balance.lastSet && reportCountMismatch(flag, balance))
      reported.insert(flag);
  }
  return reported;
}

/// Reports the first misuse of each flag that is not in `reported`, and adds the flag to it.
void checkTrace(const Executions &executions, const Execution &execution, std::set<Flag> &reported) {
  struct State {
    bool isSet = false;
    Operation *lastSet = nullptr, *lastWait = nullptr;
  };
  auto finish = [&](InFlightDiagnostic warning) {
    if (!executions.attachInputs(warning, execution))
      warning.attachNote() << "this happens only on some paths";
  };
  const std::vector<TraceEvent> &events = execution.trace.events;
  auto findAnySet = [&](Flag flag) {
    auto set = llvm::find_if(events, [&](const TraceEvent &event) {
      return event.sync && event.sync->kind == SyncOp::SetFlag && event.sync->getFlag() == flag;
    });
    return set == events.end() ? nullptr : set->op;
  };

  std::map<Flag, State> states;
  for (const TraceEvent &event : events) {
    if (event.isGap())
      return;
    if (!event.sync || !event.sync->isFlag())
      continue;
    Flag flag = event.sync->getFlag();
    State &state = states[flag];
    bool sets = event.sync->kind == SyncOp::SetFlag;
    if (sets == state.isSet && reported.insert(flag).second)
      finish(sets ? reportSetTwice(flag, event.op, state.lastSet) : reportUnset(flag, event.op, findAnySet(flag)));
    state.isSet = sets;
    (sets ? state.lastSet : state.lastWait) = event.op;
  }
  for (auto &[flag, state] : states)
    if (state.isSet && reported.insert(flag).second)
      finish(reportUnawaited(flag, state.lastSet, state.lastWait));
}

struct CheckFlagsPass : impl::CheckFlagsBase<CheckFlagsPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    // Each of the two is shared with another pass.
    const Executions &executions = hasSections(kernel) ? getAnalysis<SyncExecutions>() : getAnalysis<Executions>();
    for (KernelKind unit : getUnitsToCheck(kernel)) {
      std::set<Flag> reported = checkBalances(kernel, unit);
      for (const Execution &execution : executions.all)
        if (execution.input.isTypical && getUnit(execution.core) == unit)
          checkTrace(executions, execution, reported);
    }
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlir::pto
