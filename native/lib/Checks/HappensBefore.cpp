#include "HappensBefore.h"

namespace mlir::pto {

template <size_t Size>
static void joinClocks(std::array<Timestamp, Size> &target, const std::array<Timestamp, Size> &other) {
  for (size_t i = 0; i < Size; ++i)
    target[i] = std::max(target[i], other[i]);
}

void HappensBefore::applySyncOp(Operation *op, Timestamp now) {
  TypeSwitch<Operation *>(op)
      .Case([&](SetFlagOp set) { flags[Flag::of(set)] = getReleaseClock(set.getSrcPipe(), now); })
      .Case([&](WaitFlagOp wait) {
        // `pto-check-flags` reports a wait that has no set, so treat the flag as if it had just been set.
        auto set = flags.find(Flag::of(wait));
        acquire(wait.getDstPipe(), set != flags.end() ? set->second : getReleaseClock(wait.getSrcPipe(), now));
      })
      .Case([&](BarrierOp barrier) { addEdge(barrier.getPipe(), Pipe::ALL, now); })
      .Case([&](MemBarOp barrier) { fence(barrier.getKind(), now); })
      .Case([&](RlsBufOp rlsBuf) {
        Pipe awaited = rlsBuf.getMode() == 0 ? rlsBuf.getOpType() : Pipe::ALL;
        joinClocks(buffers[rlsBuf.getBufId()], getReleaseClock(awaited, now));
      })
      .Case([&](GetBufOp getBuf) { acquire(getBuf.getOpType(), buffers[getBuf.getBufId()]); })
      // The other core may have waited for any pipe of this core.
      .Case([&](SyncWaitOp syncWait) { addEdge(Pipe::ALL, syncWait.getPipe(), now); });
}

void HappensBefore::fence(MemBarKind kind, Timestamp now) {
  using Kind = MemBarKind;
  fences[unsigned(kind)] = now;
  // Fences compose: vector store -> scalar unit, then scalar unit -> vector load, orders the store before the load.
  if (kind == Kind::ST_VLD || kind == Kind::SV_ALL)
    fences[unsigned(Kind::VST_VLD)] =
        std::max({getLastFence(Kind::VST_VLD), getLastFence(Kind::VST_ST), getLastFence(Kind::VS_ALL)});
}

void HappensBefore::join(const HappensBefore &other) {
  for (unsigned pipe = 0; pipe < pipeCount; ++pipe)
    joinClocks(clocks[pipe], other.clocks[pipe]);
  joinClocks(fences, other.fences);
  for (auto &[flag, clock] : other.flags)
    joinClocks(flags[flag], clock);
  for (auto &[buffer, clock] : other.buffers)
    joinClocks(buffers[buffer], clock);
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
    return joinClocks(clocks[unsigned(pipe)], released);
  for (VectorClock &clock : clocks)
    joinClocks(clock, released);
}

} // namespace mlir::pto
