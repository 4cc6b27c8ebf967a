#ifndef VPTO_DIALECT_OPS_LANE_H
#define VPTO_DIALECT_OPS_LANE_H

#include "vpto/Dialect/Interfaces.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Lane.h.inc"

#endif // VPTO_DIALECT_OPS_LANE_H
