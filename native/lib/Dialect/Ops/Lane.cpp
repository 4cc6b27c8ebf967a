#include "vpto/Dialect/Ops/Lane.h"

#include "../Rules/Rules.h"
#include "../Syntax/Syntax.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Lane.cpp.inc"

void mlir::pto::PTODialect::registerLaneOps() {
  addOperations<
#define GET_OP_LIST
#include "vpto/Dialect/Ops/Lane.cpp.inc"
      >();
}
