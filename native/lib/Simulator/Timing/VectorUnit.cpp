#include "Timing/VectorUnit.h"

#include <algorithm>
#include <utility>

namespace vpto::sim {

/// A longer path is scheduled in parts, and is not cached.
static constexpr size_t maxSegments = 1 << 14;
static constexpr size_t maxCacheBytes = 32 << 20;
/// The segments between two searches for a repetition.
static constexpr size_t searchStride = 32;

static uint64_t getLength(const PathSegment &segment) { return segment.last - segment.first + 1; }

namespace {
struct Repetition {
  size_t segments, count;
};
} // namespace

/// Returns the short run of segments from `start` whose repetitions cover most of the path, as in an outer loop.
static Repetition findRepetition(const std::vector<PathSegment> &path, size_t start) {
  Repetition best = {1, 1};
  for (size_t segments = 2; segments <= 16 && start + segments < path.size(); ++segments) {
    auto from = path.begin() + start;
    size_t count = (std::mismatch(from + segments, path.end(), from).first - from) / segments;
    if (count > 1 && segments * count > best.segments * best.count)
      best = {segments, count};
  }
  return best;
}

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
  const std::vector<PathSegment> &path = key.second;
  for (size_t start = 0; start < path.size();) {
    Repetition found = findRepetition(path, start);
    // A search at each segment of an irregular path would cost more than scheduling it.
    if (found.segments * found.count < searchStride)
      found = {std::min(searchStride, path.size() - start), 1};
    const PathSegment *begin = &path[start], *end = begin + found.segments;
    uint64_t length = 0;
    for (const PathSegment *segment = begin; segment != end; ++segment)
      length += segment->count * getLength(*segment);
    scoreboard->repeat(found.count, length, [&] {
      for (const PathSegment *segment = begin; segment != end; ++segment)
        if (segment->count == 1)
          scoreboard->run(segment->first, segment->last);
        else
          scoreboard->repeat(segment->count, getLength(*segment),
                             [&] { scoreboard->run(segment->first, segment->last); });
    });
    start += found.segments * found.count;
  }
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
