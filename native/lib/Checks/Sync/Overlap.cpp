#include "Overlap.h"

#include <set>

namespace mlir::pto {
namespace {

/// The possible values of `second.start - first.start`: `minimum` plus a bounded multiple of each step.
class DistanceSet {
public:
  explicit DistanceSet(int64_t start) : minimum(start) {}

  /// Adds a term `stride * i`, for `i` in `[0, count)`.
  void addDimension(int64_t stride, int64_t count) {
    if (stride == 0 || count <= 1)
      return;
    minimum += std::min<int64_t>(0, saturatingMul(stride, count - 1));
    steps.emplace_back(std::abs(stride), count - 1);
  }

  /// Searches for a distance in `[low, high]`. The search is greedy, largest step first, which matches how rows and
  /// columns nest. It has false negatives but no false positives.
  bool intersects(int64_t low, int64_t high) {
    llvm::sort(steps, std::greater<>());
    int64_t distance = minimum;
    for (auto [step, maxMultiple] : steps)
      distance += step * std::clamp<int64_t>((high - distance) / step, 0, maxMultiple);
    return low <= distance && distance <= high;
  }

private:
  int64_t minimum;
  SmallVector<std::pair<int64_t, int64_t>, 6> steps;
};

/// The bytes that an access touches, relative to its start.
struct Footprint {
  const TraceEvent &event;
  int64_t length;
  ArrayRef<StridedDim> dims;
  /// False if the op adds an unknown offset to the start.
  bool exact;

  bool coversObject() const {
    const ConcolicValue &start = event.start;
    if (!exact || !start.object->bytes || !start.isConstant() || start.number != 0)
      return false;
    int64_t covered = length;
    for (const StridedDim &dim : llvm::concat<const StridedDim>(dims, event.repetitions))
      if (dim.stride == covered)
        covered = saturatingMul(covered, dim.count.value_or(1));
    return covered >= *start.object->bytes;
  }

  bool overlaps(const Footprint &other) const {
    const ConcolicValue &start = event.start, &otherStart = other.event.start;
    // An access that covers a whole tile overlaps any other access to that tile.
    if (!exact || !other.exact || !start.hasSameSymbols(otherStart))
      return start.object == otherStart.object && (coversObject() || other.coversObject());
    DistanceSet distances(otherStart.object->address.value_or(0) + otherStart.number -
                          start.object->address.value_or(0) - start.number);
    for (const Footprint *footprint : {this, &other})
      for (ArrayRef<StridedDim> dims : {footprint->dims, ArrayRef(footprint->event.repetitions)})
        for (const StridedDim &dim : dims)
          distances.addDimension(footprint == this ? -dim.stride : dim.stride, dim.count.value_or(1));
    return distances.intersects(1 - other.length, length - 1);
  }
};

} // namespace

// Kernels divide a tile into rows or halves. So an access of unknown extent is assumed to stop where another access in
// the same direction starts, or else at the end of its tile. The vector loads and stores in a table that is gathered
// from or scattered to do not divide it.
OverlapTest::OverlapTest(const Executions &executions) {
  using Start = std::tuple<const BaseObject *, /*writes=*/bool, int64_t>;
  SmallVector<const TraceEvent *> unbounded;
  for (const Execution &execution : executions.all)
    for (const TraceEvent &event : execution.trace.events)
      if (event.access && event.access->extent != MemoryAccess::Known)
        unbounded.push_back(&event);
  if (unbounded.empty())
    return;

  std::set<Start> allStarts, bulkStarts;
  for (const Execution &execution : executions.all) {
    for (const TraceEvent &event : execution.trace.events) {
      if (!event.access || !event.start.object->bytes)
        continue;
      Start start(event.start.object, event.access->writes, event.start.number);
      allStarts.insert(start);
      if (event.access->extent != MemoryAccess::Known || (event.access->pipe != Pipe::V && !event.access->scalar))
        bulkStarts.insert(start);
    }
  }

  for (const TraceEvent *event : unbounded) {
    const MemoryAccess &access = *event->access;
    const BaseObject *object = event->start.object;
    bool isIndexed = access.extent == MemoryAccess::Indexed;
    int64_t length = access.length;
    // The rest of a tile parameter may be written for the caller to read.
    if (object->bytes && (isIndexed || access.writes || object->kind == BaseObject::LocalTile)) {
      const std::set<Start> &starts = isIndexed ? bulkStarts : allStarts;
      auto next = starts.upper_bound({object, access.writes, event->start.number});
      Start end(object, access.writes, *object->bytes);
      length = std::max(length, std::get<2>(next != starts.end() && *next < end ? *next : end) - event->start.number);
    }
    // The shortest instance of an op decides, because the trace lacks the starts of skipped iterations.
    int64_t &assumed = assumedLengths.try_emplace(&access, length).first->second;
    assumed = std::min(assumed, length);
  }
}

OverlapTest::Result OverlapTest::test(const TraceEvent &first, const TraceEvent &second) const {
  auto getCertain = [](const TraceEvent &event) {
    return Footprint{event, event.access->length, event.access->dims, event.access->exact};
  };
  auto getAssumed = [&](const TraceEvent &event) {
    if (event.access->extent == MemoryAccess::Known)
      return getCertain(event);
    return Footprint{event, assumedLengths.lookup(event.access), {}, true};
  };
  if (getCertain(first).overlaps(getCertain(second)))
    return Certain;
  bool hasAssumption = first.access->extent != MemoryAccess::Known || second.access->extent != MemoryAccess::Known;
  return hasAssumption && getAssumed(first).overlaps(getAssumed(second)) ? Possible : No;
}

} // namespace mlir::pto
