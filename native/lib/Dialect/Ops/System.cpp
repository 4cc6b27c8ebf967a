#include "vpto/Dialect/Ops/System.h"

#include "../Rules/Rules.h"
#include "../Syntax/Syntax.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/System.cpp.inc"

void mlir::pto::PTODialect::registerSystemOps() {
  addOperations<
#define GET_OP_LIST
#include "vpto/Dialect/Ops/System.cpp.inc"
      >();
}
