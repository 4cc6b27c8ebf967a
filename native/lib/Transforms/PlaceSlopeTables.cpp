// Gives the local tiles that hold ReLU slopes an address in the bank that writebacks read slopes from.

#include "DebugInfo.h"
#include "vpto/Analysis/ScalingBuffer.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::pto {
#define GEN_PASS_DEF_PLACESLOPETABLES
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// Returns true if some writeback reads slopes from the tile, and none reads scales from it.
bool holdsOnlySlopes(AllocTileOp alloc, const DebugUses &debugUses) {
  bool holdsSlopes = false;
  llvm::SetVector<Value> pointers;
  pointers.insert(alloc.getResult());
  for (size_t i = 0; i < pointers.size(); ++i) {
    Value pointer = pointers[i];
    for (OpOperand &use : pointer.getUses()) {
      if (debugUses.contains(use))
        continue;
      Operation *user = use.getOwner();
      if (auto writeback = dyn_cast<WritebackOpInterface>(user)) {
        if (writeback.getPreQuant() == pointer)
          return false;
        holdsSlopes = true;
      }
      // Any pointer that a loop or a branch produces may be this one.
      Operation *producer = isa<scf::YieldOp>(user) ? user->getParentOp() : user;
      SmallVector<Value> derived(producer->getResults());
      if (auto loop = dyn_cast<scf::ForOp>(producer))
        llvm::append_range(derived, loop.getRegionIterArgs());
      for (Value value : derived)
        if (getAddressSpace(value.getType()) == AddressSpace::Scaling)
          pointers.insert(value);
    }
  }
  return holdsSlopes;
}

struct PlaceSlopeTablesPass : impl::PlaceSlopeTablesBase<PlaceSlopeTablesPass> {
  void runOnOperation() override {
    SmallVector<AllocTileOp> unplaced;
    int64_t next = slopeBankAddress;
    bool hasUnknownOccupant = false;
    getOperation().walk([&](Operation *op) {
      if (!isa<AllocTileOp, CastPtrOp>(op) || getAddressSpace(op->getResult(0).getType()) != AddressSpace::Scaling)
        return;
      auto alloc = dyn_cast<AllocTileOp>(op);
      Value address = alloc ? Value(alloc.getAddr()) : op->getOperand(0);
      if (!address)
        return unplaced.push_back(alloc);
      if (!address.getType().isIntOrIndex())
        return;
      std::optional<int64_t> start = getConstantIntValue(address);
      if (alloc && start)
        next = std::max(next, std::min(*start, maxMagnitude) + getTileBytes(alloc.getType()));
      else
        hasUnknownOccupant |= start.value_or(slopeBankAddress) >= slopeBankAddress;
    });
    // The user manages the bank. A table that is left outside it gets a warning later.
    if (hasUnknownOccupant || unplaced.empty())
      return;

    DebugUses debugUses(getOperation());
    for (AllocTileOp alloc : unplaced) {
      if (!holdsOnlySlopes(alloc, debugUses))
        continue;
      int64_t start = llvm::alignTo(next, slopeTableAlignment);
      ImplicitLocOpBuilder builder(alloc.getLoc(), alloc);
      alloc.getAddrMutable().assign(arith::ConstantIntOp::create(builder, start, 64).getResult());
      next = std::min(start + getTileBytes(alloc.getType()), maxMagnitude);
    }
  }
};

} // namespace
} // namespace mlir::pto
