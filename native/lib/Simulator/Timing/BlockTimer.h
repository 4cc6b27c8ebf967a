// The times of one block.
//
// Each pipe has a clock of its own. An op starts at the later of that clock and the time at which it was issued, and a
// wait ends no earlier than its signal. These are functions of the kernel's dependences alone, so the order in which
// the simulator runs ops does not matter.

#ifndef VPTO_LIB_SIMULATOR_TIMING_BLOCKTIMER_H
#define VPTO_LIB_SIMULATOR_TIMING_BLOCKTIMER_H

#include "Observer.h"
#include "Timing/CostModel.h"
#include "Timing/TimePoint.h"
#include "Timing/VectorUnit.h"

#include <unordered_map>

namespace vpto::sim {

/// What a finished block adds to the profile.
struct BlockTimes {
  struct PipeTotals {
    double busy = 0, waiting = 0;
  };

  TimePoint end;
  std::vector<std::array<PipeTotals, pipeCount>> pipes;
  std::vector<Profile::Cost> costs;
  /// By `CostKey`.
  std::unordered_map<uint64_t, Profile::Stalls> stalls;
  /// Their `previous` is an `EventId`, and their times count from the start of the block.
  std::vector<Profile::Event> events;
  int64_t droppedEvents = 0;
  std::vector<std::string> flagNames;
};

class BlockTimer final : public Observer {
public:
  BlockTimer(const CostModel &model, int64_t block, GmShare gmShare, int64_t maxEvents);

  bool didRun(Thread &thread) override;
  void didAccess(const Context &context, const Access &access) override;
  void didEnqueue(Thread &issuer) override;
  void willSynchronise(const Thread &issuer, Pipe pipe, bool isDirect) override;
  void didSignal(Agent agent, Semaphore &semaphore) override;
  void didWait(Agent agent, Semaphore &semaphore) override;
  void didJoinPipes(const Thread &thread) override;

  /// Call this once, when the block is done.
  BlockTimes finish();

private:
  /// An op in the queue of a pipe.
  struct Issued {
    TimePoint when;
    uint32_t instruction;
  };

  struct Counters {
    int64_t runs = 0, bytes = 0, activeLanes = 0, issues = 0;
    double busy = 0;
    /// The scalar cycles that are not yet on the path.
    double pending = 0;
    /// The vector unit's total for the instruction when the last scope ended.
    int64_t vectorCycles = 0;
  };

  struct CoreState {
    CoreState(uint8_t index, const CostModel &model);

    uint8_t index;
    /// Those of S and V lag behind; `now` brings them up to date.
    std::array<TimePoint, pipeCount> clocks;
    /// When each pipe's last op ended.
    std::array<double, pipeCount> idleSince = {};
    std::array<std::deque<Issued>, pipeCount> queues;
    /// A set or a wait that is ahead of its pipe's queue, and has been started.
    std::array<std::optional<uint32_t>, pipeCount> started;
    std::vector<Counters> counters;
    /// The scalar instructions that have pending cycles.
    std::vector<uint32_t> pending;
    /// The event that further scalar ops extend.
    EventId scalarEvent = noEvent;
    /// Whether the current instruction has paid for being issued.
    bool hasIssued = false;

    VectorUnit vectorUnit;
    /// The last scope that began. Its end is noticed only when the time of V is needed.
    const Instruction *scope = nullptr;
    bool isInScope = false, scopeFencesScalarUnit = false;
    int64_t scopeBytes = 0;
    /// What the next scalar access must wait for.
    std::optional<TimePoint> fence;
  };

  void runInScope(CoreState &core, const Thread &thread);
  [[gnu::noinline]] void runOutsideScope(CoreState &core, Thread &thread);
  void runScalar(CoreState &core, uint32_t instruction);
  void runOnPipe(CoreState &core, Thread &thread);

  TimePoint &now(CoreState &core, Pipe pipe);
  void flushScalarOps(CoreState &core);
  void addScalarEvent(CoreState &core, uint32_t instruction, double cycles);
  void beginScope(CoreState &core, const Instruction &scope);
  void endScope(CoreState &core);

  const TimePoint &issue(CoreState &core, const Instruction &op);
  uint32_t dequeue(CoreState &core, Pipe pipe);
  void start(CoreState &core, Pipe pipe, const TimePoint &issued);
  void occupy(CoreState &core, Pipe pipe, uint32_t instruction, double cycles, int64_t bytes);
  void waitFor(CoreState &core, Pipe pipe, uint32_t instruction, TimePoint signal, double latency, int32_t flag);

  EventId addEvent(Profile::Event::Kind kind, Agent agent, uint32_t instruction, double start, double end,
                   EventId previous, int32_t flag = -1, int64_t bytes = 0);
  int32_t internFlag(const std::string &name);
  int32_t getFlag(Semaphore &semaphore);
  void compactPaths();

  const CostModel &model;
  const int64_t block;
  const GmShare gmShare;
  const size_t maxEvents;
  std::vector<CoreState> cores;
  /// Of the current instruction.
  Traffic traffic;
  int64_t burstEnd = 0;
  int64_t untilCompaction = 0;
  std::unordered_map<std::string, int32_t> flagIndices;
  BlockTimes result;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_TIMING_BLOCKTIMER_H
