// An unaligned stream keeps its state in one register, so the states of a stream must form a single chain.
//
// The op that starts a stream follows it forwards and finds any fork. Each later op looks back one link.
// Loops and branches are read by position, not through their accessors, since they may be malformed.

#include "Rules.h"

#include "vpto/Dialect/Ops/Unaligned.h"
#include "vpto/Support/Diagnostics.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::pto::rules {
namespace {

/// An `scf.for` has its bounds and step before the initial values, and its counter before the carried ones.
constexpr unsigned loopControls = 3, loopCounters = 1;

bool isLoad(Operation *op) { return isa<VldasOp, VldusOp>(op); }
bool isStore(Operation *op) { return isa<InitAlignOp, VstusOp, VsturOp, PstuOp, VstasOp, VstarOp>(op); }
bool isAccess(Operation *op) { return isLoad(op) || isStore(op); }

InFlightDiagnostic chainError(Operation *op) { return report(op, "align-chain"); }

Value at(ValueRange values, unsigned position) { return position < values.size() ? values[position] : Value(); }

/// The op's only align state among its results, or null.
Value getStateResult(Operation *op) {
  auto states = llvm::make_filter_range(op->getResults(), [](Value value) { return isa<AlignType>(value.getType()); });
  return llvm::hasSingleElement(states) ? *states.begin() : Value();
}

bool isYieldOf(Operation *op, function_ref<bool(Operation *)> isParent) {
  return isa<scf::YieldOp>(op) && op->getParentOp() && isParent(op->getParentOp());
}

/// The value that a region's terminator yields at a position, or null.
Value getYielded(Region &region, unsigned position) {
  return region.empty() || region.front().empty() ? Value() : at(region.front().back().getOperands(), position);
}

/// Whether the value is a placeholder for code with an error. That error has been reported, so any stream may use it.
bool isHole(Value value) {
  auto cast = value ? value.getDefiningOp<UnrealizedConversionCastOp>() : nullptr;
  return cast && cast->getNumOperands() == 0;
}

/// The state that follows from this use, or null where the stream ends.
FailureOr<Value> follow(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isAccess(user))
    return getStateResult(user);
  if (isa<scf::ForOp>(user) && user->getNumRegions() == 1)
    return at(user->getRegion(0).getArguments(), use.getOperandNumber() - loopControls + loopCounters);
  if (isYieldOf(user, llvm::IsaPred<scf::ForOp>))
    return at(user->getParentOp()->getResults(), use.getOperandNumber());
  if (isYieldOf(user, llvm::IsaPred<scf::IfOp>)) {
    for (Region &branch : user->getParentOp()->getRegions())
      if (isHole(getYielded(branch, use.getOperandNumber())))
        return Value();
    return chainError(user->getParentOp())
           << "an align state can leave an `if` only when each branch makes an access with the state from before it";
  }
  return chainError(user) << "an align state cannot be passed to `" << user->getName().getStringRef()
                          << "`; only unaligned accesses and loops take one";
}

/// The state after an `if` whose branches each advance `state` once, or null if its uses are anything else.
Value getMergedState(Value state) {
  SmallVector<Operation *> users(state.getUsers());
  if (users.size() != 2 || !llvm::all_of(users, isAccess) || users[0]->getBlock() == users[1]->getBlock())
    return {};
  Operation *branch = users[0]->getParentOp();
  return isa<scf::IfOp>(branch) && branch == users[1]->getParentOp() ? getStateResult(branch) : Value();
}

LogicalResult reportFork(Value state) {
  // Use lists are unordered, and the error belongs on the second use in the text.
  SmallVector<Operation *> uses;
  llvm::SmallDenseMap<Operation *, unsigned> counts;
  for (Operation *user : state.getUsers())
    ++counts[user];
  state.getParentRegion()->walk<WalkOrder::PreOrder>([&](Operation *op) { uses.append(counts.lookup(op), op); });
  if (uses.size() < 2)
    return success(); // The other uses are out of the value's scope, which MLIR reports.
  InFlightDiagnostic error = chainError(isa<scf::YieldOp>(uses[1]) ? uses[1]->getParentOp() : uses[1]);
  error << "this align state is already consumed; use the state that its first use returned";
  error.attachNote(uses[0]->getLoc()) << "it is first used here";
  return error;
}

/// The access or hole that the state comes from, looking through loops and branches; null if there is none.
Operation *getLastAccess(Value state) {
  DenseSet<Value> seen;
  while (state && seen.insert(state).second) {
    Operation *owner = state.getDefiningOp();
    if (!owner) {
      owner = state.getParentBlock()->getParentOp();
      if (!isa<scf::ForOp>(owner))
        break;
      state = at(owner->getOperands(), cast<BlockArgument>(state).getArgNumber() - loopCounters + loopControls);
      continue;
    }
    if (isAccess(owner) || isHole(state))
      return owner;
    if (!isa<scf::ForOp, scf::IfOp>(owner) || owner->getNumRegions() == 0)
      break;
    state = getYielded(owner->getRegion(0), cast<OpResult>(state).getResultNumber());
  }
  return nullptr;
}

} // namespace

LogicalResult startsAlignChain(Operation *op) {
  DenseSet<Value> seen;
  for (Value state = op->getResult(0); state && !state.use_empty() && seen.insert(state).second;) {
    FailureOr<Value> next;
    for (OpOperand &use : state.getUses())
      if (failed(next = follow(use)))
        return failure();
    if (!state.hasOneUse() && !*(next = getMergedState(state)))
      return reportFork(state);
    state = *next;
  }
  return success();
}

LogicalResult continuesAlignChain(Operation *op, Named state) {
  Operation *last = getLastAccess(state.value);
  if (last && !isAccess(last))
    return success();
  if (!last || isLoad(last) != isLoad(op)) {
    InFlightDiagnostic error = chainError(op);
    error << "`" << op->getName().getStringRef() << "` needs the state of a stream that `"
          << (isLoad(op) ? VldasOp::getOperationName() : InitAlignOp::getOperationName())
          << "` started in the same function and vector scope";
    if (last)
      error.attachNote(last->getLoc()) << "this state belongs to a stream of " << (isLoad(last) ? "loads" : "stores");
    return error;
  }
  auto loop = op->getParentOfType<scf::ForOp>();
  if (!loop || state.value.getParentRegion()->getParentOp() == loop)
    return success();
  if (loop->isAncestor(state.value.getParentRegion()->getParentOp()))
    return chainError(op)
           << "within a loop, an align state must come from the loop's own body, not from a block inside it";
  InFlightDiagnostic error = chainError(op);
  error << "every iteration would use the same align state; carry the new state into the next iteration";
  error.attachNote(last->getLoc()) << "the state is defined here, outside the loop";
  return error;
}

} // namespace mlir::pto::rules
