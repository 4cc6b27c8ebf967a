// The `ptoas-lacks` warnings. Their rules were found by experiment, and the tests hold them to the real programs.

#include "PtoasUtils.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Conversion.h"
#include "vpto/Dialect/Ops/CubeLoad.h"
#include "vpto/Dialect/Ops/Matmul.h"
#include "vpto/Dialect/Ops/Permute.h"
#include "vpto/Dialect/Ops/Sort.h"
#include "vpto/Dialect/Ops/Unaligned.h"
#include "vpto/Dialect/Ops/Writeback.h"
#include "vpto/Support/Diagnostics.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::pto {
namespace {

/// `releases` is `since:CHANGE` or `before:CHANGE`, with a name from profiles.py, or empty for all releases. The Python
/// side starts the message with their numbers.
InFlightDiagnostic warnUnsupported(Operation *op, StringRef releases) {
  InFlightDiagnostic warning = reportWarning(op, "ptoas-lacks");
  if (!releases.empty())
    warning.getUnderlyingDiagnostic()->getMetadata().emplace_back(StringAttr::get(op->getContext(), releases));
  return warning;
}

bool isFloatPair(Type element) { return isa<F4E1M2x2Type, F4E2M1x2Type>(element); }

bool isSupportedMatmul(Type operand, Type accumulator) {
  if (operand.isInteger())
    return operand.isInteger(8) && !operand.isUnsignedInteger() && accumulator.isInteger(32) &&
           !accumulator.isUnsignedInteger();
  return operand.isF16() || (accumulator.isF32() && !isFloatPair(operand));
}

/// Returns the releases that have no instruction for the op's element types, if there are any.
std::optional<StringRef> findReleasesWithoutInstruction(Operation *op) {
  using Releases = std::optional<StringRef>;
  auto element = [&](unsigned operand) { return getElementType(op->getOperand(operand).getType()); };
  auto unless = [](bool supported, StringRef releases = "") { return supported ? Releases() : Releases(releases); };
  auto isF16OrF32 = llvm::IsaPred<Float16Type, Float32Type>;
  return TypeSwitch<Operation *, Releases>(op)
      .Case([&](Vgather2Op gather) {
        if (isLowPrecision(getElementType(gather.getType())))
          return unless(false, "before:packed-bitcasts");
        return unless(getLaneWidth(gather) <= 32, "since:widening-gather");
      })
      .Case<VbitsortOp, MteL0cUbOp>([&](Operation *) { return unless(isF16OrF32(element(1))); })
      .Case([&](MteGmL1FracOp load) {
        return unless(getBitWidth(element(0)) != 64 &&
                      (load.getMode() == FractalMode::Nd2nz || !isFloatPair(element(0))));
      })
      .Case<MadOp, MadAccOp, MadBiasOp>([&](Operation *) { return unless(isSupportedMatmul(element(0), element(2))); })
      .Case([&](VscatterOp) { return unless(getBitWidth(element(0)) == 32, "before:narrow-scatter"); })
      .Default([](Operation *) { return Releases(); });
}

void checkShuffle(Operation *op) {
  if (isLowPrecision(getElementType(op->getOperand(0).getType())))
    warnUnsupported(op, "") << "cannot turn this interleave into LLVM IR with the emitter for the beta of CANN 9.0.0, "
                            << "which lacks it for these element types. The emitter for later CANN has it";
}

void checkRounding(VcvtOp op) {
  Type result = getElementType(op.getType());
  bool isF32ToF8 = getElementType(op.getInput().getType()).isF32() && isa<FloatType>(result) && isLowPrecision(result);
  if (isF32ToF8 && op.getRnd() && op.getRnd() != "R" && op.getRnd() != "ROUND_R")
    warnUnsupported(op, "before:f8-rounding-modes") << "rounds f32 to this type only to the nearest, with ties to even";
}

/// One intrinsic serves all element types, and ptoas declares it with the types of its first call. Unlike the other
/// such ops, `vstur` cannot take a cast of its vector: ptoas must see that it comes straight from `vsqz`.
void checkSqueezedStores(func::FuncOp kernel) {
  VsturOp first;
  kernel.walk([&](VsturOp store) {
    first = first ? first : store;
    if (getLLVMElementType(store.getValue()) == getLLVMElementType(first.getValue()))
      return;
    InFlightDiagnostic warning = warnUnsupported(store, "");
    warning << "cannot compile a kernel that uses `vstur` with two element types";
    warning.attachNote(first.getLoc()) << "the other type is stored here";
  });
}

void checkBranch(scf::IfOp branch) {
  for (OpResult result : branch.getResults()) {
    auto isDefinedInside = [&](scf::YieldOp yield) {
      return yield.getOperand(result.getResultNumber()).getParentBlock() == yield->getBlock();
    };
    if (isUnsupportedSelectType(result.getType()) && !isDefinedInside(branch.thenYield()) &&
        !isDefinedInside(branch.elseYield()))
      warnUnsupported(branch, "before:register-selects")
          << "cannot turn a branch that selects between two existing values of this type into LLVM IR";
  }
}

void warnAboutSyncOps(VecScopeOp scope) {
  for (Operation *op : getSyncOps(scope)) {
    InFlightDiagnostic warning = warnUnsupported(op, "since:no-sync-in-scopes");
    warning << "rejects " << quoteOpName(op) << " in a vector scope; end the scope before it. The build cannot split "
            << "a scope that has a scalar access, or a register that is live across that point";
    warning.attachNote(scope.getLoc()) << "the scope starts here";
  }
}

void checkKernel(func::FuncOp kernel) {
  SmallVector<VecScopeOp> splittable = findSplittableScopes(kernel);
  kernel.walk([&](VecScopeOp scope) {
    if (!llvm::is_contained(splittable, scope))
      warnAboutSyncOps(scope);
  });
  checkSqueezedStores(kernel);
}

} // namespace

void checkPtoasSupport(Operation *op) {
  if (std::optional<StringRef> releases = findReleasesWithoutInstruction(op))
    warnUnsupported(op, *releases) << "cannot turn this " << quoteOpName(op)
                                   << " into LLVM IR: there is no such instruction for these element types";
  TypeSwitch<Operation *>(op)
      .Case<VintlvOp, VdintlvOp>(checkShuffle)
      .Case<VcvtOp>(checkRounding)
      .Case<func::FuncOp>(checkKernel)
      .Case<scf::IfOp>(checkBranch);
}

} // namespace mlir::pto
