// Sorting in UB. Each record has 8 bytes: a score in the first four, and its index in the last four.

#include "Formats.h"
#include "Table.h"

#include <algorithm>
#include <numeric>

namespace vpto::sim {

constexpr int recordBytes = 8, fieldBytes = 4, groupLength = 32, listCount = 4;

/// Returns the stable order of `count` scores, descending, with NaNs last.
static std::vector<int> sortScores(const uint8_t *first, int count, int stride, Element element) {
  std::vector<double> scores(count);
  for (int i = 0; i < count; ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, first + i * stride, getSize(element));
    scores[i] = decode(bits, element);
  }
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int left, int right) {
    return scores[left] == scores[left] && !(scores[left] <= scores[right]);
  });
  return order;
}

static void sortGroups(Context &context) {
  Pointer destination = context.pointer(0), scoreSource = context.pointer(1), indexSource = context.pointer(2);
  Element element = context.op().operands[1].element;
  int size = getSize(element);
  if (size > fieldBytes || isLowPrecision(element))
    notSimulated({"`", context.op().name, "` on `", getName(element), "`"});
  for (Pointer pointer : {destination, scoreSource, indexSource})
    context.requireAligned(pointer);

  int64_t count = context.integer(3) * groupLength;
  auto getFootprint = [&](int width) { return Footprint{{}, count * width}; };
  Staging records(context.measure(getFootprint(recordBytes))), scores(count * size), indices(count * fieldBytes);
  context.gather(scoreSource, getFootprint(size), scores);
  context.gather(indexSource, getFootprint(fieldBytes), indices);
  records.clear();
  for (int64_t first = 0; first < count; first += groupLength) {
    int64_t at = first * recordBytes;
    for (int rank : sortScores(scores.data() + first * size, groupLength, size, element)) {
      records.copy(at, scores, (first + rank) * size, size);
      records.copy(at + fieldBytes, indices, (first + rank) * fieldBytes, fieldBytes);
      at += recordBytes;
    }
  }
  context.scatter(destination, getFootprint(recordBytes), records);
}

/// List `n` has the records from `starts[n]` up to `starts[n + 1]`.
using ListStarts = std::array<int, listCount + 1>;

static void mergeOnce(Context &context, int64_t offset, const ListStarts &starts, bool stopsEarly) {
  Staging records(starts.back() * recordBytes), merged(records.size());
  for (int list = 0; list < listCount; ++list) {
    Footprint footprint{{}, (starts[list + 1] - starts[list]) * recordBytes};
    context.gather(context.pointer(1 + list) + offset, footprint, records, starts[list] * recordBytes);
  }
  std::array<int64_t, listCount> taken = {};
  int64_t written = 0;
  for (int record : sortScores(records.data(), starts.back(), recordBytes, context.op().operands[1].element)) {
    merged.copy(written, records, record * recordBytes, recordBytes);
    written += recordBytes;
    int list = std::upper_bound(starts.begin(), starts.end(), record) - starts.begin() - 1;
    if (++taken[list] == starts[list + 1] - starts[list] && stopsEarly)
      break;
  }
  context.write(context.pointer(0) + offset, written, merged);
  context.special().mergedCounts = taken;
}

static void mergeLists(Context &context) {
  uint64_t counts = context.integer("count"), control = context.integer("config");
  // Control word: the repeat count in the low byte, an enable bit for each list, then the early-stop bit.
  int repeats = control & 0xFF;
  bool stopsEarly = control >> 12 & 1;
  context.requireAligned(context.pointer(0));
  ListStarts starts = {};
  for (int list = 0; list < listCount; ++list) {
    int length = control >> (8 + list) & 1 ? counts >> 16 * list & 0xFFFF : 0;
    starts[list + 1] = starts[list] + length;
    // ptoas encodes each source's address in records, and drops the lower bits.
    if (length)
      context.requireAligned(context.pointer(1 + list), recordBytes);
  }
  for (int64_t repeat = 0; repeat < repeats; ++repeat)
    mergeOnce(context, repeat * starts.back() * recordBytes, starts, stopsEarly);
}

void addSortOps(OpTable &table) {
  table.addAction({"vbitsort"}, sortGroups);
  table.addAction({"vmrgsort4"}, mergeLists);
  table.addAction({"get_vms4_sr"}, [](Context &context) {
    for (int list = 0; list < listCount; ++list)
      context.setInteger(list, context.special().mergedCounts[list]);
  });
}

} // namespace vpto::sim
