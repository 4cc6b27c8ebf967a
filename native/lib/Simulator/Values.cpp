#include "Values.h"

#include "Origins.h"

#include <algorithm>

namespace vpto::sim {

Origin *Bytes::trackOrigins() {
  if (!std::exchange(tracked, true))
    std::fill_n(origins, count, 0);
  return origins;
}

Origin Bytes::mergeOrigins(int64_t at, int64_t length) const {
  assert(at >= 0 && length >= 0 && at + length <= count);
  Origin merged = 0;
  for (int64_t i = 0; i < length; ++i)
    merged = std::max(merged, origins[at + i]);
  return merged;
}

void Bytes::addOrigin(int64_t at, int64_t length, Origin origin) {
  assert(at >= 0 && length >= 0 && at + length <= count);
  if (!origin)
    return;
  Origin *range = trackOrigins() + at;
  for (int64_t i = 0; i < length; ++i)
    range[i] = std::max(range[i], origin);
}

void Bytes::dropUnusedOrigins() { tracked = tracked && !areDefined(origins, count); }

void Bytes::copy(int64_t at, const Bytes &source, int64_t from, int64_t length) {
  assert(at >= 0 && from >= 0 && length >= 0 && at + length <= count && from + length <= source.count);
  std::memcpy(bytes + at, source.bytes + from, length);
  if (source.tracked)
    std::copy_n(source.origins + from, length, trackOrigins() + at);
  else if (tracked)
    std::fill_n(origins + at, length, 0);
}

void Bytes::clear(int64_t at, int64_t length) {
  assert(at >= 0 && length >= 0 && at + length <= count);
  std::memset(bytes + at, 0, length);
  if (tracked)
    std::fill_n(origins + at, length, 0);
}

Vector &Vector::operator=(const Vector &other) {
  if (this == &other)
    return *this;
  std::memcpy(storage, other.storage, vectorBytes);
  setDefined();
  if (!other.isDefined())
    std::copy_n(other.originStorage, vectorBytes, trackOrigins());
  usedBytes = other.usedBytes;
  address = other.address;
  return *this;
}

Staging::Staging(int64_t size) : Bytes(new uint8_t[size], nullptr, size) { origins = new Origin[size]; }

Staging::~Staging() {
  delete[] bytes;
  delete[] origins;
}

} // namespace vpto::sim
