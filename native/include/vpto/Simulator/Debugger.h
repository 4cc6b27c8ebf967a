// Stops a simulation and reads its state. It holds only plain data, so that the Python extension can use it.
//
// Statements and values are known by the IDs of their `pto.debug.statement` and `pto.debug.value` ops. A memory's ID is
// the index of its array, or is negative for one of the chip's own.

#ifndef VPTO_SIMULATOR_DEBUGGER_H
#define VPTO_SIMULATOR_DEBUGGER_H

#include "vpto/Simulator/Simulation.h"

namespace vpto::sim {

/// Counts the points at which a launch can stop. A launch is deterministic, so a time identifies one state of it.
using Time = int64_t;

/// Matches after an op that accesses these bytes.
struct Watchpoint {
  int64_t memory, start, stop;
  bool reads, writes;
  /// By default, every block.
  std::optional<int64_t> block;
};

/// Matches the statements of one core that are at most `depth` calls deep; or any statement, once that core is done.
struct Step {
  int64_t block;
  unsigned core;
  int64_t depth;
};

/// Matches one execution of an op.
struct StopPoint {
  enum When {
    Before,
    After,
    /// The block can go no further, and the op is one of the waits that hold it.
    Stalled,
  };

  Position position;
  When when;
};

struct StopConditions {
  std::vector<int64_t> statements;
  bool anyStatement = false;
  std::optional<Step> step;
  std::vector<Watchpoint> watchpoints;
  std::vector<StopPoint> points;
  /// A match before this time is only recorded.
  Time from = 0;
  /// The launch stops at this time, even if nothing matches.
  std::optional<Time> until;
};

struct Stop {
  Time time = 0;
  Position position;
  unsigned core = 0;
  /// The statement that is about to start, if any.
  std::optional<int64_t> statement;
  bool isStep = false;
  /// The indices of the conditions that matched.
  std::vector<size_t> watchpoints, points;
  /// If the op copied the first byte of the first of those watchpoints: the memory and the offset that it came from.
  std::optional<std::pair<int64_t, int64_t>> source;
};

struct CallStack {
  /// The instruction that the core is at, and the name of its pipe.
  uint32_t instruction;
  std::string pipe;
  /// The instruction that marks the last statement at each depth of calls, outermost first, and its ID.
  std::vector<std::pair<uint32_t, int64_t>> statements;
};

struct RecordedValue {
  /// "scalar", "pointer", "vector", "mask", "align" or "unknown".
  std::string kind, element;
  /// As in `ArgumentValue`. For a pointer, the offset in its memory.
  int64_t bits = 0;

  // For a pointer: its memory, and the bytes of it that the pointer may access.
  int64_t memory = 0, start = 0, stop = 0;
  std::string space, buffer;

  // For a register: as in `RegisterValue`. `inactive` is 1 for each byte of a lane that its op's mask left out.
  std::string bytes, undefined, inactive;
};

struct PipeState {
  std::string name;
  /// The op that it ran last, and the number of ops, waits and signals in its queue.
  std::optional<uint32_t> lastOp;
  int64_t queued = 0;
  /// What it waits for, if anything, and the op that made it wait.
  std::string waitsFor;
  std::optional<uint32_t> wait;
};

struct FlagState {
  std::string name;
  /// The sets that no wait has consumed, and those that are still in the queue of a stalled pipe.
  int64_t set, queued;
};

class Debugger {
public:
  virtual ~Debugger() = default;

  virtual void setConditions(StopConditions conditions) = 0;
  /// Returns nullopt unless the last `resume` ended at a stop.
  virtual std::optional<Stop> getStop() const = 0;
  /// Returns the time of the last match that was only recorded, since the conditions were set.
  virtual std::optional<Time> getLastMatch() const = 0;
  /// Returns how often these statements have been reached.
  virtual int64_t countHits(const std::vector<int64_t> &statements) const = 0;
  virtual const std::vector<PrintedLine> &getPrinted() const = 0;

  // The rest is about the block that has stopped. Each throws `std::logic_error` if there is no stop, or no such core.

  /// The name is empty if the block has only one core.
  virtual std::vector<std::string> getCoreNames() const = 0;
  /// Returns nullopt if the core has not started, or is done.
  virtual std::optional<CallStack> getCallStack(unsigned core) const = 0;
  /// Returns nullopt if it has not been recorded, or is computed by a vector scope that is still queued.
  virtual std::optional<RecordedValue> getValue(unsigned core, int64_t id) const = 0;
  virtual std::vector<PipeState> getPipes(unsigned core) const = 0;
  virtual std::vector<FlagState> getFlags(unsigned core) const = 0;
  /// Returns the bytes and their `RegisterValue::undefined`. In GM they include what earlier blocks wrote.
  virtual std::pair<std::string, std::string> read(int64_t memory, int64_t start, int64_t length) const = 0;
};

} // namespace vpto::sim

#endif // VPTO_SIMULATOR_DEBUGGER_H
