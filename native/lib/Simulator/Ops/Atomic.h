// Atomic updates of GM, which copies and writebacks share.

#ifndef VPTO_LIB_SIMULATOR_OPS_ATOMIC_H
#define VPTO_LIB_SIMULATOR_OPS_ATOMIC_H

#include "Context.h"

namespace vpto::sim {

/// Positions in `atomicTypeNames` and `atomicKindNames`. The control register can also hold numbers beyond those.
struct AtomicMode {
  unsigned type, kind;

  static AtomicMode parse(std::string_view type, std::string_view kind);
  /// Returns the update that the control register selects, if any.
  static std::optional<AtomicMode> fromControl(int64_t control);

  bool exists() const { return type && type < atomicTypeNames.size() && kind < atomicKindNames.size(); }
  /// These two require that it exists.
  Element getElement() const;
  AtomicFunction getFunction() const;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_ATOMIC_H
