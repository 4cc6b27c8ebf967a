#include "Bursts.h"

#include <algorithm>

namespace vpto::sim {

std::vector<int64_t> listBursts(Context &context, const Footprint &footprint) {
  int64_t size = context.measure(footprint);
  if (!size)
    return {};
  context.countSteps(size / footprint.length / 4);
  std::vector<int64_t> offsets(size / footprint.length);
  int64_t done = 1;
  for (auto axis = footprint.axes.rbegin(); axis != footprint.axes.rend(); done *= axis++->count)
    for (int64_t i = done; i < done * axis->count; ++i)
      offsets[i] = offsets[i - done] + axis->stride;
  return offsets;
}

/// Whether each axis steps over everything that the axes with shorter strides cover. Then no bursts overlap.
static bool isNested(const Footprint &footprint) {
  std::vector<Axis> axes;
  for (Axis axis : footprint.axes)
    if (axis.count > 1)
      axes.push_back({axis.count, std::abs(axis.stride)});
  std::sort(axes.begin(), axes.end(), [](Axis left, Axis right) { return left.stride < right.stride; });
  uint64_t span = footprint.length;
  for (Axis axis : axes) {
    if (uint64_t(axis.stride) < span)
      return false;
    span += uint64_t(axis.count - 1) * axis.stride;
  }
  return true;
}

std::vector<int64_t> findOverlappingBursts(Context &context, const Footprint &footprint) {
  if (!context.measure(footprint) || isNested(footprint))
    return {};
  std::vector<int64_t> offsets = listBursts(context, footprint), sorted = offsets, overlapping;
  context.countSteps(offsets.size());
  std::sort(sorted.begin(), sorted.end());
  for (size_t burst = 0; burst < offsets.size(); ++burst) {
    auto first = std::upper_bound(sorted.begin(), sorted.end(), offsets[burst] - footprint.length);
    if (sorted.end() - first > 1 && first[1] < offsets[burst] + footprint.length)
      overlapping.push_back(burst);
  }
  return overlapping;
}

} // namespace vpto::sim
