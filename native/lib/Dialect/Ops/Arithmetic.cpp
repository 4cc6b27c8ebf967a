#include "vpto/Dialect/Ops/Arithmetic.h"

#include "../Rules/Rules.h"
#include "../Syntax/Syntax.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Arithmetic.cpp.inc"

void mlir::pto::PTODialect::registerArithmeticOps() {
  addOperations<
#define GET_OP_LIST
#include "vpto/Dialect/Ops/Arithmetic.cpp.inc"
      >();
}
