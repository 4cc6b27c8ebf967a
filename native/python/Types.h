#ifndef VPTO_PYTHON_TYPES_H
#define VPTO_PYTHON_TYPES_H

#include "mlir/Bindings/Python/Nanobind.h"

namespace vpto {

/// Adds a subclass of `ir.Type` for each `TypeKind`, and the constructor of enum attributes.
void bindTypes(nanobind::module_ &m);

} // namespace vpto

#endif // VPTO_PYTHON_TYPES_H
