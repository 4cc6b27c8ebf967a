// A map from disjoint ranges of bytes to values. Unlike `llvm::IntervalMap`, it lets a range overwrite others.

#ifndef VPTO_LIB_SIMULATOR_INTERVALMAP_H
#define VPTO_LIB_SIMULATOR_INTERVALMAP_H

#include <algorithm>
#include <cstdint>
#include <map>

namespace vpto::sim {

template <typename T>
class IntervalMap {
public:
  bool empty() const { return entries.empty(); }

  /// Maps `[start, stop)` to `value`, joining it with neighbours that have an equal one.
  void assign(int64_t start, int64_t stop, const T &value) {
    if (start >= stop)
      return;
    auto next = entries.lower_bound(start);
    if (next != entries.begin()) {
      auto before = std::prev(next);
      Entry &entry = before->second;
      if (entry.stop >= start && entry.value == value) {
        start = before->first;
        next = before;
      } else if (entry.stop > start) {
        if (entry.stop > stop)
          next = entries.emplace_hint(next, stop, entry);
        entry.stop = start;
      }
    }
    while (next != entries.end() && next->first <= stop) {
      if (next->second.stop > stop && !(next->second.value == value)) {
        if (next->first < stop) {
          auto node = entries.extract(next);
          node.key() = stop;
          next = entries.insert(std::move(node)).position;
        }
        break;
      }
      stop = std::max(stop, next->second.stop);
      next = entries.erase(next);
    }
    entries.emplace_hint(next, start, Entry{stop, value});
  }

  /// Calls `visit(start, stop, value)` for the part of each range that lies within `[start, stop)`, in order.
  template <typename Visit>
  void forEach(int64_t start, int64_t stop, Visit visit) const {
    auto each = entries.upper_bound(start);
    if (each != entries.begin() && std::prev(each)->second.stop > start)
      --each;
    for (; start < stop && each != entries.end() && each->first < stop; ++each)
      visit(std::max(start, each->first), std::min(stop, each->second.stop), each->second.value);
  }
  template <typename Visit>
  void forEach(Visit visit) const {
    forEach(0, INT64_MAX, visit);
  }

private:
  struct Entry {
    int64_t stop;
    T value;
  };
  std::map<int64_t, Entry> entries;
};

/// Only the ranges matter, so each value is true.
using IntervalSet = IntervalMap<bool>;

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_INTERVALMAP_H
