// Each buffer becomes a `Descriptor` of lowered values, which the ops that use it read. Where one is passed on, it is
// split into its parts.

#include "BufferParts.h"
#include "Structured.h"
#include "vpto/Analysis/Kernel.h"
#include "vpto/Analysis/Marks.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/LoadStore.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::pto {
#define GEN_PASS_DEF_LOWERBUFFERS
#include "vpto/Transforms/Passes.h.inc"

namespace {

bool touchesBuffers(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), isBuffer) || llvm::any_of(op->getResultTypes(), isBuffer);
}

/// A buffer in terms of lowered values. The offset and strides count elements.
struct Descriptor {
  Value pointer;
  OpFoldResult offset;
  SmallVector<OpFoldResult, 2> extents, strides;
  DenseI64ArrayAttr strayColumn = {};
};

/// Run before anything changes, so that the rewriting itself cannot fail.
bool canLower(func::FuncOp kernel) {
  bool possible =
      llvm::all_of(kernel.getArgumentTypes(), isLowerable) && llvm::none_of(kernel.getResultTypes(), isBuffer);
  if (!possible)
    report(kernel, "cannot-lower") << "this signature has no form with pointers";
  kernel.getBody().walk([&](Operation *op) {
    if (!possible || !touchesBuffers(op))
      return;
    bool known = isa_and_present<PTODialect>(op->getDialect()) || isHole(op) ||
                 isa<memref::SubViewOp, memref::CastOp, arith::SelectOp, scf::ForOp, scf::IfOp, scf::YieldOp>(op);
    possible = known && llvm::all_of(op->getResultTypes(), isLowerable);
    if (!possible)
      report(op, "cannot-lower") << "this `" << op->getName().getStringRef() << "` has no form with pointers";
  });
  return possible;
}

class BufferLowering {
public:
  explicit BufferLowering(func::FuncOp kernel)
      : kernel(kernel), builder(kernel.getLoc(), kernel.getContext()), zero(builder.getIndexAttr(0)) {}

  void run() {
    SmallVector<Operation *> ops;
    kernel.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (touchesBuffers(op))
        ops.push_back(op);
    });
    SmallVector<DictionaryAttr> marks = markArguments(kernel);
    splitArguments(kernel.front());
    for (Operation *op : ops) {
      builder.setInsertionPoint(op);
      builder.setLoc(op->getLoc());
      lower(op);
    }

    for (Operation *op : replaced)
      op->dropAllReferences();
    for (Operation *op : replaced)
      op->erase();
    for (Block *block : splitBlocks)
      block->eraseArguments([](BlockArgument argument) { return isBuffer(argument.getType()); });
    kernel.setFunctionType(builder.getFunctionType(kernel.front().getArgumentTypes(), kernel.getResultTypes()));
    kernel.setAllArgAttrs(marks);
  }

private:
  void lower(Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case([&](AllocTileOp alloc) { describe(alloc); })
        .Case<TileBufAddrOp, TensorViewAddrOp, memref::CastOp>([&](Operation *) { reinterpret(op); })
        .Case([&](TileValidRowsOp) { replace(op, materialize(source(op).extents[0])); })
        .Case([&](TileValidColsOp) { replace(op, materialize(source(op).extents[1])); })
        .Case([&](GetTensorViewDimOp) { replace(op, pickAxis(op, source(op).extents)); })
        .Case([&](GetTensorViewStrideOp) { replace(op, pickAxis(op, source(op).strides)); })
        .Case([&](PartitionViewOp partition) { describe(partition); })
        .Case([&](memref::SubViewOp subview) { describe(subview); })
        .Case([&](arith::SelectOp select) { lowerSelect(select); })
        .Case([&](scf::YieldOp) { op->setOperands(split(op->getOperands())); })
        .Case<scf::ForOp, scf::IfOp, UnrealizedConversionCastOp>([&](Operation *) { lowerCarrier(op); })
        .Case([&](VldsOp load) { lowerIndexed(load.getSourceMutable(), load.getOffsetMutable()); })
        .Case([&](Vldsx2Op load) { lowerIndexed(load.getSourceMutable(), load.getOffsetMutable()); })
        .Case([&](VstsOp store) { lowerIndexed(store.getDestinationMutable(), store.getOffsetMutable()); })
        .Case([&](Vstsx2Op store) { lowerIndexed(store.getDestinationMutable(), store.getOffsetMutable()); })
        .Default([&](Operation *) { lowerAccess(op); });
  }

  //===- Index arithmetic -------------------------------------------------===//

  Value materialize(OpFoldResult number) {
    if (auto value = dyn_cast<Value>(number))
      return value;
    Value &constant = constants[cast<Attribute>(number)];
    if (!constant) {
      auto entry = OpBuilder::atBlockBegin(&kernel.front());
      constant = arith::ConstantIndexOp::create(entry, builder.getLoc(), *getConstantIntValue(number));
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

  Value pickAxis(Operation *query, ArrayRef<OpFoldResult> numbers) {
    Value axis = query->getOperand(1);
    std::optional<int64_t> known = getConstantIntValue(axis);
    if (numbers.empty() || (known && uint64_t(*known) >= numbers.size())) {
      report(query, "cannot-lower") << "a view of " << numbers.size() << " dimensions has no such axis";
      return materialize(zero);
    }
    if (known)
      return materialize(numbers[*known]);
    Value picked = materialize(numbers.front());
    for (size_t other = 1; other < numbers.size(); ++other) {
      Value isOther =
          arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, axis, materialize(builder.getIndexAttr(other)));
      picked = arith::SelectOp::create(builder, isOther, materialize(numbers[other]), picked);
    }
    return picked;
  }

  //===- Descriptors ------------------------------------------------------===//

  Descriptor source(Operation *op) const { return descriptors.at(op->getOperand(0)); }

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

  void describe(AllocTileOp alloc) {
    TileBufType tile = alloc.getType();
    auto extent = [&](Value given, int64_t valid, int64_t whole) -> OpFoldResult {
      if (ShapedType::isDynamic(valid) && given)
        return given;
      return builder.getIndexAttr(ShapedType::isDynamic(valid) ? whole : valid);
    };
    builder.setInsertionPointAfter(alloc);
    descriptors[alloc] = {TileBufAddrOp::create(builder, getLayout(tile).pointer, alloc),
                          zero,
                          {extent(alloc.getValidRow(), tile.getValidRows(), tile.getRows()),
                           extent(alloc.getValidCol(), tile.getValidCols(), tile.getCols())},
                          {}};
  }

  void describe(PartitionViewOp partition) {
    Descriptor buffer = source(partition);
    advance(buffer, getAsOpFoldResult(partition.getOffsets()));
    // The result may leave out leading dimensions.
    size_t rank = partition.getType().getShape().size();
    buffer.extents = getAsOpFoldResult(partition.getSizes());
    for (auto *numbers : {&buffer.extents, &buffer.strides}) {
      numbers->insert(numbers->begin(), rank - std::min(rank, numbers->size()), builder.getIndexAttr(1));
      numbers->erase(numbers->begin(), numbers->end() - rank);
    }
    replace(partition, std::move(buffer));
  }

  void describe(memref::SubViewOp subview) {
    Descriptor whole = source(subview);
    advance(whole, subview.getMixedOffsets());
    Descriptor part{whole.pointer, whole.offset, {}, {}};
    // A pointer and an offset no longer show that a start in the next row was meant for this one.
    if (ArrayRef<int64_t> shape = subview.getSourceType().getShape(); shape.size() == 2) {
      std::optional<int64_t> column = getConstantIntValue(subview.getMixedOffsets()[1]);
      if (column && ShapedType::isStatic(shape[1]) && (*column < 0 || *column >= shape[1]))
        part.strayColumn = builder.getDenseI64ArrayAttr({*column, shape[1]});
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

  /// The same memory, as a pointer or a memref.
  void reinterpret(Operation *op) {
    Descriptor buffer = source(op);
    auto memref = dyn_cast<MemRefType>(op->getResult(0).getType());
    if (!memref)
      return replace(op, getStart(buffer));

    auto tile = dyn_cast<TileBufType>(op->getOperand(0).getType());
    if (tile) {
      bool byColumn = tile.getBlockLayout() == BlockLayout::ColMajor;
      buffer.extents = {builder.getIndexAttr(tile.getRows()), builder.getIndexAttr(tile.getCols())};
      buffer.strides = {builder.getIndexAttr(byColumn ? 1 : tile.getCols()),
                        builder.getIndexAttr(byColumn ? tile.getRows() : 1)};
    }
    // What the memref's type states prevails.
    Layout layout = getLayout(memref);
    auto refine = [&](SmallVectorImpl<OpFoldResult> &numbers, ArrayRef<int64_t> stated) {
      numbers.resize(stated.size(), builder.getIndexAttr(1));
      for (auto [number, statedNumber] : llvm::zip(numbers, stated))
        if (ShapedType::isStatic(statedNumber))
          number = builder.getIndexAttr(statedNumber);
    };
    refine(buffer.extents, layout.extents);
    refine(buffer.strides, layout.strides);
    replace(op, std::move(buffer));
  }

  //===- Accesses ---------------------------------------------------------===//

  /// An access whose own offset counts elements, and so can take in the buffer's.
  void lowerIndexed(OpOperand &buffer, OpOperand &offset) {
    if (llvm::any_of(buffer.getOwner()->getResultTypes(), isBuffer))
      return lowerAccess(buffer.getOwner());
    const Descriptor &described = descriptors.at(buffer.get());
    offset.set(materialize(add(described.offset, offset.get())));
    buffer.set(described.pointer);
    if (described.strayColumn)
      buffer.getOwner()->setDiscardableAttr(marks::strayColumn, described.strayColumn);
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

    // The op gives back its buffer, advanced.
    auto types = llvm::map_to_vector(op->getResultTypes(), [](Type type) { return getParts(type).front().type; });
    for (auto [before, after] : llvm::zip(op->getResults(), rebuild(op, op->getOperands(), types)->getResults())) {
      if (isBuffer(before.getType()))
        descriptors[before] = {after, zero, last.extents, last.strides};
      else
        before.replaceAllUsesWith(after);
    }
    replaced.push_back(op);
  }

  //===- Buffers that are passed on ---------------------------------------===//

  SmallVector<Value> split(ValueRange values) {
    SmallVector<Value> flat;
    for (Value value : values) {
      for (const Part &part : getParts(value.getType())) {
        if (part.role == Part::whole) {
          flat.push_back(value);
          continue;
        }
        const Descriptor &buffer = descriptors.at(value);
        flat.push_back(!part.axis
                           ? getStart(buffer)
                           : materialize((part.role == Part::extent ? buffer.extents : buffer.strides)[*part.axis]));
      }
    }
    return flat;
  }

  /// The reverse of `split`: has `parts` stand for `values`.
  void join(ValueRange values, ValueRange parts) {
    auto next = parts.begin();
    auto fill = [&](ArrayRef<int64_t> stated) {
      SmallVector<OpFoldResult, 2> numbers;
      for (int64_t number : stated)
        numbers.push_back(ShapedType::isDynamic(number) ? OpFoldResult(*next++) : builder.getIndexAttr(number));
      return numbers;
    };
    for (Value value : values) {
      if (!isBuffer(value.getType())) {
        value.replaceAllUsesWith(*next++);
        continue;
      }
      Layout layout = getLayout(value.getType());
      descriptors[value] = {*next++, zero, fill(layout.extents), fill(layout.strides)};
    }
  }

  void splitArguments(Block &block) {
    for (BlockArgument argument : llvm::to_vector(block.getArguments())) {
      if (!isBuffer(argument.getType()))
        continue;
      SmallVector<Value> parts;
      for (const Part &part : getParts(argument.getType()))
        parts.push_back(block.insertArgument(argument.getArgNumber(), part.type, argument.getLoc()));
      join(argument, parts);
    }
    splitBlocks.push_back(&block);
  }

  void lowerCarrier(Operation *op) {
    Operation *lowered = rebuild(op, split(op->getOperands()), getPartTypes(op->getResultTypes()));
    if (isa<scf::ForOp>(lowered))
      splitArguments(lowered->getRegion(0).front());
    join(op->getResults(), lowered->getResults());
    replaced.push_back(op);
  }

  void lowerSelect(arith::SelectOp select) {
    SmallVector<Value> chosen, ifTrue = split(select.getTrueValue()), ifFalse = split(select.getFalseValue());
    for (auto [one, other] : llvm::zip(ifTrue, ifFalse))
      chosen.push_back(arith::SelectOp::create(builder, select.getCondition(), one, other));
    join(select.getResult(), chosen);
    replaced.push_back(select);
  }

  func::FuncOp kernel;
  ImplicitLocOpBuilder builder;
  const OpFoldResult zero;
  DenseMap<Value, Descriptor> descriptors;
  DenseMap<Attribute, Value> constants;
  SmallVector<Operation *> replaced;
  SmallVector<Block *> splitBlocks;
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
