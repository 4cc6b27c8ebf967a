// The copies out of the accumulator: six operands, the destination's own operands, then these optional clauses.
//
//   unit_flag(check_only)
//   pre_quant(%scale, mode = f32_f16)
//   pre_relu(%slope, mode = scalar_relu, clip = %limit)
//   nz2nd | nz2dn(%stride) | nz2nz(%split)
//   loop3(%count, %step, %step)
//   sat | sat(preserve_nan) | nosat
//   atomic(type = f32, op = add)
//
// The types follow in the order in which the operands were written.

#include "Syntax.h"

#include "vpto/Dialect/Ops/Writeback.h"

namespace mlir::pto {
namespace {

/// The operands of all three ops, in ODS order. Each op has a subset of them.
enum Slot : unsigned {
  Source,
  Destination,
  M,
  N,
  SourceStride,
  DestinationStride,
  PreQuant,
  PreRelu,
  Clip,
  Sid,
  CacheControl,
  SubBlock,
  Split,
  Loop0Stride,
  Loop3Count,
  Loop3SourceStride,
  Loop3DestinationStride,
  SlotCount
};

class WritebackParser {
public:
  WritebackParser(OpAsmParser &parser, OperationState &state, AddressSpace to) : parser(parser), state(state), to(to) {}

  ParseResult parse() {
    return failure(operands(Source, DestinationStride) || ownOperands() || clauses() ||
                   parser.parseOptionalAttrDict(state.attributes) || parser.parseColon() || typesAndValues());
  }

private:
  bool has(unsigned slot) const {
    if (slot == Sid || slot == CacheControl)
      return to == AddressSpace::GM;
    return slot != SubBlock || to == AddressSpace::UB;
  }

  ParseResult operand(unsigned slot) { return parser.parseOperand(written.emplace_back(slot, Operand()).second); }

  ParseResult operands(unsigned first, unsigned last) {
    for (unsigned slot = first; slot <= last; ++slot)
      if ((slot != first && parser.parseComma()) || operand(slot))
        return failure();
    return success();
  }

  /// Returns std::nullopt if no operand comes next.
  OptionalParseResult optionalOperand(unsigned slot) {
    Operand value;
    OptionalParseResult parsed = parser.parseOptionalOperand(value);
    if (parsed.has_value())
      written.emplace_back(slot, value);
    return parsed;
  }

  bool accept(StringRef word) { return succeeded(parser.parseOptionalKeyword(word)); }
  ParseResult key(StringRef word) { return failure(parser.parseKeyword(word) || parser.parseEqual()); }

  template <typename EnumAttr>
  void set(StringRef name, EnumOf<EnumAttr> value) {
    state.addAttribute(name, EnumAttr::get(parser.getContext(), value));
  }

  template <typename EnumAttr>
  ParseResult choice(StringRef name) {
    EnumOf<EnumAttr> value{};
    if (parseCase(parser, value))
      return failure();
    set<EnumAttr>(name, value);
    return success();
  }

  ParseResult ownOperands() {
    if (to == AddressSpace::GM)
      return failure(parser.parseComma() || operands(Sid, CacheControl));
    if (to != AddressSpace::UB)
      return success();
    if (parser.parseComma() || parser.parseKeyword("dst_mode") || parser.parseLParen())
      return failure();
    OptionalParseResult subBlock = optionalOperand(SubBlock);
    if (!subBlock.has_value())
      return failure(choice<UbSplitAttr>("dst_mode") || parser.parseRParen());
    set<UbSplitAttr>("dst_mode", UbSplit::Single);
    return failure(*subBlock || parser.parseRParen());
  }

  // Each of these returns std::nullopt if its clause does not come next.

  OptionalParseResult unitFlag() {
    if (!accept("unit_flag"))
      return std::nullopt;
    return failure(parser.parseLParen() || choice<StoreUnitFlagAttr>("unit_flag") || parser.parseRParen());
  }

  OptionalParseResult quantization() {
    if (!accept("pre_quant"))
      return std::nullopt;
    return failure(parser.parseLParen() || operand(PreQuant) || parser.parseComma() || key("mode") ||
                   choice<QuantModeAttr>("pre_quant_mode") || parser.parseRParen());
  }

  OptionalParseResult activation() {
    if (!accept("pre_relu"))
      return std::nullopt;
    if (parser.parseLParen())
      return failure();
    OptionalParseResult slope = optionalOperand(PreRelu);
    return failure((slope.has_value() && (*slope || parser.parseComma())) || key("mode") ||
                   choice<ReluModeAttr>("pre_relu_mode") ||
                   (succeeded(parser.parseOptionalComma()) && (key("clip") || operand(Clip))) || parser.parseRParen());
  }

  OptionalParseResult layout() {
    StringRef word;
    if (failed(parser.parseOptionalKeyword(&word, {"nz2nd", "nz2dn", "nz2nz"})))
      return std::nullopt;
    set<StoreLayoutAttr>("mode", *symbolizeStoreLayout(word));
    if (failed(parser.parseOptionalLParen()))
      return success();
    return failure(operand(word == "nz2dn" ? Loop0Stride : Split) || parser.parseRParen());
  }

  OptionalParseResult loop() {
    if (!accept("loop3"))
      return std::nullopt;
    return failure(parser.parseLParen() || operands(Loop3Count, Loop3DestinationStride) || parser.parseRParen());
  }

  OptionalParseResult saturation() {
    StringRef word;
    if (failed(parser.parseOptionalKeyword(&word, {"sat", "nosat"})))
      return std::nullopt;
    bool keepsNan = word == "sat" && succeeded(parser.parseOptionalLParen());
    set<StoreSatModeAttr>("sat_mode", keepsNan ? StoreSatMode::SatPreserveNan : *symbolizeStoreSatMode(word));
    return failure(keepsNan && (parser.parseKeyword("preserve_nan") || parser.parseRParen()));
  }

  OptionalParseResult atomic() {
    if (to != AddressSpace::GM || !accept("atomic"))
      return std::nullopt;
    return failure(parser.parseLParen() || key("type") || choice<AtomicTypeAttr>("atomic_type") ||
                   parser.parseComma() || key("op") || choice<AtomicKindAttr>("atomic_op") || parser.parseRParen());
  }

  ParseResult clauses() {
    using Self = WritebackParser;
    bool more = succeeded(parser.parseOptionalComma());
    for (auto clause : {&Self::unitFlag, &Self::quantization, &Self::activation, &Self::layout, &Self::loop,
                        &Self::saturation, &Self::atomic}) {
      OptionalParseResult parsed = more ? (this->*clause)() : OptionalParseResult();
      if (!parsed.has_value())
        continue;
      if (*parsed)
        return failure();
      more = succeeded(parser.parseOptionalComma());
    }
    if (more)
      return parser.emitError(parser.getCurrentLocation(),
                              "expected a clause; their order is unit_flag, pre_quant, pre_relu, the layout, loop3, "
                              "sat or nosat, and for GM atomic");
    return success();
  }

  ParseResult typesAndValues() {
    SmallVector<Value, 1> values[SlotCount];
    for (auto &[slot, value] : written) {
      Type type;
      if ((slot != Source && parser.parseComma()) || parser.parseType(type) ||
          parser.resolveOperand(value, type, values[slot]))
        return failure();
    }
    SmallVector<int32_t> segments;
    for (unsigned slot = 0; slot < SlotCount; ++slot) {
      state.addOperands(values[slot]);
      if (has(slot))
        segments.push_back(values[slot].size());
    }
    state.attributes.set("operandSegmentSizes", parser.getBuilder().getDenseI32ArrayAttr(segments));
    return success();
  }

  OpAsmParser &parser;
  OperationState &state;
  AddressSpace to;
  SmallVector<std::pair<unsigned, Operand>> written;
};

class WritebackPrinter {
public:
  WritebackPrinter(OpAsmPrinter &printer, WritebackOpInterface op) : printer(printer), op(op) {
    printer << ' ';
    operands({op.getSource(), op.getDestination(), op.getM(), op.getN(), op.getSrcStride(), op.getDstStride()});
  }

  void operands(std::initializer_list<Value> values) {
    llvm::interleaveComma(values, printer, [&](Value value) {
      printer << value;
      types.push_back(value.getType());
    });
  }

  void sharedClauses() {
    if (op.getUnitFlag().value_or(StoreUnitFlag::Off) != StoreUnitFlag::Off)
      printer << ", unit_flag(" << stringifyEnum(*op.getUnitFlag()) << ')';
    if (auto mode = op.getPreQuantMode()) {
      between(", pre_quant(", op.getPreQuant(), ", mode = ");
      printer << stringifyEnum(*mode) << ')';
    }
    if (auto mode = op.getPreReluMode()) {
      printer << ", pre_relu(";
      between("", op.getPreRelu(), ", ");
      printer << "mode = " << stringifyEnum(*mode);
      between(", clip = ", op.getClipValue(), "");
      printer << ')';
    }
    if (auto layout = op.getMode()) {
      printer << ", " << stringifyEnum(*layout);
      between("(", op.getLoop0SrcStride(), ")");
      between("(", op.getSplit(), ")");
    }
    between(", loop3(", op.getLoop3Count(), ", ");
    between("", op.getLoop3SrcStride(), ", ");
    between("", op.getLoop3DstStride(), ")");
    if (auto mode = op.getSatMode())
      printer << ", " << (mode == StoreSatMode::SatPreserveNan ? "sat(preserve_nan)" : stringifyEnum(*mode));
  }

  /// Prints nothing for an operand that was left out.
  void between(StringRef before, Value value, StringRef after) {
    if (!value)
      return;
    printer << before;
    operands({value});
    printer << after;
  }

  void finish() {
    printer.printOptionalAttrDict(op->getDiscardableAttrDictionary().getValue());
    printer << " : ";
    llvm::interleaveComma(types, printer);
  }

private:
  OpAsmPrinter &printer;
  WritebackOpInterface op;
  SmallVector<Type> types;
};

} // namespace

ParseResult MteL0cL1Op::parse(OpAsmParser &parser, OperationState &state) {
  return WritebackParser(parser, state, AddressSpace::L1).parse();
}

ParseResult MteL0cGmOp::parse(OpAsmParser &parser, OperationState &state) {
  return WritebackParser(parser, state, AddressSpace::GM).parse();
}

ParseResult MteL0cUbOp::parse(OpAsmParser &parser, OperationState &state) {
  return WritebackParser(parser, state, AddressSpace::UB).parse();
}

void MteL0cL1Op::print(OpAsmPrinter &printer) {
  WritebackPrinter text(printer, *this);
  text.sharedClauses();
  text.finish();
}

void MteL0cGmOp::print(OpAsmPrinter &printer) {
  WritebackPrinter text(printer, *this);
  printer << ", ";
  text.operands({getSid(), getL2CacheCtrl()});
  text.sharedClauses();
  if (getAtomicType())
    printer << ", atomic(type = " << stringifyEnum(*getAtomicType()) << ", op = " << stringifyEnum(*getAtomicOp())
            << ')';
  text.finish();
}

void MteL0cUbOp::print(OpAsmPrinter &printer) {
  WritebackPrinter text(printer, *this);
  if (getSubBlockid())
    text.between(", dst_mode(", getSubBlockid(), ")");
  else
    printer << ", dst_mode(" << stringifyEnum(getDstMode()) << ')';
  text.sharedClauses();
  text.finish();
}

} // namespace mlir::pto
