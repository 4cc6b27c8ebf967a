// Matrix multiplication.

#ifndef VPTO_LIB_SIMULATOR_OPS_MATMUL_H
#define VPTO_LIB_SIMULATOR_OPS_MATMUL_H

#include "Context.h"
#include "Formats.h"

namespace vpto::sim {

/// An op with a unit flag also needs `orderPipes(Pipe::FIX, Pipe::M)` as it is issued.
struct Matmul {
  Pointer left, right, destination;
  Element leftElement = Element::Unknown, rightElement = Element::Unknown, destinationElement = Element::Unknown;
  int64_t m = 0, n = 0, k = 0;
  /// The product is added to the bias if there is one, and otherwise to the destination if `accumulates`.
  std::optional<Pointer> bias;
  bool accumulates = false;
  /// Whether the operands have MX scales.
  bool isScaled = false;
  bool disablesGemv = false;
  bool saturates = false;
  /// How the operands are rounded to TF32, if they are.
  std::optional<Rounding> tf32Rounding;
};

void execute(Context &context, const Matmul &matmul);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_MATMUL_H
