// Lowers tiles, views and memrefs. Each buffer is mapped to a `Descriptor` of lowered values, which its users read.
// Where a buffer is a block argument, or is yielded or selected, it is expanded into its `BufferPart`s.

#include "BufferParts.h"
#include "vpto/Analysis/LoweringAttrs.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/LoadStore.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::pto {
#define GEN_PASS_DEF_LOWERBUFFERS
#include "vpto/Transforms/Passes.h.inc"

namespace {

bool hasBufferOperandOrResult(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), isBuffer) || llvm::any_of(op->getResultTypes(), isBuffer);
}

/// Creates a copy of `op` before it with new operands and result types, and moves the regions to it. The caller must
/// erase `op`.
Operation *recreateOp(Operation *op, ValueRange operands, TypeRange results) {
  OperationState state(op->getLoc(), op->getName(), operands, results, op->getAttrs());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  return OpBuilder(op).create(state);
}

/// The lowered values that represent a buffer. The offset and strides are in elements.
struct Descriptor {
  Value pointer;
  OpFoldResult offset;
  SmallVector<OpFoldResult, 2> extents, strides;
  DenseI64ArrayAttr outOfBoundsColumn = {};
};

/// Checks the preconditions before any IR changes, so that the rewrite itself cannot fail.
bool canLower(func::FuncOp kernel) {
  bool lowerable =
      llvm::all_of(kernel.getArgumentTypes(), isLowerable) && llvm::none_of(kernel.getResultTypes(), isBuffer);
  if (!lowerable)
    report(kernel, "cannot-lower") << "this signature cannot be lowered to pointers";
  kernel.getBody().walk([&](Operation *op) {
    if (!lowerable || !hasBufferOperandOrResult(op))
      return;
    bool supported = isa_and_present<PTODialect>(op->getDialect()) || isHole(op) ||
                     isa<memref::SubViewOp, memref::CastOp, arith::SelectOp, scf::ForOp, scf::IfOp, scf::YieldOp>(op);
    lowerable = supported && llvm::all_of(op->getResultTypes(), isLowerable);
    if (!lowerable)
      report(op, "cannot-lower") << "this `" << op->getName().getStringRef() << "` cannot be lowered to pointers";
  });
  return lowerable;
}

class BufferLowering {
public:
  explicit BufferLowering(func::FuncOp kernel)
      : kernel(kernel), builder(kernel.getLoc(), kernel.getContext()), zero(builder.getIndexAttr(0)) {}

  void run() {
    SmallVector<Operation *> ops;
    kernel.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (hasBufferOperandOrResult(op))
        ops.push_back(op);
    });
    SmallVector<DictionaryAttr> argAttrs = getLoweredArgAttrs(kernel);
    expandArguments(kernel.front());
    for (Operation *op : ops) {
      builder.setInsertionPoint(op);
      builder.setLoc(op->getLoc());
      lower(op);
    }

    for (Operation *op : replaced)
      op->dropAllReferences();
    for (Operation *op : replaced)
      op->erase();
    for (Block *block : expandedBlocks)
      block->eraseArguments([](BlockArgument argument) { return isBuffer(argument.getType()); });
    kernel.setFunctionType(builder.getFunctionType(kernel.front().getArgumentTypes(), kernel.getResultTypes()));
    kernel.setAllArgAttrs(argAttrs);
  }

private:
  void lower(Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case([&](AllocTileOp alloc) { lowerBufferOp(alloc); })
        .Case<TileBufAddrOp, TensorViewAddrOp, memref::CastOp>([&](Operation *) { lowerCast(op); })
        .Case([&](TileValidRowsOp) { replace(op, materialize(getSource(op).extents[0])); })
        .Case([&](TileValidColsOp) { replace(op, materialize(getSource(op).extents[1])); })
        .Case([&](GetTensorViewDimOp) { replace(op, selectByAxis(op, getSource(op).extents)); })
        .Case([&](GetTensorViewStrideOp) { replace(op, selectByAxis(op, getSource(op).strides)); })
        .Case([&](MakeTensorViewOp view) {
          replace(op, {view.getPtr(), zero, getAsOpFoldResult(view.getShape()), getAsOpFoldResult(view.getStrides())});
        })
        .Case([&](PartitionViewOp partition) { lowerBufferOp(partition); })
        .Case([&](memref::SubViewOp subview) { lowerBufferOp(subview); })
        .Case([&](arith::SelectOp select) { lowerSelect(select); })
        .Case([&](scf::YieldOp) { op->setOperands(expand(op->getOperands())); })
        .Case<scf::ForOp, scf::IfOp, UnrealizedConversionCastOp>([&](Operation *) { lowerWithExpandedTypes(op); })
        .Case([&](VldsOp load) { lowerIndexed(load.getSourceMutable(), load.getOffsetMutable()); })
        .Case([&](Vldsx2Op load) { lowerIndexed(load.getSourceMutable(), load.getOffsetMutable()); })
        .Case([&](VstsOp store) { lowerIndexed(store.getDestinationMutable(), store.getOffsetMutable()); })
        .Case([&](Vstsx2Op store) { lowerIndexed(store.getDestinationMutable(), store.getOffsetMutable()); })
        .Default([&](Operation *) { lowerAccess(op); });
  }

  //===- Index arithmetic -------------------------------------------------===//

  Value materialize(OpFoldResult index) {
    if (auto value = dyn_cast<Value>(index))
      return value;
    Value &constant = constants[cast<Attribute>(index)];
    if (!constant) {
      auto entry = OpBuilder::atBlockBegin(&kernel.front());
      constant = arith::ConstantIndexOp::create(entry, builder.getLoc(), *getConstantIntValue(index));
    }
    return constant;
  }

  OpFoldResult add(OpFoldResult left, OpFoldResult right) {
    if (isZeroInteger(left) || isZeroInteger(right))
      return isZeroInteger(left) ? right : left;
    return arith::AddIOp::create(builder, materialize(left), materialize(right)).getResult();
  }

  OpFoldResult multiply(OpFoldResult left, OpFoldResult right) {
    if (isZeroInteger(left) || isOneInteger(right))
      return left;
    if (isOneInteger(left))
      return right;
    return arith::MulIOp::create(builder, materialize(left), materialize(right)).getResult();
  }

  Value selectByAxis(Operation *query, ArrayRef<OpFoldResult> values) {
    Value axis = query->getOperand(1);
    std::optional<int64_t> constantAxis = getConstantIntValue(axis);
    if (values.empty() || (constantAxis && uint64_t(*constantAxis) >= values.size())) {
      report(query, "cannot-lower") << "the axis is out of range for a view of rank " << values.size();
      return materialize(zero);
    }
    if (constantAxis)
      return materialize(values[*constantAxis]);
    Value selected = materialize(values.front());
    for (size_t i = 1; i < values.size(); ++i) {
      Value matches =
          arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, axis, materialize(builder.getIndexAttr(i)));
      selected = arith::SelectOp::create(builder, matches, materialize(values[i]), selected);
    }
    return selected;
  }

  //===- Descriptors ------------------------------------------------------===//

  Descriptor getSource(Operation *op) const { return descriptors.at(op->getOperand(0)); }

  Value getStart(const Descriptor &buffer) {
    if (isZeroInteger(buffer.offset))
      return buffer.pointer;
    return AddPtrOp::create(builder, buffer.pointer.getType(), buffer.pointer, materialize(buffer.offset));
  }

  void advance(Descriptor &buffer, ArrayRef<OpFoldResult> indices) {
    for (auto [index, stride] : llvm::zip(indices, buffer.strides))
      buffer.offset = add(buffer.offset, multiply(index, stride));
  }

  void replace(Operation *op, Value value) {
    op->getResult(0).replaceAllUsesWith(value);
    replaced.push_back(op);
  }

  void replace(Operation *op, Descriptor buffer) {
    descriptors[op->getResult(0)] = std::move(buffer);
    replaced.push_back(op);
  }

  void lowerBufferOp(AllocTileOp alloc) {
    TileBufType tile = alloc.getType();
    auto extent = [&](Value operand, int64_t valid, int64_t whole) -> OpFoldResult {
      if (ShapedType::isDynamic(valid) && operand)
        return operand;
      return builder.getIndexAttr(ShapedType::isDynamic(valid) ? whole : valid);
    };
    builder.setInsertionPointAfter(alloc);
    descriptors[alloc] = {TileBufAddrOp::create(builder, getLayout(tile).pointer, alloc),
                          zero,
                          {extent(alloc.getValidRow(), tile.getValidRows(), tile.getRows()),
                           extent(alloc.getValidCol(), tile.getValidCols(), tile.getCols())},
                          {}};
  }

  void lowerBufferOp(PartitionViewOp partition) {
    Descriptor buffer = getSource(partition);
    advance(buffer, getAsOpFoldResult(partition.getOffsets()));
    // The result may be rank-reduced, dropping leading dimensions.
    size_t rank = partition.getType().getShape().size();
    buffer.extents = getAsOpFoldResult(partition.getSizes());
    for (auto *values : {&buffer.extents, &buffer.strides}) {
      values->insert(values->begin(), rank - std::min(rank, values->size()), builder.getIndexAttr(1));
      values->erase(values->begin(), values->end() - rank);
    }
    replace(partition, std::move(buffer));
  }

  void lowerBufferOp(memref::SubViewOp subview) {
    Descriptor whole = getSource(subview);
    advance(whole, subview.getMixedOffsets());
    Descriptor part{whole.pointer, whole.offset, {}, {}};
    // After linearization an out-of-bounds column looks like an access to another row, so record it now.
    if (ArrayRef<int64_t> shape = subview.getSourceType().getShape(); shape.size() == 2) {
      std::optional<int64_t> column = getConstantIntValue(subview.getMixedOffsets()[1]);
      if (column && ShapedType::isStatic(shape[1]) && (*column < 0 || *column >= shape[1]))
        part.outOfBoundsColumn = builder.getDenseI64ArrayAttr({*column, shape[1]});
    }
    llvm::SmallBitVector dropped = subview.getDroppedDims();
    for (auto [axis, size, step] : llvm::enumerate(subview.getMixedSizes(), subview.getMixedStrides())) {
      if (dropped.test(axis))
        continue;
      part.extents.push_back(size);
      part.strides.push_back(multiply(whole.strides[axis], step));
    }
    replace(subview, std::move(part));
  }

  /// Lowers an op that reinterprets a buffer as a pointer or a memref.
  void lowerCast(Operation *op) {
    Descriptor buffer = getSource(op);
    auto memref = dyn_cast<MemRefType>(op->getResult(0).getType());
    if (!memref)
      return replace(op, getStart(buffer));

    auto tile = dyn_cast<TileBufType>(op->getOperand(0).getType());
    if (tile) {
      bool isColMajor = tile.getBlockLayout() == BlockLayout::ColMajor;
      buffer.extents = {builder.getIndexAttr(tile.getRows()), builder.getIndexAttr(tile.getCols())};
      buffer.strides = {builder.getIndexAttr(isColMajor ? 1 : tile.getCols()),
                        builder.getIndexAttr(isColMajor ? tile.getRows() : 1)};
    }
    // Static sizes and strides in the memref type take precedence.
    BufferLayout layout = getLayout(memref);
    auto refine = [&](SmallVectorImpl<OpFoldResult> &values, ArrayRef<int64_t> staticValues) {
      values.resize(staticValues.size(), builder.getIndexAttr(1));
      for (auto [value, staticValue] : llvm::zip(values, staticValues))
        if (ShapedType::isStatic(staticValue))
          value = builder.getIndexAttr(staticValue);
    };
    refine(buffer.extents, layout.extents);
    refine(buffer.strides, layout.strides);
    replace(op, std::move(buffer));
  }

  //===- Accesses ---------------------------------------------------------===//

  /// Lowers an access whose offset operand is in elements, by folding the buffer's offset into that operand.
  void lowerIndexed(OpOperand &buffer, OpOperand &offset) {
    Operation *op = buffer.getOwner();
    // The offset may count lanes, and so cannot absorb the buffer's own offset if its elements have another size.
    Value vector = isa<VRegType>(op->getOperand(0).getType()) ? op->getOperand(0) : op->getResult(0);
    auto getWidth = [](Value value) { return getBitWidth(getElementType(value.getType())); };
    if (llvm::any_of(op->getResultTypes(), isBuffer) || getWidth(vector) != getWidth(buffer.get()))
      return lowerAccess(op);
    const Descriptor &descriptor = descriptors.at(buffer.get());
    offset.set(materialize(add(descriptor.offset, offset.get())));
    buffer.set(descriptor.pointer);
    if (descriptor.outOfBoundsColumn)
      op->setDiscardableAttr(attrs::outOfBoundsColumn, descriptor.outOfBoundsColumn);
  }

  void lowerAccess(Operation *op) {
    Descriptor last;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isBuffer(operand.get().getType()))
        continue;
      last = descriptors.at(operand.get());
      operand.set(getStart(last));
    }
    if (llvm::none_of(op->getResultTypes(), isBuffer))
      return;

    // A post-increment op returns its updated buffer.
    auto types = llvm::map_to_vector(op->getResultTypes(), [](Type type) { return getParts(type).front().type; });
    for (auto [oldResult, newResult] :
         llvm::zip(op->getResults(), recreateOp(op, op->getOperands(), types)->getResults())) {
      if (isBuffer(oldResult.getType()))
        descriptors[oldResult] = {newResult, zero, last.extents, last.strides};
      else
        oldResult.replaceAllUsesWith(newResult);
    }
    replaced.push_back(op);
  }

  //===- Block arguments, yields and selects ------------------------------===//

  SmallVector<Value> expand(ValueRange values) {
    SmallVector<Value> expanded;
    for (Value value : values) {
      for (const BufferPart &part : getParts(value.getType())) {
        if (part.role == BufferPart::whole) {
          expanded.push_back(value);
          continue;
        }
        const Descriptor &buffer = descriptors.at(value);
        expanded.push_back(
            !part.axis ? getStart(buffer)
                       : materialize((part.role == BufferPart::extent ? buffer.extents : buffer.strides)[*part.axis]));
      }
    }
    return expanded;
  }

  /// The inverse of `expand`: maps each of `values` to its share of `parts`.
  void bindParts(ValueRange values, ValueRange parts) {
    auto next = parts.begin();
    auto fill = [&](ArrayRef<int64_t> staticValues) {
      SmallVector<OpFoldResult, 2> mixed;
      for (int64_t size : staticValues)
        mixed.push_back(ShapedType::isDynamic(size) ? OpFoldResult(*next++) : builder.getIndexAttr(size));
      return mixed;
    };
    for (Value value : values) {
      if (!isBuffer(value.getType())) {
        value.replaceAllUsesWith(*next++);
        continue;
      }
      BufferLayout layout = getLayout(value.getType());
      descriptors[value] = {*next++, zero, fill(layout.extents), fill(layout.strides)};
    }
  }

  void expandArguments(Block &block) {
    for (BlockArgument argument : llvm::to_vector(block.getArguments())) {
      if (!isBuffer(argument.getType()))
        continue;
      SmallVector<Value> parts;
      for (const BufferPart &part : getParts(argument.getType()))
        parts.push_back(block.insertArgument(argument.getArgNumber(), part.type, argument.getLoc()));
      bindParts(argument, parts);
    }
    expandedBlocks.push_back(&block);
  }

  void lowerWithExpandedTypes(Operation *op) {
    Operation *lowered = recreateOp(op, expand(op->getOperands()), getPartTypes(op->getResultTypes()));
    if (isa<scf::ForOp>(lowered))
      expandArguments(lowered->getRegion(0).front());
    bindParts(op->getResults(), lowered->getResults());
    replaced.push_back(op);
  }

  void lowerSelect(arith::SelectOp select) {
    SmallVector<Value> selected, ifTrue = expand(select.getTrueValue()), ifFalse = expand(select.getFalseValue());
    for (auto [trueValue, falseValue] : llvm::zip(ifTrue, ifFalse))
      selected.push_back(arith::SelectOp::create(builder, select.getCondition(), trueValue, falseValue));
    bindParts(select.getResult(), selected);
    replaced.push_back(select);
  }

  func::FuncOp kernel;
  ImplicitLocOpBuilder builder;
  const OpFoldResult zero;
  DenseMap<Value, Descriptor> descriptors;
  DenseMap<Attribute, Value> constants;
  SmallVector<Operation *> replaced;
  SmallVector<Block *> expandedBlocks;
};

struct LowerBuffersPass : impl::LowerBuffersBase<LowerBuffersPass> {
  void runOnOperation() override {
    if (getOperation().isExternal())
      return;
    if (!canLower(getOperation()))
      return signalPassFailure();
    BufferLowering(getOperation()).run();
  }
};

} // namespace
} // namespace mlir::pto
