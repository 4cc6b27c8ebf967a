// The optional check for the first NaN or infinity.

#ifndef VPTO_LIB_SIMULATOR_FINITE_H
#define VPTO_LIB_SIMULATOR_FINITE_H

#include "Context.h"

namespace vpto::sim {

/// Reports a NaN or an infinity in a result of the op that has just run, unless it came from an operand.
void checkResultsFinite(Context &context);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_FINITE_H
