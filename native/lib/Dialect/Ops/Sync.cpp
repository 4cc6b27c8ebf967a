#include "vpto/Dialect/Ops/Sync.h"

#include "../Rules/Rules.h"
#include "../Syntax/Syntax.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Sync.cpp.inc"

void mlir::pto::PTODialect::registerSyncOps() {
  addOperations<
#define GET_OP_LIST
#include "vpto/Dialect/Ops/Sync.cpp.inc"
      >();
}
