#include "PtoasUtils.h"

#include "VectorScopeUtils.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/Conversion.h"
#include "vpto/Dialect/Ops/Mask.h"
#include "vpto/Dialect/Ops/Sync.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::pto {

template <typename CastOp>
static Value castUnlessRedundant(ImplicitLocOpBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (auto earlier = value.getDefiningOp<CastOp>(); earlier && earlier.getInput().getType() == type)
    return earlier.getInput();
  return CastOp::create(builder, type, value);
}

Value castLanes(ImplicitLocOpBuilder &builder, Value vector, Type element) {
  return castUnlessRedundant<VbitcastOp>(builder, vector, getVectorOf(element));
}

Value castMask(ImplicitLocOpBuilder &builder, Value mask, unsigned laneBits) {
  return castUnlessRedundant<PbitcastOp>(builder, mask, MaskType::get(builder.getContext(), laneBits));
}

Value castPointer(ImplicitLocOpBuilder &builder, Value pointer, Type element) {
  return castUnlessRedundant<CastPtrOp>(builder, pointer,
                                        PtrType::get(element, cast<PtrType>(pointer.getType()).getSpace()));
}

Value createIdentityOp(ImplicitLocOpBuilder &builder, Value value) {
  Type type = value.getType();
  if (isa<PtrType>(type))
    return AddPtrOp::create(builder, type, value, arith::ConstantIndexOp::create(builder, 0));
  if (isa<MaskType>(type))
    return PbitcastOp::create(builder, type, value);
  if (isa<VRegType>(type) && canCastLanes(value))
    return VbitcastOp::create(builder, type, value);
  return {};
}

void retypeGather(ImplicitLocOpBuilder &builder, Vgather2Op gather, Type source, Type offsets, Type result) {
  Value base = castPointer(builder, gather.getSource(), source);
  Value indices = castLanes(builder, gather.getOffsets(), offsets);
  Value mask = castMask(builder, gather.getMask(), getBitWidth(result));
  Value lanes = Vgather2Op::create(builder, getVectorOf(result), base, indices, mask);
  gather.replaceAllUsesWith(castLanes(builder, lanes, getElementType(gather.getType())));
  gather.erase();
}

SmallVector<Operation *> getSyncOps(VecScopeOp scope) {
  SmallVector<Operation *> found;
  scope.walk([&](Operation *op) {
    auto barrier = dyn_cast<BarrierOp>(op);
    if (barrier ? barrier.getPipe() != Pipe::V
                : isa<SetFlagOp, WaitFlagOp, GetBufOp, RlsBufOp, SyncSetOp, SyncWaitOp>(op))
      found.push_back(op);
  });
  return found;
}

/// Each trial copies the kernel, so the scopes are tried together, and bisected only if that fails.
static void appendSplittable(func::FuncOp kernel, ArrayRef<VecScopeOp> scopes, SmallVectorImpl<VecScopeOp> &found) {
  IRMapping mapping;
  OwningOpRef<func::FuncOp> trial = cast<func::FuncOp>(kernel->clone(mapping));
  SmallVector<VecScopeOp> copies;
  for (VecScopeOp scope : scopes)
    copies.push_back(cast<VecScopeOp>(mapping.lookup(scope.getOperation())));
  if (succeeded(splitAtSyncOps(*trial, copies))) {
    llvm::append_range(found, scopes);
  } else if (size_t half = scopes.size() / 2) {
    appendSplittable(kernel, scopes.take_front(half), found);
    appendSplittable(kernel, scopes.drop_front(half), found);
  }
}

SmallVector<VecScopeOp> findSplittableScopes(func::FuncOp kernel) {
  // A scalar access in a scope runs on the vector unit. An inferred scope could leave it out, and so on another pipe.
  auto findScalarAccess = [](Operation *op) {
    return isa<LoadScalarOp, StoreScalarOp>(op) ? WalkResult::interrupt() : WalkResult::advance();
  };
  SmallVector<VecScopeOp> candidates, found;
  kernel.walk([&](VecScopeOp scope) {
    if (!getSyncOps(scope).empty() && !scope.walk(findScalarAccess).wasInterrupted())
      candidates.push_back(scope);
  });
  if (!candidates.empty())
    appendSplittable(kernel, candidates, found);
  return found;
}

LogicalResult splitAtSyncOps(func::FuncOp kernel, ArrayRef<VecScopeOp> scopes) {
  ScopedDiagnosticHandler silence(kernel.getContext(), [](Diagnostic &) {});
  IRRewriter rewriter(kernel.getContext());
  for (VecScopeOp scope : scopes) {
    replaceVectorBarriers(scope);
    rewriter.inlineBlockBefore(&scope.getBody().front(), scope);
    rewriter.eraseOp(scope);
  }
  return inferScopes(kernel);
}

void replaceVectorBarriers(VecScopeOp scope) {
  scope.walk([](BarrierOp barrier) {
    if (barrier.getPipe() != Pipe::V)
      return;
    ImplicitLocOpBuilder builder(barrier.getLoc(), barrier);
    MemBarOp::create(builder, MemBarKind::VV_ALL);
    barrier.erase();
  });
}

} // namespace mlir::pto
