// The `_vpto` extension module. It returns plain tuples, which `vpto_native.pipeline` wraps in named types. Its type
// stub is _mlir_libs/_vpto.pyi.

#include "Convert.h"
#include "Simulation.h"
#include "Types.h"

#include "vpto/Bridge.h"

#include "mlir/Bindings/Python/IRCore.h"
#include "nanobind/stl/map.h"

namespace nb = nanobind;
using namespace mlir::python::MLIR_BINDINGS_PYTHON_DOMAIN;

namespace vpto {

nb::tuple toPython(const Note &note) { return nb::make_tuple(toPython(note.message), toPython(note.ranges)); }

nb::object toPython(const std::optional<Insertion> &insertion) {
  if (!insertion)
    return nb::none();
  return nb::make_tuple(toPython(insertion->ranges), insertion->after, toPython(insertion->calls));
}

nb::object toPython(const std::optional<Subject> &subject) {
  if (!subject)
    return nb::none();
  return nb::make_tuple(toPython(subject->ranges), subject->parameter);
}

nb::tuple toPython(const PlacedTile &tile) {
  return nb::make_tuple(tile.address, tile.size, toPython(tile.ranges), tile.parameter, tile.written);
}

nb::tuple toPython(const Memory &memory) {
  return nb::make_tuple(toPython(memory.space), memory.capacity, memory.used, toPython(memory.tiles));
}

nb::tuple toPython(const Argument &argument) {
  return nb::make_tuple(argument.parameter, toPython(argument.role), argument.axis);
}

nb::tuple toPython(const Diagnostic &diagnostic) {
  return nb::make_tuple(toPython(diagnostic.severity), toPython(diagnostic.code), toPython(diagnostic.message),
                        toPython(diagnostic.ranges), toPython(diagnostic.notes), toPython(diagnostic.insertion),
                        toPython(diagnostic.arguments), toPython(diagnostic.subject), diagnostic.witness);
}

static std::string_view view(const nb::bytes &bytes) { return {bytes.c_str(), bytes.size()}; }

} // namespace vpto

using vpto::toPython, vpto::view, vpto::withoutGil;

NB_MODULE(_vpto, m) {
  vpto::registerPasses();
  vpto::bindTypes(m);
  vpto::bindSimulation(m);

  m.def("register_dialects", [](PyDialectRegistry &registry) { vpto::registerDialects(registry); });

  m.def("parse", [](PyMlirContext &context, const nb::bytes &text, const nb::bytes &name) {
    vpto::Parsed parsed = withoutGil([&] { return vpto::parse(context.get(), view(text), view(name)); });
    nb::object module = mlirModuleIsNull(parsed.module) ? nb::none() : PyModule::forModule(parsed.module).getObject();
    return nb::make_tuple(module, toPython(parsed.diagnostics), parsed.crashed);
  });

  m.def("clone", [](PyModule &module) {
    MlirOperation copy = mlirOperationClone(mlirModuleGetOperation(module.get()));
    return PyModule::forModule(mlirModuleFromOperation(copy)).getObject();
  });

  m.def("verify", [](PyModule &module) { return toPython(withoutGil([&] { return vpto::verify(module.get()); })); });

  m.def("lower", [](PyModule &module, const decltype(vpto::LoweringOptions::capacities) &capacities, bool hazards) {
    auto [diagnostics, facts] = withoutGil([&] { return vpto::lower(module.get(), {capacities, hazards}); });
    return nb::make_tuple(toPython(diagnostics), facts.complete, toPython(facts.memories), facts.pipes,
                          toPython(facts.arguments));
  });

  m.def("check_ptoas_output",
        [](const nb::list &functions, const decltype(vpto::LoweringOptions::capacities) &capacities) {
          std::vector<MlirOperation> entries;
          for (nb::handle function : functions)
            entries.push_back(nb::cast<PyOperationBase &>(function).getOperation().get());
          auto [diagnostics, ran] = withoutGil([&] { return vpto::checkPtoasOutput(entries, {capacities}); });
          return nb::make_tuple(toPython(diagnostics), ran);
        });

  m.def("render", [](PyModule &module, bool generic, bool verified) {
    vpto::Printed printed = withoutGil([&] { return vpto::render(module.get(), generic, verified); });
    return nb::make_tuple(toPython(printed.text), toPython(printed.lines));
  });

  m.def("source_ranges", [](PyLocation &location) { return toPython(vpto::getSourceRanges(location)); });
}
