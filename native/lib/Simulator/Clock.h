// The happens-before relation within a block, as vector clocks. A race is found from these, whatever order the
// simulator ran the accesses in.

#ifndef VPTO_LIB_SIMULATOR_CLOCK_H
#define VPTO_LIB_SIMULATOR_CLOCK_H

#include "Program.h"

#include <algorithm>
#include <array>
#include <deque>

namespace vpto::sim {

constexpr unsigned maxCores = 3;

/// One pipe of one core of the block. Its work runs in order.
struct Agent {
  uint8_t core;
  Pipe pipe;

  unsigned getIndex() const { return core * pipeCount + unsigned(pipe); }
  bool operator==(Agent other) const { return core == other.core && pipe == other.pipe; }
};

/// A block's logical time. It starts at 1, and advances whenever a pipe signals.
using Epoch = int64_t;

/// An access: its epoch in the high bits, and its instruction in the low ones. Zero stands for none.
using Stamp = int64_t;
constexpr Stamp makeStamp(Epoch epoch, uint32_t instruction) { return epoch << instructionBits | instruction; }
constexpr Epoch getEpoch(Stamp stamp) { return stamp >> instructionBits; }
constexpr uint32_t getInstruction(Stamp stamp) { return stamp & (maxInstructions - 1); }

struct Clock {
  /// For each agent, the epoch up to which its accesses have completed.
  std::array<Epoch, maxCores * pipeCount> epochs = {};
  /// The number of the last barrier between blocks that has been passed.
  int64_t barrier = 0;

  void join(const Clock &other) {
    for (size_t i = 0; i < epochs.size(); ++i)
      epochs[i] = std::max(epochs[i], other.epochs[i]);
    barrier = std::max(barrier, other.barrier);
  }
};

class SignalTimes;

/// A flag, a signal between cores, or the release of a buffer. The nth wait takes the clock of the nth signal.
class Semaphore {
public:
  /// `name` completes the phrase "waits for".
  explicit Semaphore(std::string name) : name(std::move(name)) {}

  bool isSignalled() const { return !signals.empty(); }
  int64_t countSignals() const {
    int64_t count = 0;
    for (const auto &[clock, repeats] : signals)
      count += repeats;
    return count;
  }
  void signal(const Clock &clock) {
    // A signal that nothing waits for must not use up memory. The later clock can only hide a race, never invent one.
    constexpr size_t maxClocks = 1024;
    if (signals.size() < maxClocks)
      signals.push_back({clock, 0});
    signals.back().first.join(clock);
    ++signals.back().second;
  }
  Clock take() {
    Clock clock = signals.front().first;
    if (!--signals.front().second)
      signals.pop_front();
    return clock;
  }

  const std::string name;
  /// The signals that have been issued, but are still in the queue of a stalled pipe.
  int64_t queuedSignals = 0;
  /// Only the profiler uses this.
  std::shared_ptr<SignalTimes> times;

private:
  std::deque<std::pair<Clock, int64_t>> signals;
};

using SemaphoreRef = std::shared_ptr<Semaphore>;

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_CLOCK_H
