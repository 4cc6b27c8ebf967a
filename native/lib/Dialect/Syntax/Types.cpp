// The syntax of types.

#include "Syntax.h"

#include "llvm/ADT/StringSet.h"

namespace mlir::pto {

static void printExtent(AsmPrinter &printer, int64_t extent) {
  if (ShapedType::isDynamic(extent))
    printer << '?';
  else
    printer << extent;
}

ParseResult parseShaped(AsmParser &parser, SmallVectorImpl<int64_t> &shape, Type &element) {
  return failure(parser.parseDimensionList(shape) || parser.parseType(element));
}

void printShaped(AsmPrinter &printer, ArrayRef<int64_t> shape, Type element) {
  for (int64_t extent : shape) {
    printExtent(printer, extent);
    printer << 'x';
  }
  printer << element;
}

static ParseResult parseExtents(AsmParser &parser, ArrayRef<int64_t *> extents, bool beforeType) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<int64_t, 2> shape;
  if (parser.parseDimensionList(shape, /*allowDynamic=*/!beforeType, /*withTrailingX=*/beforeType))
    return failure();
  if (shape.size() != extents.size())
    return parser.emitError(start) << "expected a shape of rank " << extents.size();
  for (auto [extent, given] : llvm::zip(extents, shape))
    *extent = given;
  return success();
}

//===- Registers ----------------------------------------------------------===//

Type VRegType::parse(AsmParser &parser) {
  int64_t lanes;
  Type element;
  if (parser.parseLess() || parseExtents(parser, {&lanes}, /*beforeType=*/true) || parser.parseType(element) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<VRegType>(parser.getContext(), lanes, element);
}

void VRegType::print(AsmPrinter &printer) const { printer << '<' << getLanes() << 'x' << getElementType() << '>'; }

Type MaskType::parse(AsmParser &parser) {
  StringRef word;
  if (parser.parseLess() || parser.parseKeyword(&word) || parser.parseGreater())
    return {};
  unsigned bits = 0;
  if (!word.consume_front("b") || word.getAsInteger(10, bits))
    bits = 0;
  return parser.getChecked<MaskType>(parser.getContext(), bits);
}

void MaskType::print(AsmPrinter &printer) const { printer << "<b" << getLaneBits() << '>'; }

//===- Pointers -----------------------------------------------------------===//

/// A pointer names its memory as the hardware does. Indexed by `AddressSpace`.
static constexpr StringLiteral memoryNames[] = {"gm", "gm", "l1", "l0a", "l0b", "l0c", "ub", "bt", "fb"};

static ParseResult parseMemory(AsmParser &parser, AddressSpace &space) {
  for (unsigned number = 1; number < std::size(memoryNames); ++number) {
    space = static_cast<AddressSpace>(number);
    if (succeeded(parser.parseOptionalKeyword(memoryNames[number])) ||
        succeeded(parser.parseOptionalKeyword(stringifyEnum(space))))
      return success();
  }
  return parser.emitError(parser.getCurrentLocation(), "expected a memory: gm, ub, l1, l0a, l0b, l0c, bt or fb");
}

Type PtrType::parse(AsmParser &parser) {
  Type element;
  AddressSpace space = AddressSpace::GM;
  if (parser.parseLess() || parser.parseType(element) ||
      (succeeded(parser.parseOptionalComma()) && parseMemory(parser, space)) || parser.parseGreater())
    return {};
  return get(element, space);
}

void PtrType::print(AsmPrinter &printer) const {
  printer << '<' << getElementType() << ", " << memoryNames[static_cast<unsigned>(getSpace())] << '>';
}

ParseResult parsePointer(AsmParser &parser, Type &type) {
  if (OptionalParseResult inFull = parser.parseOptionalType(type); inFull.has_value())
    return *inFull;
  type = PtrType::parse(parser);
  return success(bool(type));
}

void printPointer(AsmPrinter &printer, Operation *, Type type) { printer << type; }

ParseResult parsePointerTo(AsmParser &, Type &pointer, Type view) {
  pointer = PtrType::get(getElementType(view), AddressSpace::GM);
  return success();
}

//===- Tiles --------------------------------------------------------------===//

namespace {

constexpr int64_t defaultFractalBytes = 512;

/// Reads both forms of a tile: they differ in how they start, and continue with `key=value` fields.
class TileParser {
public:
  explicit TileParser(AsmParser &parser) : parser(parser) {}

  Type parse() {
    if (parser.parseLess() || parseStart())
      return {};
    validRows = rows;
    validCols = cols;
    llvm::StringSet<> seen;
    while (succeeded(parser.parseOptionalComma())) {
      SMLoc start = parser.getCurrentLocation();
      StringRef key;
      if (parser.parseKeyword(&key) || parser.parseEqual())
        return {};
      if (!seen.insert(key).second) {
        parser.emitError(start) << "'" << key << "' is given twice";
        return {};
      }
      if (parseField(key, start))
        return {};
    }
    if (parser.parseGreater())
      return {};
    blockLayout = getEffectiveLayout(space, blockLayout);
    return parser.getChecked<TileBufType>(parser.getContext(), space, rows, cols, element, validRows, validCols,
                                          blockLayout, boxLayout, fractalBytes, pad, compact);
  }

private:
  ParseResult parseStart() {
    if (failed(parser.parseOptionalKeyword("loc")))
      return failure(parseCase(parser, space) || parser.parseComma() ||
                     parseExtents(parser, {&rows, &cols}, /*beforeType=*/true) || parser.parseType(element));
    auto parseKey = [&](StringRef key) {
      return parser.parseComma() || parser.parseKeyword(key) || parser.parseEqual();
    };
    return failure(parser.parseEqual() || parseCase(parser, space) || parseKey("dtype") || parser.parseType(element) ||
                   parseKey("rows") || parser.parseInteger(rows) || parseKey("cols") || parser.parseInteger(cols));
  }

  ParseResult parseField(StringRef key, SMLoc start) {
    if (key == "valid")
      return parseExtents(parser, {&validRows, &validCols}, /*beforeType=*/false);
    if (key == "v_row" || key == "v_col")
      return parseValid(key == "v_row" ? validRows : validCols);
    if (key == "blayout")
      return parseCase(parser, blockLayout);
    if (key == "slayout")
      return parseCase(parser, boxLayout);
    if (key == "fractal")
      return parser.parseInteger(fractalBytes);
    if (key == "pad")
      return parseNumbered(pad, getMaxEnumValForPadValue());
    if (key == "compact")
      return parseNumbered(compact, getMaxEnumValForCompactMode());
    return parser.emitError(start) << "a tile has no field '" << key << "'";
  }

  ParseResult parseValid(int64_t &extent) {
    extent = -1;
    if (failed(parser.parseOptionalQuestion()) && parser.parseInteger(extent))
      return failure();
    if (extent == -1)
      extent = ShapedType::kDynamic;
    return success();
  }

  template <typename Enum>
  ParseResult parseNumbered(Enum &value, int64_t last) {
    SMLoc start = parser.getCurrentLocation();
    int64_t number;
    if (parser.parseInteger(number))
      return failure();
    if (number < 0 || number > last)
      return parser.emitError(start) << "expected a number from 0 to " << last;
    value = static_cast<Enum>(number);
    return success();
  }

  AsmParser &parser;
  AddressSpace space = AddressSpace::UB;
  Type element;
  int64_t rows = 0, cols = 0, validRows = 0, validCols = 0, fractalBytes = defaultFractalBytes;
  BlockLayout blockLayout = BlockLayout::RowMajor;
  BoxLayout boxLayout = BoxLayout::NoneBox;
  PadValue pad = PadValue::Null;
  CompactMode compact = CompactMode::Null;
};

} // namespace

Type TileBufType::parse(AsmParser &parser) { return TileParser(parser).parse(); }

void TileBufType::print(AsmPrinter &printer) const {
  printer << '<' << stringifyEnum(getSpace()) << ", ";
  printShaped(printer, {getRows(), getCols()}, getElementType());
  if (getValidRows() != getRows() || getValidCols() != getCols()) {
    printer << ", valid=";
    printExtent(printer, getValidRows());
    printer << 'x';
    printExtent(printer, getValidCols());
  }
  if (getBlockLayout() != BlockLayout::RowMajor)
    printer << ", blayout=" << stringifyEnum(getBlockLayout());
  if (getBoxLayout() != BoxLayout::NoneBox)
    printer << ", slayout=" << stringifyEnum(getBoxLayout());
  if (getFractalBytes() != defaultFractalBytes)
    printer << ", fractal=" << getFractalBytes();
  if (getPad() != PadValue::Null)
    printer << ", pad=" << static_cast<unsigned>(getPad());
  if (getCompact() != CompactMode::Null)
    printer << ", compact=" << static_cast<unsigned>(getCompact());
  printer << '>';
}

} // namespace mlir::pto
