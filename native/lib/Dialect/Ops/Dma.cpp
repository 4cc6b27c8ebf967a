#include "vpto/Dialect/Ops/Dma.h"

#include "../Rules/Rules.h"
#include "../Syntax/Syntax.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Dma.cpp.inc"

void mlir::pto::PTODialect::registerDmaOps() {
  addOperations<
#define GET_OP_LIST
#include "vpto/Dialect/Ops/Dma.cpp.inc"
      >();
}
