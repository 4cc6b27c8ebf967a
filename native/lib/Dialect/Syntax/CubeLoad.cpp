// The operands of the loads from L1 to L0: four or six values in order, or each as `name(%value)` in any order.

#include "Syntax.h"

#include "llvm/ADT/StringExtras.h"

namespace mlir::pto {
namespace {

constexpr size_t shapeCount = 4, blockCount = 6;

struct LoadOperand {
  StringRef name;
  Operand value;
};

/// Returns the values in the order of `names`, or nothing unless `given` has exactly those names.
SmallVector<Operand> inOrderOf(ArrayRef<StringRef> names, ArrayRef<LoadOperand> given) {
  if (given.size() != names.size())
    return {};
  if (llvm::all_of(given, [](const LoadOperand &each) { return each.name.empty(); }))
    return llvm::map_to_vector(given, [](const LoadOperand &each) { return each.value; });
  SmallVector<Operand> values;
  for (StringRef name : names) {
    auto found = llvm::find_if(given, [&](const LoadOperand &each) { return each.name == name; });
    if (found == given.end())
      return {};
    values.push_back(found->value);
  }
  return values;
}

} // namespace

ParseResult parseLoadOperands(OpAsmParser &parser, Operand &first, Operand &second, Operand &third, Operand &fourth,
                              Operands &strides, StringRef nameList) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<LoadOperand> given;
  auto parseOne = [&]() -> ParseResult {
    LoadOperand &operand = given.emplace_back();
    if (failed(parser.parseOptionalKeyword(&operand.name)))
      return parser.parseOperand(operand.value);
    return failure(parser.parseLParen() || parser.parseOperand(operand.value) || parser.parseRParen());
  };
  if (parser.parseCommaSeparatedList(parseOne))
    return failure();

  SmallVector<StringRef> names(llvm::split(nameList, " "));
  ArrayRef<StringRef> shape = ArrayRef(names).take_front(shapeCount), block = ArrayRef(names).take_back(blockCount);
  SmallVector<Operand> values = inOrderOf(given.size() == shapeCount ? shape : block, given);
  if (values.empty())
    return parser.emitError(start) << "expected either " << llvm::join(shape, ", ") << ", or "
                                   << llvm::join(block, ", ");
  std::tie(first, second, third, fourth) = std::tie(values[0], values[1], values[2], values[3]);
  strides.append(values.begin() + shapeCount, values.end());
  return success();
}

void printLoadOperands(OpAsmPrinter &printer, Operation *op, Value, Value, Value, Value, ValueRange, StringRef) {
  printer.printOperands(op->getOperands().drop_front(2));
}

} // namespace mlir::pto
