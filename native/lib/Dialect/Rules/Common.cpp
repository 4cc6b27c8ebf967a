// Generic rules, which do not depend on an op class.

#include "Rules.h"

#include "llvm/ADT/StringExtras.h"

namespace mlir::pto::rules {

// `matchPattern` would fold the defining op, which asserts that it is valid.
std::optional<int64_t> getConstant(Value value) {
  Operation *source = value ? value.getDefiningOp() : nullptr;
  if (!source || !source->hasTrait<OpTrait::ConstantLike>())
    return std::nullopt;
  auto number = source->getAttrOfType<IntegerAttr>("value");
  if (!number || number.getValue().getBitWidth() == 0)
    return std::nullopt;
  return number.getValue().trySExtValue();
}

bool isListed(StringRef word, StringRef list) { return llvm::is_contained(llvm::split(list, ", "), word); }

static LogicalResult mismatch(Operation *op, StringRef relation, Named first, Named second) {
  return op->emitOpError() << "needs " << first.name << " and " << second.name << " " << relation << ", but they are "
                           << first.type() << " and " << second.type();
}

LogicalResult sameType(Operation *op, NamedList values) {
  Named first = *values.begin();
  for (Named other : values)
    if (other.value && other.type() != first.type())
      return mismatch(op, "of the same type", first, other);
  return success();
}

LogicalResult sameElements(Operation *op, NamedList values) {
  Named first = *values.begin();
  for (Named other : values)
    if (other.element() != first.element())
      return mismatch(op, "with the same element type", first, other);
  return success();
}

LogicalResult sameWidth(Operation *op, Named first, Named second) {
  return first.width() == second.width() ? success() : mismatch(op, "with as many lanes", first, second);
}

LogicalResult sameBytes(Operation *op, Named first, Named second) {
  unsigned bytes = getByteWidth(first.element());
  if (bytes == 0 || bytes != getByteWidth(second.element()))
    return mismatch(op, "with elements of the same whole number of bytes", first, second);
  return success();
}

LogicalResult twiceAsWide(Operation *op, Named wide, Named narrow) {
  return wide.width() == 2 * narrow.width() ? success() : mismatch(op, "with lane widths of two to one", wide, narrow);
}

LogicalResult elementOf(Operation *op, Named scalar, Named container) {
  if (scalar.type() == container.element())
    return success();
  return op->emitOpError() << "needs " << scalar.name << " of type " << container.element() << ", not "
                           << scalar.type();
}

LogicalResult isConstant(Operation *op, Named value) {
  return getConstant(value.value) ? success() : op->emitOpError() << "needs a constant " << value.name;
}

LogicalResult notNegative(Operation *op, NamedList values) {
  for (Named each : values)
    if (int64_t number = getConstant(each.value).value_or(0); number < 0)
      return op->emitOpError() << "needs " << each.name << " of 0 or more, not " << number;
  return success();
}

LogicalResult allOrNone(Operation *op, NamedList values) {
  Named first = *values.begin();
  for (Named other : values)
    if (bool(other.value) != bool(first.value))
      return op->emitOpError() << "needs both " << first.name << " and " << other.name << ", or neither";
  return success();
}

LogicalResult oneOf(Operation *op, StringRef name, std::optional<StringRef> word, StringRef list) {
  if (!word || isListed(*word, list))
    return success();
  return op->emitOpError() << "cannot take \"" << *word << "\" as " << name << "; it takes " << list;
}

LogicalResult inRange(Operation *op, StringRef name, IntegerAttr number, int64_t last) {
  if (!number || (number.getInt() >= 0 && number.getInt() <= last))
    return success();
  return op->emitOpError() << "needs " << name << " from 0 to " << last << ", not " << number.getInt();
}

//===- Copies -------------------------------------------------------------===//

LogicalResult completeLoops(Operation *op, ValueRange counts, ValueRange sourceSteps, ValueRange destinationSteps) {
  if (counts.size() != sourceSteps.size() || counts.size() != destinationSteps.size())
    return op->emitOpError("needs a count and two strides for each loop");
  return success();
}

LogicalResult completePadding(Operation *op, Named value, Named left, Named right) {
  if (left.value && !value.value)
    return op->emitOpError("needs a value to pad with");
  return allOrNone(op, {left, right});
}

//===- Scopes and synchronisation -----------------------------------------===//

LogicalResult bodyTakesOperands(Operation *op) {
  if (!llvm::equal(op->getRegion(0).getArgumentTypes(), op->getOperandTypes()))
    return op->emitOpError("needs a body with one argument for each operand, of the same type");
  return success();
}

LogicalResult inExplicitScope(Operation *op) {
  if (!op->getParentWithTrait<IsVectorScope>())
    return op->emitOpError("must lie in a `vecscope` or `strict_vecscope`; none is inferred for it");
  return success();
}

LogicalResult onePipe(Operation *op, Pipe pipe) {
  return pipe != Pipe::ALL ? success() : op->emitOpError("needs one pipe, not PIPE_ALL");
}

LogicalResult oneEventId(Operation *op, IntegerAttr number, Value value) {
  if (bool(number) == bool(value))
    return op->emitOpError("needs its event either as a number or as a value");
  return success();
}

} // namespace mlir::pto::rules
