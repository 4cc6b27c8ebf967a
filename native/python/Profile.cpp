#include "Profile.h"

#include "Convert.h"
#include "vpto/Simulator/Profile.h"

namespace nb = nanobind;

namespace vpto::sim {

using vpto::toPython;

static_assert(sizeof(Profile::Event) == 48, "vpto_native.timing repeats the layout");

nb::tuple toPython(const Profile::Cost &cost) {
  return nb::make_tuple(int(cost.kind), cost.core, cost.pipe, cost.instruction, cost.runs, cost.bytes, cost.activeLanes,
                        cost.lanes, cost.busy, cost.critical, toPython(cost.parameters));
}

nb::tuple toPython(const Profile::Stalls &stalls) {
  return nb::make_tuple(stalls.core, stalls.pipe, stalls.setCore, stalls.setPipe, stalls.instruction,
                        stalls.setInstruction, stalls.count, stalls.cycles, stalls.critical,
                        std::vector<int32_t>(stalls.flags.begin(), stalls.flags.end()));
}

nb::tuple toPython(const Profile::PipeTime &time) {
  return nb::make_tuple(time.core, time.pipe, time.busy, time.waiting);
}

std::shared_ptr<const TimingOptions> readTimingOptions(const nb::tuple &given) {
  if (!given.size())
    return nullptr;
  auto options = std::make_shared<TimingOptions>();
  for (auto [name, value] : nb::cast<nb::dict>(given[0]))
    options->parameters[nb::cast<std::string>(name)] = nb::cast<double>(value);
  options->maxEvents = nb::cast<int64_t>(given[1]);
  return options;
}

nb::object toPython(const std::shared_ptr<const Profile> &profile) {
  if (!profile)
    return nb::none();
  nb::bytes events(reinterpret_cast<const char *>(profile->events.data()),
                   profile->events.size() * sizeof(Profile::Event));
  return nb::make_tuple(profile->cycles, profile->concurrentBlocks, profile->machineBlocks, profile->isMixed,
                        toPython(profile->pipeNames), toPython(profile->flagNames), toPython(profile->costs),
                        toPython(profile->stalls), toPython(profile->pipes), events, profile->droppedEvents);
}

} // namespace vpto::sim
