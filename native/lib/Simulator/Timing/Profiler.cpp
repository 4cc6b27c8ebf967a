#include "Timing/Profiler.h"

#include "Timing/BlockTimer.h"

namespace vpto::sim {
namespace {

class WaveProfiler final : public Profiler {
public:
  WaveProfiler(const Program &program, const LaunchOptions &options);

  std::unique_ptr<Observer> observe(int64_t block) const override;
  void merge(int64_t block, Observer &observer) override;
  std::shared_ptr<const Profile> finish() override;

private:
  /// The cores that run one block of each wave.
  struct Slot {
    double time = 0;
    Path path;
    EventId lastEvent = noEvent;
    std::array<std::array<BlockTimes::PipeTotals, pipeCount>, maxCores> pipes = {};
  };

  Profile::Cost &getCost(CostKey key);
  void mergeEvents(int64_t block, BlockTimes &times, const Slot &slot, const std::vector<int32_t> &flags);
  int64_t findEvent(EventId event) const;
  void finishStalls();

  const CostModel model;
  const int64_t blocks, firstBlock, maxEvents;
  Profile profile;
  std::map<int64_t, Slot> slots;
  /// These two are by `CostKey`.
  std::map<uint64_t, Profile::Cost> costs;
  std::map<uint64_t, Profile::Stalls> stalls;
  std::map<std::string, int32_t> flagIndices;
  /// For each block that has events in the timeline, the index of the first and their number.
  std::map<int64_t, std::pair<int64_t, int64_t>> eventRanges;
};

WaveProfiler::WaveProfiler(const Program &program, const LaunchOptions &options)
    : model(program, *options.timing), blocks(options.blocks), firstBlock(options.onlyBlock.value_or(0)),
      maxEvents(std::clamp<int64_t>(options.timing->maxEvents, 0, INT32_MAX)) {
  profile.isMixed = program.isMixed;
  profile.machineBlocks = model.machineBlocks;
  // Blocks that wait for each other can only run together.
  profile.concurrentBlocks = program.hasBarriers ? blocks : std::min(blocks, model.machineBlocks);
  for (unsigned pipe = 0; pipe < pipeCount; ++pipe)
    profile.pipeNames.push_back(getName(Pipe(pipe)));
}

std::unique_ptr<Observer> WaveProfiler::observe(int64_t block) const {
  int64_t waveStart = block - block % profile.concurrentBlocks;
  GmShare share = model.getGmShare(std::min(profile.concurrentBlocks, blocks - waveStart));
  // If blocks are alike, no more of this one's events would fit. This bounds the memory of those that are running.
  return std::make_unique<BlockTimer>(model, block, share, maxEvents / (block - firstBlock + 1));
}

Profile::Cost &WaveProfiler::getCost(CostKey key) {
  Profile::Cost empty{Profile::Cost::Kind(key.kind), key.core, uint8_t(key.pipe), key.instruction};
  return costs.try_emplace(key.pack(), std::move(empty)).first->second;
}

void WaveProfiler::merge(int64_t block, Observer &observer) {
  BlockTimes times = static_cast<BlockTimer &>(observer).finish();
  for (const Profile::Cost &cost : times.costs) {
    Profile::Cost &total = getCost({cost.kind, cost.core, Pipe(cost.pipe), cost.instruction});
    total.runs += cost.runs;
    total.bytes += cost.bytes;
    total.activeLanes += cost.activeLanes;
    total.lanes += cost.lanes;
    total.busy += cost.busy;
  }
  std::vector<int32_t> flags;
  for (const std::string &name : times.flagNames) {
    auto [entry, isNew] = flagIndices.try_emplace(name, profile.flagNames.size());
    if (isNew)
      profile.flagNames.push_back(name);
    flags.push_back(entry->second);
  }
  for (const auto &[key, each] : times.stalls) {
    Profile::Stalls empty{each.core, each.pipe, each.setCore, each.setPipe, each.instruction, each.setInstruction};
    Profile::Stalls &total = stalls.try_emplace(key, std::move(empty)).first->second;
    total.count += each.count;
    total.cycles += each.cycles;
    for (int32_t flag : each.flags)
      total.flags.insert(flags[flag]);
  }

  Slot &slot = slots[block % profile.concurrentBlocks];
  mergeEvents(block, times, slot, flags);
  slot.time += times.end.time;
  if (times.end.event != noEvent)
    slot.lastEvent = times.end.event;
  for (Path::Charge charge : times.end.path.getTotals())
    slot.path.add(charge.key, charge.cycles);
  for (size_t core = 0; core < times.pipes.size(); ++core)
    for (unsigned pipe = 0; pipe < pipeCount; ++pipe) {
      slot.pipes[core][pipe].busy += times.pipes[core][pipe].busy;
      slot.pipes[core][pipe].waiting += times.pipes[core][pipe].waiting;
    }
}

void WaveProfiler::mergeEvents(int64_t block, BlockTimes &times, const Slot &slot, const std::vector<int32_t> &flags) {
  int64_t first = profile.events.size(), kept = std::min<int64_t>(times.events.size(), maxEvents - first);
  profile.droppedEvents += times.droppedEvents + times.events.size() - kept;
  if (!kept)
    return;
  eventRanges[block] = {first, kept};
  times.events.resize(kept);
  for (Profile::Event &event : times.events) {
    event.start += slot.time;
    event.end += slot.time;
    event.flag = event.flag < 0 ? -1 : flags[event.flag];
    if (event.previous == noEvent)
      event.previous = slot.lastEvent;
  }
  if (first)
    profile.events.insert(profile.events.end(), times.events.begin(), times.events.end());
  else
    profile.events = std::move(times.events);
}

int64_t WaveProfiler::findEvent(EventId event) const {
  auto range = event < 0 ? eventRanges.end() : eventRanges.find(event >> 32);
  return range != eventRanges.end() && uint32_t(event) < range->second.second ? range->second.first + uint32_t(event)
                                                                              : -1;
}

/// No overlap makes a kernel shorter than its busiest pipe, so the waits together cost at most the difference.
void WaveProfiler::finishStalls() {
  double slack = profile.cycles, blamed = 0;
  for (const Profile::PipeTime &pipe : profile.pipes)
    slack = std::clamp(profile.cycles - pipe.busy, 0.0, slack);
  for (const auto &[key, each] : stalls)
    blamed += each.critical;
  for (auto &[key, each] : stalls) {
    each.critical *= blamed > slack ? slack / blamed : 1;
    profile.stalls.push_back(std::move(each));
  }
}

std::shared_ptr<const Profile> WaveProfiler::finish() {
  const Slot &last = std::max_element(slots.begin(), slots.end(), [](const auto &a, const auto &b) {
                       return a.second.time < b.second.time;
                     })->second;
  profile.cycles = last.time;
  for (Path::Charge charge : last.path.getTotals()) {
    CostKey key = CostKey::unpack(charge.key);
    (key.kind == CostKey::stalls ? stalls.at(charge.key).critical : getCost(key).critical) = charge.cycles;
  }
  for (auto &[key, cost] : costs) {
    cost.parameters = model.getParameters(cost.kind, cost.instruction);
    profile.costs.push_back(std::move(cost));
  }

  for (uint8_t core = 0; core < maxCores; ++core)
    for (uint8_t pipe = 0; pipe < pipeCount; ++pipe) {
      std::pair<double, double> busiest;
      for (const auto &[index, slot] : slots)
        busiest = std::max(busiest, {slot.pipes[core][pipe].busy, slot.pipes[core][pipe].waiting});
      if (busiest.first || busiest.second)
        profile.pipes.push_back({core, pipe, busiest.first, busiest.second});
    }

  finishStalls();

  for (Profile::Event &event : profile.events)
    event.previous = findEvent(event.previous);
  for (int64_t index = findEvent(last.lastEvent); index >= 0; index = profile.events[index].previous)
    profile.events[index].isCritical = true;
  return std::make_shared<Profile>(std::move(profile));
}

} // namespace

std::unique_ptr<Profiler> Profiler::create(const Program &program, const LaunchOptions &options) {
  return std::make_unique<WaveProfiler>(program, options);
}

void timeBarrier(const std::vector<std::vector<BarrierPort *>> &ports) {
  std::optional<TimePoint> last;
  for (const auto &block : ports)
    for (BarrierPort *port : block)
      if (TimePoint point = getTimes(*port->arrivals).take(); !last || point.time > last->time)
        last = std::move(point);
  last->path = last->path.freeze();
  for (const auto &block : ports)
    for (BarrierPort *port : block)
      getTimes(*port->releases).push(*last);
}

} // namespace vpto::sim
