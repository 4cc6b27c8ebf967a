// The values that ops compute with.
//
// Reading an undefined byte is harmless until the value is used, and correct kernels do it at the end of every row. So,
// as in MemorySanitizer, each byte carries an *origin*: the ID of a deferred report, which is made only if the value
// reaches an output.

#ifndef VPTO_LIB_SIMULATOR_VALUES_H
#define VPTO_LIB_SIMULATOR_VALUES_H

#include "Types.h"

#include <cassert>
#include <cstring>
#include <memory>
#include <utility>

namespace vpto::sim {

/// A defined byte has origin 0. Merging origins keeps the largest, so errors are numbered above warnings.
using Origin = uint16_t;
constexpr Origin firstErrorOrigin = 0x8000;
/// This occurs only in memory. A read replaces it with the origin of a report about that read.
constexpr Origin unwrittenOrigin = 0xFFFF;

class Memory;

/// The range of bytes that a pointer may access.
struct Buffer {
  /// How a message refers to it.
  std::string name;
  Memory *memory;
  int64_t start, stop;

  Space getSpace() const;
  /// The address of its memory's first byte. It is 0 for the chip's own memories, except for the slopes' bank.
  int64_t getMemoryAddress() const;
};

struct Pointer {
  const Buffer *buffer = nullptr;
  /// In bytes, from the start of the memory. It wraps, as all integer arithmetic in the engine does.
  int64_t offset = 0;

  Pointer operator+(int64_t bytes) const { return {buffer, offset + bytes}; }
  Space getSpace() const { return buffer->getSpace(); }
  int64_t getAddress() const { return buffer->getMemoryAddress() + offset; }
};

/// An offset that overflows stays far outside every buffer, rather than wrapping into one.
inline int64_t toBytes(int64_t offset, int64_t unit) {
  int64_t bytes;
  return __builtin_mul_overflow(offset, unit, &bytes) ? INT64_MAX / 2 * (offset < 0 ? -1 : 1) & -vectorBytes : bytes;
}

/// An integer, sign-extended whatever its type, so that true is -1; or the bits of a float, zero-extended; or a
/// pointer.
struct Scalar {
  int64_t bits = 0;
  const Buffer *buffer = nullptr;
};

/// Returns the low `width` bits of `value`, sign-extended or zero-extended.
constexpr int64_t signExtend(int64_t value, int width) {
  return int64_t(uint64_t(value) << (64 - width)) >> (64 - width);
}
constexpr uint64_t zeroExtend(int64_t value, int width) { return uint64_t(value) << (64 - width) >> (64 - width); }

/// Bytes with an origin for each. The origins take no time while all are defined. See the subclasses below.
class Bytes {
public:
  Bytes(const Bytes &) = delete;
  Bytes &operator=(const Bytes &) = delete;

  int64_t size() const { return count; }
  template <typename Lane = uint8_t>
  Lane *data() {
    return reinterpret_cast<Lane *>(bytes);
  }
  template <typename Lane = uint8_t>
  const Lane *data() const {
    return reinterpret_cast<const Lane *>(bytes);
  }

  /// If true, every byte is defined. If false, some may not be.
  bool isDefined() const { return !tracked; }
  void setDefined() { tracked = false; }
  /// Returns the origin of each byte, or null if `isDefined()`.
  const Origin *getOrigins() const { return tracked ? origins : nullptr; }
  /// Returns the origin of each byte, for writing. They start as zeros.
  Origin *trackOrigins();
  /// Returns the merged origin of a range of bytes, such as a lane.
  Origin getOrigin(int64_t at, int64_t length) const { return tracked ? mergeOrigins(at, length) : 0; }
  /// Merges `origin`, which may be 0, into a range of bytes.
  void addOrigin(int64_t at, int64_t length, Origin origin);
  /// Calls `setDefined` if every origin is 0, so that later ops take their fast paths.
  void dropUnusedOrigins();

  /// Copies bytes with their origins. The ranges must not overlap.
  void copy(int64_t at, const Bytes &source, int64_t from, int64_t length);
  /// Sets bytes to a defined zero.
  void clear(int64_t at, int64_t length);
  void clear() {
    std::memset(bytes, 0, count);
    setDefined();
  }

protected:
  Bytes(uint8_t *bytes, Origin *origins, int64_t count) : bytes(bytes), origins(origins), count(count) {}
  ~Bytes() = default;

  uint8_t *bytes;
  Origin *origins;

private:
  Origin mergeOrigins(int64_t at, int64_t length) const;

  int64_t count;
  bool tracked = false;
};

/// A register of the vector unit: a vector, a mask, or the state of an unaligned stream.
///
/// A mask has one byte, 0 or 1, for each byte of a vector. A lane is active if the byte at its start is 1.
class Vector : public Bytes {
public:
  Vector() : Bytes(storage, originStorage, vectorBytes) {}
  Vector(const Vector &other) : Vector() { *this = other; }
  Vector &operator=(const Vector &other);

  /// The same as `data`, but lets the compiler see the alignment.
  template <typename Lane>
  Lane *lanes() {
    return reinterpret_cast<Lane *>(storage);
  }
  template <typename Lane>
  const Lane *lanes() const {
    return reinterpret_cast<const Lane *>(storage);
  }

  /// For the result of `vsqz`, the bytes that `vstur` stores; for a store stream, those that it has buffered. Otherwise
  /// it is -1.
  int32_t usedBytes = -1;
  /// The address that belongs to a stream's state.
  Pointer address;
  /// False until an op has produced it.
  bool hasValue = false;

private:
  alignas(32) uint8_t storage[vectorBytes] = {};
  Origin originStorage[vectorBytes];
};

/// Temporary bytes on the stack, which start defined and uninitialised.
template <int Size>
class LocalBytes : public Bytes {
public:
  LocalBytes() : Bytes(storage, originStorage, Size) {}

private:
  alignas(32) uint8_t storage[Size];
  Origin originStorage[Size];
};

/// Temporary bytes of any size, which start defined and uninitialised. The size must come from `Context::measure`, or
/// be small for another reason.
class Staging : public Bytes {
public:
  explicit Staging(int64_t size);
  ~Staging();
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_VALUES_H
