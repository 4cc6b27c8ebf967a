#ifndef VPTO_DIALECT_ATTRIBUTES_H
#define VPTO_DIALECT_ATTRIBUTES_H

#include "vpto/Dialect/Dialect.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/OpImplementation.h"

#include "vpto/Dialect/Enums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "vpto/Dialect/Attributes.h.inc"

#endif // VPTO_DIALECT_ATTRIBUTES_H
