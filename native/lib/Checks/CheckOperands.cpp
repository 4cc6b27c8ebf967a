// Reports constant operands that do not fit in their instruction's field. The simulator checks the other operands.

#include "Reachability.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Interfaces.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKOPERANDS
#include "vpto/Transforms/Passes.h.inc"

namespace {

struct CheckOperandsPass : impl::CheckOperandsBase<CheckOperandsPass> {
  void runOnOperation() override {
    AddressAnalysis analysis;
    getOperation().walk([&](BoundedOperandsOpInterface op) {
      for (const BoundedOperand &operand : op.getBoundedOperands()) {
        std::optional<int64_t> value = getConstantIntValue(operand.value);
        if (!value || (operand.min <= *value && *value <= operand.max) || isUnreachable(op, analysis))
          continue;
        report(op, "operand-range") << "`" << operand.name << "` of " << quoteOpName(op) << " is " << *value
                                    << ", but the instruction can only encode " << operand.min << " to " << operand.max;
        break; // One bad size often feeds several operands.
      }
    });
  }
};

} // namespace
} // namespace mlir::pto
