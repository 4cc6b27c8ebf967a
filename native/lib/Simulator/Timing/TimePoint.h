// A time, with the critical path that leads to it.

#ifndef VPTO_LIB_SIMULATOR_TIMING_TIMEPOINT_H
#define VPTO_LIB_SIMULATOR_TIMING_TIMEPOINT_H

#include "Clock.h"
#include "Timing/WaitBlame.h"
#include "vpto/Simulator/Profile.h"

#include <list>
#include <utility>

namespace vpto::sim {

/// What the cycles of a path are charged to: a `Profile::Cost`, or else a `Profile::Stalls`.
struct CostKey {
  static constexpr uint8_t stalls = 3;

  /// A `Profile::Cost::Kind`, or `stalls`.
  uint8_t kind, core;
  Pipe pipe;
  uint32_t instruction;
  Agent setter = {0, Pipe::S};
  uint32_t setInstruction = 0;

  uint64_t pack() const {
    uint64_t high = kind << 12 | core << 10 | unsigned(pipe) << 6 | setter.core << 4 | unsigned(setter.pipe);
    return (high << instructionBits | instruction) << instructionBits | setInstruction;
  }
  static CostKey unpack(uint64_t key) {
    uint64_t high = key >> 2 * instructionBits;
    return {uint8_t(high >> 12),
            uint8_t(high >> 10 & 3),
            Pipe(high >> 6 & 15),
            uint32_t((key >> instructionBits) % maxInstructions),
            {uint8_t(high >> 4 & 3), Pipe(high & 15)},
            uint32_t(key % maxInstructions)};
  }
};

/// An event of the timeline: its block in the high half, and its index among that block's events in the low one.
using EventId = int64_t;
constexpr EventId noEvent = -1, droppedEvent = -2;

struct TimePoint {
  /// From the start of the block.
  double time = 0;
  Path path;
  /// The last op or set on the path.
  EventId event = noEvent;
  Agent agent = {0, Pipe::S};
  uint32_t instruction = 0;
  WaitBlame blame;
};

/// The times of a semaphore's signals that no wait has taken yet.
class SignalTimes {
public:
  void push(TimePoint point) {
    // A signal that nothing waits for must not use up memory. A device counts far fewer.
    constexpr size_t maxPoints = 1 << 16;
    if (!first && rest.empty()) {
      first = std::move(point);
      return;
    }
    if (rest.size() < maxPoints)
      rest.emplace_back();
    rest.back() = {std::move(point), rest.back().second + 1};
  }
  TimePoint take() {
    if (first)
      return *std::exchange(first, {});
    TimePoint point = rest.front().first;
    if (!--rest.front().second)
      rest.pop_front();
    return point;
  }

  /// The index of the semaphore's name among its block's, once that is known.
  int32_t flag = -1;

private:
  /// There is seldom more than one.
  std::optional<TimePoint> first;
  std::list<std::pair<TimePoint, int64_t>> rest;
};

inline SignalTimes &getTimes(Semaphore &semaphore) {
  if (!semaphore.times)
    semaphore.times = std::make_shared<SignalTimes>();
  return *semaphore.times;
}

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_TIMING_TIMEPOINT_H
