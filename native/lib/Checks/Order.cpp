#include "Order.h"

namespace mlir::pto {

template <size_t Size>
static void catchUp(std::array<Time, Size> &own, const std::array<Time, Size> &other) {
  for (size_t i = 0; i < Size; ++i)
    own[i] = std::max(own[i], other[i]);
}

void Order::synchronise(Operation *op, Time now) {
  TypeSwitch<Operation *>(op)
      .Case([&](SetFlagOp set) { flags[Flag::of(set)] = afterWorkOf(set.getSrcPipe(), now); })
      .Case([&](WaitFlagOp wait) {
        // A wait that nothing has set has a warning of its own, so it counts as if it were set just now.
        auto known = flags.find(Flag::of(wait));
        learn(wait.getDstPipe(), known != flags.end() ? known->second : afterWorkOf(wait.getSrcPipe(), now));
      })
      .Case([&](BarrierOp barrier) { handOver(barrier.getPipe(), Pipe::ALL, now); })
      .Case([&](MemBarOp barrier) { fence(barrier.getKind(), now); })
      .Case([&](RlsBufOp release) {
        Pipe awaited = release.getMode() == 0 ? release.getOpType() : Pipe::ALL;
        catchUp(buffers[release.getBufId()], afterWorkOf(awaited, now));
      })
      .Case([&](GetBufOp take) { learn(take.getOpType(), buffers[take.getBufId()]); })
      // The other core may have waited for anything of ours.
      .Case([&](SyncWaitOp signal) { handOver(Pipe::ALL, signal.getPipe(), now); });
}

void Order::fence(MemBarKind kind, Time now) {
  using Kind = MemBarKind;
  fences[unsigned(kind)] = now;
  // A store that is done before the scalar unit goes on is done before the loads that wait for that unit.
  if (kind == Kind::ST_VLD || kind == Kind::SV_ALL)
    fences[unsigned(Kind::VST_VLD)] =
        std::max({getLastFence(Kind::VST_VLD), getLastFence(Kind::VST_ST), getLastFence(Kind::VS_ALL)});
}

void Order::join(const Order &other) {
  for (unsigned pipe = 0; pipe < pipeCount; ++pipe)
    catchUp(clocks[pipe], other.clocks[pipe]);
  catchUp(fences, other.fences);
  for (auto &[flag, clock] : other.flags)
    catchUp(flags[flag], clock);
  for (auto &[buffer, clock] : other.buffers)
    catchUp(buffers[buffer], clock);
}

Order::Clock Order::afterWorkOf(Pipe pipe, Time now) const {
  Clock clock = clocks[unsigned(pipe)];
  if (pipe == Pipe::ALL)
    clock.fill(now);
  clock[unsigned(pipe)] = now;
  return clock;
}

void Order::learn(Pipe pipe, const Clock &known) {
  // The scalar pipe issues the ops of all the others, so they wait with it.
  if (pipe != Pipe::S && pipe != Pipe::ALL)
    return catchUp(clocks[unsigned(pipe)], known);
  for (Clock &clock : clocks)
    catchUp(clock, known);
}

} // namespace mlir::pto
