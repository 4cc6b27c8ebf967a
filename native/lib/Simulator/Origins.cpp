#include "Origins.h"

#include <algorithm>

namespace vpto::sim {

std::string getUndefinedBytes(const Bytes &bytes) {
  std::string states(bytes.isDefined() ? 0 : bytes.size(), 0);
  std::transform(bytes.getOrigins(), bytes.getOrigins() + states.size(), states.begin(),
                 [](Origin origin) { return (origin != 0) + (origin >= firstErrorOrigin); });
  return states;
}

Report DeferredReport::resolve() const {
  Report resolved = *report;
  for (size_t loop = 0; loop < std::min(iterations.size(), resolved.position.iterations.size()); ++loop)
    resolved.position.iterations[loop].second = iterations[loop];
  return resolved;
}

Origin OriginTable::add(Report report) {
  DeferredReport deferred{};
  auto &loops = report.position.iterations;
  for (size_t loop = 0; loop < std::min(deferred.iterations.size(), loops.size()); ++loop)
    deferred.iterations[loop] = std::exchange(loops[loop].second, 0);
  auto getKey = [](const Report &each) {
    const Position &position = each.position;
    return std::tie(each.code, each.message, each.severity, position.block, position.core, position.iterations);
  };
  std::shared_ptr<const Report> &last = latest[report.position.instruction];
  if (!last || getKey(*last) != getKey(report))
    last = std::make_shared<Report>(std::move(report));
  deferred.report = last;
  return add(std::move(deferred));
}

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
    entry->second =
        get(origin).store == store ? origin : add(DeferredReport{get(origin).report, get(origin).iterations, store});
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
