// The `_vpto` extension module. It returns plain tuples, which `vpto_native.pipeline` wraps in named types. Its type
// stub is _mlir_libs/_vpto.pyi.

#include "Types.h"

#include "vpto/Bridge.h"

#include "mlir/Bindings/Python/IRCore.h"
#include "nanobind/stl/map.h"

namespace nb = nanobind;
using namespace mlir::python::MLIR_BINDINGS_PYTHON_DOMAIN;

namespace {

template <typename Work>
auto withoutGil(Work work) {
  nb::gil_scoped_release release;
  return work();
}

/// Escapes in IR text can produce invalid UTF-8, so decode with replacement.
nb::object toPython(const std::string &text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

template <typename Item>
nb::list toPython(const std::vector<Item> &items);

nb::tuple toPython(const vpto::SourceRange &range) {
  return nb::make_tuple(toPython(range.file), range.line, range.column, range.endLine, range.endColumn);
}

nb::tuple toPython(const vpto::Note &note) { return nb::make_tuple(toPython(note.message), toPython(note.ranges)); }

nb::object toPython(const std::optional<vpto::Insertion> &insertion) {
  if (!insertion)
    return nb::none();
  return nb::make_tuple(toPython(insertion->ranges), insertion->after, toPython(insertion->calls));
}

nb::object toPython(const std::optional<vpto::Subject> &subject) {
  if (!subject)
    return nb::none();
  return nb::make_tuple(toPython(subject->ranges), subject->parameter);
}

nb::tuple toPython(const vpto::PlacedTile &tile) {
  return nb::make_tuple(tile.address, tile.size, toPython(tile.ranges), tile.parameter, tile.written);
}

nb::tuple toPython(const vpto::Memory &memory) {
  return nb::make_tuple(toPython(memory.space), memory.capacity, memory.used, toPython(memory.tiles));
}

nb::tuple toPython(const vpto::Argument &argument) {
  return nb::make_tuple(argument.parameter, toPython(argument.role), argument.axis);
}

nb::tuple toPython(const vpto::Diagnostic &diagnostic) {
  return nb::make_tuple(toPython(diagnostic.severity), toPython(diagnostic.code), toPython(diagnostic.message),
                        toPython(diagnostic.ranges), toPython(diagnostic.notes), toPython(diagnostic.insertion),
                        toPython(diagnostic.arguments), toPython(diagnostic.subject), diagnostic.witness);
}

template <typename Item>
nb::list toPython(const std::vector<Item> &items) {
  nb::list list;
  for (const Item &item : items)
    list.append(toPython(item));
  return list;
}

std::string_view view(const nb::bytes &bytes) { return {bytes.c_str(), bytes.size()}; }

} // namespace

NB_MODULE(_vpto, m) {
  vpto::registerPasses();
  vpto::bindTypes(m);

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

  m.def("render", [](PyModule &module, bool generic, bool verified) {
    vpto::Printed printed = withoutGil([&] { return vpto::render(module.get(), generic, verified); });
    return nb::make_tuple(toPython(printed.text), toPython(printed.lines));
  });

  m.def("source_ranges", [](PyLocation &location) { return toPython(vpto::getSourceRanges(location)); });
}
