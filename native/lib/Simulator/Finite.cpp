#include "Finite.h"

#include "Block.h"
#include "Formats.h"

#include <cmath>

namespace vpto::sim {
namespace {

/// For each element: 0 if it is finite or undefined, 1 for an infinity, and 2 for a NaN.
using Classes = std::vector<uint8_t>;

bool isChecked(const Type &type) {
  return (type.kind == Kind::Scalar || type.kind == Kind::Vector) && isFloat(type.element) &&
         !isLowPrecision(type.element);
}

uint8_t classify(uint64_t bits, Element element) {
  double value = decode(bits, element);
  return !std::isfinite(value) + std::isnan(value);
}

Classes classify(const Bytes &values, Element element, bool skipUndefined) {
  int size = getSize(element);
  Classes classes(values.size() / size);
  for (size_t i = 0; i < classes.size(); ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, values.data() + i * size, size);
    if (!skipUndefined || values.getOrigin(i * size, size) < firstErrorOrigin)
      classes[i] = classify(bits, element);
  }
  return classes;
}

Classes classify(const Context &context, const Value &value, bool skipUndefined) {
  if (value.isRegister())
    return classify(context.vector(value), value.element, skipUndefined);
  return {classify(Thread::of(context).getSlot(value.slot).bits, value.element)};
}

bool isFinite(const Classes &classes) { return !*std::max_element(classes.begin(), classes.end()); }

void reportFirst(Context &context, const Classes &result, const std::vector<Classes> &operands, bool hasLanes) {
  for (uint8_t level : {2, 1})
    for (size_t lane = 0; lane < result.size(); ++lane) {
      auto passesOn = [&](const Classes &operand) {
        return (operand.size() == result.size() ? operand[lane] : *std::max_element(operand.begin(), operand.end())) >=
               level;
      };
      if (result[lane] >= level && std::none_of(operands.begin(), operands.end(), passesOn))
        return context.report("non-finite-value", Severity::Error,
                              {context.op().quoted(), " gives the first ", level == 2 ? "NaN" : "infinity",
                               " of the run", hasLanes ? concat({", in lane ", lane}) : ""});
    }
}

} // namespace

bool Context::checksFinite() const { return core.block.options.checkFinite; }

void Context::checkFinite(const Bytes &values, Element element) {
  if (isChecked({Kind::Scalar, element}) && !core.block.log.hasReported("non-finite-value"))
    reportFirst(*this, classify(values, element, true), {}, false);
}

void checkResultsFinite(Context &context) {
  const Instruction &op = context.op();
  // These only forward a number that the user wrote, which may be an intentional infinity.
  if (op.name == "arith.constant" || op.name == "arith.select" || startsWith(op.name, "builtin."))
    return;
  for (const Value &value : op.results) {
    if (!isChecked(value) || context.getCore().block.log.hasReported("non-finite-value"))
      continue;
    Classes result = classify(context, value, true);
    if (isFinite(result))
      continue;
    std::vector<Classes> operands;
    for (const Value &operand : op.operands)
      if (isChecked(operand))
        operands.push_back(classify(context, operand, false));
    reportFirst(context, result, operands, value.isRegister());
  }
}

} // namespace vpto::sim
