#include "Lanewise.h"

#include <algorithm>

namespace vpto::sim {

Element getArithmeticElement(const Instruction &op) {
  Element element = op.operands[0].element;
  if (isLowPrecision(element) || element == Element::I1)
    notSimulated({"`", op.name, "` on `", getName(element), "`"});
  return element;
}

Lanewise::Lanewise(const Instruction &op, LaneLoop loop)
    : words(op.operands[0].size()), lanes(op.operands[0].lanes()), inputCount(op.operands.size() - 1), run(loop.run),
      widen(getWiden(op.operands[0].element, loop.input)) {
  // A comparison of floats gives integers.
  constexpr Element integers[] = {Element::I8, Element::I16, Element::I32, Element::I64};
  Element element = op.operands[0].element;
  narrow = getNarrow(loop.result, isFloat(loop.result) ? element : integers[__builtin_ctz(getSize(element))]);
}

Vector &Lanewise::operator()(Context &context) const {
  WideLanes buffers[3], computed;
  alignas(32) uint64_t splat[LaneWords::count];
  const void *inputs[3] = {};
  const Vector &mask = context.vector(inputCount), *vectors[3] = {};
  bool isDefined = mask.isDefined();
  for (unsigned i = 0; i < inputCount; ++i) {
    // No op has more than one scalar.
    if (context.op().operands[i].kind == Kind::Scalar) {
      std::fill_n(splat, LaneWords::count, words.splat(context.integer(i)));
      inputs[i] = widen(splat, buffers[i]);
    } else {
      vectors[i] = &context.vector(i);
      isDefined &= vectors[i]->isDefined();
      inputs[i] = widen(vectors[i]->lanes<uint8_t>(), buffers[i]);
    }
  }
  run(computed.bytes, inputs, lanes);
  Vector &result = context.beginVector(0);
  narrow(result, computed.bytes, mask);
  if (!isDefined) {
    std::replace<const Vector **, const Vector *>(vectors, vectors + 3, nullptr, &getZeroVector());
    addLaneOrigins(result, words.laneSize(), mask, {vectors[0], vectors[1], vectors[2]});
  }
  return result;
}

} // namespace vpto::sim
