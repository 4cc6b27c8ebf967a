// Custom directives, for syntax that a declarative assembly format cannot express.

#include "Syntax.h"

#include "mlir/IR/Builders.h"

namespace mlir::pto {

ParseResult parseOptionalKeyword(AsmParser &parser, MadSatModeAttr &mode) {
  StringRef word;
  if (succeeded(parser.parseOptionalKeyword(&word, {"sat", "nosat"})))
    mode = MadSatModeAttr::get(parser.getContext(), *symbolizeMadSatMode(word));
  return success();
}

void printOptionalKeyword(AsmPrinter &printer, Operation *, MadSatModeAttr mode) {
  if (mode)
    printer << ' ' << stringifyEnum(mode.getValue());
}

//===- Conversion modes ---------------------------------------------------===//

StringRef getShortMode(StringRef mode) {
  if (mode == "RS_ENABLE" || mode == "RS_DISABLE")
    return mode == "RS_ENABLE" ? "SAT" : "NOSAT";
  if (!mode.consume_front("ROUND_"))
    mode.consume_front("PART_");
  return mode;
}

ParseResult parseMode(AsmParser &parser, StringAttr &mode) {
  std::string keyword;
  if (parser.parseKeywordOrString(&keyword))
    return failure();
  mode = parser.getBuilder().getStringAttr(getShortMode(keyword));
  return success();
}

void printMode(AsmPrinter &printer, Operation *, StringAttr mode) { printer.printString(getShortMode(mode)); }

ParseResult parseConversionModes(AsmParser &parser, NamedAttrList &attributes) {
  SMLoc start = parser.getCurrentLocation();
  if (parser.parseOptionalAttrDict(attributes))
    return failure();
  if (Attribute rounding = attributes.erase("round_mode"); rounding && attributes.set("rnd", rounding))
    return parser.emitError(start, "round_mode is another name for rnd; give one of them");
  for (StringRef name : {"rnd", "sat", "part"}) {
    Attribute given = attributes.get(name);
    if (!given)
      continue;
    auto mode = dyn_cast<StringAttr>(given);
    if (!mode)
      return parser.emitError(start) << name << " must be a string";
    attributes.set(name, parser.getBuilder().getStringAttr(getShortMode(mode)));
  }
  return success();
}

void printConversionModes(OpAsmPrinter &printer, Operation *, DictionaryAttr attributes) {
  printer.printOptionalAttrDict(attributes.getValue());
}

//===- Copies -------------------------------------------------------------===//

static bool skipLoopKeyword(AsmParser &parser) {
  StringRef word;
  return succeeded(parser.parseOptionalKeyword(&word, {"loop", "loop1", "loop2"}));
}

ParseResult parseLoops(OpAsmParser &parser, Operands &counts, Operands &sourceSteps, Operands &destinationSteps) {
  while (skipLoopKeyword(parser))
    if (parser.parseLParen() || parser.parseOperand(counts.emplace_back()) || parser.parseComma() ||
        parser.parseOperand(sourceSteps.emplace_back()) || parser.parseComma() ||
        parser.parseOperand(destinationSteps.emplace_back()) || parser.parseRParen())
      return failure();
  return success();
}

void printLoops(OpAsmPrinter &printer, Operation *, ValueRange counts, ValueRange sourceSteps,
                ValueRange destinationSteps) {
  for (auto [count, sourceStep, destinationStep] : llvm::zip(counts, sourceSteps, destinationSteps))
    printer << " loop(" << count << ", " << sourceStep << ", " << destinationStep << ')';
}

static ParseResult parseOneLoopsTypes(AsmParser &parser, Types &counts, Types &sourceSteps, Types &destinationSteps) {
  if (!skipLoopKeyword(parser))
    return parser.emitError(parser.getCurrentLocation(), "expected 'loop'");
  return failure(parser.parseType(counts.emplace_back()) || parser.parseComma() ||
                 parser.parseType(sourceSteps.emplace_back()) || parser.parseComma() ||
                 parser.parseType(destinationSteps.emplace_back()));
}

ParseResult parseLoopTypes(AsmParser &parser, Types &counts, Types &sourceSteps, Types &destinationSteps) {
  while (succeeded(parser.parseOptionalComma()))
    if (parseOneLoopsTypes(parser, counts, sourceSteps, destinationSteps))
      return failure();
  return success();
}

void printLoopTypes(AsmPrinter &printer, Operation *, TypeRange counts, TypeRange sourceSteps,
                    TypeRange destinationSteps) {
  for (auto [count, sourceStep, destinationStep] : llvm::zip(counts, sourceSteps, destinationSteps))
    printer << ", loop " << count << ", " << sourceStep << ", " << destinationStep;
}

ParseResult parsePadding(OpAsmParser &parser, std::optional<Operand> &value, std::optional<Operand> &left,
                         std::optional<Operand> &right) {
  if (failed(parser.parseOptionalKeyword("pad")))
    return success();
  if (parser.parseLParen() || parser.parseOperand(value.emplace()))
    return failure();
  if (succeeded(parser.parseOptionalComma()) &&
      (parser.parseOperand(left.emplace()) || parser.parseComma() || parser.parseOperand(right.emplace())))
    return failure();
  return parser.parseRParen();
}

void printPadding(OpAsmPrinter &printer, Operation *, Value value, Value left, Value right) {
  if (!value)
    return;
  printer << " pad(" << value;
  if (left)
    printer << ", " << left << ", " << right;
  printer << ')';
}

ParseResult parseLoopAndPaddingTypes(AsmParser &parser, Types &counts, Types &sourceSteps, Types &destinationSteps,
                                     Type &value, Type &left, Type &right) {
  while (succeeded(parser.parseOptionalComma())) {
    if (succeeded(parser.parseOptionalKeyword("pad")))
      return failure(parser.parseType(value) ||
                     (succeeded(parser.parseOptionalComma()) &&
                      (parser.parseType(left) || parser.parseComma() || parser.parseType(right))));
    if (parseOneLoopsTypes(parser, counts, sourceSteps, destinationSteps))
      return failure();
  }
  return success();
}

void printLoopAndPaddingTypes(AsmPrinter &printer, Operation *op, TypeRange counts, TypeRange sourceSteps,
                              TypeRange destinationSteps, Type value, Type left, Type right) {
  printLoopTypes(printer, op, counts, sourceSteps, destinationSteps);
  if (value)
    printer << ", pad " << value;
  if (left)
    printer << ", " << left << ", " << right;
}

//===- Synchronisation ----------------------------------------------------===//

ParseResult parseFlag(AsmParser &parser, PipeAttr &source, PipeAttr &destination, EventAttr &event) {
  return failure(parseAngled(parser, source) || parser.parseComma() || parseAngled(parser, destination) ||
                 parser.parseComma() || parseAngled(parser, event));
}

void printFlag(AsmPrinter &printer, Operation *, PipeAttr source, PipeAttr destination, EventAttr event) {
  printer << '<' << stringifyEnum(source.getValue()) << ">, <" << stringifyEnum(destination.getValue()) << ">, <"
          << stringifyEnum(event.getValue()) << '>';
}

static ParseResult parseI32(AsmParser &parser, IntegerAttr &attribute) {
  int32_t number;
  if (parser.parseInteger(number))
    return failure();
  attribute = parser.getBuilder().getI32IntegerAttr(number);
  return success();
}

ParseResult parseBufferLock(AsmParser &parser, PipeAttr &pipe, IntegerAttr &buffer, IntegerAttr &mode) {
  bool bracketed = succeeded(parser.parseOptionalLSquare());
  mode = parser.getBuilder().getI32IntegerAttr(0);
  return failure(parseQuoted(parser, pipe) || parser.parseComma() || parseI32(parser, buffer) ||
                 (succeeded(parser.parseOptionalComma()) && parseI32(parser, mode)) ||
                 (bracketed && parser.parseRSquare()));
}

void printBufferLock(AsmPrinter &printer, Operation *op, PipeAttr pipe, IntegerAttr buffer, IntegerAttr mode) {
  printQuoted(printer, op, pipe);
  printer << ", " << buffer.getInt() << ", " << (mode ? mode.getInt() : 0);
}

ParseResult parseEventId(OpAsmParser &parser, IntegerAttr &number, std::optional<Operand> &value) {
  Operand operand;
  OptionalParseResult parsed = parser.parseOptionalOperand(operand);
  if (!parsed.has_value())
    return parseI32(parser, number);
  value = operand;
  return *parsed;
}

void printEventId(OpAsmPrinter &printer, Operation *, IntegerAttr number, Value value) {
  if (value)
    printer << value;
  else
    printer << number.getInt();
}

} // namespace mlir::pto
