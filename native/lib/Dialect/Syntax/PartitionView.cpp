// `pto.partition_view %view, offsets = [...], sizes = [...] : type -> type`

#include "../Rules/Rules.h"
#include "Syntax.h"

#include "vpto/Dialect/Ops/Buffer.h"

namespace mlir::pto {

static Type inferPartition(TensorViewType view, ValueRange sizes) {
  SmallVector<int64_t> shape;
  for (Value size : sizes) {
    int64_t extent = rules::getConstant(size).value_or(-1);
    shape.push_back(extent < 0 ? ShapedType::kDynamic : extent);
  }
  return PartitionViewType::get(view.getContext(), shape, view.getElementType());
}

ParseResult PartitionViewOp::parse(OpAsmParser &parser, OperationState &state) {
  auto parseList = [&](StringRef name, Operands &list) {
    return parser.parseComma() || parser.parseKeyword(name) || parser.parseEqual() ||
           parser.parseOperandList(list, AsmParser::Delimiter::Square);
  };
  Operand source;
  SmallVector<Operand> offsets, sizes;
  TensorViewType view;
  Type index = parser.getBuilder().getIndexType();
  if (parser.parseOperand(source) || parseList("offsets", offsets) || parseList("sizes", sizes) ||
      parser.parseOptionalAttrDict(state.attributes) || parser.parseColonType(view) ||
      parser.resolveOperand(source, view, state.operands) || parser.resolveOperands(offsets, index, state.operands) ||
      parser.resolveOperands(sizes, index, state.operands))
    return failure();
  state.getOrAddProperties<Properties>().operandSegmentSizes = {1, int32_t(offsets.size()), int32_t(sizes.size())};
  if (succeeded(parser.parseOptionalArrow()))
    return parser.parseType(state.types.emplace_back());
  state.addTypes(inferPartition(view, ArrayRef(state.operands).take_back(sizes.size())));
  return success();
}

void PartitionViewOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getSource() << ", offsets = [" << getOffsets() << "], sizes = [" << getSizes() << ']';
  printer.printOptionalAttrDict((*this)->getDiscardableAttrDictionary().getValue());
  printer << " : " << Type(getSource().getType()) << " -> " << Type(getType());
}

} // namespace mlir::pto
