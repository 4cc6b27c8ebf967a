#ifndef VPTO_TEXT_RENDER_H
#define VPTO_TEXT_RENDER_H

#include "vpto/Support/PlainData.h"

#include "mlir/IR/Operation.h"

namespace mlir::pto {

/// Prints `root` as text that ptoas can parse. Invalid IR is printed in generic form, unless `verified` is set, which
/// skips verification.
vpto::Printed render(Operation *root, bool generic, bool verified);

} // namespace mlir::pto

#endif // VPTO_TEXT_RENDER_H
