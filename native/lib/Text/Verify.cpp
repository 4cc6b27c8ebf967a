#include "vpto/Text/Verify.h"

#include "vpto/Dialect/Dialect.h"

#include "mlir/IR/Verifier.h"

namespace mlir::pto {

static bool isOurs(Operation *op) { return isa_and_present<PTODialect>(op->getDialect()); }

/// Checks each op by itself. MLIR's own ops assume that their parents and the ops before them are sound, so those for
/// which that fails are passed over.
static void verifyEach(Operation *root) {
  DenseSet<Operation *> broken;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto isBroken = [&](Value operand) { return broken.contains(operand.getDefiningOp()); };
    if (!op->isRegistered() || (!isOurs(op) && llvm::any_of(op->getOperands(), isBroken))) {
      broken.insert(op);
      return WalkResult::skip();
    }
    if (succeeded(op->getName().verifyInvariants(op)) || isOurs(op))
      return WalkResult::advance();
    broken.insert(op);
    return WalkResult::skip();
  });
}

LogicalResult verifyAll(Operation *root) {
  {
    ScopedDiagnosticHandler silence(root->getContext(), [](Diagnostic &) {});
    if (succeeded(verify(root)))
      return success();
  }
  verifyEach(root);
  // Only the whole verifier judges blocks, dominance and symbols. The collector drops what it says again.
  return verify(root);
}

} // namespace mlir::pto
