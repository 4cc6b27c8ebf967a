#ifndef VPTO_DIALECT_OPS_BUFFER_H
#define VPTO_DIALECT_OPS_BUFFER_H

#include "vpto/Dialect/Interfaces.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Buffer.h.inc"

#endif // VPTO_DIALECT_OPS_BUFFER_H
