// Finds reads of uninitialized local tiles. A write to any part of a tile, on any path, counts as initializing it.

#include "vpto/Analysis/LoweringAttrs.h"
#include "vpto/Analysis/MemoryAccess.h"
#include "vpto/Analysis/Sections.h"
#include "vpto/Dialect/Ops/Sync.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKUNINITIALIZEDREADS
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// Returns true if `op` may first run on a later loop iteration, and so after writes that follow it in program order.
bool maySkipFirstIteration(Operation *op) {
  for (Operation *parent = op->getParentOp(); parent; parent = parent->getParentOp()) {
    size_t numControlOperands = isa<scf::ForOp>(parent) ? cast<scf::ForOp>(parent).getNumControlOperands() : 1;
    if (llvm::any_of(parent->getOperands().take_front(numControlOperands), isDefinedInLoop))
      return true;
  }
  return false;
}

class UninitializedReadChecker {
public:
  void run(func::FuncOp kernel, KernelKind unit) {
    // The other unit runs concurrently, so any of its writes may come first.
    for (bool isOwn : {false, true}) {
      readsBeforeWrite.clear();
      kernel.walk([&](Operation *op) {
        if (runsOn(op, unit) == isOwn)
          visit(op);
      });
    }
    reportReads();
  }

private:
  void visit(Operation *op) {
    // After a wait for a core whose code is not in this kernel, that core may have written to any address.
    otherCoreMayHaveWritten |= isa<SyncWaitOp>(op) && !getSectionUnit(op);
    for (MemoryAccess &access : getMemoryAccesses(op, analysis)) {
      const BaseObject &base = access.start.base;
      if (access.writes && base.kind == BaseObject::LocalTile)
        writtenTiles.insert(base.value);
      else if (access.writes && (base.kind == BaseObject::Absolute || base.kind == BaseObject::Unknown))
        clobberedSpaces.insert(access.space);
      else if (!access.writes && base.kind == BaseObject::LocalTile && !mayBeWritten(access))
        readsBeforeWrite.push_back(std::move(access));
    }
  }

  void reportReads() {
    DenseSet<Value> reported;
    for (const MemoryAccess &read : readsBeforeWrite) {
      Value tile = read.start.base.value;
      if ((mayBeWritten(read) && maySkipFirstIteration(read.op)) || !reported.insert(tile).second)
        continue;
      auto warning = reportWarning(read.op, "unwritten-tile");
      warning << quoteOpName(read.op) << " reads an uninitialized tile";
      warning.attachNote(tile.getLoc()) << "the tile is allocated here, and its initial contents are undefined";
    }
  }

  bool mayBeWritten(const MemoryAccess &read) const {
    Value tile = read.start.base.value;
    return otherCoreMayHaveWritten || clobberedSpaces.contains(read.space) || writtenTiles.contains(tile) ||
           tile.getDefiningOp()->hasAttr(attrs::fixed);
  }

  AddressAnalysis analysis;
  DenseSet<Value> writtenTiles;
  DenseSet<AddressSpace> clobberedSpaces;
  bool otherCoreMayHaveWritten = false;
  SmallVector<MemoryAccess> readsBeforeWrite;
};

struct CheckUninitializedReadsPass : impl::CheckUninitializedReadsBase<CheckUninitializedReadsPass> {
  void runOnOperation() override {
    for (KernelKind unit : getUnitsToCheck(getOperation()))
      UninitializedReadChecker().run(getOperation(), unit);
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlir::pto
