#ifndef VPTO_DIALECT_DIALECT_H
#define VPTO_DIALECT_DIALECT_H

#include "mlir/IR/Dialect.h"

#include "vpto/Dialect/Dialect.h.inc"

#endif // VPTO_DIALECT_DIALECT_H
