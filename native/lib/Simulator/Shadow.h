// Shadow memory for race detection: the last access to each byte, kept apart for each pipe and kind of access.

#ifndef VPTO_LIB_SIMULATOR_SHADOW_H
#define VPTO_LIB_SIMULATOR_SHADOW_H

#include "Clock.h"
#include "IntervalMap.h"

namespace vpto::sim {

enum class AccessKind : uint8_t { Read, Write, Atomic };

/// Whether two accesses of these kinds need an order.
constexpr bool conflict(AccessKind first, AccessKind second) { return first != second || first == AccessKind::Write; }
constexpr const char *getVerb(AccessKind kind) {
  return kind == AccessKind::Read ? "reads" : kind == AccessKind::Write ? "writes" : "atomically updates";
}

struct Accessor {
  Agent agent;
  AccessKind kind;
  /// True for a scalar access inside a vector scope, which needs other fences than a vector access does.
  bool isScalar;

  bool operator==(Accessor other) const {
    return agent == other.agent && kind == other.kind && isScalar == other.isScalar;
  }
};

/// A stamp for each byte of an on-chip memory. Nearly all accesses cover whole 32-byte blocks, which have one stamp.
class DenseStamps {
public:
  explicit DenseStamps(int64_t size) : stamps(ceilDiv(size, blockBytes)), details(stamps.size()) {}

  void assign(int64_t start, int64_t stop, Stamp stamp) {
    int64_t first = ceilDiv(start, blockBytes), last = stop / blockBytes;
    if (first >= last)
      return assignInDetail(start, stop, stamp);
    std::fill(stamps.data() + first, stamps.data() + last, stamp);
    if (!bytes.empty())
      std::for_each(details.data() + first, details.data() + last, [](Detail &detail) { detail &= ~isMixed; });
    if (start % blockBytes)
      assignInDetail(start, first * blockBytes, stamp);
    if (stop % blockBytes)
      assignInDetail(last * blockBytes, stop, stamp);
  }

  /// Returns the stamp of an access to the range after `epoch`, or 0.
  Stamp findAfter(int64_t start, int64_t stop, Epoch epoch) const {
    Stamp limit = makeStamp(epoch + 1, 0);
    for (int64_t block = start / blockBytes; block * blockBytes < stop; ++block)
      if (stamps[block] >= limit)
        if (Stamp found = findInBlock(block, start, stop, limit))
          return found;
    return 0;
  }

  /// Adds the bytes that have a stamp.
  void addAccessed(IntervalSet &set) const;

private:
  /// An index, and the bit `isMixed`. If that is set, `bytes[index - 1]` has the stamp of each byte, and the block's
  /// own stamp is the latest of them. These are not bit-fields, since loops over those do not vectorise.
  using Detail = uint32_t;
  static constexpr Detail isMixed = 1u << 31;

  void assignInDetail(int64_t start, int64_t stop, Stamp stamp);
  Stamp findInBlock(int64_t block, int64_t start, int64_t stop, Stamp limit) const;

  std::vector<Stamp> stamps;
  std::vector<Detail> details;
  std::vector<std::array<Stamp, blockBytes>> bytes;
};

/// An access to GM. Other blocks' accesses are compared with it later, so it keeps what a report needs.
struct GlobalAccess {
  Accessor accessor;
  Stamp stamp;
  /// `Clock::barrier` of its pipe.
  int64_t barrier;
  Position position;
};
using GlobalAccesses = IntervalMap<std::shared_ptr<GlobalAccess>>;

/// The accesses of one accessor to one memory. On the chip they are in `dense`, and in GM in `sparse`.
struct Shadow {
  Accessor accessor;
  Stamp latest;
  DenseStamps dense;
  GlobalAccesses sparse = {};
  std::shared_ptr<GlobalAccess> last = nullptr;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_SHADOW_H
