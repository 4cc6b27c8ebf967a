#ifndef VPTO_DIALECT_OPS_ARITHMETIC_H
#define VPTO_DIALECT_OPS_ARITHMETIC_H

#include "vpto/Dialect/Interfaces.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Arithmetic.h.inc"

#endif // VPTO_DIALECT_OPS_ARITHMETIC_H
