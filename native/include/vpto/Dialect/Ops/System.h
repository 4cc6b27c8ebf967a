#ifndef VPTO_DIALECT_OPS_SYSTEM_H
#define VPTO_DIALECT_OPS_SYSTEM_H

#include "vpto/Dialect/Interfaces.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/System.h.inc"

#endif // VPTO_DIALECT_OPS_SYSTEM_H
