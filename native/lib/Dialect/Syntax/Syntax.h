// The `custom<...>` directives of the ODS assembly formats. vpto_lowering/authoring/syntax.py prints them in Python.

#ifndef VPTO_LIB_DIALECT_SYNTAX_SYNTAX_H
#define VPTO_LIB_DIALECT_SYNTAX_SYNTAX_H

#include "vpto/Dialect/Types.h"

#include "mlir/IR/OpImplementation.h"

namespace mlir::pto {

using Operand = OpAsmParser::UnresolvedOperand;
using Operands = SmallVectorImpl<Operand>;
using Types = SmallVectorImpl<Type>;

//===- Enumerations -------------------------------------------------------===//

template <typename EnumAttr>
using EnumOf = decltype(std::declval<EnumAttr>().getValue());

/// A case, bare or in quotes.
template <typename Enum>
ParseResult parseCase(AsmParser &parser, Enum &value) {
  SMLoc start = parser.getCurrentLocation();
  std::string keyword;
  if (parser.parseKeywordOrString(&keyword))
    return failure();
  std::optional<Enum> found = symbolizeEnum<Enum>(keyword);
  if (!found)
    return parser.emitError(start) << "'" << keyword << "' is not one of the choices here";
  value = *found;
  return success();
}

template <typename EnumAttr>
ParseResult parseKeyword(AsmParser &parser, EnumAttr &attribute) {
  EnumOf<EnumAttr> value{};
  if (parseCase(parser, value))
    return failure();
  attribute = EnumAttr::get(parser.getContext(), value);
  return success();
}

template <typename EnumAttr>
void printKeyword(AsmPrinter &printer, Operation *, EnumAttr attribute) {
  printer << stringifyEnum(attribute.getValue());
}

/// Repeats a case that was parsed earlier.
template <typename EnumAttr>
ParseResult parseSameKeyword(AsmParser &parser, EnumAttr attribute) {
  return parser.parseKeyword(stringifyEnum(attribute.getValue()));
}

template <typename EnumAttr>
void printSameKeyword(AsmPrinter &printer, Operation *op, EnumAttr attribute) {
  printKeyword(printer, op, attribute);
}

ParseResult parseOptionalKeyword(AsmParser &parser, MadSatModeAttr &mode);
void printOptionalKeyword(AsmPrinter &printer, Operation *, MadSatModeAttr mode);

/// `<CASE>`, `"CASE"`, or the attribute in full.
template <typename EnumAttr>
ParseResult parseAngled(AsmParser &parser, EnumAttr &attribute) {
  if (succeeded(parser.parseOptionalLess()))
    return failure(parseKeyword(parser, attribute) || parser.parseGreater());
  SMLoc start = parser.getCurrentLocation();
  Attribute given;
  // As an attribute, a string would take a following `: type` as its own.
  if (std::string text; succeeded(parser.parseOptionalString(&text)))
    given = StringAttr::get(parser.getContext(), text);
  else if (parser.parseAttribute(given))
    return failure();
  attribute = dyn_cast<EnumAttr>(given);
  if (auto quoted = dyn_cast<StringAttr>(given))
    if (auto value = symbolizeEnum<EnumOf<EnumAttr>>(quoted.getValue()))
      attribute = EnumAttr::get(parser.getContext(), *value);
  if (!attribute)
    return parser.emitError(start) << given << " is no " << EnumAttr::getMnemonic();
  return success();
}

template <typename EnumAttr>
void printAngled(AsmPrinter &printer, Operation *, EnumAttr attribute) {
  printer << '<' << stringifyEnum(attribute.getValue()) << '>';
}

template <typename EnumAttr>
ParseResult parseQuoted(AsmParser &parser, EnumAttr &attribute) {
  return parseAngled(parser, attribute);
}

template <typename EnumAttr>
void printQuoted(AsmPrinter &printer, Operation *, EnumAttr attribute) {
  printer << '"' << stringifyEnum(attribute.getValue()) << '"';
}

//===- Types --------------------------------------------------------------===//

/// `2x?x4xf32`.
ParseResult parseShaped(AsmParser &parser, SmallVectorImpl<int64_t> &shape, Type &element);
void printShaped(AsmPrinter &printer, ArrayRef<int64_t> shape, Type element);

/// Any type, or a pointer type without its `!pto.ptr`.
ParseResult parsePointer(AsmParser &parser, Type &type);
void printPointer(AsmPrinter &printer, Operation *, Type type);

/// Prints nothing: the pointer under a view has the view's element type.
ParseResult parsePointerTo(AsmParser &parser, Type &pointer, Type view);
inline void printPointerTo(AsmPrinter &, Operation *, Type, Type) {}

//===- Conversion modes ---------------------------------------------------===//

/// `R` for `ROUND_R`, and so on. Both forms are parsed, and the short one is stored.
StringRef getShortMode(StringRef mode);

ParseResult parseMode(AsmParser &parser, StringAttr &mode);
void printMode(AsmPrinter &printer, Operation *, StringAttr mode);

ParseResult parseConversionModes(AsmParser &parser, NamedAttrList &attributes);
void printConversionModes(OpAsmPrinter &printer, Operation *, DictionaryAttr attributes);

//===- Copies -------------------------------------------------------------===//

/// Any number of `loop(%count, %step, %step)`, and their types: `, loop i64, i64, i64`.
ParseResult parseLoops(OpAsmParser &parser, Operands &counts, Operands &sourceSteps, Operands &destinationSteps);
void printLoops(OpAsmPrinter &printer, Operation *, ValueRange counts, ValueRange sourceSteps,
                ValueRange destinationSteps);
ParseResult parseLoopTypes(AsmParser &parser, Types &counts, Types &sourceSteps, Types &destinationSteps);
void printLoopTypes(AsmPrinter &printer, Operation *, TypeRange counts, TypeRange sourceSteps,
                    TypeRange destinationSteps);

/// The same, after the type of an optional operand.
ParseResult parseOptionalAndLoopTypes(AsmParser &parser, Type &optional, Types &counts, Types &sourceSteps,
                                      Types &destinationSteps);
void printOptionalAndLoopTypes(AsmPrinter &printer, Operation *op, Type optional, TypeRange counts,
                               TypeRange sourceSteps, TypeRange destinationSteps);

/// Nothing, `pad(%value)` or `pad(%value, %left, %right)`. Its types follow those of the loops.
ParseResult parsePadding(OpAsmParser &parser, std::optional<Operand> &value, std::optional<Operand> &left,
                         std::optional<Operand> &right);
void printPadding(OpAsmPrinter &printer, Operation *, Value value, Value left, Value right);
ParseResult parseLoopAndPaddingTypes(AsmParser &parser, Types &counts, Types &sourceSteps, Types &destinationSteps,
                                     Type &value, Type &left, Type &right);
void printLoopAndPaddingTypes(AsmPrinter &printer, Operation *op, TypeRange counts, TypeRange sourceSteps,
                              TypeRange destinationSteps, Type value, Type left, Type right);

/// The four or six sizes of a load from L1 to L0. `nameList` has the four names and then the six.
ParseResult parseLoadOperands(OpAsmParser &parser, Operand &first, Operand &second, Operand &third, Operand &fourth,
                              Operands &strides, StringRef nameList);
void printLoadOperands(OpAsmPrinter &printer, Operation *op, Value, Value, Value, Value, ValueRange, StringRef);

//===- Synchronisation ----------------------------------------------------===//

/// Two pipes and an event, each in any form that `parseAngled` reads.
ParseResult parseFlag(AsmParser &parser, PipeAttr &source, PipeAttr &destination, EventAttr &event);
void printFlag(AsmPrinter &printer, Operation *, PipeAttr source, PipeAttr destination, EventAttr event);

/// `"PIPE_V", 3, 0` or `[#pto.pipe<PIPE_V>, 3, 0]`. The mode may be left out. A kind of tile op is read as its pipe.
ParseResult parseBufferLock(AsmParser &parser, PipeAttr &pipe, IntegerAttr &buffer, IntegerAttr &mode);
void printBufferLock(AsmPrinter &printer, Operation *op, PipeAttr pipe, IntegerAttr buffer, IntegerAttr mode);
ParseResult parseBufferLock(OpAsmParser &parser, PipeAttr &pipe, Operand &buffer, IntegerAttr &mode);
void printBufferLock(OpAsmPrinter &printer, Operation *op, PipeAttr pipe, Value buffer, IntegerAttr mode);

/// `all #pto.address_space<gm>`, or `%address single_cache_line : type`.
ParseResult parseCacheTarget(OpAsmParser &parser, std::optional<Operand> &address, Type &type, AddressSpaceAttr &space);
void printCacheTarget(OpAsmPrinter &printer, Operation *, Value address, Type type, AddressSpaceAttr space);

/// A number or a value.
ParseResult parseEventId(OpAsmParser &parser, IntegerAttr &number, std::optional<Operand> &value);
void printEventId(OpAsmPrinter &printer, Operation *, IntegerAttr number, Value value);

} // namespace mlir::pto

#endif // VPTO_LIB_DIALECT_SYNTAX_SYNTAX_H
