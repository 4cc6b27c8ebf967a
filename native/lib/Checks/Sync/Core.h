// The cores of a block that runs a mixed kernel, and the signals between them.

#ifndef VPTO_LIB_CHECKS_SYNC_CORE_H
#define VPTO_LIB_CHECKS_SYNC_CORE_H

#include "vpto/Analysis/Sections.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::pto {

enum Core : unsigned { CubeCore, FirstVectorCore, SecondVectorCore };
constexpr Core allCores[] = {CubeCore, FirstVectorCore, SecondVectorCore};
constexpr unsigned coreCount = std::size(allCores);

inline KernelKind getUnit(Core core) { return core == CubeCore ? KernelKind::Cube : KernelKind::Vector; }

inline StringRef getCoreName(Core core) {
  constexpr StringLiteral names[] = {"the cube core", "the first vector core", "the second vector core"};
  return names[core];
}

/// The counter that a set increments and a wait decrements.
struct Semaphore {
  static constexpr int64_t countPerCore = 16;

  Core from, to;
  int64_t id;

  /// Returns the semaphore that `core` sets, or waits for, with this event.
  static Semaphore of(Core core, int64_t event, bool sets) {
    Core other = core != CubeCore ? CubeCore : event < countPerCore ? FirstVectorCore : SecondVectorCore;
    return {sets ? core : other, sets ? other : core, event % countPerCore};
  }

  bool operator<(const Semaphore &other) const {
    return std::tie(from, to, id) < std::tie(other.from, other.to, other.id);
  }

  std::string describe() const {
    std::string text = llvm::formatv("signal {0} from {1} to {2}", id, getCoreName(from), getCoreName(to));
    if (from == SecondVectorCore || to == SecondVectorCore)
      text += llvm::formatv(" (event {0} on the cube core)", id + countPerCore);
    return text;
  }
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_SYNC_CORE_H
