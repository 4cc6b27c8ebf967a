#include "vpto/Text/Text.h"

#include "vpto/Dialect/Dialect.h"

#include "mlir/IR/Verifier.h"

namespace mlir::pto {

static bool isPTOOp(Operation *op) { return isa_and_present<PTODialect>(op->getDialect()); }

/// Verifies each op individually. The verifiers of MLIR's own ops assume that their parents and the definitions of
/// their operands are valid, so ops for which that is not true are skipped.
static void verifyEachOp(Operation *root) {
  DenseSet<Operation *> invalidOps;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto isFromInvalidOp = [&](Value operand) { return invalidOps.contains(operand.getDefiningOp()); };
    if (!op->isRegistered() || (!isPTOOp(op) && llvm::any_of(op->getOperands(), isFromInvalidOp))) {
      invalidOps.insert(op);
      return WalkResult::skip();
    }
    if (succeeded(op->getName().verifyInvariants(op)) || isPTOOp(op))
      return WalkResult::advance();
    invalidOps.insert(op);
    return WalkResult::skip();
  });
}

LogicalResult verifyAll(Operation *root) {
  {
    ScopedDiagnosticHandler silence(root->getContext(), [](Diagnostic &) {});
    if (succeeded(verify(root)))
      return success();
  }
  verifyEachOp(root);
  // Only the full verifier checks blocks, dominance and symbols. DiagnosticCollector drops the errors that it repeats.
  return verify(root);
}

} // namespace mlir::pto
