#include "Timing/VectorUnit.h"

#include <utility>

namespace vpto::sim {

/// A longer path is scheduled in parts, and is not cached.
static constexpr size_t maxSegments = 1 << 14;
static constexpr size_t maxCacheBytes = 32 << 20;

void VectorUnit::beginScope(const Instruction &scope) {
  charged.resize(model.costs.size());
  recent.resize(model.costs.size());
  key.first = scope.index;
  key.second.clear();
  first = expected = none;
  isScheduling = false;
}

void VectorUnit::endSegment() {
  if (first == none)
    return;
  std::vector<PathSegment> &path = key.second;
  if (!path.empty() && path.back().first == first && path.back().last == last) {
    ++path.back().count;
    return;
  }
  if (path.size() == maxSegments) {
    schedulePath();
    path.clear();
  }
  path.push_back({first, last, 1});
}

void VectorUnit::schedulePath() {
  if (!scoreboard)
    scoreboard.emplace(model);
  if (!std::exchange(isScheduling, true))
    scoreboard->beginScope(key.first);
  for (const PathSegment &segment : key.second)
    for (uint64_t i = 0; i < segment.count; ++i)
      scoreboard->run(segment.first, segment.last);
}

int64_t VectorUnit::charge(const ScopeTime &time) {
  for (auto [index, cycles] : time.shares)
    charged[index] += cycles;
  return time.cycles;
}

int64_t VectorUnit::endScope() {
  endSegment();
  bool isWhole = !isScheduling;
  ScopeCache &cache = *model.cache;
  const ScopeCache::Entry *&entry = recent[key.first];
  if (isWhole) {
    if (!entry || entry->first != key) {
      std::lock_guard lock(cache.mutex);
      auto found = cache.times.find(key);
      entry = found == cache.times.end() ? nullptr : &*found;
    }
    if (entry)
      return charge(entry->second);
  }

  schedulePath();
  ScopeTime time = scoreboard->endScope();
  if (std::lock_guard lock(cache.mutex); isWhole && cache.bytes < maxCacheBytes) {
    cache.bytes +=
        sizeof(*entry) + key.second.size() * sizeof(PathSegment) + time.shares.size() * sizeof(time.shares[0]);
    entry = &*cache.times.emplace(key, time).first;
  }
  return charge(time);
}

} // namespace vpto::sim
