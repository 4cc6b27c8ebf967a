// Decodes a function of a module for the simulator.

#ifndef VPTO_SIMULATOR_DECODE_H
#define VPTO_SIMULATOR_DECODE_H

#include "vpto/Simulator/Simulation.h"

#include "mlir/IR/Operation.h"

namespace vpto::sim {

/// If `vectorFunction` is given, it runs on the vector cores and `function` on the cube core. Returns nullopt unless
/// they are valid functions with bodies, and of one type.
std::optional<Kernel> decodeKernel(mlir::Operation *function, mlir::Operation *vectorFunction, bool fromPtoas);

} // namespace vpto::sim

#endif // VPTO_SIMULATOR_DECODE_H
