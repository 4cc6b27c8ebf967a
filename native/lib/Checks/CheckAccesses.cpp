// Reports out-of-bounds and misaligned accesses, but only definite ones: those that are wrong on every execution of the
// op, or on a loop iteration that is guaranteed to run.

#include "CubeFootprint.h"
#include "Reachability.h"
#include "vpto/Analysis/LoweringAttrs.h"
#include "vpto/Analysis/MemoryAccess.h"
#include "vpto/Analysis/ScalingBuffer.h"
#include "vpto/Dialect/Ops/Dma.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/Analysis/DataFlow/ConstantPropagationAnalysis.h"
#include "mlir/Analysis/DataFlow/DeadCodeAnalysis.h"
#include "mlir/Analysis/DataFlow/IntegerRangeAnalysis.h"

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKACCESSES
#include "vpto/Transforms/Passes.h.inc"

namespace {

struct Bounds {
  int64_t min, max;
};

constexpr Bounds unbounded = {-maxMagnitude, maxMagnitude};

/// ptoas's memory planner leaves the end of UB unused, but a pointer may still access it.
constexpr int64_t physicalUbBytes = 256 << 10;

/// Returns the bytes of padding that a copy is known to add to each burst.
int64_t getPaddingBytes(Operation *op) {
  auto count = [](Value operand) { return operand ? getConstantIntValue(operand).value_or(0) : 0; };
  return TypeSwitch<Operation *, int64_t>(op)
      .Case<MteGmUbOp, CopyGmToUbufOp>([&](auto copy) {
        // Copies of 64-bit elements use the instruction for 32-bit ones.
        int64_t unit = std::min<int64_t>(getElementBytes(copy.getDestination().getType()), 4);
        return unit * (count(copy.getLeftPaddingCount()) + count(copy.getRightPaddingCount()));
      })
      .Default([](Operation *) { return 0; });
}

class AccessChecker {
public:
  AccessChecker(func::FuncOp kernel, ArrayRef<int64_t> memorySizes) : kernel(kernel), memorySizes(memorySizes) {}

  void check(Operation *op) {
    SmallVector<MemoryAccess, 2> accesses = getMemoryAccesses(op, analysis);
    if (accesses.empty())
      return;
    if (hasOperandOutOfRange(op) || isUnreachable(op, analysis))
      accesses.clear();
    for (MemoryAccess &access : accesses)
      access.length += access.writes ? getPaddingBytes(op) : 0;
    if (!accesses.empty())
      addCubeFootprints(op, accesses);
    // Report each op at most once.
    for (const MemoryAccess &access : accesses)
      if (reportFirstViolation(access))
        break;
    op->removeDiscardableAttr(attrs::outOfBoundsColumn);
  }

private:
  /// Adds the cube operands at constant addresses. `pto-check-cube-accesses` checks those that lie in a tile.
  void addCubeFootprints(Operation *op, SmallVectorImpl<MemoryAccess> &accesses) {
    for (const Footprint &footprint : getCubeFootprints(op)) {
      auto type = dyn_cast<PtrType>(footprint.pointer.getType());
      if (!type || !footprint.bytes)
        continue;
      MemoryAccess whole = {
          op, accesses.front().pipe, type.getSpace(), false, false, analysis.getAddress(footprint.pointer)};
      whole.length = footprint.bytes;
      if (whole.start.base.kind == BaseObject::Absolute)
        accesses.push_back(std::move(whole));
    }
  }

  //===- Offset bounds ----------------------------------------------------===//

  Bounds getRange(Value integer) {
    // Kernel arguments are unbounded. Most kernels have no other variables, so they never need the solver.
    if (isa<BlockArgument>(integer) && integer.getParentBlock()->getParentOp() == kernel)
      return unbounded;
    if (!solver) {
      solver = std::make_unique<DataFlowSolver>(DataFlowConfig().setInterprocedural(false));
      solver->load<dataflow::DeadCodeAnalysis>();
      solver->load<dataflow::SparseConstantPropagation>();
      solver->load<dataflow::IntegerRangeAnalysis>();
      solved = succeeded(solver->initializeAndRun(kernel));
    }
    auto *lattice = solved ? solver->lookupState<dataflow::IntegerValueRangeLattice>(integer) : nullptr;
    if (!lattice || lattice->getValue().isUninitialized())
      return unbounded;
    const ConstantIntRanges &range = lattice->getValue().getValue();
    if (range.smin().getBitWidth() == 0 || range.smin().getBitWidth() > 64 || integer.getType().isUnsignedInteger())
      return unbounded;
    return {range.smin().getSExtValue(), range.smax().getSExtValue()};
  }

  Bounds getBounds(const LinearExpr &offset) {
    Bounds bounds = {offset.constant, offset.constant};
    for (const Term &term : offset.terms) {
      Bounds range = term.loop
                         ? Bounds{0, std::max<int64_t>(analysis.getTripCount(term.loop).value_or(maxMagnitude), 1) - 1}
                         : getRange(term.value);
      int64_t atMin = saturatingMul(range.min, term.coefficient), atMax = saturatingMul(range.max, term.coefficient);
      bounds = {bounds.min + std::min(atMin, atMax), bounds.max + std::max(atMin, atMax)};
    }
    return bounds;
  }

  /// Returns true if `op` runs on every iteration of `loop`, assuming that it runs on some iteration.
  bool runsOnEveryIteration(Operation *op, scf::ForOp loop) {
    auto isInvariant = [&](Value value) { return loop.isDefinedOutsideOfLoop(value); };
    for (Operation *parent = op->getParentOp(); parent != loop; parent = parent->getParentOp()) {
      if (auto inner = dyn_cast<scf::ForOp>(parent)) {
        if (!analysis.getTripCount(inner) &&
            !(isInvariant(inner.getLowerBound()) && isInvariant(inner.getUpperBound())))
          return false;
      } else if (!llvm::all_of(parent->getOperands(), isInvariant)) {
        return false;
      }
    }
    return true;
  }

  /// Returns true if the term's loop has a constant trip count, and `op` runs on all of its iterations.
  bool takesEveryValue(const Term &term, Operation *op) {
    return term.loop && analysis.getTripCount(term.loop) && runsOnEveryIteration(op, term.loop);
  }

  //===- Checks -----------------------------------------------------------===//

  bool reportFirstViolation(const MemoryAccess &access) {
    if (reportOutOfBoundsColumn(access) || reportOutOfBoundsStart(access) || reportOutsideMemory(access))
      return true;
    if (isBlockCopy(access.op))
      return reportMisalignedStart(access) || reportMisalignedRows(access) || reportOverrun(access);
    return isAlignedVectorAccess(access.op) && reportMisalignedStart(access);
  }

  bool reportOutOfBoundsColumn(const MemoryAccess &access) {
    auto column = dyn_cast_if_present<DenseI64ArrayAttr>(access.op->getDiscardableAttr(attrs::outOfBoundsColumn));
    if (!column || column.size() != 2 || access.start.base.kind != BaseObject::LocalTile)
      return false;
    auto error = report(access.op, "outside-tile");
    error << quoteOpName(access.op) << " starts at column " << column[0] << " of a tile that has " << column[1]
          << " columns";
    error.attachNote(access.start.base.value.getLoc()) << "the tile is allocated here";
    return true;
  }

  bool reportOutOfBoundsStart(const MemoryAccess &access) {
    const auto &[base, offset] = access.start;
    bool isLocal = base.kind == BaseObject::LocalTile;
    // A tile parameter may be part of a larger tile, so warn only about a constant offset.
    if (!base.bytes || !access.exact || (!isLocal && !offset.terms.empty()))
      return false;
    auto [min, max] = getBounds(offset);
    if (min >= 0 && max < *base.bytes)
      return false;
    bool alwaysOutside = min >= *base.bytes || max < 0;
    if (!alwaysOutside &&
        !llvm::all_of(offset.terms, [&](const Term &term) { return takesEveryValue(term, access.op); }))
      return false;

    auto diagnostic = isLocal ? report(access.op, "outside-tile") : reportWarning(access.op, "outside-parameter");
    int64_t byte = alwaysOutside ? (max < 0 ? max : min) : (min < 0 ? min : max);
    diagnostic << (alwaysOutside ? "" : "on one iteration of its loop, ") << quoteOpName(access.op)
               << " starts at byte " << byte
               << (alwaysOutside && min != max ? (max < 0 ? " or before" : " or beyond") : "") << " of a tile that has "
               << *base.bytes << " bytes";
    if (isLocal)
      diagnostic.attachNote(base.value.getLoc()) << "the tile is allocated here";
    return true;
  }

  /// Returns a first and a last byte that the access is certain to touch, relative to its base.
  std::optional<Bounds> getTouchedBytes(const MemoryAccess &access) {
    const LinearExpr &offset = access.start.offset;
    if (!access.exact)
      return std::nullopt;
    Bounds bytes = getBounds(offset);
    // If the offset need not reach its bounds, assume the best case for each end.
    if (!llvm::all_of(offset.terms, [&](const Term &term) { return takesEveryValue(term, access.op); }))
      std::swap(bytes.min, bytes.max);
    bytes.max += std::min(access.length, maxMagnitude) - 1;
    for (const StridedDim &dim : access.dims) {
      int64_t span = saturatingMul(dim.stride, dim.count.value_or(1) - 1);
      (span < 0 ? bytes.min : bytes.max) += span;
    }
    return bytes;
  }

  bool reportOutsideMemory(const MemoryAccess &access) {
    int64_t size = size_t(access.space) < memorySizes.size() ? memorySizes[size_t(access.space)] : 0;
    if (access.start.base.kind != BaseObject::Absolute || size == 0)
      return false;
    std::optional<Bounds> bytes = getTouchedBytes(access);
    if (!bytes)
      return false;
    if (access.space == AddressSpace::UB)
      size = std::max(size, physicalUbBytes);
    int64_t bank = isInSlopeBank(access.space, bytes->min) ? slopeBankAddress : 0;
    if (bytes->min >= 0 && bytes->max < bank + size)
      return false;
    report(access.op, "outside-memory") << quoteOpName(access.op) << " accesses address "
                                        << (bytes->min < 0 ? bytes->min : bytes->max) << " of "
                                        << getMemoryName(access.space) << ", which has the addresses " << bank << " to "
                                        << bank + size - 1;
    return true;
  }

  bool reportOverrun(const MemoryAccess &access) {
    const BaseObject &base = access.start.base;
    std::optional<Bounds> bytes = base.kind == BaseObject::LocalTile ? getTouchedBytes(access) : std::nullopt;
    if (!bytes || bytes->max < *base.bytes)
      return false;
    auto warning = reportWarning(access.op, "copy-overrun");
    warning << quoteOpName(access.op) << (access.writes ? " writes " : " reads ") << bytes->max + 1 - *base.bytes
            << " bytes past the end of a tile that has " << *base.bytes << " bytes";
    warning.attachNote(base.value.getLoc()) << "the tile is allocated here";
    return true;
  }

  /// A tile parameter whose row size is not block-aligned is exempt, because its caller chooses the layout.
  bool requiresBlockAlignment(const MemoryAccess &access) {
    const BaseObject &base = access.start.base;
    return access.space == AddressSpace::UB &&
           (base.kind != BaseObject::ParameterTile ||
            !kernel.getArgAttr(cast<BlockArgument>(base.value).getArgNumber(), attrs::ragged));
  }

  bool reportMisalignedStart(const MemoryAccess &access) {
    const auto &[base, offset] = access.start;
    if ((!base.bytes && base.kind != BaseObject::Absolute) || !requiresBlockAlignment(access))
      return false;
    int64_t start = offset.constant;
    bool onFirstIteration = start % blockBytes != 0;
    for (const Term &term : offset.terms) {
      if (term.coefficient % blockBytes == 0)
        continue;
      if (!takesEveryValue(term, access.op))
        return false;
      if (start % blockBytes == 0 && analysis.getTripCount(term.loop) > 1)
        start += term.coefficient;
    }
    if (start % blockBytes == 0)
      return false;

    // A misaligned vector access is only a warning, because its mask may be empty.
    auto diagnostic =
        isBlockCopy(access.op) ? report(access.op, "copy-alignment") : reportWarning(access.op, "misaligned-access");
    diagnostic << (onFirstIteration ? "" : "on the second iteration of its loop, ") << "the "
               << (access.writes ? "destination" : "source") << " of " << quoteOpName(access.op) << " is " << start
               << " bytes into " << (base.bytes ? "its tile" : "UB") << ", which is not a multiple of " << blockBytes;
    return true;
  }

  bool reportMisalignedRows(const MemoryAccess &access) {
    auto misaligned = llvm::find_if(access.dims, [](const StridedDim &dim) { return dim.stride % blockBytes != 0; });
    if (misaligned == access.dims.end() || !requiresBlockAlignment(access))
      return false;
    // If the row count is unknown, there may be only one row.
    report(access.op, "copy-alignment", misaligned->count ? DiagnosticSeverity::Error : DiagnosticSeverity::Warning)
        << "the rows that " << quoteOpName(access.op) << (access.writes ? " writes to" : " reads from") << " UB are "
        << misaligned->stride << " bytes apart, and each must start at a multiple of " << blockBytes;
    return true;
  }

  func::FuncOp kernel;
  ArrayRef<int64_t> memorySizes;
  AddressAnalysis analysis;
  std::unique_ptr<DataFlowSolver> solver;
  bool solved = false;
};

struct CheckAccessesPass : impl::CheckAccessesBase<CheckAccessesPass> {
  using Base::Base;

  void runOnOperation() override {
    AccessChecker checker(getOperation(), *sizes);
    getOperation().walk([&](Operation *op) { checker.check(op); });
  }
};

} // namespace
} // namespace mlir::pto
