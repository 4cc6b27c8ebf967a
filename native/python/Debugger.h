#ifndef VPTO_PYTHON_DEBUGGER_H
#define VPTO_PYTHON_DEBUGGER_H

#include "vpto/Simulator/Simulation.h"

#include "mlir/Bindings/Python/Nanobind.h"

namespace vpto::sim {

/// Refers to the debugger of a simulation, which Python keeps alive.
struct PyDebugger {
  Debugger *debugger;
};

nanobind::tuple toPython(const Position &at);
nanobind::tuple toPython(const PrintedLine &line);

/// Adds what `vpto_native.debugger` wraps.
void bindDebugger(nanobind::module_ &m);

} // namespace vpto::sim

#endif // VPTO_PYTHON_DEBUGGER_H
