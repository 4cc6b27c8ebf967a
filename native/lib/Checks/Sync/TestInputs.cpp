// Chooses a kernel's inputs by boundary-value analysis. Conditions and trip counts are evaluated as they are on the
// first iteration of each enclosing loop, and the input value at which one changes is found by bisection.

#include "Executions.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/SaveAndRestore.h"

#include <set>

namespace mlir::pto {
namespace {

/// A multiple of every usual unroll factor and ring size.
constexpr int64_t longTripCount = 12;
/// The prologue and epilogue of a software pipeline overlap in loops up to this length.
constexpr int64_t shortTripCount = 3;

/// Evaluates values on demand, on the first iteration of each loop.
class FirstIteration {
public:
  FirstIteration(const Slice &slice, const InputValues &inputs) : slice(slice), evaluator(slice, inputs) {}

  ConcolicValue get(Value value) {
    if (auto cached = values.find(value); cached != values.end())
      return cached->second;
    llvm::SaveAndRestore depthGuard(depth, depth + 1);
    ConcolicValue computed = depth < 64 && values.size() < 256 ? compute(value) : evaluator.createUnknown();
    return values[value] = computed;
  }

  /// The inputs that have been read.
  std::set<unsigned> inputs;

private:
  ConcolicValue compute(Value value) {
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      if (auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp()))
        return get(value == loop.getInductionVar() ? loop.getLowerBound() : loop.getTiedLoopInit(argument)->get());
      if (isa<PtrType>(value.getType()))
        return {};
      auto found = llvm::find_if(slice.scalarArguments, [&](const auto &entry) { return entry.first == value; });
      if (found == slice.scalarArguments.end())
        return evaluator.createUnknown();
      inputs.insert(found->second);
      return evaluator.getInput(found->second);
    }
    if (auto branch = value.getDefiningOp<scf::IfOp>()) {
      scf::YieldOp yield = get(branch.getCondition()).number ? branch.thenYield() : branch.elseYield();
      return get(yield.getOperand(cast<OpResult>(value).getResultNumber()));
    }
    const SliceOp *op = slice.lookup(value.getDefiningOp());
    if (!op || value != op->op->getResults().back())
      return evaluator.createUnknown();
    if (op->opcode == Opcode::Input || op->opcode == Opcode::Load)
      inputs.insert(op->immediate);
    if (op->opcode == Opcode::Load)
      inputs.insert(op->immediate + 1);
    return evaluator.evaluate(*op, [&](Value operand) { return get(operand); });
  }

  const Slice &slice;
  ConcolicEvaluator evaluator;
  DenseMap<Value, ConcolicValue> values;
  unsigned depth = 0;
};

/// A number that depends on the inputs, such as a trip count.
using Measure = std::function<int64_t(FirstIteration &)>;

Measure measureTripCount(scf::ForOp loop) {
  return [=](FirstIteration &values) mutable {
    return getTripCount(values.get(loop.getLowerBound()), values.get(loop.getUpperBound()), values.get(loop.getStep()))
        .value_or(0);
  };
}

Measure measureValue(Value value) {
  return [=](FirstIteration &values) { return values.get(value).number; };
}

/// Returns the last number in `[low, high)` on which `holds` agrees with `low`, if it differs at `high`.
std::optional<int64_t> bisect(int64_t low, int64_t high, function_ref<bool(int64_t)> holds) {
  bool atLow = holds(low);
  if (atLow == holds(high))
    return std::nullopt;
  // Gallop first, because the boundary is usually small.
  for (int64_t stride = 1; high - low > 1; stride = std::min(2 * stride, maxMagnitude)) {
    int64_t middle = low + std::min(stride, (high - low) / 2);
    (holds(middle) == atLow ? low : high) = middle;
  }
  return low;
}

class InputChooser {
public:
  InputChooser(const Slice &slice, size_t maxCount) : slice(slice), maxCount(maxCount) {
    for (const KernelInput &input : slice.inputs)
      baseline.push_back(input.initial);
  }

  SmallVector<TestInput> choose() {
    if (baseline.empty())
      return {{baseline}};
    collectGoals();
    // Twice, because an input that lengthens one loop may be the step of another.
    for (int pass = 0; pass < 2; ++pass) {
      for (Value size : sizes)
        raise(measureValue(size), 1);
      for (auto [bounds, loop] : loops)
        raise(measureTripCount(loop), longTripCount);
    }
    for (auto [bounds, loop] : syncLoops)
      loopInputs.merge(getInputs(measureTripCount(loop)));

    for (Value condition : conditions)
      if (changes.size() < maxCount / 2)
        negate(condition);
    size_t conditionCount = changes.size();
    if (conditionCount > 2)
      reachBranches(slice.body, {});
    for (auto [bounds, loop] : syncLoops)
      if (changes.size() < maxCount)
        varyTripCount(measureTripCount(loop));
    return combine(conditionCount);
  }

private:
  struct Change {
    unsigned input;
    int64_t value;
    bool isTypical;
  };

  using Changes = SmallVector<Change, 4>;
  using LoopsByBounds = llvm::MapVector<std::tuple<Value, Value, Value>, scf::ForOp>;

  //===- Goals -------------------------------------------------------------===//

  void collectGoals() {
    // Branches with synchronisation come first, in case there are too many to try.
    for (const SliceOp *op : slice.effects)
      if (isa<scf::IfOp>(op->op) && op->containsSync)
        addCondition(op->op->getOperand(0));
    for (const SliceOp *op : slice.effects) {
      for (const MemoryAccess &access : op->accesses)
        sizes.insert_range(access.runTimeSizes);
      if (isa<scf::IfOp>(op->op))
        addCondition(op->op->getOperand(0));
      if (auto loop = dyn_cast<scf::ForOp>(op->op)) {
        std::tuple<Value, Value, Value> bounds(loop.getLowerBound(), loop.getUpperBound(), loop.getStep());
        loops.insert({bounds, loop});
        if (op->containsSync)
          syncLoops.insert({bounds, loop});
      }
    }
  }

  void addCondition(Value condition) { llvm::append_range(conditions, splitCondition(condition, visitedConditions)); }

  /// Returns the operands of `and`, `or` and `not` separately, since negating one may not change their result.
  static SmallVector<Value> splitCondition(Value condition, DenseSet<Value> &visited, size_t maxVisited = SIZE_MAX) {
    SmallVector<Value> worklist = {condition}, parts;
    while (!worklist.empty() && visited.size() < maxVisited) {
      Value next = worklist.pop_back_val();
      Operation *op = next.getDefiningOp();
      if (!visited.insert(next).second)
        continue;
      if (auto branch = dyn_cast_if_present<scf::IfOp>(op)) {
        unsigned number = cast<OpResult>(next).getResultNumber();
        worklist.append(
            {branch.getCondition(), branch.thenYield().getOperand(number), branch.elseYield().getOperand(number)});
      } else if (isa_and_present<arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::SelectOp>(op)) {
        llvm::append_range(worklist, op->getOperands());
      } else {
        parts.push_back(next);
      }
    }
    return parts;
  }

  //===- Solving -----------------------------------------------------------===//

  /// Returns the inputs that `measure` reads. Arguments come first, because a diagnostic can name them.
  SmallVector<unsigned> getSortedInputs(const Measure &measure) {
    SmallVector<unsigned> inputs = llvm::to_vector(getInputs(measure));
    llvm::stable_sort(inputs, [&](unsigned one, unsigned other) {
      return isa<BlockArgument>(slice.inputs[one].value) > isa<BlockArgument>(slice.inputs[other].value);
    });
    return inputs;
  }

  std::set<unsigned> getInputs(const Measure &measure) {
    FirstIteration values(slice, baseline);
    measure(values);
    return std::move(values.inputs);
  }

  int64_t evaluate(const Measure &measure, unsigned input, int64_t value) {
    llvm::SaveAndRestore guard(baseline[input], value);
    FirstIteration values(slice, baseline);
    return measure(values);
  }

  /// Returns the last value of `input` on one side of the point where `measure` reaches `target`.
  std::optional<int64_t> findBoundary(const Measure &measure, unsigned input, int64_t target) {
    const KernelInput &range = slice.inputs[input];
    auto reaches = [&](int64_t value) { return evaluate(measure, input, value) >= target; };
    // A large input can overflow a product, so try the smaller ranges first.
    for (int64_t high : {int64_t(1) << 10, int64_t(1) << 17, range.maximum})
      if (auto boundary = bisect(std::max<int64_t>(range.minimum, 0), std::min(high, range.maximum), reaches))
        return boundary;
    return std::nullopt;
  }

  /// Returns a value of `input` for which `measure` just reaches `target`. Of the smallest and the largest such value
  /// it prefers the rounder, since many kernels require a size to be a multiple of their tile's.
  std::optional<int64_t> solve(const Measure &measure, unsigned input, int64_t target) {
    std::optional<int64_t> below = findBoundary(measure, input, target);
    if (!below)
      return std::nullopt;
    if (evaluate(measure, input, *below) >= target)
      return below;
    int64_t first = *below + 1, last = std::max(first, findBoundary(measure, input, target + 1).value_or(first));
    return llvm::countr_zero(uint64_t(last)) > llvm::countr_zero(uint64_t(first)) ? last : first;
  }

  /// Changes the baseline so that `measure` reaches `target`, or else a smaller number that is still useful.
  void raise(const Measure &measure, int64_t target) {
    SmallVector<unsigned> inputs = getSortedInputs(measure);
    for (int64_t goal : {target, std::min(target, shortTripCount), int64_t(1)}) {
      for (unsigned input : inputs) {
        if (evaluate(measure, input, baseline[input]) >= goal)
          return;
        std::optional<int64_t> value = solve(measure, input, goal);
        // Zero would disable whatever else the input controls, such as a step.
        if (value && evaluate(measure, input, *value) >= goal && (*value != 0 || goal == 1)) {
          baseline[input] = *value;
          return;
        }
      }
    }
  }

  void addChange(unsigned input, int64_t value, bool isTypical) {
    auto isSame = [&](const Change &change) { return change.input == input && change.value == value; };
    if (value != baseline[input] && llvm::none_of(changes, isSame))
      changes.push_back({input, value, isTypical});
  }

  void negate(Value condition) {
    Measure outcome = measureValue(condition), difference = outcome;
    if (Operation *op = condition.getDefiningOp(); isa_and_present<arith::CmpIOp, arith::CmpFOp>(op))
      difference = [=](FirstIteration &values) {
        return values.get(op->getOperand(0)).number - values.get(op->getOperand(1)).number;
      };
    // Negative numbers are tried last, and so only where the kernel tests for them.
    for (bool negative : {false, true}) {
      for (unsigned input : getSortedInputs(outcome)) {
        const KernelInput &range = slice.inputs[input];
        int64_t current = baseline[input], original = evaluate(outcome, input, current);
        auto isNonNegative = [&](int64_t value) { return evaluate(difference, input, -value) >= 0; };
        std::optional<int64_t> root = negative ? bisect(0, -std::min<int64_t>(range.minimum, 0), isNonNegative)
                                               : findBoundary(difference, input, 0);
        SmallVector<int64_t> candidates;
        if (root)
          for (int64_t offset : {1, 0, 2, -1})
            candidates.push_back(negative ? -(*root + offset) : *root + offset);
        // These suit a test of a remainder or of a bit.
        if (!negative)
          candidates.append({current + 1, int64_t(llvm::NextPowerOf2(current)), current - 1, 1, 0, 2, 3});
        for (int64_t value : candidates)
          if (value >= (negative ? range.minimum : std::max<int64_t>(range.minimum, 0)) && value <= range.maximum &&
              evaluate(outcome, input, value) != original) {
            negations[condition] = {input, value, !loopInputs.count(input)};
            return addChange(input, value, negations[condition].isTypical);
          }
      }
    }
  }

  /// Returns `applied`, plus the negations that give `condition` this outcome, if there are any.
  std::optional<Changes> satisfy(Value condition, bool outcome, const Changes &applied) {
    constexpr size_t maxParts = 4;
    DenseSet<Value> visited;
    Changes candidates;
    for (Value part : splitCondition(condition, visited, 4 * maxParts))
      if (auto found = negations.find(part); found != negations.end() && candidates.size() < maxParts)
        if (llvm::none_of(applied, [&](const Change &change) { return change.input == found->second.input; }))
          candidates.push_back(found->second);
    for (unsigned subset = 0; subset < 1u << candidates.size(); ++subset) {
      Changes extended = applied;
      for (auto [bit, change] : llvm::enumerate(candidates))
        if (subset >> bit & 1)
          extended.push_back(change);
      TestInput input = apply(extended);
      // A condition that no input decides may hold on a later iteration.
      if (candidates.empty() || bool(FirstIteration(slice, input.values).get(condition).number) == outcome)
        return extended;
    }
    return std::nullopt;
  }

  /// Finds the branches that need more than two conditions negated. The changes in `applied` reach `ops`.
  void reachBranches(ArrayRef<const SliceOp *> ops, const Changes &applied) {
    for (const SliceOp *op : ops) {
      for (unsigned region : {0, 1}) {
        if (op->regions[region].empty() || deepPaths.size() >= maxCount / 4)
          continue;
        std::optional<Changes> path =
            isa<scf::IfOp>(op->op) ? satisfy(op->op->getOperand(0), region == 0, applied) : applied;
        if (path && path->size() > std::max<size_t>(applied.size(), 2))
          deepPaths.push_back(*path);
        if (path)
          reachBranches(op->regions[region], *path);
      }
    }
  }

  void varyTripCount(const Measure &tripCount) {
    for (unsigned input : getSortedInputs(tripCount)) {
      int64_t current = evaluate(tripCount, input, baseline[input]);
      if (!findBoundary(tripCount, input, std::max<int64_t>(current, 1)))
        continue;
      // Both sides of each boundary, so that a guard in the last iteration is both true and false.
      for (int64_t count = 1; count <= shortTripCount; ++count)
        if (std::optional<int64_t> boundary = findBoundary(tripCount, input, count))
          for (int64_t value : {*boundary, *boundary + 1})
            addChange(input, value, /*isTypical=*/false);
      if (std::optional<int64_t> oneMore = solve(tripCount, input, current + 1))
        addChange(input, *oneMore, /*isTypical=*/true);
      return;
    }
  }

  TestInput apply(ArrayRef<Change> applied) const {
    TestInput input{baseline};
    for (const Change &change : applied) {
      input.values[change.input] = change.value;
      input.changed.push_back(change.input);
      input.isTypical &= change.isTypical;
    }
    return input;
  }

  /// Returns the baseline, each change, `deepPaths`, and then pairs of changes of which one negates a condition.
  SmallVector<TestInput> combine(size_t conditionCount) {
    SmallVector<TestInput> inputs = {{baseline}};
    auto add = [&](ArrayRef<Change> applied) {
      if (inputs.size() < maxCount)
        inputs.push_back(apply(applied));
    };
    for (const Change &change : changes)
      add(change);
    for (const Changes &path : deepPaths)
      add(path);
    for (size_t second = 0; second < changes.size(); ++second)
      for (size_t first = 0; first < std::min(second, conditionCount); ++first)
        if (changes[first].input != changes[second].input)
          add({changes[first], changes[second]});
    return inputs;
  }

  const Slice &slice;
  size_t maxCount;
  InputValues baseline;
  SmallVector<Change> changes;
  DenseMap<Value, Change> negations;
  std::vector<Changes> deepPaths;

  SmallVector<Value> conditions;
  DenseSet<Value> visitedConditions;
  llvm::SetVector<Value> sizes;
  LoopsByBounds loops, syncLoops;
  /// The inputs that the trip counts of `syncLoops` depend on.
  std::set<unsigned> loopInputs;
};

} // namespace

SmallVector<TestInput> chooseTestInputs(const Slice &slice, size_t maxCount) {
  return InputChooser(slice, maxCount).choose();
}

} // namespace mlir::pto
