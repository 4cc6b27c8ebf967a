#ifndef VPTO_DIALECT_OPS_SYNC_H
#define VPTO_DIALECT_OPS_SYNC_H

#include "vpto/Dialect/Interfaces.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Sync.h.inc"

#endif // VPTO_DIALECT_OPS_SYNC_H
