// `mte_gm_ub` and `mte_ub_gm` look self-contained, but ptoas expands them to `copy_*` ops and writes of the same loop
// and padding registers. Warns where a copy, on every path to it, uses a setting other than the one it appears to use.

#include "ForwardWalk.h"
#include "vpto/Dialect/Ops/Dma.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKCOPYSETTINGS
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// What is known of one register. Both ops are null if nothing is.
struct CopyRegister {
  /// The last `set_*` op.
  Operation *setter = nullptr;
  /// The `mte_*` op that has replaced its value since.
  Operation *overwriter = nullptr;

  void overwrite(Operation *op) {
    if (setter)
      overwriter = op;
  }

  void join(const CopyRegister &other) {
    if (!other.setter || bool(overwriter) != bool(other.overwriter))
      *this = {};
  }
};

/// The loop registers of one direction. Level 0 is the inner loop.
struct LoopRegisters {
  /// Known only if a count other than 1 was set.
  CopyRegister counts;
  std::array<bool, 2> repeats = {};
  std::array<CopyRegister, 2> strides;

  void join(const LoopRegisters &other) {
    counts.join(other.counts);
    for (unsigned level : {0, 1}) {
      repeats[level] &= other.repeats[level];
      strides[level].join(other.strides[level]);
    }
  }
};

struct CopySettings {
  LoopRegisters toUb, toGm;
  CopyRegister padding;

  void join(const CopySettings &other) {
    toUb.join(other.toUb);
    toGm.join(other.toGm);
    padding.join(other.padding);
  }
};

class CopySettingsChecker {
public:
  void operator()(Operation *op, CopySettings &settings) {
    bool isToUb =
        isa<MteGmUbOp, CopyGmToUbufOp, SetLoopSizeOutToUbOp, SetLoop1StrideOutToUbOp, SetLoop2StrideOutToUbOp>(op);
    LoopRegisters &loops = isToUb ? settings.toUb : settings.toGm;
    TypeSwitch<Operation *>(op)
        .Case<SetLoopSizeOutToUbOp, SetLoopSizeUbToOutOp>([&](Operation *) {
          loops.repeats = {!isOneInteger(op->getOperand(0)), !isOneInteger(op->getOperand(1))};
          loops.counts = {loops.repeats[0] || loops.repeats[1] ? op : nullptr};
        })
        .Case<SetLoop1StrideOutToUbOp, SetLoop1StrideUbToOutOp>([&](Operation *) { loops.strides[0] = {op}; })
        .Case<SetLoop2StrideOutToUbOp, SetLoop2StrideUbToOutOp>([&](Operation *) { loops.strides[1] = {op}; })
        .Case([&](SetMovPadValOp) { settings.padding = {op}; })
        .Case([&](MteUbGmOp copy) { visitLoopedCopy(copy, loops); })
        .Case([&](MteGmUbOp copy) {
          visitLoopedCopy(copy, loops);
          if (Value value = copy.getPadValue()) {
            write(settings.padding, op, value);
            checkPadding(copy, value);
          }
        })
        .Case([&](CopyUbufToGmOp) { checkRawCopy(op, loops); })
        .Case([&](CopyGmToUbufOp copy) {
          checkRawCopy(op, loops);
          if (getConstantIntValue(copy.getDataSelectBit()) == 0)
            return;
          warnIfLost(op, settings.padding, "padding value");
          if (Operation *setter = settings.padding.setter)
            checkPadding(copy, setter->getOperand(0));
        });
  }

private:
  /// Writing the values that the user set loses nothing.
  static void write(CopyRegister &target, Operation *op, ValueRange values) {
    target.overwrite(target.setter && llvm::equal(target.setter->getOperands(), values) ? nullptr : op);
  }

  template <typename CopyOp>
  void visitLoopedCopy(CopyOp copy, LoopRegisters &loops) {
    size_t depth = std::min<size_t>(copy.getLoopCounts().size(), 2);
    if (depth == 0)
      return warnIfInherited(copy, loops.counts);
    loops.counts.overwrite(copy);
    // Of two loops, ptoas puts the first in the outer registers.
    for (size_t i = 0; i < depth; ++i)
      write(loops.strides[depth - 1 - i], copy, {copy.getLoopSrcStrides()[i], copy.getLoopDstStrides()[i]});
  }

  void checkRawCopy(Operation *op, const LoopRegisters &loops) {
    warnIfLost(op, loops.counts, "loop counts");
    for (unsigned level : {0, 1})
      if (loops.counts.setter && loops.repeats[level])
        warnIfLost(op, loops.strides[level], "loop strides");
  }

  /// The register holds the value's bits, zero-extended. The copy takes the low ones as an element, with no conversion.
  template <typename CopyOp>
  void checkPadding(CopyOp copy, Value value) {
    Type element = getElementType(copy.getDestination().getType());
    auto isPositive = [](Value count) { return count && getConstantIntValue(count) > 0; };
    bool isWide = getBitWidth(element) > 32;
    bool hasWrongCounts = isWide && (isPositive(copy.getLeftPaddingCount()) || isPositive(copy.getRightPaddingCount()));
    if ((!hasWrongCounts && keepsValue(value, element)) || !reported.insert(copy).second)
      return;
    auto warning = reportWarning(copy, "padding-type");
    if (isWide)
      warning << quoteOpName(copy) << " pads elements of " << element
              << " in 32-bit units: the value fills both halves of an element, and the counts are of halves";
    else
      warning << quoteOpName(copy) << " pads elements of " << element << " with the bits of a value of "
              << value.getType() << ", which it does not convert";
  }

  /// An integer may be meant as the bit pattern of any element that it fills.
  static bool keepsValue(Value value, Type element) {
    unsigned from = getBitWidth(value.getType()), to = getBitWidth(element);
    if (value.getType() == element || matchPattern(value, m_PosZeroFloat()))
      return true;
    if (isa<FloatType>(value.getType()))
      return false;
    std::optional<int64_t> number = getConstantIntValue(value);
    if (to > 32)
      return number == 0 || (number == -1 && from == 32);
    return from >= to || number.value_or(0) >= 0;
  }

  void warnIfInherited(Operation *op, const CopyRegister &counts) {
    if (!counts.setter || counts.overwriter || !reported.insert(op).second)
      return;
    auto warning = reportWarning(op, "copy-settings");
    warning << quoteOpName(op) << " has no `loops`, so it repeats in the loops that " << quoteOpName(counts.setter)
            << " set; set both counts to 1 before it";
    warning.attachNote(counts.setter->getLoc()) << "the counts are set here";
  }

  void warnIfLost(Operation *op, const CopyRegister &setting, StringRef name) {
    if (!setting.overwriter || !reported.insert(op).second)
      return;
    auto warning = reportWarning(op, "copy-settings");
    warning << quoteOpName(op) << " does not use the " << name << " from " << quoteOpName(setting.setter)
            << ", because " << quoteOpName(setting.overwriter) << " has since written the same register; call "
            << quoteOpName(setting.setter) << " again";
    warning.attachNote(setting.setter->getLoc()) << "the register is set here";
    warning.attachNote(setting.overwriter->getLoc()) << "it is overwritten here";
  }

  DenseSet<Operation *> reported;
};

struct CheckCopySettingsPass : impl::CheckCopySettingsBase<CheckCopySettingsPass> {
  void runOnOperation() override {
    CopySettings settings;
    AddressAnalysis analysis;
    walkForward(getOperation().getBody(), settings, analysis, CopySettingsChecker());
  }
};

} // namespace
} // namespace mlir::pto
