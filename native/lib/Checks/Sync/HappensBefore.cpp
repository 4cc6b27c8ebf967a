#include "HappensBefore.h"

namespace mlir::pto {

void HappensBefore::join(VectorClock &target, const VectorClock &other) {
  for (size_t i = 0; i < pipeCount; ++i)
    target[i] = std::max(target[i], other[i]);
}

void HappensBefore::applySyncOp(const SyncOp &sync, Timestamp now) {
  switch (sync.kind) {
  case SyncOp::SetFlag: {
    FlagState &flag = flags[sync.getFlag()];
    flag = {getReleaseClock(sync.from, now), flag.count + 1};
    return;
  }
  case SyncOp::WaitFlag: {
    // `pto-check-flags` reports a wait that has no set, so treat the flag as if it had just been set.
    FlagState &flag = flags[sync.getFlag()];
    return acquire(sync.to, flag.count-- > 0 ? flag.clock : getReleaseClock(sync.from, now));
  }
  case SyncOp::PipeBarrier:
  case SyncOp::WaitForCore:
    return addEdge(sync.from, sync.to, now);
  case SyncOp::MemBar:
    return fence(MemBarKind(sync.id), now);
  case SyncOp::ReleaseBuffer:
    return join(buffers[sync.id], getReleaseClock(sync.from, now));
  case SyncOp::GetBuffer:
    return acquire(sync.to, buffers[sync.id]);
  case SyncOp::SetSignal:
  case SyncOp::WaitSignal:
    return;
  }
}

void HappensBefore::apply(const TraceEvent &event, Timestamp now) {
  if (event.isGap() || event.skippedSignals)
    addEdge(Pipe::ALL, Pipe::ALL, now);
  if (event.isGap())
    flags.clear();
  else if (event.sync)
    applySyncOp(*event.sync, now);
}

void HappensBefore::fence(MemBarKind kind, Timestamp now) {
  using Kind = MemBarKind;
  fences[unsigned(kind)] = now;
  // Fences compose: vector store -> scalar unit, then scalar unit -> vector load, orders the store before the load.
  if (kind == Kind::ST_VLD || kind == Kind::SV_ALL)
    fences[unsigned(Kind::VST_VLD)] =
        std::max({getLastFence(Kind::VST_VLD), getLastFence(Kind::VST_ST), getLastFence(Kind::VS_ALL)});
}

HappensBefore::VectorClock HappensBefore::getReleaseClock(Pipe pipe, Timestamp now) const {
  VectorClock clock = clocks[unsigned(pipe)];
  if (pipe == Pipe::ALL)
    clock.fill(now);
  clock[unsigned(pipe)] = now;
  return clock;
}

void HappensBefore::acquire(Pipe pipe, const VectorClock &released) {
  // The scalar pipe issues the ops of all other pipes, so blocking it blocks them too.
  if (pipe != Pipe::S && pipe != Pipe::ALL)
    return join(clocks[unsigned(pipe)], released);
  for (VectorClock &clock : clocks)
    join(clock, released);
}

} // namespace mlir::pto
