#include "Debugger.h"

#include "Convert.h"
#include "vpto/Simulator/Debugger.h"

namespace nb = nanobind;

namespace vpto::sim {

using vpto::toPython;

nb::tuple toPython(const PipeState &pipe) {
  return nb::make_tuple(pipe.name, pipe.lastOp, pipe.queued, pipe.waitsFor, pipe.wait);
}
nb::tuple toPython(const FlagState &flag) { return nb::make_tuple(flag.name, flag.set, flag.queued); }

static nb::tuple toPython(const Stop &stop) {
  return nb::make_tuple(stop.time, toPython(stop.position), stop.core, stop.statement, stop.isStep, stop.watchpoints,
                        stop.points, stop.source);
}

static nb::tuple toPython(const CallStack &stack) {
  return nb::make_tuple(stack.instruction, stack.pipe, stack.statements);
}

static nb::tuple toPython(const RecordedValue &value) {
  return nb::make_tuple(value.kind, value.element, value.bits, value.memory, value.start, value.stop, value.space,
                        toPython(value.buffer), toBytes(value.bytes), toBytes(value.undefined),
                        toBytes(value.inactive));
}

template <typename Item>
static nb::object toPython(const std::optional<Item> &item) {
  return item ? nb::object(toPython(*item)) : nb::none();
}

/// Reads a tuple that has the fields of `Item`.
template <typename Item, typename... Fields>
static Item read(nb::handle tuple) {
  return std::apply([](auto... fields) { return Item{fields...}; }, nb::cast<std::tuple<Fields...>>(tuple));
}

static void setConditions(PyDebugger &self, std::vector<int64_t> statements, bool anyStatement, nb::handle step,
                          nb::handle watchpoints, nb::handle points, Time from, std::optional<Time> until) {
  StopConditions conditions{std::move(statements), anyStatement, std::nullopt, {}, {}, from, until};
  if (!step.is_none())
    conditions.step = read<Step, int64_t, unsigned, int64_t>(step);
  for (nb::handle each : watchpoints)
    conditions.watchpoints.push_back(
        read<Watchpoint, int64_t, int64_t, int64_t, bool, bool, std::optional<int64_t>>(each));
  for (nb::handle each : points)
    conditions.points.push_back(
        {read<Position, uint32_t, int64_t, std::string, decltype(Position::iterations)>(each[0]),
         StopPoint::When(nb::cast<int>(each[1]))});
  self.debugger->setConditions(std::move(conditions));
}

void bindDebugger(nb::module_ &m) {
  nb::class_<PyDebugger>(m, "Debugger")
      .def("set_conditions", setConditions, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("stop", [](PyDebugger &self) { return toPython(self.debugger->getStop()); })
      .def("last_match", [](PyDebugger &self) { return self.debugger->getLastMatch(); })
      .def("hits", [](PyDebugger &self, const std::vector<int64_t> &ids) { return self.debugger->countHits(ids); })
      .def("printed",
           [](PyDebugger &self, size_t first) {
             const std::vector<PrintedLine> &lines = self.debugger->getPrinted();
             return toPython(std::vector(lines.begin() + std::min(first, lines.size()), lines.end()));
           })
      .def("cores", [](PyDebugger &self) { return self.debugger->getCoreNames(); })
      .def("call_stack", [](PyDebugger &self, unsigned core) { return toPython(self.debugger->getCallStack(core)); })
      .def("value",
           [](PyDebugger &self, unsigned core, int64_t id) { return toPython(self.debugger->getValue(core, id)); })
      .def("pipes", [](PyDebugger &self, unsigned core) { return toPython(self.debugger->getPipes(core)); })
      .def("flags", [](PyDebugger &self, unsigned core) { return toPython(self.debugger->getFlags(core)); })
      .def("read", [](PyDebugger &self, int64_t memory, int64_t start, int64_t length) {
        auto [bytes, undefined] = self.debugger->read(memory, start, length);
        return nb::make_tuple(toBytes(bytes), toBytes(undefined));
      });
}

} // namespace vpto::sim
