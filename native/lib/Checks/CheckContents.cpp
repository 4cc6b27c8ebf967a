// Finds reads of a local tile that nothing has written. A write to any part of it, on any path, counts.

#include "vpto/Analysis/Accesses.h"
#include "vpto/Analysis/Marks.h"
#include "vpto/Dialect/Ops/Sync.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKCONTENTS
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// Whether the op may first run on a later trip of a loop, and so after writes that stand below it.
bool maySkipFirstTrip(Operation *op) {
  for (Operation *around = op->getParentOp(); around; around = around->getParentOp()) {
    size_t controls = isa<scf::ForOp>(around) ? cast<scf::ForOp>(around).getNumControlOperands() : 1;
    if (llvm::any_of(around->getOperands().take_front(controls), variesByTrip))
      return true;
  }
  return false;
}

class ContentsChecker {
public:
  void visit(Operation *op) {
    // The other core may have written anywhere.
    otherCoreWrote |= isa<SyncWaitOp>(op);
    for (Access &access : getAccesses(op, analysis)) {
      const Root &root = access.start.root;
      if (access.writes && root.kind == Root::LocalTile)
        writtenTiles.insert(root.value);
      else if (access.writes && (root.kind == Root::Absolute || root.kind == Root::Unknown))
        writtenAnywhere.insert(access.space);
      else if (!access.writes && root.kind == Root::LocalTile && !mayBeWritten(access))
        earlyReads.push_back(std::move(access));
    }
  }

  void finish() {
    DenseSet<Value> reported;
    for (const Access &read : earlyReads) {
      Value tile = read.start.root.value;
      if ((mayBeWritten(read) && maySkipFirstTrip(read.op)) || !reported.insert(tile).second)
        continue;
      auto warning = reportWarning(read.op, "unwritten-tile");
      warning << quoted(read.op) << " reads a tile that nothing has written";
      warning.attachNote(tile.getLoc()) << "the tile is made here, and holds whatever was left in its memory";
    }
  }

private:
  bool mayBeWritten(const Access &read) const {
    Value tile = read.start.root.value;
    return otherCoreWrote || writtenAnywhere.contains(read.space) || writtenTiles.contains(tile) ||
           tile.getDefiningOp()->hasAttr(marks::fixed);
  }

  AddressAnalysis analysis;
  DenseSet<Value> writtenTiles;
  DenseSet<AddressSpace> writtenAnywhere;
  bool otherCoreWrote = false;
  SmallVector<Access> earlyReads;
};

struct CheckContentsPass : impl::CheckContentsBase<CheckContentsPass> {
  void runOnOperation() override {
    ContentsChecker checker;
    getOperation().walk([&](Operation *op) { checker.visit(op); });
    checker.finish();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlir::pto
