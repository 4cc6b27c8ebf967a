#include "Types.h"

#include <algorithm>

namespace vpto::sim {

static constexpr const char *elementNames[] = {"i1",     "i8",     "i16",  "i32",      "i64",      "ui8",    "ui16",
                                               "ui32",   "ui64",   "f16",  "bf16",     "f32",      "f64",    "f8e4m3",
                                               "f8e5m2", "f8e8m0", "hif8", "f4e1m2x2", "f4e2m1x2", "unknown"};
static constexpr const char *pipeNames[] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "MTE4", "MTE5", "V2", "FIX"};

const char *getName(Element element) { return elementNames[unsigned(element)]; }

Element parseElement(std::string_view name) {
  if (name == "index")
    return Element::I64;
  if (name.substr(0, 2) == "si")
    name.remove_prefix(1);
  return Element(std::find(elementNames, elementNames + unsigned(Element::Unknown), name) - elementNames);
}

const char *getName(Space space) {
  constexpr const char *names[] = {"GM", "UB", "MAT", "LEFT", "RIGHT", "ACC", "BIAS", "SCALING"};
  return names[unsigned(space)];
}

const char *getName(Pipe pipe) { return pipeNames[unsigned(pipe)]; }

std::optional<Pipe> parsePipe(std::string_view keyword) {
  for (unsigned pipe = 0; pipe < pipeCount; ++pipe)
    if (keyword == std::string("PIPE_") + pipeNames[pipe])
      return Pipe(pipe);
  return std::nullopt;
}

} // namespace vpto::sim
