// Building the action of a masked op from what it computes for one lane.

#ifndef VPTO_LIB_SIMULATOR_OPS_LANEWISE_H
#define VPTO_LIB_SIMULATOR_OPS_LANEWISE_H

#include "Context.h"
#include "Lanes.h"
#include "Widening.h"

namespace vpto::sim {

/// Returns the element type of the op's first operand. Traps if no arithmetic is done in that type.
Element getArithmeticElement(const Instruction &op);

/// A loop over widened lanes, with the types that it takes and gives.
struct LaneLoop {
  void (*run)(void *result, const void *const *inputs, int lanes);
  Element input, result;
};

/// Runs a loop on the op's operands, which are one to three vectors or scalars, and then the mask.
class Lanewise {
public:
  Lanewise(const Instruction &op, LaneLoop loop);

  /// Sets the op's result, and returns it.
  Vector &operator()(Context &context) const;

private:
  LaneWords words;
  int lanes;
  unsigned inputCount;
  void (*run)(void *result, const void *const *inputs, int lanes);
  Widen widen;
  Narrow narrow;
};

namespace detail {

template <typename T>
constexpr Element elementOf = std::is_same_v<T, float>      ? Element::F32
                              : std::is_same_v<T, double>   ? Element::F64
                              : std::is_same_v<T, int32_t>  ? Element::I32
                              : std::is_same_v<T, uint64_t> ? Element::U64
                                                            : Element::I64;

template <typename Compute, typename Input>
auto computeLane(const Input *first, const Input *second, const Input *third, int lane) {
  if constexpr (std::is_invocable_v<Compute, Input>)
    return +Compute()(first[lane]);
  else if constexpr (std::is_invocable_v<Compute, Input, Input>)
    return +Compute()(first[lane], second[lane]);
  else
    return +Compute()(first[lane], second[lane], third[lane]);
}

template <typename Compute, typename Input>
using ResultOf = decltype(computeLane<Compute, Input>(nullptr, nullptr, nullptr, 0));

template <typename Compute, typename Input>
void runLanes(void *result, const void *const *inputs, int lanes) {
  auto *first = static_cast<const Input *>(inputs[0]), *second = static_cast<const Input *>(inputs[1]),
       *third = static_cast<const Input *>(inputs[2]);
  // Every lane count is a multiple of 32. Saying so spares the loop its epilogue.
#pragma omp simd
  for (int lane = 0; lane < (lanes & -32); ++lane)
    static_cast<ResultOf<Compute, Input> *>(result)[lane] = computeLane<Compute>(first, second, third, lane);
}

} // namespace detail

/// `Compute` is a function object without state. A `bool` that it returns becomes 0 or 1.
template <typename Compute, typename Input>
LaneLoop getLoop() {
  LaneLoop loop{detail::runLanes<Compute, Input>, detail::elementOf<Input>,
                detail::elementOf<detail::ResultOf<Compute, Input>>};
  if constexpr (sizeof(Input) == 4)
    loop.run = vectorised<detail::runLanes<Compute, Input>>();
  return loop;
}

/// f16 and bf16 compute in f32. For +, -, *, / and the square root, rounding twice then gives the same as rounding
/// once.
template <typename Compute>
LaneLoop getFloatLoop(Element element) {
  return element == Element::F64 ? getLoop<Compute, double>() : getLoop<Compute, float>();
}

template <typename Compute>
LaneLoop getIntegerLoop(Element element) {
  if (element == Element::I64)
    return getLoop<Compute, int64_t>();
  return element == Element::U32 || element == Element::U64 ? getLoop<Compute, uint64_t>()
                                                            : getLoop<Compute, int32_t>();
}

template <typename Compute>
LaneLoop getNumericLoop(Element element) {
  return isFloat(element) ? getFloatLoop<Compute>(element) : getIntegerLoop<Compute>(element);
}

/// Marks the lanes for which `isUnspecified(lane)` holds as having a value that the instruction does not specify.
template <typename Predicate>
void markUnspecified(Context &context, Vector &result, int laneSize, Predicate isUnspecified,
                     std::initializer_list<MessagePart> reason, const char *code = "open-result") {
  Origin origin = 0;
  for (int lane = 0, lanes = vectorBytes / laneSize; lane < lanes; ++lane) {
    if (!isUnspecified(lane))
      continue;
    if (!origin)
      origin = context.unspecified(reason, code);
    result.addOrigin(lane * laneSize, laneSize, origin);
  }
}

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_LANEWISE_H
