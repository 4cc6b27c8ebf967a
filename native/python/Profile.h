// Converts what `vpto_native.timing` wraps.

#ifndef VPTO_PYTHON_PROFILE_H
#define VPTO_PYTHON_PROFILE_H

#include "mlir/Bindings/Python/Nanobind.h"

#include <memory>

namespace vpto::sim {

struct Profile;
struct TimingOptions;

/// Takes the parameters and the most events, or else an empty tuple.
std::shared_ptr<const TimingOptions> readTimingOptions(const nanobind::tuple &options);
/// Returns None for null.
nanobind::object toPython(const std::shared_ptr<const Profile> &profile);

} // namespace vpto::sim

#endif // VPTO_PYTHON_PROFILE_H
