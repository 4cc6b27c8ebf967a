// A uniform description of the synchronisation ops, which is all that the checks know about them.

#ifndef VPTO_LIB_CHECKS_SYNC_SYNCOP_H
#define VPTO_LIB_CHECKS_SYNC_SYNCOP_H

#include "Flag.h"

namespace mlir::pto {

struct SyncOp {
  /// Signals are between the sections of a mixed kernel. `WaitForCore` waits for code that is not in the kernel.
  enum Kind { SetFlag, WaitFlag, PipeBarrier, MemBar, GetBuffer, ReleaseBuffer, SetSignal, WaitSignal, WaitForCore };

  Kind kind;
  /// The pipe whose earlier ops it waits for, and the pipe that it blocks.
  Pipe from, to;
  /// The event, the buffer ID or the `MemBarKind`.
  int64_t id = 0;
  /// Set if the ID is chosen at run time.
  Value dynamicId = {};

  static std::optional<SyncOp> of(Operation *op);

  bool isFlag() const { return kind == SetFlag || kind == WaitFlag; }
  bool isSignal() const { return kind == SetSignal || kind == WaitSignal; }
  Flag getFlag() const { return {from, to, Event(id)}; }
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_SYNC_SYNCOP_H
