#include "vpto/Dialect/Ops/LoadStore.h"

#include "../Rules/Rules.h"
#include "../Syntax/Syntax.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/LoadStore.cpp.inc"

void mlir::pto::PTODialect::registerLoadStoreOps() {
  addOperations<
#define GET_OP_LIST
#include "vpto/Dialect/Ops/LoadStore.cpp.inc"
      >();
}
