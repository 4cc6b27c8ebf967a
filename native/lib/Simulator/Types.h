// The types, memories and pipes of the simulated machine.

#ifndef VPTO_LIB_SIMULATOR_TYPES_H
#define VPTO_LIB_SIMULATOR_TYPES_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace vpto::sim {

constexpr int vectorBytes = 256;
/// The unit in which the chip's memories are addressed.
constexpr int blockBytes = 32;
constexpr int vectorBlocks = vectorBytes / blockBytes;

constexpr int64_t ceilDiv(int64_t count, int64_t unit) { return count / unit + (count % unit > 0); }
constexpr int64_t roundUp(int64_t count, int64_t unit) { return ceilDiv(count, unit) * unit; }

/// Signless integers and `index` are signed. Each of the 4-bit floats is a pair in one byte, the first in the low bits.
// clang-format off
enum class Element : uint8_t {
  I1, I8, I16, I32, I64, U8, U16, U32, U64,
  F16, BF16, F32, F64, F8E4M3, F8E5M2, F8E8M0, HiF8, F4E1M2x2, F4E2M1x2,
  Unknown,
};
// clang-format on

constexpr bool isInteger(Element element) { return element <= Element::U64; }
constexpr bool isUnsigned(Element element) { return element >= Element::U8 && element <= Element::U64; }
constexpr bool isFloat(Element element) { return element >= Element::F16 && element <= Element::F4E2M1x2; }
/// Whether it is a float of 8 bits or fewer, in which no arithmetic is done.
constexpr bool isLowPrecision(Element element) { return element >= Element::F8E4M3 && element <= Element::F4E2M1x2; }
constexpr bool isPair(Element element) { return element == Element::F4E1M2x2 || element == Element::F4E2M1x2; }

constexpr int getSize(Element element) {
  constexpr int sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 1, 1, 1, 1, 1, 1, 1};
  return sizes[unsigned(element)];
}

constexpr int getBitWidth(Element element) { return element == Element::I1 ? 1 : 8 * getSize(element); }

/// Returns the name that the language has for the element type.
const char *getName(Element element);
/// Returns the element type of that name, which may also start with `si`, or be `index`.
Element parseElement(std::string_view name);

enum class Space : uint8_t { GM, UB, Mat, Left, Right, Acc, Bias, Scaling };
constexpr unsigned spaceCount = unsigned(Space::Scaling) + 1;
const char *getName(Space space);

enum class Pipe : uint8_t { S, V, M, MTE1, MTE2, MTE3, MTE4, MTE5, V2, FIX };
constexpr unsigned pipeCount = unsigned(Pipe::FIX) + 1;
const char *getName(Pipe pipe);
/// Takes a keyword such as `PIPE_V`. Returns nullopt for `PIPE_ALL` and the virtual pipes.
std::optional<Pipe> parsePipe(std::string_view keyword);

enum class Kind : uint8_t { Scalar, Pointer, Vector, Mask, Align, Unknown };

struct Type {
  Kind kind = Kind::Unknown;
  /// For a mask, the integer type as wide as its lanes.
  Element element = Element::Unknown;
  Space space = Space::GM;

  /// The size of one element in bytes.
  int size() const { return getSize(element); }
  int lanes() const { return vectorBytes / size(); }
  /// Whether its values are `Vector`s, rather than `Scalar`s.
  bool isRegister() const { return kind == Kind::Vector || kind == Kind::Mask || kind == Kind::Align; }
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_TYPES_H
