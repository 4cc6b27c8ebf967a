#include "Shadow.h"

namespace vpto::sim {

void DenseStamps::assignInDetail(int64_t start, int64_t stop, Stamp stamp) {
  for (int64_t block = start / blockBytes; block * blockBytes < stop; ++block) {
    int64_t first = std::max<int64_t>(start - block * blockBytes, 0);
    int64_t last = std::min<int64_t>(stop - block * blockBytes, blockBytes);
    Detail &detail = details[block];
    if (last - first < blockBytes) {
      if (!detail) {
        bytes.emplace_back();
        detail = bytes.size();
      }
      auto &each = bytes[(detail & ~isMixed) - 1];
      if (!(detail & isMixed))
        each.fill(stamps[block]);
      std::fill(each.begin() + first, each.begin() + last, stamp);
      detail |= isMixed;
    } else {
      detail &= ~isMixed;
    }
    stamps[block] = stamp;
  }
}

Stamp DenseStamps::findInBlock(int64_t block, int64_t start, int64_t stop, Stamp limit) const {
  if (!(details[block] & isMixed))
    return stamps[block];
  const auto &each = bytes[(details[block] & ~isMixed) - 1];
  for (int64_t at = std::max(start, block * blockBytes); at < std::min(stop, (block + 1) * blockBytes); ++at)
    if (each[at % blockBytes] >= limit)
      return each[at % blockBytes];
  return 0;
}

void DenseStamps::addAccessed(IntervalSet &set) const {
  for (size_t block = 0; block < stamps.size(); ++block) {
    int64_t start = block * blockBytes, step = details[block] & isMixed ? 1 : blockBytes;
    for (int64_t at = start; stamps[block] && at < start + blockBytes; at += step)
      if (findInBlock(block, at, at + step, 1))
        set.assign(at, at + step, true);
  }
}

} // namespace vpto::sim
