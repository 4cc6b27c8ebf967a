#include "vpto/Dialect/Ops/Scope.h"

#include "../Rules/Rules.h"
#include "../Syntax/Syntax.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Scope.cpp.inc"

void mlir::pto::PTODialect::registerScopeOps() {
  addOperations<
#define GET_OP_LIST
#include "vpto/Dialect/Ops/Scope.cpp.inc"
      >();
}
