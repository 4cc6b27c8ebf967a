// Long loops are accelerated. Once two consecutive periods of iterations have taken the same path and changed the
// iter_args equally, every value is an affine function of the period's number until a `PathConstraint` fails. The
// periods up to there are skipped, so a prologue, an epilogue and a change of path in between are all executed.

#include "Trace.h"

#include "PackedFields.h"
#include "vpto/Dialect/Ops/Writeback.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/SaveAndRestore.h"

#include <map>

namespace mlir::pto {
namespace {

constexpr int64_t maxPeriod = 12, minSkippedIterations = 4;
/// A loop that has not ended after this many executed iterations is abandoned.
constexpr int64_t maxExecutedIterations = 48;
/// Enough to compare two consecutive iterations, neither of which is the first.
constexpr int64_t minExecutedIterations = 3;
/// Enough for an ordering to pass through every pipe, if each flag is awaited one period after it is set.
constexpr int64_t maxReplayedPeriods = 3;

/// Returns the number of further periods for which a constraint holds, given its values in the last two.
int64_t getRemainingPeriods(const PathConstraint &before, const PathConstraint &last) {
  if (before.op != last.op || before.kind != last.kind)
    return 0;
  int64_t slope = last.first - before.first;
  bool sameSecond = before.second == last.second;
  switch (last.kind) {
  case PathConstraint::Constant:
    return slope == 0 && sameSecond ? maxMagnitude : 0;
  case PathConstraint::Product:
    return slope == 0 || sameSecond ? maxMagnitude : 0;
  case PathConstraint::Sign:
    if ((before.first < 0) != (last.first < 0) || (before.first > 0) != (last.first > 0))
      return 0;
    return slope == 0 || (slope > 0) == (last.first > 0) ? maxMagnitude : (std::abs(last.first) - 1) / std::abs(slope);
  case PathConstraint::Quotient: {
    if (!sameSecond || slope % last.second == 0)
      return sameSecond ? maxMagnitude : 0;
    int64_t remainder = llvm::mod(last.first, last.second);
    if (remainder - llvm::mod(before.first, last.second) != slope)
      return 0;
    // Every slot of a small ring buffer is worth executing.
    if (last.second <= maxPeriod * std::abs(slope))
      return 0;
    return (slope > 0 ? last.second - 1 - remainder : remainder) / std::abs(slope);
  }
  }
  llvm_unreachable("unknown kind of constraint");
}

class Tracer {
public:
  Tracer(const Slice &slice, const InputValues &inputs, UnknownBranches unknownBranches, Core core)
      : evaluator(slice, inputs, core), core(core), unknownBranches(unknownBranches),
        maxOps(30'000 + 16 * slice.size()) {
    for (auto [argument, input] : slice.scalarArguments)
      values[argument] = evaluator.getInput(input);
    for (auto [argument, object] : slice.pointerArguments)
      values[argument] = {0, 0, 0, object};
    run(slice.body);
  }

  Trace trace;

private:
  /// The state at the start of an iteration.
  struct Checkpoint {
    SmallVector<ConcolicValue, 2> iterArgs;
    size_t constraintCount, eventCount;
  };

  ConcolicValue get(Value value) {
    auto found = values.find(value);
    return found == values.end() ? evaluator.createUnknown() : found->second;
  }

  void set(Value value, ConcolicValue computed) { values[value] = computed; }

  void requireConstant(Operation *op, int64_t number) {
    evaluator.constraints.push_back({PathConstraint::Constant, op, number});
  }

  void addGap(const SliceOp &op) {
    if (op.containsSync || op.sync)
      trace.events.push_back({op.op});
  }

  void run(ArrayRef<const SliceOp *> ops) {
    trace.executedOps += ops.size();
    for (const SliceOp *op : ops) {
      if (op->op->getNumRegions() != 0)
        runRegionOp(*op);
      else if (op->sync)
        runSyncOp(*op);
      for (const MemoryAccess &access : op->accesses)
        runAccess(access);
      if (op->opcode != Opcode::None)
        set(op->op->getResults().back(), evaluator.evaluate(*op, [&](Value value) { return get(value); }));
    }
  }

  void runRegionOp(const SliceOp &op) {
    if (auto loop = dyn_cast<scf::ForOp>(op.op))
      return runLoop(op, loop);
    if (auto branch = dyn_cast<scf::IfOp>(op.op))
      return runBranch(op, branch);
    if (isSection(op.op) && !runsOn(op.op, getUnit(core)))
      return;
    llvm::SaveAndRestore launchGuard(launch, op.op->hasTrait<IsVectorScope>() ? ++lastId : launch);
    run(op.regions[0]);
  }

  void runSyncOp(const SliceOp &op) {
    SyncOp sync = *op.sync;
    if (sync.dynamicId) {
      ConcolicValue id = get(sync.dynamicId);
      requireConstant(op.op, id.number);
      // An ID that the caller chooses may or may not equal the others.
      if (id.inputs != 0)
        return addGap(op);
      sync.id = id.number;
    }
    if (sync.isFlag() && uint64_t(sync.id) > getMaxEnumValForEvent())
      return addGap(op);
    if (sync.isSignal() && uint64_t(sync.id) >= 2 * Semaphore::countPerCore)
      return addGap(op);
    trace.events.push_back({op.op, sync});
  }

  void runAccess(const MemoryAccess &access) {
    for (Value operand : access.runTimeSizes) {
      ConcolicValue size = get(operand);
      evaluator.constraints.push_back({PathConstraint::Sign, access.op, size.known ? size.number : 1});
      if (size.known && size.number <= 0)
        return;
    }
    ConcolicValue start = get(access.pointer);
    if (access.offset)
      start = start.plus(get(access.offset), access.offsetUnitBytes);
    if (!start.object)
      return;
    trace.events.push_back({access.op, std::nullopt, &access, start, iteration, launch});
    if (core == CubeCore && access.space == AddressSpace::UB)
      trace.events.back().reachedCores = getReachedCores(access.op);
  }

  /// Returns one bit for each vector core whose UB an op of the cube core certainly reaches.
  unsigned getReachedCores(Operation *op) {
    if (auto raw = dyn_cast<CopyMatrixCcToUbOp>(op)) {
      std::optional<uint64_t> split = getPackedField(raw.getConfig1(), 16, 2);
      std::optional<uint64_t> index = getPackedField(raw.getConfig1(), 18, 1);
      if (split.value_or(0))
        return 1 << FirstVectorCore | 1 << SecondVectorCore;
      return index ? 1 << (*index ? SecondVectorCore : FirstVectorCore) : 0;
    }
    auto writeback = dyn_cast<MteL0cUbOp>(op);
    if (!writeback)
      return 1 << FirstVectorCore;
    if (!writeback.getSubBlockid())
      return 1 << FirstVectorCore | 1 << SecondVectorCore;
    ConcolicValue index = get(writeback.getSubBlockid());
    requireConstant(op, index.number);
    return index.inputs != 0 ? 0 : 1 << (index.number ? SecondVectorCore : FirstVectorCore);
  }

  void runBranch(const SliceOp &op, scf::IfOp branch) {
    ConcolicValue condition = get(branch.getCondition());
    unsigned taken = condition.number ? 0 : 1;
    requireConstant(branch, condition.known ? taken : 2);
    if (condition.known)
      run(op.regions[taken]);
    else
      runUnknownBranch(op);
    for (unsigned result : op.results)
      set(branch.getResult(result), condition.known ? get(branch->getRegion(taken).front().back().getOperand(result))
                                                    : evaluator.createUnknown());
  }

  void runUnknownBranch(const SliceOp &op) {
    trace.hasUnknownCondition = true;
    if (unknownBranches == UnknownBranches::Skip)
      return addGap(op);
    for (ArrayRef<const SliceOp *> arm : op.regions) {
      trace.events.push_back({op.op});
      run(arm);
    }
    trace.events.push_back({op.op});
  }

  //===- Loops -------------------------------------------------------------===//

  void runLoop(const SliceOp &op, scf::ForOp loop) {
    ConcolicValue lower = get(loop.getLowerBound()), upper = get(loop.getUpperBound()), step = get(loop.getStep());
    std::optional<int64_t> tripCount = getTripCount(lower, upper, step);
    bool hasRunTimeBounds = !tripCount || !lower.hasSameSymbols(upper) || !step.isConstant();
    // Any iterations that run must be correct, however many there are.
    int64_t count = tripCount.value_or(minExecutedIterations);
    if (!tripCount)
      addGap(op);
    requireConstant(loop, count);

    SmallVector<ConcolicValue, 2> iterArgs;
    for (unsigned result : op.results)
      iterArgs.push_back(get(loop.getInitArgs()[result]));
    SmallVector<Checkpoint> checkpoints;
    llvm::SaveAndRestore iterationGuard(iteration);
    unsigned parent = iteration;
    uint64_t symbol = 0;
    int64_t number = 0, nextSymbolAt = 1;
    for (int64_t executed = 0; number < count; ++number, ++executed) {
      checkpoints.push_back({iterArgs, evaluator.constraints.size(), trace.events.size()});
      if (executed >= minExecutedIterations) {
        if (int64_t skipped = skipIterations(op, checkpoints, iterArgs, count - number, hasRunTimeBounds)) {
          number += skipped;
          requireConstant(loop, number);
          checkpoints = {{iterArgs, evaluator.constraints.size(), trace.events.size()}};
        }
      }
      if (executed >= maxExecutedIterations || (executed != 0 && trace.executedOps > maxOps))
        break;

      // With run-time bounds, a caller may never let the loop get far enough to reach another part of a tile. So the
      // addresses of later iterations get a symbol, and can be compared only with those of nearby iterations.
      if (hasRunTimeBounds && number >= nextSymbolAt) {
        uint64_t previous = std::exchange(symbol, evaluator.createSymbol());
        for (auto [iterArg, accumulates] : llvm::zip(iterArgs, op.accumulates))
          iterArg.iterations += accumulates ? symbol - previous : 0;
        nextSymbolAt = number + (launch ? 2 : 4);
      }
      set(loop.getInductionVar(), lower.plus(step, number).plus({0, 0, symbol}));
      for (auto [result, iterArg] : llvm::zip(op.results, iterArgs))
        set(loop.getRegionIterArg(result), iterArg);
      iteration = trace.iterations.size();
      trace.iterations.push_back({loop, number, parent});
      ++trace.executedOps;
      run(op.regions[0]);
      for (auto [result, iterArg] : llvm::zip(op.results, iterArgs))
        iterArg = get(loop.getYieldedValues()[result]);
    }

    if (number < count)
      addGap(op);
    for (auto [result, iterArg] : llvm::zip(op.results, iterArgs))
      set(loop.getResult(result), number == tripCount ? iterArg : evaluator.createUnknown());
  }

  /// Skips as many periods as possible, except the last, and returns the number of iterations in them.
  int64_t skipIterations(const SliceOp &loop, ArrayRef<Checkpoint> checkpoints, MutableArrayRef<ConcolicValue> iterArgs,
                         int64_t remaining, bool hasRunTimeBounds) {
    for (int64_t period = 1; period <= maxPeriod && 2 * period < int64_t(checkpoints.size()); ++period) {
      const Checkpoint &end = checkpoints.back(), &middle = checkpoints.end()[-1 - period],
                       &begin = checkpoints.end()[-1 - 2 * period];
      int64_t count = remaining / period - 1;
      if (count * period < minSkippedIterations)
        break;
      count = std::min(count, countRepeatablePeriods(begin, middle, end));
      if (count * period < minSkippedIterations)
        continue;

      for (auto [iterArg, first, second] : llvm::zip(iterArgs, begin.iterArgs, middle.iterArgs)) {
        ConcolicValue change = iterArg.plus(second, -1);
        bool isLinear = change.inputs == second.inputs - first.inputs;
        iterArg = iterArg.plus({change.number, isLinear ? change.inputs : evaluator.createSymbol()}, count);
      }
      if (loop.containsSync)
        replaySyncOps(loop, middle.eventCount, end.eventCount, count);
      else if (!hasRunTimeBounds)
        summariseAccesses(begin.eventCount, middle.eventCount, end.eventCount, count);
      return count * period;
    }
    return 0;
  }

  int64_t countRepeatablePeriods(const Checkpoint &begin, const Checkpoint &middle, const Checkpoint &end) {
    size_t size = middle.constraintCount - begin.constraintCount;
    if (size != end.constraintCount - middle.constraintCount ||
        middle.eventCount - begin.eventCount != end.eventCount - middle.eventCount)
      return 0;
    for (auto [first, second, third] : llvm::zip(begin.iterArgs, middle.iterArgs, end.iterArgs))
      if (first.object != second.object || second.object != third.object || first.known != third.known ||
          (third.known && second.number - first.number != third.number - second.number))
        return 0;
    int64_t count = maxMagnitude;
    for (size_t index = middle.constraintCount; index < end.constraintCount && count != 0; ++index)
      count = std::min(count, getRemainingPeriods(evaluator.constraints[index - size], evaluator.constraints[index]));
    return count;
  }

  /// Repeats a period's synchronisation, so that the trace has the orderings that the skipped iterations establish.
  void replaySyncOps(const SliceOp &loop, size_t begin, size_t end, int64_t count) {
    std::map<Flag, int> balances;
    for (const TraceEvent &event : ArrayRef(trace.events).slice(begin, end - begin))
      if (event.sync && event.sync->isFlag())
        balances[event.sync->getFlag()] += event.sync->kind == SyncOp::SetFlag ? 1 : -1;
    if (llvm::any_of(balances, [](const auto &entry) { return entry.second != 0; }))
      return addGap(loop);
    if (loop.containsSignal && countSkippedSignals(begin, end, count))
      return;
    for (int64_t period = 0; period < std::min(count, maxReplayedPeriods); ++period) {
      for (size_t index = begin; index < end; ++index)
        if (!trace.events[index].access)
          trace.events.push_back(TraceEvent(trace.events[index]));
      trace.executedOps += (end - begin) / 4;
    }
  }

  /// The other cores skip other iterations, so signals must be counted exactly. Returns false if a period has none.
  bool countSkippedSignals(size_t begin, size_t end, int64_t count) {
    size_t size = trace.events.size();
    // Waits come first, because a skipped set may follow any skipped wait.
    for (SyncOp::Kind kind : {SyncOp::WaitSignal, SyncOp::SetSignal}) {
      llvm::MapVector<std::pair<Operation *, int64_t>, TraceEvent> totals;
      for (const TraceEvent &event : ArrayRef(trace.events).slice(begin, end - begin)) {
        if (!event.sync || event.sync->kind != kind)
          continue;
        TraceEvent &total = totals.insert({{event.op, event.sync->id}, {event.op, event.sync}}).first->second;
        total.skippedSignals += saturatingMul(std::max<int64_t>(event.skippedSignals, 1), count);
      }
      llvm::append_range(trace.events, llvm::make_second_range(totals));
    }
    return trace.events.size() > size;
  }

  /// Adds one strided access for each access of a period that advances.
  void summariseAccesses(size_t begin, size_t middle, size_t end, int64_t count) {
    unsigned summary = ++lastId;
    for (size_t index = middle; index < end; ++index) {
      TraceEvent event = trace.events[index];
      const ConcolicValue &before = trace.events[index - (middle - begin)].start;
      int64_t stride = event.start.number - before.number;
      if (stride == 0 || event.start.object != before.object || !event.start.hasSameSymbols(before))
        continue;
      event.start.number += stride;
      event.repetitions.push_back({stride, count});
      event.summary = summary;
      event.launch = launch;
      trace.events.push_back(std::move(event));
      ++trace.executedOps;
    }
  }

  ConcolicEvaluator evaluator;
  Core core;
  UnknownBranches unknownBranches;
  /// Beyond this, each loop runs only its first iteration, so that deep nests take linear time.
  size_t maxOps;
  DenseMap<Value, ConcolicValue> values;
  unsigned iteration = 0, launch = 0, lastId = 0;
};

} // namespace

Trace traceSlice(const Slice &slice, const InputValues &inputs, UnknownBranches unknownBranches, Core core) {
  return std::move(Tracer(slice, inputs, unknownBranches, core).trace);
}

} // namespace mlir::pto
