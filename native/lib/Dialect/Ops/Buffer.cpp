#include "vpto/Dialect/Ops/Buffer.h"

#include "../Rules/Rules.h"
#include "../Syntax/Syntax.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Buffer.cpp.inc"

void mlir::pto::PTODialect::registerBufferOps() {
  addOperations<
#define GET_OP_LIST
#include "vpto/Dialect/Ops/Buffer.cpp.inc"
      >();
}
