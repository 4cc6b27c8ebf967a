#include "vpto/Dialect/Ops/Cube.h"

#include "../Rules/Rules.h"
#include "../Syntax/Syntax.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Cube.cpp.inc"

void mlir::pto::PTODialect::registerCubeOps() {
  addOperations<
#define GET_OP_LIST
#include "vpto/Dialect/Ops/Cube.cpp.inc"
      >();
}
