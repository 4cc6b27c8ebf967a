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
    // One report for an op is enough.
    for (const Access &access : getAccesses(op, analysis))
      if (reportStrayColumn(access) || reportOutside(access) ||
          (copiesBlocks(op) && (reportMisaligned(access) || reportOverrun(access))))
        return;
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

  bool reportStrayColumn(const Access &access) {
    auto stray = dyn_cast_if_present<DenseI64ArrayAttr>(access.op->removeDiscardableAttr(marks::strayColumn));
    if (!stray || stray.size() != 2 || access.start.root.kind != Root::LocalTile || neverRuns(access.op))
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
    if (neverRuns(access.op))
      return false;

    auto fault = isLocal ? report(access.op, "outside-tile")
                         : report(access.op, "outside-parameter", DiagnosticSeverity::Warning);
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
    if (root.kind != Root::LocalTile || !access.writes || !offset.terms.empty() || neverRuns(access.op))
      return false;
    int64_t end = offset.constant + access.length;
    for (const Repeat &repeat : access.repeats)
      end += std::max<int64_t>(0, clampedProduct(repeat.stride, repeat.count.value_or(1) - 1));
    if (end <= *root.bytes)
      return false;
    auto warning = report(access.op, "copy-overrun", DiagnosticSeverity::Warning);
    warning << quoted(access.op) << " writes " << end - *root.bytes << " bytes past the end of a tile that has "
            << *root.bytes;
    warning.attachNote(root.value.getLoc()) << "the tile is made here";
    return true;
  }

  bool reportMisaligned(const Access &access) {
    const auto &[root, offset] = access.start;
    if (access.space != AddressSpace::UB)
      return false;
    if (root.kind == Root::ParameterTile &&
        kernel.getArgAttr(cast<BlockArgument>(root.value).getArgNumber(), marks::ragged))
      return false;

    if (root.bytes || root.kind == Root::Absolute) {
      auto uneven = llvm::make_filter_range(offset.terms, [](const Term &t) { return t.factor % blockBytes != 0; });
      auto isSure = [&](const Term &term) { return takesEveryValue(term, access.op); };
      auto moves = [&](const Term &term) { return analysis.getTripCount(term.loop) > 1; };
      StringRef place = root.bytes ? " bytes into its tile" : " bytes into UB";
      if (llvm::all_of(uneven, isSure)) {
        bool atFirst = offset.constant % blockBytes != 0;
        auto mover = llvm::find_if(uneven, moves);
        if (atFirst || mover != uneven.end()) {
          report(access.op, "copy-alignment")
              << (atFirst ? "" : "on the second trip of its loop, ") << "the "
              << (access.writes ? "destination" : "source") << " of " << quoted(access.op) << " is "
              << offset.constant + (atFirst ? 0 : mover->factor) << place << ", which is not a multiple of "
              << blockBytes;
          return true;
        }
      }
    }

    for (const Repeat &repeat : access.repeats) {
      if (repeat.stride % blockBytes == 0)
        continue;
      // With a count that is not known there may be no second row.
      report(access.op, "copy-alignment", repeat.count ? DiagnosticSeverity::Error : DiagnosticSeverity::Warning)
          << "the rows that " << quoted(access.op) << (access.writes ? " writes to" : " reads from") << " UB are "
          << repeat.stride << " bytes apart, and each must start at a multiple of " << blockBytes;
      return true;
    }
    return false;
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
