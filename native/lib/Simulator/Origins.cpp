#include "Origins.h"

namespace vpto::sim {

Origin OriginTable::add(DeferredReport deferred) {
  constexpr size_t capacity = firstErrorOrigin - 1, uniqueCapacity = capacity / 4 * 3;
  const Report &report = *deferred.report;
  bool isError = report.severity == Severity::Error;
  std::vector<DeferredReport> &list = isError ? errors : warnings;
  Origin next = (isError ? firstErrorOrigin : 1) + list.size();
  if (list.size() >= uniqueCapacity) {
    std::tuple key(report.position.instruction, report.code, deferred.store);
    if (auto found = shared.find(key); found != shared.end())
      return found->second;
    if (list.size() == capacity)
      return next - 1;
    shared[key] = next;
    auto general = std::make_shared<Report>(report);
    general->position.iterations.clear();
    deferred.report = general;
  }
  list.push_back(std::move(deferred));
  return next;
}

const DeferredReport &OriginTable::get(Origin origin) const {
  return origin >= firstErrorOrigin ? errors.at(origin - firstErrorOrigin) : warnings.at(origin - 1);
}

Origin OriginTable::getStored(Origin origin, uint32_t store) {
  auto [entry, isNew] = stored.try_emplace({origin, store});
  if (isNew)
    entry->second = get(origin).store == store ? origin : add({get(origin).report, store});
  return entry->second;
}

void OriginImporter::import(const Origin *from, int64_t count, Origin *to) {
  Origin last = 0, translated = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (from[i] && from[i] != last) {
      auto [entry, isNew] = imported.try_emplace(last = from[i]);
      if (isNew)
        entry->second = target.add(source.get(last));
      translated = entry->second;
    }
    to[i] = from[i] ? translated : 0;
  }
}

} // namespace vpto::sim
