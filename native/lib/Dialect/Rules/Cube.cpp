// Rules for the cube core's ops.

#include "Rules.h"

#include "vpto/Dialect/Ops/CubeLoad.h"
#include "vpto/Dialect/Ops/Writeback.h"

#include "llvm/ADT/StringExtras.h"

namespace mlir::pto::rules {

static Type elementTypeOf(Value buffer) { return getElementType(buffer.getType()); }

LogicalResult fractalLoad(MteGmL1FracOp op) {
  if (getConstant(op.getGroupCount()) == 0)
    return op.emitOpError("needs at least one group");
  int64_t depth = getConstant(op.getDValue()).value_or(0);
  if (getConstant(op.getSmallc0En()).value_or(0) != 0 && (depth < 0 || depth > 4))
    return op.emitOpError() << "needs d_value of at most 4 with smallc0_en, not " << depth;
  return success();
}

LogicalResult fill(Operation *op, Value destination, Value offset, int64_t wordBits, ValueRange counts) {
  constexpr int64_t maxCount = 32767;
  if (wordBits != 16 && wordBits != 32)
    return op->emitOpError() << "needs fill_word_bits of 16 or 32, not " << wordBits;
  if (!offset && !elementTypeOf(destination).isUnsignedInteger(wordBits))
    return op->emitOpError() << "needs a pointer to ui" << wordBits << ", not " << destination.getType();
  if (int64_t bytes = getConstant(offset).value_or(0); bytes < 0 || bytes % blockBytes != 0)
    return op->emitOpError() << "needs a byte_offset of whole " << blockBytes << "-byte blocks, not " << bytes;
  for (Value count : counts)
    if (int64_t number = getConstant(count).value_or(0); number < 0 || number > maxCount)
      return op->emitOpError() << "needs counts and a gap from 0 to " << maxCount << ", not " << number;
  return success();
}

LogicalResult matrixLoad(Operation *op, StringRef blockNames) {
  OperandRange sizes = op->getOperands().drop_front(2);
  if (sizes.size() == 4)
    return notNegative(op, {{"start_row", sizes[2]}, {"start_col", sizes[3]}});
  if (sizes.size() != 6)
    return op->emitOpError("needs two strides or none");
  // A load of scales may be empty.
  int64_t leastSize = isa<MteL1L0aOp, MteL1L0bOp>(op) ? 1 : 0;
  SmallVector<StringRef> names(llvm::split(blockNames, ", "));
  for (auto [name, value] : llvm::zip(names, sizes)) {
    int64_t least = name.ends_with("start") ? 0 : leastSize, number = getConstant(value).value_or(least);
    if (number < least)
      return op->emitOpError() << "needs " << name << " of " << least << " or more, not " << number;
  }
  return success();
}

LogicalResult biasElements(MteL1BtOp op) {
  Type from = elementTypeOf(op.getSource()), to = elementTypeOf(op.getDestination());
  if (to.isF32() ? isa<Float16Type, BFloat16Type, Float32Type>(from) : from.isInteger(32) && to.isInteger(32))
    return success();
  return op.emitOpError() << "loads f16, bf16 or f32 as f32, and i32 as i32, but not " << from << " as " << to;
}

LogicalResult matmulTypes(Operation *op, Value lhs, Value rhs, Value accumulator, Attribute saturation,
                          Attribute tf32) {
  Type elements[] = {elementTypeOf(lhs), elementTypeOf(rhs), elementTypeOf(accumulator)};
  if (isa<HiF8Type>(elements[0]) != isa<HiF8Type>(elements[1]))
    return op->emitOpError("multiplies hif8 only by hif8");
  if (tf32 && !llvm::all_of(elements, llvm::IsaPred<Float32Type>))
    return op->emitOpError("takes tf32_mode only when both matrices and the accumulator are f32");
  if (saturation && !llvm::all_of(elements, [](Type type) { return isa<FloatType>(type) || isLowPrecision(type); }))
    return op->emitOpError("takes sat or nosat only for floats");
  return success();
}

//===- Writeback ----------------------------------------------------------===//

/// A mode scales by one number, or by a table with one for each column.
static LogicalResult scaleFits(Operation *op, StringRef mode, Value scale, bool byTable) {
  if (scale && isa<PtrType>(scale.getType()) == byTable)
    return success();
  return op->emitOpError() << "needs " << (byTable ? "a pointer into the scaling buffer" : "a number") << " for "
                           << mode;
}

LogicalResult quantization(WritebackOpInterface op) {
  if (!op.getPreQuantMode())
    return op.getPreQuant() ? op->emitOpError("needs a mode for pre_quant") : success();

  if (op.getPreQuantMode() == QuantMode::NoConvert && op.getPreQuant())
    return success();

  StringRef mode = stringifyEnum(*op.getPreQuantMode()), stem = mode;
  bool byTable = stem.consume_back("_vec");
  stem.consume_back("_scalar");
  if (failed(scaleFits(op, mode, op.getPreQuant(), byTable)))
    return failure();

  if (Type scale = elementTypeOf(op.getPreQuant()); !isa<Float16Type, BFloat16Type, Float32Type>(scale))
    return op->emitOpError() << "needs scales of f16, bf16 or f32, not " << scale;

  Type source = elementTypeOf(op.getSource());
  bool readsIntegers = isListed(stem, "deqs32_int, req8, deqf16, deqs16, qf162s16_pre, qs322bf16_pre");
  if (stem == "req4" || !(readsIntegers ? source.isSignlessInteger(32) : source.isF32()))
    return op->emitOpError() << "cannot apply " << mode << " to an accumulator of " << source;
  return success();
}

LogicalResult activation(WritebackOpInterface op) {
  ReluMode mode = op.getPreReluMode().value_or(ReluMode::NoRelu);
  if (mode == ReluMode::Pwl)
    return op->emitOpError("cannot apply pwl on the A5");
  if (mode == ReluMode::ScalarRelu || mode == ReluMode::VectorRelu)
    return scaleFits(op, stringifyEnum(mode), op.getPreRelu(), mode == ReluMode::VectorRelu);
  return op.getPreRelu() ? op->emitOpError("takes a slope only for scalar_relu and vector_relu") : success();
}

LogicalResult clipping(WritebackOpInterface op) {
  if (!op.getClipValue())
    return success();
  if (!op.getPreReluMode())
    return op->emitOpError("clips only as part of pre_relu");

  auto isSmallSigned = [](Type type) {
    return type.isInteger() && !type.isUnsignedInteger() && llvm::is_contained({4u, 8u, 16u}, getBitWidth(type));
  };
  Type stored = elementTypeOf(op.getDestination()), limit = op.getClipValue().getType();
  if ((stored.isF16() && limit.isF16()) || (isSmallSigned(stored) && isSmallSigned(limit)) ||
      (stored.isUnsignedInteger(8) && limit.isInteger(16) && !limit.isSignedInteger()))
    return success();
  return op->emitOpError() << "cannot clip " << stored << " at a limit of " << limit
                           << "; it clips f16 at f16, ui8 at ui16, and signed integers of 4 to 16 bits at the same";
}

LogicalResult storeLayout(WritebackOpInterface op) {
  if (failed(allOrNone(op, {{"loop3_count", op.getLoop3Count()},
                            {"loop3_src_stride", op.getLoop3SrcStride()},
                            {"loop3_dst_stride", op.getLoop3DstStride()}})))
    return failure();

  bool transposes = op.getMode() == StoreLayout::Nz2dn, keepsFractals = op.getMode() == StoreLayout::Nz2nz;
  if (op.getSplit() && !keepsFractals)
    return op->emitOpError("takes a split only with nz2nz");
  if (bool(op.getLoop0SrcStride()) != transposes)
    return op->emitOpError("takes loop0_src_stride with nz2dn, and only then");
  if (op.getLoop3Count() && (!op.getMode() || keepsFractals))
    return op->emitOpError("takes loop3 only with nz2nd or nz2dn");
  if (keepsFractals && !elementTypeOf(op.getDestination()).isF32())
    return op->emitOpError("writes only f32 with nz2nz");
  if (transposes && op.getUnitFlag().value_or(StoreUnitFlag::Off) != StoreUnitFlag::Off &&
      getConstant(op.getLoop0SrcStride()) != 1)
    return op->emitOpError("takes a unit flag with nz2dn only when loop0_src_stride is the constant 1");
  return success();
}

LogicalResult completeAtomic(MteL0cGmOp op) {
  if (op.getAtomicType().has_value() != op.getAtomicOp().has_value())
    return op.emitOpError("needs both atomic_type and atomic_op, or neither");
  return success();
}

LogicalResult ubSplit(MteL0cUbOp op) {
  bool single = op.getDstMode() == UbSplit::Single;
  if (bool(op.getSubBlockid()) != single)
    return op.emitOpError("needs either a sub-block or a split");
  if (single) {
    int64_t subBlock = getConstant(op.getSubBlockid()).value_or(0);
    return subBlock == 0 || subBlock == 1 ? success() : op.emitOpError() << "needs sub-block 0 or 1, not " << subBlock;
  }

  if (op.getPreQuantMode() || op.getPreReluMode() || op.getLoop3Count() ||
      op.getMode().value_or(StoreLayout::Nz2nd) != StoreLayout::Nz2nd)
    return op.emitOpError("cannot split together with pre_quant, pre_relu, nz2dn, nz2nz or loop3");
  bool byRows = op.getDstMode() == UbSplit::SplitM;
  int64_t extent = getConstant(byRows ? op.getM() : op.getN()).value_or(0), multiple = byRows ? 2 : 32;
  if (extent % multiple != 0)
    return op.emitOpError() << "needs " << (byRows ? "m" : "n") << " to be a multiple of " << multiple
                            << " to split it, not " << extent;
  return success();
}

} // namespace mlir::pto::rules
