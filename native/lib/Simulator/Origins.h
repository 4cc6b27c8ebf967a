// The deferred reports that origins refer to; see Values.h.

#ifndef VPTO_LIB_SIMULATOR_ORIGINS_H
#define VPTO_LIB_SIMULATOR_ORIGINS_H

#include "Values.h"
#include "vpto/Simulator/Simulation.h"

#include <array>
#include <unordered_map>

namespace vpto::sim {

inline bool areDefined(const Origin *origins, int64_t count) {
  // All equal the first. The C library's comparison uses the widest vectors that the CPU has.
  return count <= 0 || (!origins[0] && !std::memcmp(origins, origins + 1, (count - 1) * sizeof(Origin)));
}

/// Returns what `RegisterValue::undefined` describes.
std::string getUndefinedBytes(const Bytes &bytes);

/// The end of every ragged row defers a report, so those that differ only in their iterations share a `Report`.
struct DeferredReport {
  /// Returns the report with its own iterations.
  Report resolve() const;

  std::shared_ptr<const Report> report;
  /// These replace the iterations of the report's outermost loops.
  std::array<int64_t, 4> iterations;
  /// The op that stored the value in an argument.
  std::optional<uint32_t> store;
};

class OriginTable {
public:
  /// Each call gives a new origin, so that a report can name the iteration whose value reached an output. When origins
  /// run short, the later reports of an op share one, which names no iteration.
  Origin add(DeferredReport deferred);
  Origin add(Report report);
  const DeferredReport &get(Origin origin) const;
  /// Returns an origin with the same report, for a value that `store` puts in an argument.
  Origin getStored(Origin origin, uint32_t store);

private:
  std::vector<DeferredReport> warnings, errors;
  /// The last report of each instruction.
  std::unordered_map<uint32_t, std::shared_ptr<const Report>> latest;
  std::map<std::tuple<uint32_t, std::string, std::optional<uint32_t>>, Origin> shared;
  std::map<std::pair<Origin, uint32_t>, Origin> stored;
};

/// Translates the origins of one table to those of another.
class OriginImporter {
public:
  OriginImporter(const OriginTable &source, OriginTable &target) : source(source), target(target) {}

  void import(const Origin *from, int64_t count, Origin *to);

private:
  const OriginTable &source;
  OriginTable &target;
  std::unordered_map<Origin, Origin> imported;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_ORIGINS_H
