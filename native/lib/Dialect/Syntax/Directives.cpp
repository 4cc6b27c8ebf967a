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

ParseResult parseOptionalAndLoopTypes(AsmParser &parser, Type &optional, Types &counts, Types &sourceSteps,
                                      Types &destinationSteps) {
  if (failed(parser.parseOptionalComma()))
    return success();
  OptionalParseResult parsed = parser.parseOptionalType(optional);
  return failure((parsed.has_value() ? *parsed : parseOneLoopsTypes(parser, counts, sourceSteps, destinationSteps)) ||
                 parseLoopTypes(parser, counts, sourceSteps, destinationSteps));
}

void printOptionalAndLoopTypes(AsmPrinter &printer, Operation *op, Type optional, TypeRange counts,
                               TypeRange sourceSteps, TypeRange destinationSteps) {
  if (optional)
    printer << ", " << optional;
  printLoopTypes(printer, op, counts, sourceSteps, destinationSteps);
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

static Pipe getPipe(TileOpKind kind) {
  switch (kind) {
  case TileOpKind::TLOAD:
    return Pipe::MTE2;
  case TileOpKind::TSTORE_VEC:
    return Pipe::MTE3;
  case TileOpKind::TMOV_M2L:
  case TileOpKind::TMOV_M2B:
    return Pipe::MTE1;
  case TileOpKind::TSTORE_ACC:
  case TileOpKind::TMOV_M2S:
  case TileOpKind::TMOV_V2M:
    return Pipe::FIX;
  case TileOpKind::TMATMUL:
    return Pipe::M;
  default:
    return Pipe::V;
  }
}

static ParseResult parsePipeOrTileOpKind(AsmParser &parser, PipeAttr &attribute) {
  SMLoc start = parser.getCurrentLocation();
  Attribute given;
  if (parser.parseAttribute(given))
    return failure();
  std::optional<Pipe> pipe;
  if (auto stated = dyn_cast<PipeAttr>(given))
    pipe = stated.getValue();
  else if (auto kind = dyn_cast<TileOpKindAttr>(given))
    pipe = getPipe(kind.getValue());
  else if (auto event = dyn_cast<PipeEventTypeAttr>(given))
    pipe = getPipe(event.getValue());
  else if (auto word = dyn_cast<StringAttr>(given))
    pipe = symbolizeTileOpKind(word) ? getPipe(*symbolizeTileOpKind(word)) : symbolizePipe(word);
  if (!pipe)
    return parser.emitError(start) << given << " is no pipe";
  attribute = PipeAttr::get(parser.getContext(), *pipe);
  return success();
}

static ParseResult parseLock(AsmParser &parser, PipeAttr &pipe, function_ref<ParseResult()> parseBuffer,
                             IntegerAttr &mode) {
  bool bracketed = succeeded(parser.parseOptionalLSquare());
  mode = parser.getBuilder().getI32IntegerAttr(0);
  return failure(parsePipeOrTileOpKind(parser, pipe) || parser.parseComma() || parseBuffer() ||
                 (succeeded(parser.parseOptionalComma()) && parseI32(parser, mode)) ||
                 (bracketed && parser.parseRSquare()));
}

ParseResult parseBufferLock(AsmParser &parser, PipeAttr &pipe, IntegerAttr &buffer, IntegerAttr &mode) {
  return parseLock(parser, pipe, [&] { return parseI32(parser, buffer); }, mode);
}

ParseResult parseBufferLock(OpAsmParser &parser, PipeAttr &pipe, Operand &buffer, IntegerAttr &mode) {
  return parseLock(parser, pipe, [&] { return parser.parseOperand(buffer); }, mode);
}

void printBufferLock(AsmPrinter &printer, Operation *op, PipeAttr pipe, IntegerAttr buffer, IntegerAttr mode) {
  printQuoted(printer, op, pipe);
  printer << ", " << buffer.getInt() << ", " << (mode ? mode.getInt() : 0);
}

void printBufferLock(OpAsmPrinter &printer, Operation *op, PipeAttr pipe, Value buffer, IntegerAttr mode) {
  printQuoted(printer, op, pipe);
  printer << ", " << buffer << ", " << (mode ? mode.getInt() : 0);
}

ParseResult parseCacheTarget(OpAsmParser &parser, std::optional<Operand> &address, Type &type,
                             AddressSpaceAttr &space) {
  if (succeeded(parser.parseOptionalKeyword("all")))
    return parseAngled(parser, space);
  space = AddressSpaceAttr::get(parser.getContext(), AddressSpace::GM);
  return failure(parser.parseOperand(address.emplace()) || parser.parseKeyword("single_cache_line") ||
                 parser.parseColonType(type));
}

void printCacheTarget(OpAsmPrinter &printer, Operation *, Value address, Type type, AddressSpaceAttr space) {
  if (address)
    printer << address << " single_cache_line : " << type;
  else
    printer << "all " << Attribute(space);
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
