// Reports only what is certain: a fault on every run of an op, or on a trip of its loops that is sure to come.

#include "vpto/Analysis/Accesses.h"
#include "vpto/Analysis/Marks.h"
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
  int64_t least, most;
};

constexpr Bounds unbounded = {-largestNumber, largestNumber};

class AccessChecker {
public:
  explicit AccessChecker(func::FuncOp kernel) : kernel(kernel) {}

  void check(Operation *op) {
    SmallVector<Access, 2> accesses = getAccesses(op, analysis);
    if (accesses.empty())
      return;
    // One report for an op is enough.
    for (const Access &access : accesses)
      if (neverRuns(op) || reportFault(access))
        break;
    op->removeDiscardableAttr(marks::strayColumn);
  }

private:
  //===- What an offset can be --------------------------------------------===//

  Bounds getRange(Value integer) {
    // An argument can be anything, and most kernels have no other unknown: they never pay for the solver.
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

  Bounds getBounds(const Linear &offset) {
    Bounds total = {offset.constant, offset.constant};
    for (const Term &term : offset.terms) {
      Bounds range = term.loop
                         ? Bounds{0, std::max<int64_t>(analysis.getTripCount(term.loop).value_or(largestNumber), 1) - 1}
                         : getRange(term.value);
      int64_t one = clampedProduct(range.least, term.factor), other = clampedProduct(range.most, term.factor);
      total = {total.least + std::min(one, other), total.most + std::max(one, other)};
    }
    return total;
  }

  /// Whether `op` runs on every trip of `loop`, given that it runs on one.
  bool runsOnEveryTrip(Operation *op, scf::ForOp loop) {
    auto isSteady = [&](Value value) { return loop.isDefinedOutsideOfLoop(value); };
    for (Operation *around = op->getParentOp(); around != loop; around = around->getParentOp()) {
      if (auto inner = dyn_cast<scf::ForOp>(around)) {
        if (!analysis.getTripCount(inner) && !(isSteady(inner.getLowerBound()) && isSteady(inner.getUpperBound())))
          return false;
      } else if (!llvm::all_of(around->getOperands(), isSteady)) {
        return false;
      }
    }
    return true;
  }

  /// Whether the term takes each value from zero up to its loop's known count of trips.
  bool takesEveryValue(const Term &term, Operation *op) {
    return term.loop && analysis.getTripCount(term.loop) && runsOnEveryTrip(op, term.loop);
  }

  bool neverRuns(Operation *op) {
    for (auto loop = op->getParentOfType<scf::ForOp>(); loop; loop = loop->getParentOfType<scf::ForOp>())
      if (analysis.getTripCount(loop) == 0)
        return true;
    return false;
  }

  //===- Checks -----------------------------------------------------------===//

  bool reportFault(const Access &access) {
    if (reportStrayColumn(access) || reportOutside(access))
      return true;
    if (copiesBlocks(access.op))
      return reportMisalignedStart(access) || reportMisalignedRows(access) || reportOverrun(access);
    return movesWholeVectors(access.op) && reportMisalignedStart(access);
  }

  bool reportStrayColumn(const Access &access) {
    auto stray = dyn_cast_if_present<DenseI64ArrayAttr>(access.op->getDiscardableAttr(marks::strayColumn));
    if (!stray || stray.size() != 2 || access.start.root.kind != Root::LocalTile)
      return false;
    auto error = report(access.op, "outside-tile");
    error << quoted(access.op) << " starts at column " << stray[0] << " of a tile that has " << stray[1];
    error.attachNote(access.start.root.value.getLoc()) << "the tile is made here";
    return true;
  }

  bool reportOutside(const Access &access) {
    const auto &[root, offset] = access.start;
    bool isLocal = root.kind == Root::LocalTile;
    // A caller's tile may be part of a larger one, so only a constant start is worth a word.
    if (!root.bytes || !access.exact || (!isLocal && !offset.terms.empty()))
      return false;
    auto [least, most] = getBounds(offset);
    if (least >= 0 && most < *root.bytes)
      return false;
    bool always = least >= *root.bytes || most < 0;
    if (!always && !llvm::all_of(offset.terms, [&](const Term &term) { return takesEveryValue(term, access.op); }))
      return false;

    auto fault = isLocal ? report(access.op, "outside-tile") : reportWarning(access.op, "outside-parameter");
    int64_t byte = always ? (most < 0 ? most : least) : (least < 0 ? least : most);
    fault << (always ? "" : "on one trip of its loop, ") << quoted(access.op) << " starts at byte " << byte
          << (always && least != most ? (most < 0 ? " or before" : " or beyond") : "") << " of a tile that has "
          << *root.bytes;
    if (isLocal)
      fault.attachNote(root.value.getLoc()) << "the tile is made here";
    return true;
  }

  bool reportOverrun(const Access &access) {
    const auto &[root, offset] = access.start;
    if (root.kind != Root::LocalTile || !access.writes || !offset.terms.empty())
      return false;
    int64_t end = offset.constant + access.length;
    for (const Repeat &repeat : access.repeats)
      end += std::max<int64_t>(0, clampedProduct(repeat.stride, repeat.count.value_or(1) - 1));
    if (end <= *root.bytes)
      return false;
    auto warning = reportWarning(access.op, "copy-overrun");
    warning << quoted(access.op) << " writes " << end - *root.bytes << " bytes past the end of a tile that has "
            << *root.bytes;
    warning.attachNote(root.value.getLoc()) << "the tile is made here";
    return true;
  }

  /// A parameter whose rows are not whole blocks is laid out as its caller sees fit.
  bool needsWholeBlocks(const Access &access) {
    const Root &root = access.start.root;
    return access.space == AddressSpace::UB &&
           (root.kind != Root::ParameterTile ||
            !kernel.getArgAttr(cast<BlockArgument>(root.value).getArgNumber(), marks::ragged));
  }

  bool reportMisalignedStart(const Access &access) {
    const auto &[root, offset] = access.start;
    if ((!root.bytes && root.kind != Root::Absolute) || !needsWholeBlocks(access))
      return false;
    int64_t start = offset.constant;
    bool atFirst = start % blockBytes != 0;
    for (const Term &term : offset.terms) {
      if (term.factor % blockBytes == 0)
        continue;
      if (!takesEveryValue(term, access.op))
        return false;
      if (start % blockBytes == 0 && analysis.getTripCount(term.loop) > 1)
        start += term.factor;
    }
    if (start % blockBytes == 0)
      return false;

    // A vector's lanes may all be masked off, so that is no error.
    auto fault =
        copiesBlocks(access.op) ? report(access.op, "copy-alignment") : reportWarning(access.op, "misaligned-access");
    fault << (atFirst ? "" : "on the second trip of its loop, ") << "the " << (access.writes ? "destination" : "source")
          << " of " << quoted(access.op) << " is " << start << " bytes into " << (root.bytes ? "its tile" : "UB")
          << ", which is not a multiple of " << blockBytes;
    return true;
  }

  bool reportMisalignedRows(const Access &access) {
    auto uneven = llvm::find_if(access.repeats, [](const Repeat &repeat) { return repeat.stride % blockBytes != 0; });
    if (uneven == access.repeats.end() || !needsWholeBlocks(access))
      return false;
    // With a count that is not known there may be no second row.
    report(access.op, "copy-alignment", uneven->count ? DiagnosticSeverity::Error : DiagnosticSeverity::Warning)
        << "the rows that " << quoted(access.op) << (access.writes ? " writes to" : " reads from") << " UB are "
        << uneven->stride << " bytes apart, and each must start at a multiple of " << blockBytes;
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
