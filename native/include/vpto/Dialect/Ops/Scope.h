#ifndef VPTO_DIALECT_OPS_SCOPE_H
#define VPTO_DIALECT_OPS_SCOPE_H

#include "vpto/Dialect/Interfaces.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Scope.h.inc"

#endif // VPTO_DIALECT_OPS_SCOPE_H
