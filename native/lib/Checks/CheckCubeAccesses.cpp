// Checks the sizes and addresses of the cube core's loads, matmuls and writebacks against the tiles that they use.

#include "CubeFootprint.h"
#include "Reachability.h"

#include "vpto/Analysis/AddressAnalysis.h"
#include "vpto/Analysis/ScalingBuffer.h"
#include "vpto/Dialect/Interfaces.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKCUBEACCESSES
#include "vpto/Transforms/Passes.h.inc"

namespace {

class CubeAccessChecker {
public:
  /// Reports each op at most once.
  void check(Operation *op) {
    SmallVector<Footprint, 4> footprints = getCubeFootprints(op);
    if (footprints.empty() || hasOperandOutOfRange(op) || isUnreachable(op, analysis) || reportRectangle(op))
      return;
    for (const Footprint &footprint : footprints) {
      if (!footprint.bytes || !isa<PtrType>(footprint.pointer.getType()) || !isOnChip(footprint.pointer.getType()))
        continue;
      Address start = analysis.getAddress(footprint.pointer);
      if (reportOverrun(op, footprint, start) || reportMisalignment(op, footprint, start))
        return;
    }
    if (auto writeback = dyn_cast<WritebackOpInterface>(op))
      reportWrongBank(writeback);
  }

private:
  /// ptoas computes these fields from the operands, so ODS cannot give their ranges.
  static bool reportRectangle(Operation *op) {
    constexpr int64_t maxBlocks = 255;
    std::optional<BlockRectangle> box = getLoadedRectangle(op);
    if (!box || std::max(box->height, box->width) <= maxBlocks)
      return false;
    report(op, "operand-range") << quoteOpName(op) << " loads " << std::max(box->height, box->width)
                                << " blocks along one axis, but the instruction can only encode " << maxBlocks;
    return true;
  }

  /// Returns true if `op` lies directly in a nest of loops with constant trip counts, up to and including `loop`.
  bool runsOnLastIteration(Operation *op, scf::ForOp loop) {
    for (auto parent = dyn_cast<scf::ForOp>(op->getParentOp()); parent && analysis.getTripCount(parent) > 0;
         parent = dyn_cast<scf::ForOp>(parent->getParentOp()))
      if (parent == loop)
        return true;
    return false;
  }

  /// Returns the largest offset that `op` is known to use. Zero is the best case for an unknown one.
  int64_t getLastOffset(Operation *op, const LinearExpr &offset) {
    int64_t last = offset.constant;
    for (const Term &term : offset.terms) {
      if (!term.loop || !runsOnLastIteration(op, term.loop))
        return 0;
      last += std::max<int64_t>(0, saturatingMul(term.coefficient, *analysis.getTripCount(term.loop) - 1));
    }
    return last;
  }

  bool reportOverrun(Operation *op, const Footprint &footprint, const Address &start) {
    if (start.base.kind != BaseObject::LocalTile)
      return false;
    int64_t offset = getLastOffset(op, start.offset), size = *start.base.bytes;
    // `pto-check-accesses` has reported a start outside the tile.
    if (offset < 0 || offset >= size)
      return true;
    if (offset + footprint.bytes <= size)
      return false;
    auto warning = reportWarning(op, "exceeds-tile");
    warning << "the " << footprint.role << " of " << quoteOpName(op) << " needs " << footprint.bytes << " bytes";
    if (offset)
      warning << " from byte " << offset;
    warning << ", but its tile has " << size;
    warning.attachNote(start.base.value.getLoc()) << "the tile is allocated here";
    return true;
  }

  static std::optional<int64_t> getConstantAddress(const Address &address) {
    if (!address.base.address || !address.offset.terms.empty())
      return std::nullopt;
    return *address.base.address + address.offset.constant;
  }

  static bool reportMisalignment(Operation *op, const Footprint &footprint, const Address &start) {
    if (int64_t excess = getConstantAddress(start).value_or(0) % footprint.alignment) {
      reportWarning(op, "misaligned-access") << "the " << footprint.role << " of " << quoteOpName(op) << " starts "
                                             << excess << " bytes past a multiple of " << footprint.alignment;
      return true;
    }
    // The caller chooses the layout of a tile parameter.
    if (footprint.rowPitch % blockBytes == 0 || start.base.kind == BaseObject::ParameterTile)
      return false;
    reportWarning(op, "misaligned-access")
        << "the rows that " << quoteOpName(op) << " writes are " << footprint.rowPitch
        << " bytes apart, and each must start at a multiple of " << blockBytes;
    return true;
  }

  void reportWrongBank(WritebackOpInterface op) {
    auto isWrong = [&](Value table, bool holdsSlopes) {
      if (!table || !isa<PtrType>(table.getType()))
        return false;
      Address start = analysis.getAddress(table);
      std::optional<int64_t> address =
          start.base.kind == BaseObject::LocalTile ? start.base.address : getConstantAddress(start);
      return address && isInSlopeBank(AddressSpace::Scaling, *address) != holdsSlopes;
    };
    if (isWrong(op.getPreRelu(), true))
      reportWarning(op, "table-bank") << "the slope table is below address " << slopeBankAddress
                                      << " of SCALING, where the slopes' bank starts; give it a tile of its own, with "
                                      << "no `addr` or with one in that bank";
    else if (op.getPreQuantMode() != QuantMode::NoConvert && isWrong(op.getPreQuant(), false))
      reportWarning(op, "table-bank") << "the scale table is at or above address " << slopeBankAddress
                                      << " of SCALING, in the bank that holds only slopes";
  }

  AddressAnalysis analysis;
};

struct CheckCubeAccessesPass : impl::CheckCubeAccessesBase<CheckCubeAccessesPass> {
  void runOnOperation() override {
    CubeAccessChecker checker;
    getOperation().walk([&](Operation *op) { checker.check(op); });
  }
};

} // namespace
} // namespace mlir::pto
