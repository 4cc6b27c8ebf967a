// The verifier rules that the ODS refers to. Each emits its own error.
//
// A rule runs after its op's operands and attributes have met their constraints. It may assume nothing of any other op,
// since verification continues after an error. An omitted optional value is null, and satisfies every generic rule.

#ifndef VPTO_LIB_DIALECT_RULES_RULES_H
#define VPTO_LIB_DIALECT_RULES_RULES_H

#include "vpto/Dialect/Interfaces.h"

namespace mlir::pto {

class AllocTileOp;
class CastPtrOp;
class MakeTensorViewOp;
class MteGmL1FracOp;
class MteL0cGmOp;
class MteL0cUbOp;
class MteL1BtOp;
class PartitionViewOp;
class PstuOp;
class VcvtOp;
class VdupOp;
class VstsOp;

namespace rules {

struct Named {
  StringRef name;
  Value value;

  Type type() const { return value.getType(); }
  Type element() const { return getElementType(type()); }
  unsigned width() const { return getBitWidth(element()); }
};
using NamedList = std::initializer_list<Named>;

/// A row of the table in Conversion.td. Each field is a list for `isListed`.
struct Conversion {
  StringLiteral sources, targets, rnd, sat, part;
};

/// The value of an integer constant.
std::optional<int64_t> getConstant(Value value);

/// Whether `word` is in a list such as "R, A, F".
bool isListed(StringRef word, StringRef list);

//===- Common.cpp ---------------------------------------------------------===//

LogicalResult sameType(Operation *op, NamedList values);
LogicalResult sameElements(Operation *op, NamedList values);
LogicalResult sameWidth(Operation *op, Named first, Named second);
LogicalResult sameBytes(Operation *op, Named first, Named second);
LogicalResult twiceAsWide(Operation *op, Named wide, Named narrow);
LogicalResult elementOf(Operation *op, Named scalar, Named container);
LogicalResult isConstant(Operation *op, Named value);
LogicalResult notNegative(Operation *op, NamedList values);
LogicalResult allOrNone(Operation *op, NamedList values);
LogicalResult oneOf(Operation *op, StringRef name, std::optional<StringRef> word, StringRef list);
LogicalResult inRange(Operation *op, StringRef name, IntegerAttr number, int64_t last);

LogicalResult completeLoops(Operation *op, ValueRange counts, ValueRange sourceSteps, ValueRange destinationSteps);
LogicalResult completePadding(Operation *op, Named value, Named left, Named right);
LogicalResult bodyTakesOperands(Operation *op);
LogicalResult inExplicitScope(Operation *op);
LogicalResult onePipe(Operation *op, Pipe pipe);
LogicalResult oneEventId(Operation *op, IntegerAttr number, Value value);

//===- Vector.cpp ---------------------------------------------------------===//

LogicalResult maskFits(Operation *op, Named mask, Named vector);
LogicalResult scalarFits(Operation *op, Named scalar, Named vector);
LogicalResult sumType(Operation *op, Named sum, Named input);
LogicalResult sameOrTwiceAsWide(Operation *op, Named wide, Named narrow);
LogicalResult duplication(VdupOp op);
LogicalResult conversion(VcvtOp op, std::initializer_list<Conversion> table);
LogicalResult maskFitsDistribution(VstsOp op);
LogicalResult scatterOffsets(Operation *op, Named offsets, Named value);
LogicalResult maskFitsWords(PstuOp op);

//===- AlignChain.cpp -----------------------------------------------------===//

LogicalResult startsAlignChain(Operation *op);
LogicalResult continuesAlignChain(Operation *op, Named state);

//===- Buffer.cpp ---------------------------------------------------------===//

LogicalResult sameRank(Operation *op, Named first, Named second);
LogicalResult sameMemory(Operation *op, Named first, Named second);
LogicalResult tileLayout(AllocTileOp op);
LogicalResult validExtents(AllocTileOp op);
LogicalResult partitionBounds(PartitionViewOp op);
LogicalResult viewRank(MakeTensorViewOp op);
LogicalResult pointerCast(CastPtrOp op);
LogicalResult fieldType(Operation *op, Type type, ArrayRef<int64_t> path, Named value);

//===- Cube.cpp -----------------------------------------------------------===//

LogicalResult fractalLoad(MteGmL1FracOp op);
LogicalResult fill(Operation *op, Value destination, Value offset, int64_t wordBits, ValueRange counts);
LogicalResult matrixLoad(Operation *op, StringRef blockNames);
LogicalResult biasElements(MteL1BtOp op);
LogicalResult matmulTypes(Operation *op, Value lhs, Value rhs, Value accumulator, Attribute saturation, Attribute tf32);
LogicalResult quantization(WritebackOpInterface op);
LogicalResult activation(WritebackOpInterface op);
LogicalResult clipping(WritebackOpInterface op);
LogicalResult storeLayout(WritebackOpInterface op);
LogicalResult completeAtomic(MteL0cGmOp op);
LogicalResult ubSplit(MteL0cUbOp op);

} // namespace rules
} // namespace mlir::pto

#endif // VPTO_LIB_DIALECT_RULES_RULES_H
