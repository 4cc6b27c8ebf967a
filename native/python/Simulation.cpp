#include "Simulation.h"

#include "Convert.h"
#include "Debugger.h"
#include "Profile.h"
#include "vpto/Bridge.h"

#include "mlir/Bindings/Python/IRCore.h"

#include <deque>

namespace nb = nanobind;
using namespace mlir::python::MLIR_BINDINGS_PYTHON_DOMAIN;

namespace vpto::sim {

using vpto::toPython;

nb::tuple toPython(const InstructionInfo &op) {
  return nb::make_tuple(toPython(op.name), toPython(op.ranges), op.isOp);
}
nb::tuple toPython(const ArgumentEffects &effects) { return nb::make_tuple(effects.mayRead, effects.mayWrite); }
nb::tuple toPython(const Report::Note &note) { return nb::make_tuple(toPython(note.message), note.instruction); }
nb::tuple toPython(const Position &at) { return nb::make_tuple(at.instruction, at.block, at.core, at.iterations); }
nb::tuple toPython(const PrintedLine &line) { return nb::make_tuple(toPython(line.position), toPython(line.text)); }

nb::tuple toPython(const Report &report) {
  return nb::make_tuple(report.code, toPython(report.message), report.severity == Severity::Error ? "error" : "warning",
                        toPython(report.position), toPython(report.notes));
}

nb::tuple toPython(const UndefinedOutput &output) { return nb::make_tuple(toPython(output.report), output.offset); }

nb::tuple toPython(const ArrayOutcome &array) {
  return nb::make_tuple(array.written, array.accessedEnd, array.read, array.misaligned, toPython(array.undefined));
}

nb::tuple toPython(const RegisterValue &value) {
  return nb::make_tuple(value.instruction, value.result, value.isMask, value.element, toBytes(value.bytes),
                        toBytes(value.undefined));
}

namespace {

/// A Python object's memory. While it is held, the object can be neither freed nor resized.
struct HeldBuffer : Py_buffer {
  HeldBuffer(nb::handle object, bool writable) {
    if (PyObject_GetBuffer(object.ptr(), this, writable ? PyBUF_WRITABLE : PyBUF_SIMPLE))
      throw nb::python_error();
  }
  HeldBuffer(const HeldBuffer &) = delete;
  ~HeldBuffer() { PyBuffer_Release(this); }
};

class PySimulation {
public:
  using Options = std::tuple<int64_t, std::optional<int64_t>, int64_t, bool, unsigned, bool, nb::tuple>;

  PySimulation(const Kernel &kernel, nb::sequence givenArrays, nb::sequence givenArguments, const Options &options) {
    std::vector<ArgumentValue> arguments;
    for (nb::handle each : givenArguments) {
      auto [bits, array, mask] = nb::cast<std::tuple<int64_t, std::optional<size_t>, nb::bytes>>(each);
      arguments.push_back({bits, array, std::string(mask.c_str(), mask.size())});
    }
    std::vector<Array> arrays;
    for (nb::handle each : givenArrays) {
      bool writable = false;
      for (size_t i = 0; i < arguments.size() && i < kernel.arguments.size(); ++i)
        writable |= arguments[i].array == arrays.size() && kernel.arguments[i].mayWrite;
      arrays.push_back(hold(each, writable));
    }
    auto [blocks, onlyBlock, stepLimit, checkFinite, threads, debug, timing] = options;
    simulation = startSimulation(
        kernel, std::move(arrays), std::move(arguments),
        LaunchOptions{blocks, onlyBlock, stepLimit, checkFinite, threads, debug, readTimingOptions(timing)});
  }

  nb::tuple resume(double seconds) {
    Use use(*this);
    Progress progress = withoutGil([&] { return simulation->resume(seconds); });
    return nb::make_tuple(progress.done, progress.finishedBlocks, progress.steps);
  }

  nb::tuple getOutcome() {
    Use use(*this);
    Outcome outcome = withoutGil([&] { return simulation->getOutcome(); });
    return nb::make_tuple(outcome.finished, outcome.steps, toPython(outcome.reports), toPython(outcome.arrays),
                          toPython(outcome.registers), outcome.counts, toPython(outcome.printed), outcome.unprinted,
                          toPython(outcome.profile));
  }

  nb::bytes getUndefinedBytes(size_t array) {
    Use use(*this);
    return toBytes(simulation->getUndefinedBytes(array));
  }

  PyDebugger getDebugger() {
    if (!simulation->getDebugger())
      throw nb::value_error("the simulation has no debugger");
    return {simulation->getDebugger()};
  }

private:
  /// Rejects a call from another Python thread while one is running. The GIL guards the flag.
  struct Use {
    explicit Use(PySimulation &self) : inUse(self.inUse) {
      if (std::exchange(inUse, true))
        throw std::runtime_error("the simulation is already running");
    }
    ~Use() { inUse = false; }
    bool &inUse;
  };

  Array hold(nb::handle given, bool writable) {
    const HeldBuffer &data = buffers.emplace_back(given[1], writable);
    Array array{nb::cast<std::string>(given[0]), static_cast<uint8_t *>(data.buf), data.len};
    if (nb::object flags = given[2]; !flags.is_none()) {
      if (buffers.emplace_back(flags, false).len != array.size)
        throw nb::value_error("an array needs as many flags as it has bytes");
      array.flags = static_cast<const uint8_t *>(buffers.back().buf);
    }
    return array;
  }

  std::deque<HeldBuffer> buffers;
  std::unique_ptr<Simulation> simulation;
  bool inUse = false;
};

} // namespace
} // namespace vpto::sim

void vpto::bindSimulation(nb::module_ &m) {
  nb::class_<sim::Kernel>(m, "DecodedKernel");

  m.def(
      "decode_kernel",
      [](PyOperationBase &function, PyOperationBase *vectorFunction, bool fromPtoas) {
        MlirOperation second = vectorFunction ? vectorFunction->getOperation().get() : MlirOperation{nullptr};
        std::optional<sim::Kernel> kernel = decodeKernel(function.getOperation().get(), second, fromPtoas);
        if (!kernel)
          throw nb::value_error("a kernel is one valid function with a body, or two of the same type");
        nb::list instructions = toPython(std::exchange(kernel->instructions, {}));
        return nb::make_tuple(*kernel, instructions, toPython(kernel->arguments));
      },
      nb::arg(), nb::arg().none(), nb::arg());

  m.def("simulated_ops", getSimulatedOps);

  sim::bindDebugger(m);
  nb::class_<sim::PySimulation>(m, "Simulation")
      .def(nb::init<const sim::Kernel &, nb::sequence, nb::sequence, const sim::PySimulation::Options &>())
      .def("resume", &sim::PySimulation::resume)
      .def("undefined_bytes", &sim::PySimulation::getUndefinedBytes)
      .def("debugger", &sim::PySimulation::getDebugger, nb::keep_alive<0, 1>())
      .def("outcome", &sim::PySimulation::getOutcome);
}
