#ifndef VPTO_DIALECT_OPS_LOADSTORE_H
#define VPTO_DIALECT_OPS_LOADSTORE_H

#include "vpto/Dialect/Interfaces.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/LoadStore.h.inc"

#endif // VPTO_DIALECT_OPS_LOADSTORE_H
