#ifndef VPTO_TEXT_RENDER_H
#define VPTO_TEXT_RENDER_H

#include "vpto/Support/Values.h"

#include "mlir/IR/Operation.h"

namespace mlir::pto {

/// Prints an op as text that ptoas reads. An op that fails verification comes out in generic form, unless the caller
/// vouches that it is `verified`.
vpto::Printed render(Operation *root, bool generic, bool verified);

} // namespace mlir::pto

#endif // VPTO_TEXT_RENDER_H
