// Reads the types, attributes and ODS facts of one op. Only this folder of the simulator uses MLIR.

#ifndef VPTO_LIB_SIMULATOR_DECODE_READOP_H
#define VPTO_LIB_SIMULATOR_DECODE_READOP_H

#include "Program.h"

#include "mlir/IR/Operation.h"

namespace vpto::sim {

Type readType(mlir::Type type);

/// Completes an instruction whose operands and results are set, and records the pointers that it accesses in `program`.
void readOp(mlir::Operation *op, Instruction &instruction, Program &program);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_DECODE_READOP_H
