// The timing model's input and output, as plain data. Times are in cycles; see docs/profiler.md.

#ifndef VPTO_SIMULATOR_PROFILE_H
#define VPTO_SIMULATOR_PROFILE_H

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace vpto::sim {

struct TimingOptions {
  /// By dotted name. Starting a launch throws `std::invalid_argument` if one is missing.
  std::map<std::string, double> parameters;
  /// The timeline is cut after this many events.
  int64_t maxEvents = 0;
};

/// In a profile, a core is numbered within its block: in a mixed kernel, 0 is the cube core. A pipe is an index into
/// `Profile::pipeNames`.
struct Profile {
  /// What an instruction cost one pipe, in all blocks together.
  struct Cost {
    enum Kind : uint8_t {
      Work,
      /// The scalar pipe's handing it to its own pipe.
      Issue,
      /// The time from a set to the end of this wait. It occupies no pipe, and counts only on the critical path.
      Latency,
    } kind;
    uint8_t core, pipe;
    uint32_t instruction;
    int64_t runs = 0, bytes = 0, activeLanes = 0, lanes = 0;
    double busy = 0, critical = 0;
    /// The names of the parameters that the cycles depend on.
    std::vector<std::string> parameters = {};
  };

  /// The stalls of one wait that one op ended, in all blocks together.
  struct Stalls {
    uint8_t core, pipe, setCore, setPipe;
    uint32_t instruction, setInstruction;
    int64_t count = 0;
    double cycles = 0;
    /// The cycles of the critical path that overlap could save here; see Timing/WaitBlame.h.
    double critical = 0;
    /// Indices into `flagNames`.
    std::set<int32_t> flags = {};
  };

  /// A pipe's times on the core of the machine where it is busiest.
  struct PipeTime {
    uint8_t core, pipe;
    double busy, waiting;
  };

  /// Python reads an array of these in place, so `vpto_native.timing` repeats the layout.
  struct Event {
    enum Kind : uint8_t { Op, Wait, Set };

    double start, end;
    /// The index of the event that determined its start, or for a wait its end. It is negative if there is none.
    int64_t previous;
    uint32_t instruction, bytes;
    int32_t block, flag;
    uint8_t core, pipe;
    Kind kind;
    bool isCritical;
  };

  double cycles = 0;
  /// Block `n` runs after block `n - concurrentBlocks`, on the same cores. The machine has room for `machineBlocks`.
  int64_t concurrentBlocks = 1, machineBlocks = 1;
  bool isMixed = false;
  std::vector<std::string> pipeNames, flagNames;
  std::vector<Cost> costs;
  std::vector<Stalls> stalls;
  std::vector<PipeTime> pipes;
  std::vector<Event> events;
  int64_t droppedEvents = 0;
};

} // namespace vpto::sim

#endif // VPTO_SIMULATOR_PROFILE_H
