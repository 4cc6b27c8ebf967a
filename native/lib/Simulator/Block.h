// One block of a launch. Its cores and their pipes are interleaved on one host thread, always in the same way.

#ifndef VPTO_LIB_SIMULATOR_BLOCK_H
#define VPTO_LIB_SIMULATOR_BLOCK_H

#include "AddressSpace.h"
#include "Core.h"
#include "Log.h"
#include "Observer.h"

#include <functional>

namespace vpto::sim {

/// Returns "reaching its limit of 1,000 steps".
std::string describeStepLimit(const LaunchOptions &options);

/// All blocks of a kernel with barriers are in memory at once. A device runs far fewer at a time.
constexpr int64_t maxBlocksWithBarriers = 256;

class Block {
public:
  enum class State {
    /// Not yet started, or suspended.
    Ready,
    /// Every pipe is done or waiting. Only a barrier between blocks can change that.
    Stalled,
    Finished,
    Trapped,
  };

  /// `origins` is for the block's values, and `committedOrigins` for those that other blocks have left in GM.
  Block(const Program &program, const LaunchOptions &options, int64_t index, std::shared_ptr<OriginTable> origins,
        const OriginTable &committedOrigins);

  /// Sets a parameter on every core.
  void setParameter(const Value &parameter, Scalar scalar, std::string_view mask);

  /// Lets the block run `budget` more steps. A phase lasts until the block finishes or waits for the others.
  void beginPhase(int64_t budget);
  /// Runs until the state is not `Ready`, or until the observer or `shouldSuspend` says so. The latter is asked now and
  /// then.
  void run(const std::function<bool()> &shouldSuspend);
  /// Makes `run` return after the current instruction.
  void suspend();
  /// Reports what each pipe of a stalled block waits for.
  void reportDeadlock();

  void countSteps(int64_t count) {
    if ((stepsToCheckpoint -= count) < 0)
      passCheckpoint();
  }
  /// Returns the steps of this phase.
  int64_t getSteps() const { return checkpoint - stepsToCheckpoint; }

  Epoch getEpoch() const { return epoch; }
  /// Starts a new epoch, and returns the one that ended.
  Epoch endEpoch() { return epoch++; }

  Core &getCore(unsigned core) const { return *cores[core]; }
  bool runsAlone() const { return options.blocks == 1 || options.onlyBlock; }

  const Program &program;
  const LaunchOptions &options;
  const int64_t index;
  State state = State::Ready;
  /// The accesses before this epoch have been merged into the launch.
  Epoch phaseStart = 0;

  const std::shared_ptr<OriginTable> sharedOrigins;
  OriginTable &origins;
  OriginImporter importer;
  AddressSpace memories;
  int64_t atomicBytes = 0;
  Log log;
  /// For each `EnterRegion`, how often it ran in this phase.
  std::vector<int64_t> counts;
  /// The signals between the cores, by whether the cube core sets them and by number.
  std::map<std::pair<bool, int64_t>, SemaphoreRef> signals;
  std::vector<std::unique_ptr<Core>> cores;
  std::unique_ptr<Observer> observer;
  /// The scalar pipe lets the other threads catch up when a queue has this many items.
  const size_t queueLimit;

private:
  Thread *findRunnableThread();
  void passCheckpoint();

  Epoch epoch = 1;
  Thread *running = nullptr;
  bool isSuspended = false;
  const std::function<bool()> *shouldSuspend = nullptr;
  int64_t budget = 0, checkpoint = 0, stepsToCheckpoint = 0;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_BLOCK_H
