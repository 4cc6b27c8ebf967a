// What the debugger and the profiler see of a block. A block without an observer runs in a separate, faster loop.

#ifndef VPTO_LIB_SIMULATOR_OBSERVER_H
#define VPTO_LIB_SIMULATOR_OBSERVER_H

#include "Memory.h"
#include "Thread.h"

namespace vpto::sim {

/// A contiguous part of an op's access. Only a read may be out of bounds.
struct Access {
  const Memory &memory;
  AccessKind kind;
  int64_t start, length;
  /// Its offset in the value that the op reads or writes.
  int64_t at;
};

/// Those that return a `bool` suspend the block by returning true.
class Observer {
public:
  virtual ~Observer() = default;

  /// Called around each instruction, which is `thread.op()`. The scalar thread runs an op of another pipe itself,
  /// unless that pipe is busy. Then the op is queued, and these are called when the pipe's thread runs it. If the op's
  /// own issuing makes the pipe busy, `willRun` has been called for the scalar thread too.
  virtual bool willRun(Thread &thread) { return false; }
  virtual bool didRun(Thread &thread) { return false; }
  virtual void didAccess(const Context &context, const Access &access) {}

  /// `issuer.op()`, an op or a vector scope, has been added to the queue of its pipe.
  virtual void didEnqueue(Thread &issuer) {}
  /// A pipe's thread is about to run the first such op in its queue.
  virtual void willDequeue(Thread &thread) {}

  /// `issuer.op()` is about to give `pipe` a signal or a wait. It comes after the pipe's queue, unless `isDirect`.
  virtual void willSynchronise(const Thread &issuer, Pipe pipe, bool isDirect) {}
  /// The pipe has reached that signal, or passed that wait.
  virtual void didSignal(Agent agent, Semaphore &semaphore) {}
  virtual void didWait(Agent agent, Semaphore &semaphore) {}
  /// `thread` has passed its barrier of all pipes.
  virtual void didJoinPipes(const Thread &thread) {}

  /// No thread can run, but the block is not done. If this suspends the block, it is called again.
  virtual bool didStall() { return false; }
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OBSERVER_H
