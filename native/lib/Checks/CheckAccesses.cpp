// Reports out-of-bounds and misaligned accesses, but only definite ones: those that are wrong on every execution of the
// op, or on a loop iteration that is guaranteed to run.

#include "vpto/Analysis/LoweringAttrs.h"
#include "vpto/Analysis/MemoryAccess.h"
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

class AccessChecker {
public:
  explicit AccessChecker(func::FuncOp kernel) : kernel(kernel) {}

  void check(Operation *op) {
    SmallVector<MemoryAccess, 2> accesses = getMemoryAccesses(op, analysis);
    if (accesses.empty())
      return;
    // Report each op at most once.
    for (const MemoryAccess &access : accesses)
      if (isUnreachable(op) || reportFirstViolation(access))
        break;
    op->removeDiscardableAttr(attrs::outOfBoundsColumn);
  }

private:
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

  bool isUnreachable(Operation *op) {
    for (auto loop = op->getParentOfType<scf::ForOp>(); loop; loop = loop->getParentOfType<scf::ForOp>())
      if (analysis.getTripCount(loop) == 0)
        return true;
    return false;
  }

  //===- Checks -----------------------------------------------------------===//

  bool reportFirstViolation(const MemoryAccess &access) {
    if (reportOutOfBoundsColumn(access) || reportOutOfBoundsStart(access))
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

  bool reportOverrun(const MemoryAccess &access) {
    const auto &[base, offset] = access.start;
    if (base.kind != BaseObject::LocalTile || !access.writes || !offset.terms.empty())
      return false;
    int64_t end = offset.constant + access.length;
    for (const StridedDim &dim : access.dims)
      end += std::max<int64_t>(0, saturatingMul(dim.stride, dim.count.value_or(1) - 1));
    if (end <= *base.bytes)
      return false;
    auto warning = reportWarning(access.op, "copy-overrun");
    warning << quoteOpName(access.op) << " writes " << end - *base.bytes << " bytes past the end of a tile that has "
            << *base.bytes << " bytes";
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
  AddressAnalysis analysis;
  std::unique_ptr<DataFlowSolver> solver;
  bool solved = false;
};

struct CheckAccessesPass : impl::CheckAccessesBase<CheckAccessesPass> {
  void runOnOperation() override {
    AccessChecker checker(getOperation());
    getOperation().walk([&](Operation *op) { checker.check(op); });
  }
};

} // namespace
} // namespace mlir::pto
