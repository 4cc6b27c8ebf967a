#ifndef VPTO_PYTHON_SIMULATION_H
#define VPTO_PYTHON_SIMULATION_H

#include "mlir/Bindings/Python/Nanobind.h"

namespace vpto {

/// Adds what `vpto_native.simulation` wraps.
void bindSimulation(nanobind::module_ &m);

} // namespace vpto

#endif // VPTO_PYTHON_SIMULATION_H
