#include "vpto/Dialect/Ops/Predicate.h"

#include "../Rules/Rules.h"
#include "../Syntax/Syntax.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Predicate.cpp.inc"

void mlir::pto::PTODialect::registerPredicateOps() {
  addOperations<
#define GET_OP_LIST
#include "vpto/Dialect/Ops/Predicate.cpp.inc"
      >();
}
