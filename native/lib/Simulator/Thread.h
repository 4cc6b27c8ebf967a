// The interpreter. A thread is a program counter with its scalars: one runs the kernel on a core's scalar pipe, and
// each other pipe has one for the work that had to wait in its queue.

#ifndef VPTO_LIB_SIMULATOR_THREAD_H
#define VPTO_LIB_SIMULATOR_THREAD_H

#include "Clock.h"
#include "Context.h"

namespace vpto::sim {

/// A pipe's wait for a semaphore.
struct Wait {
  SemaphoreRef semaphore;
  Pipe pipe;
  Position position;
};

/// An op or a vector scope in the queue of a pipe, with what it saw when it was issued.
struct Work {
  const Instruction *op;
  std::vector<Scalar> captured;
  ConfigRegisters config;
};

class Thread : public Context {
public:
  Thread(Core &core, Pipe pipe);

  static Thread &of(Context &context) { return static_cast<Thread &>(context); }
  static const Thread &of(const Context &context) { return static_cast<const Thread &>(context); }
  static Action getControlAction(Opcode opcode);

  Scalar &getSlot(uint32_t slot) const { return scalars[slot]; }

  void startKernel(ConfigRegisters &config);
  /// `work` must stay in place until the thread is done.
  void start(Work &work);
  /// Runs until the thread is done, blocked or paused.
  void run();
  /// Makes `run` return after the current instruction.
  void pause() { stop = 0; }
  /// Also lets the block choose another thread.
  void yield() {
    pause();
    yielded = true;
  }
  bool hasYielded() const { return yielded || next >= end; }
  bool isDone() const { return next >= end && !blocker; }

  /// Runs the current op if its pipe is idle, and otherwise queues it.
  void issue(const Action &atIssue);
  /// Runs the current op, which uses vector registers outside a scope, once the scopes before it have run.
  void runOnIdleVectorUnit();

  /// What a blocked thread waits for.
  struct Blocker {
    enum { Signal, AllPipes, IdlePipe, QueueSpace } kind;
    /// Only a `Signal` has a semaphore.
    Wait wait;
  };
  void block(Blocker reason);

  const Pipe pipe;
  std::optional<Blocker> blocker;

private:
  void runObserved();
  void jump() { next = current->target; }
  void move();
  void beginFor();
  void nextFor();

  std::vector<Scalar> scalarFile;
  uint32_t next = 0, end = 0, stop = 0;
  /// True if the observer has already seen the next instruction.
  bool isObserved = false;
  bool hasQueued = false;
  bool yielded = false;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_THREAD_H
