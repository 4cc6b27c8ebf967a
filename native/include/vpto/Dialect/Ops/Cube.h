#ifndef VPTO_DIALECT_OPS_CUBE_H
#define VPTO_DIALECT_OPS_CUBE_H

#include "vpto/Dialect/Interfaces.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Cube.h.inc"

#endif // VPTO_DIALECT_OPS_CUBE_H
