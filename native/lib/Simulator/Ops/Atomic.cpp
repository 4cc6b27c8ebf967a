#include "Atomic.h"

#include "Formats.h"

#include <algorithm>

namespace vpto::sim {
namespace {

template <typename Lane>
Lane add(Lane old, Lane operand) {
  return Lane(old + operand);
}
// A NaN in either operand is the result.
template <typename Lane>
Lane maximum(Lane old, Lane operand) {
  return old > operand || old != old ? old : operand;
}
template <typename Lane>
Lane minimum(Lane old, Lane operand) {
  return old < operand || old != old ? old : operand;
}

template <typename Lane, Lane combine(Lane, Lane)>
void update(uint8_t *old, const uint8_t *operand, int64_t count) {
  for (int64_t at = 0; at < count * int64_t(sizeof(Lane)); at += sizeof(Lane)) {
    Lane left, right;
    std::memcpy(&left, old + at, sizeof(Lane));
    std::memcpy(&right, operand + at, sizeof(Lane));
    left = combine(left, right);
    std::memcpy(old + at, &left, sizeof(Lane));
  }
}

struct AtomicType {
  Element element;
  std::array<AtomicFunction, atomicKindNames.size()> functions;
};

template <typename Lane>
constexpr AtomicType describe(Element element) {
  return {element, {update<Lane, add<Lane>>, update<Lane, maximum<Lane>>, update<Lane, minimum<Lane>>}};
}

constexpr AtomicType atomicTypes[atomicTypeNames.size()] = {
    {Element::Unknown, {}},           describe<float>(Element::F32),   describe<Half>(Element::F16),
    describe<int16_t>(Element::I16),  describe<int32_t>(Element::I32), describe<int8_t>(Element::I8),
    describe<BFloat16>(Element::BF16)};

} // namespace

AtomicMode AtomicMode::parse(std::string_view type, std::string_view kind) {
  auto find = [](const auto &names, std::string_view name) {
    return unsigned(std::find(names.begin(), names.end(), name) - names.begin());
  };
  return {find(atomicTypeNames, type), find(atomicKindNames, kind)};
}

std::optional<AtomicMode> AtomicMode::fromControl(int64_t control) {
  if (unsigned type = control >> atomicTypeShift & 7)
    return AtomicMode{type, unsigned(control >> atomicKindShift & 3)};
  return std::nullopt;
}

Element AtomicMode::getElement() const { return atomicTypes[type].element; }

AtomicFunction AtomicMode::getFunction() const { return atomicTypes[type].functions[kind]; }

} // namespace vpto::sim
