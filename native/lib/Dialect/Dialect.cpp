#include "vpto/Dialect/Dialect.h"

#include "vpto/Dialect/Interfaces.h"
#include "vpto/Dialect/Ops/System.h"
#include "vpto/Support/Diagnostics.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "vpto/Dialect/Dialect.cpp.inc"
#include "vpto/Dialect/Enums.cpp.inc"
#include "vpto/Dialect/Interfaces.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "vpto/Dialect/Attributes.cpp.inc"

namespace mlir::pto {

namespace {

/// An allocation keeps the op alive. Unlike a write or an unknown effect, it lets CSE merge the loads around it.
template <typename Op>
struct DebugInfoEffects : MemoryEffectOpInterface::ExternalModel<DebugInfoEffects<Op>, Op> {
  void getEffects(Operation *, SmallVectorImpl<MemoryEffects::EffectInstance> &effects) const {
    effects.emplace_back(MemoryEffects::Allocate::get());
  }
};

} // namespace

void PTODialect::initialize() {
  registerParts();
  DebugStatementOp::attachInterface<DebugInfoEffects<DebugStatementOp>>(*getContext());
  DebugValueOp::attachInterface<DebugInfoEffects<DebugValueOp>>(*getContext());
}

void PTODialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "vpto/Dialect/Attributes.cpp.inc"
      >();
}

bool isVectorScope(Operation *op) {
  return op->hasTrait<IsVectorScope>() || op->getDiscardableAttr("llvm.loop.aivector_scope");
}

Operation *getEnclosingVectorScope(Operation *op) {
  do
    op = op->getParentOp();
  while (op && !isVectorScope(op));
  return op;
}

LogicalResult detail::verifyOutsideVectorScope(Operation *op) {
  Operation *scope = getEnclosingVectorScope(op);
  if (!scope)
    return success();
  InFlightDiagnostic error = report(op, "nested-scope");
  if (op->hasTrait<IsVectorScope>())
    error << "a vector scope cannot lie inside another";
  else
    error << "`" << op->getName().getStringRef() << "` cannot lie inside a vector scope";
  error.attachNote(scope->getLoc()) << "the enclosing scope starts here";
  return error;
}

} // namespace mlir::pto
