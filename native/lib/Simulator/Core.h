// A core and the ordering between its pipes.
//
// Work runs as soon as it is issued, unless its pipe is stalled at a wait; then it is queued until the signal arrives.

#ifndef VPTO_LIB_SIMULATOR_CORE_H
#define VPTO_LIB_SIMULATOR_CORE_H

#include "Thread.h"

#include <list>
#include <variant>

namespace vpto::sim {

class Block;

/// The accesses that a `mem_bar` tells apart: vector loads and stores, and scalar ones.
enum class FenceClass : uint8_t { VLD, VST, LD, ST };
constexpr unsigned fenceClassCount = 4;
const char *getName(FenceClass access);

/// A core's side of the barriers between blocks that have one ID.
struct BarrierPort {
  SemaphoreRef arrivals, releases;
};

class Core {
public:
  Core(Block &block, uint8_t index, CoreId id, std::string name);

  Block &block;
  const uint8_t index;
  const CoreId id;
  /// Empty if it is the block's only core.
  const std::string name;

  std::vector<Vector> vectors;
  ConfigRegisters config;
  SpecialRegisters special;
  Thread scalarThread;

  // The state of the ops that synchronise; see Ops/Sync.cpp.
  std::map<std::tuple<Pipe, Pipe, int64_t>, SemaphoreRef> flags;
  std::map<int64_t, SemaphoreRef> bufferReleases;
  std::map<std::pair<Pipe, int64_t>, SemaphoreRef> heldBuffers;
  std::map<int64_t, BarrierPort> barriers;

  //===- Synchronisation. `issuer` is the thread that is running the op ----===//

  const Clock &getClock(Pipe pipe) const { return clocks[unsigned(pipe)]; }
  bool isBusy(Pipe pipe) const { return !queues[unsigned(pipe)].empty(); }
  size_t getQueueLength(Pipe pipe) const { return queues[unsigned(pipe)].size(); }
  void enqueue(Thread &issuer, Pipe pipe, Work work) { push(issuer, pipe, std::move(work)); }
  /// Signals once `pipe` has finished the work issued so far.
  void signal(Thread &issuer, Pipe pipe, const SemaphoreRef &semaphore);
  /// Makes the work issued to `pipe` from now on wait for a signal.
  void wait(Thread &issuer, Pipe pipe, const SemaphoreRef &semaphore);
  /// Makes the future work of `then` happen after the work that `first` has done.
  void order(Pipe first, Pipe then);

  void beginVectorScope();
  void fence(FenceClass earlier, FenceClass later);
  /// Returns the epoch up to which accesses in a vector scope are ordered before later ones.
  Epoch getFencedEpoch(FenceClass earlier, FenceClass later) const {
    return std::max(scopeStart, fences[unsigned(earlier)][unsigned(later)]);
  }

  //===- Scheduling --------------------------------------------------------===//

  /// Passes the waits and signals that can be passed, and returns a thread that can run, if any. Sets `progressed` if
  /// anything changed. A thread is held back while a queue has `queueLimit` items.
  Thread *findRunnableThread(size_t queueLimit, bool &progressed);
  bool isDone() const;
  /// Returns the waits at which pipes are stalled.
  std::vector<const Wait *> getStalledWaits() const;

private:
  struct Signal {
    SemaphoreRef semaphore;
  };
  /// A clock stands for a wait of the scalar pipe, which the work issued after it inherits.
  using Item = std::variant<Work, Wait, Signal, Clock>;

  void push(Thread &issuer, Pipe pipe, Item item);
  bool runsDirectly(const Thread &issuer, Pipe pipe) const;
  Clock release(Pipe pipe);
  void acquire(Pipe pipe, const Clock &clock);
  void giveSignal(Pipe pipe, Semaphore &semaphore);
  void takeSignal(Pipe pipe, Semaphore &semaphore);
  bool tryToUnblock(Thread &thread, size_t queueLimit, bool &progressed);
  Thread *advance(Pipe pipe, size_t queueLimit, bool &progressed);

  std::array<Clock, pipeCount> clocks;
  /// Work stays at the front of its queue while it runs.
  std::array<std::list<Item>, pipeCount> queues;
  std::array<std::unique_ptr<Thread>, pipeCount> pipeThreads;
  std::array<bool, pipeCount> hasStarted = {};

  Epoch scopeStart = 0;
  Epoch fences[fenceClassCount][fenceClassCount] = {};
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_CORE_H
