#include "SyncOp.h"

#include "vpto/Analysis/Sections.h"

namespace mlir::pto {

static SyncOp withId(SyncOp sync, Value id) {
  if (std::optional<int64_t> constant = getConstantIntValue(id))
    sync.id = *constant;
  else
    sync.dynamicId = id;
  return sync;
}

template <typename Id>
static SyncOp withId(SyncOp sync, Id id, std::enable_if_t<!std::is_base_of_v<Value, Id>> * = nullptr) {
  sync.id = int64_t(id);
  return sync;
}

template <typename SignalOp>
static SyncOp getSignal(SyncOp::Kind kind, SignalOp op) {
  SyncOp sync{kind, op.getPipe(), op.getPipe()};
  return op.getEventIdDyn() ? withId(sync, Value(op.getEventIdDyn())) : withId(sync, *op.getEventId());
}

std::optional<SyncOp> SyncOp::of(Operation *op) {
  // The other core may have waited for any pipe of this core.
  auto waitForCore = [](auto wait) { return SyncOp{WaitForCore, Pipe::ALL, wait.getPipe()}; };
  return TypeSwitch<Operation *, std::optional<SyncOp>>(op)
      .Case<SetFlagOp, SetFlagDynOp>(
          [](auto set) { return withId({SetFlag, set.getSrcPipe(), set.getDstPipe()}, set.getEventId()); })
      .Case<WaitFlagOp, WaitFlagDynOp>(
          [](auto wait) { return withId({WaitFlag, wait.getSrcPipe(), wait.getDstPipe()}, wait.getEventId()); })
      .Case([](BarrierOp barrier) { return SyncOp{PipeBarrier, barrier.getPipe(), Pipe::ALL}; })
      .Case([](MemBarOp barrier) { return withId({MemBar, Pipe::V, Pipe::V}, barrier.getKind()); })
      .Case<GetBufOp, GetBufDynOp>(
          [](auto get) { return withId({GetBuffer, Pipe::ALL, get.getOpType()}, get.getBufId()); })
      .Case<RlsBufOp, RlsBufDynOp>([](auto release) {
        Pipe awaited = release.getMode() == 0 ? release.getOpType() : Pipe::ALL;
        return withId({ReleaseBuffer, awaited, Pipe::ALL}, release.getBufId());
      })
      .Case<SyncSetOp, SetIntraBlockOp>(
          [](auto set) { return getSectionUnit(set) ? std::optional(getSignal(SetSignal, set)) : std::nullopt; })
      .Case<SyncWaitOp, WaitIntraBlockOp>(
          [&](auto wait) { return getSectionUnit(wait) ? getSignal(WaitSignal, wait) : waitForCore(wait); })
      .Case<WaitCrossBlockOp>(waitForCore)
      .Default([](Operation *) { return std::nullopt; });
}

} // namespace mlir::pto
