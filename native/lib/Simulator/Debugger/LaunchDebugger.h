// The debugger of one launch, whose blocks then run one at a time.

#ifndef VPTO_LIB_SIMULATOR_DEBUGGER_LAUNCHDEBUGGER_H
#define VPTO_LIB_SIMULATOR_DEBUGGER_LAUNCHDEBUGGER_H

#include "SharedArray.h"
#include "Variables.h"

namespace vpto::sim {

class LaunchDebugger : public Debugger {
public:
  LaunchDebugger(const Program &program, const std::deque<SharedArray> &arrays);

  /// The observer must not outlive the debugger.
  std::unique_ptr<Observer> observe(Block &block);
  /// Call it before the launch goes on.
  void clearStop() { stop.reset(); }

  void setConditions(StopConditions conditions) override;
  std::optional<Stop> getStop() const override { return stop; }
  std::optional<Time> getLastMatch() const override { return lastMatch; }
  int64_t countHits(const std::vector<int64_t> &statements) const override;
  const std::vector<PrintedLine> &getPrinted() const override { return printed; }

  std::vector<std::string> getCoreNames() const override;
  std::optional<CallStack> getCallStack(unsigned core) const override;
  std::optional<RecordedValue> getValue(unsigned core, int64_t id) const override;
  std::vector<PipeState> getPipes(unsigned core) const override;
  std::vector<FlagState> getFlags(unsigned core) const override;
  std::pair<std::string, std::string> read(int64_t memory, int64_t start, int64_t length) const override;

private:
  class BlockObserver;

  /// Advances the time, and returns whether to stop there.
  bool tick(bool matches);
  bool endsStep(const Thread &thread) const;
  /// Returns the indices of the points that match.
  std::vector<size_t> findPoints(const Position &position, StopPoint::When when) const;
  std::vector<size_t> findPoints(const Thread &thread, StopPoint::When when) const;
  const BlockObserver &getStoppedBlock() const;
  /// Returns the thread that has stopped if it is on that core, and otherwise the core's scalar thread.
  const Thread &getThread(unsigned core) const;

  const Program &program;
  const std::deque<SharedArray> &arrays;
  const DebugTables tables;

  StopConditions conditions;
  /// For each instruction: whether it is one of `conditions.statements`, or is in `conditions.points`.
  std::vector<uint8_t> isBreakpoint, hasPoint;

  Time time = 0;
  std::optional<Time> lastMatch;
  std::optional<Stop> stop;
  const Thread *stoppedThread = nullptr;
  std::map<int64_t, const BlockObserver *> observers;
  /// For each instruction that marks a statement.
  std::vector<int64_t> hits;
  std::vector<PrintedLine> printed;
};

class LaunchDebugger::BlockObserver : public Observer {
public:
  BlockObserver(LaunchDebugger &debugger, Block &block);
  ~BlockObserver() override { debugger.observers.erase(block.index); }

  bool willRun(Thread &thread) override;
  bool didRun(Thread &thread) override;
  void didAccess(const Context &context, const Access &access) override;
  void didEnqueue(Thread &issuer) override { variables.enqueue(issuer); }
  void willDequeue(Thread &thread) override { variables.dequeue(thread); }
  bool didStall() override;

  LaunchDebugger &debugger;
  Block &block;
  Variables variables;
  /// The last op of each `Agent`.
  std::array<const Instruction *, maxCores * pipeCount> lastOps = {};

private:
  Stop &stopAt(const Thread &thread);
  std::optional<std::pair<int64_t, int64_t>> findSource(const Instruction &op) const;

  // These are about the current instruction.
  /// The watchpoints that it has hit, and for each the offset in the op's value of its first byte, if that was written.
  std::map<size_t, std::optional<int64_t>> watched;
  std::vector<Access> reads;
  size_t printedBefore = 0;

  bool isStalled = false;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_DEBUGGER_LAUNCHDEBUGGER_H
