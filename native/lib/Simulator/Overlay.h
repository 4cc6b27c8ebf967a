// A copy-on-write view of an array in GM.
//
// Each block sees the array as it was when the launch began or last passed a barrier, and its own writes. So blocks can
// run on any threads in any order, and give the same result even if they race.

#ifndef VPTO_LIB_SIMULATOR_OVERLAY_H
#define VPTO_LIB_SIMULATOR_OVERLAY_H

#include "IntervalMap.h"
#include "Origins.h"

namespace vpto::sim {

constexpr int64_t pageBytes = 1024;
using PageOrigins = std::array<Origin, pageBytes>;

/// The state of an array that overlays share. It changes only while no block runs.
struct CommittedArray {
  Array array;
  /// The origins of the pages that hold undefined bytes, by page number.
  std::map<int64_t, PageOrigins> origins = {};
};

class Overlay {
public:
  /// `importer` translates the origins of `base` to those of the overlay's user. It is null if they are the same.
  Overlay(const CommittedArray &base, OriginImporter *importer) : base(base), importer(importer) {}

  // The ranges must be within the array.
  void read(int64_t start, int64_t length, Bytes &out, int64_t at) const;
  /// `origins` is null if the bytes are defined.
  void write(int64_t start, int64_t length, const uint8_t *data, const Origin *origins);

  /// Copies `ranges` from `other`, whose origins `importer` translates. If `other` changed nothing else, it may give up
  /// its pages instead.
  void merge(Overlay &other, const IntervalSet &ranges, bool changedOnlyThose, OriginImporter &importer);
  /// Writes `ranges` to the array that it is a view of, and empties the overlay.
  void commit(CommittedArray &target, const IntervalSet &ranges);
  void clear() { pages.clear(); }

private:
  struct Page {
    uint8_t data[pageBytes];
    std::unique_ptr<PageOrigins> origins;
  };

  void importOrigins(const Origin *from, int64_t count, Origin *to) const;

  const CommittedArray &base;
  OriginImporter *importer;
  std::unordered_map<int64_t, std::unique_ptr<Page>> pages;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OVERLAY_H
