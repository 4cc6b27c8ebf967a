// Helpers for the passes that fit a kernel to ptoas.

#ifndef VPTO_LIB_TRANSFORMS_PTOASUTILS_H
#define VPTO_LIB_TRANSFORMS_PTOASUTILS_H

#include "vpto/Dialect/Ops/LoadStore.h"
#include "vpto/Dialect/Ops/Scope.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace mlir::pto {

//===- PtoasUtils.cpp -----------------------------------------------------===//

inline unsigned getLaneWidth(Value vector) { return getBitWidth(getElementType(vector.getType())); }

inline VRegType getVectorOf(Type element) {
  return VRegType::get(element.getContext(), vectorBytes * 8 / getBitWidth(element), element);
}

/// Returns the type of a vector's lanes in LLVM IR, where integers have no sign and 8-bit floats are passed as bytes.
inline Type getLLVMElementType(Value vector) {
  Type element = getElementType(vector.getType());
  if (isa<IntegerType>(element) || isLowPrecision(element))
    return IntegerType::get(element.getContext(), getBitWidth(element));
  return element;
}

/// Each of these reinterprets the bits of a value, and adds no op if the value has the type already.
Value castLanes(ImplicitLocOpBuilder &builder, Value vector, Type element);
Value castMask(ImplicitLocOpBuilder &builder, Value mask, unsigned laneBits);
Value castPointer(ImplicitLocOpBuilder &builder, Value pointer, Type element);

/// Returns true if `vbitcast` takes lanes of this type in every release.
inline bool canCastLanes(Value vector) { return getElementType(vector.getType()).isIntOrFloat(); }

/// Passes `value` through an identity op that ptoas does not fold. Returns null if its type has no such op.
Value createIdentityOp(ImplicitLocOpBuilder &builder, Value value);

/// Gives `gather` these element types, and a mask that fits them. Its users get the same bits in the original type.
void retypeGather(ImplicitLocOpBuilder &builder, Vgather2Op gather, Type source, Type offsets, Type result);

/// Returns true for the stores whose mask type depends on the release.
inline bool isWidePackedStore(VstsOp store) { return store.getDist() == "PK4_B32" || store.getDist() == "PK_B64"; }

/// Replaces each barrier of the vector pipe in `scope` with the `mem_bar` that orders the same accesses.
void replaceVectorBarriers(VecScopeOp scope);

/// Returns the ops in `scope` that later releases reject there, and that the vector unit has no equivalent of.
SmallVector<Operation *> getSyncOps(VecScopeOp scope);

/// Returns the scopes that have sync ops, and that can be split into several so that those lie between them.
SmallVector<VecScopeOp> findSplittableScopes(func::FuncOp kernel);

/// Replaces these scopes of `kernel` with inferred ones, which end at each sync op. Emits no diagnostics.
LogicalResult splitAtSyncOps(func::FuncOp kernel, ArrayRef<VecScopeOp> scopes);

//===- CheckPtoasSupport.cpp ----------------------------------------------===//

/// ptoas 0.49 cannot compile a `select` of pointers or registers, but it creates one when it canonicalizes an `scf.if`.
inline bool isUnsupportedSelectType(Type type) { return isa<PtrType>(type) || isVectorUnitType(type); }

/// Warns if some release of ptoas cannot compile this legalized op, even after export.
void checkPtoasSupport(Operation *op);

/// Leaves a mixed kernel with at most one section of each unit.
void mergeSections(func::FuncOp kernel);

} // namespace mlir::pto

#endif // VPTO_LIB_TRANSFORMS_PTOASUTILS_H
