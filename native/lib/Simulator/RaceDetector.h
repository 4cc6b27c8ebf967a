// Finds races between the pipes and the cores of a block, and missing fences within a vector scope.

#ifndef VPTO_LIB_SIMULATOR_RACEDETECTOR_H
#define VPTO_LIB_SIMULATOR_RACEDETECTOR_H

#include "Memory.h"

namespace vpto::sim {

/// Checks and records the bursts of one op's access to one buffer.
class RaceDetector {
public:
  RaceDetector(Context &context, const Buffer &buffer, AccessKind kind);

  /// Call it before the access. For a write, `newData` is what it stores.
  void access(int64_t start, int64_t stop, const uint8_t *newData = nullptr) {
    if (!own || start >= stop)
      return;
    if (buffer.memory->overlay)
      return accessGlobal(start, stop, newData);
    for (unsigned i = 0; i < suspectCount; ++i)
      if (Stamp found = suspects[i].shadow->dense.findAfter(start, stop, suspects[i].ordered))
        report(suspects[i].shadow->accessor, found, start, stop, newData);
    own->dense.assign(start, stop, own->latest);
  }

private:
  /// A shadow with accesses that conflict with this one and are not ordered before it, if they overlap.
  struct Suspect {
    const Shadow *shadow;
    Epoch ordered;
  };

  void beginGlobalAccess(bool continuesLast);
  void accessGlobal(int64_t start, int64_t stop, const uint8_t *newData);
  [[gnu::cold]] void report(Accessor earlier, Stamp stamp, int64_t start, int64_t stop, const uint8_t *newData);

  Context &context;
  const Buffer &buffer;
  Shadow *own = nullptr;
  /// One for each accessor: three kinds of access on each pipe, and two more for the scalars in a vector scope.
  std::array<Suspect, maxCores * (3 * pipeCount + 2)> suspects;
  unsigned suspectCount = 0;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_RACEDETECTOR_H
