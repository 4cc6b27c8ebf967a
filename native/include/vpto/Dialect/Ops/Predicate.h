#ifndef VPTO_DIALECT_OPS_PREDICATE_H
#define VPTO_DIALECT_OPS_PREDICATE_H

#include "vpto/Dialect/Interfaces.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Predicate.h.inc"

#endif // VPTO_DIALECT_OPS_PREDICATE_H
