#include "SyncOp.h"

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

std::optional<SyncOp> SyncOp::of(Operation *op) {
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
      // The other core may have waited for any pipe of this core.
      .Case<SyncWaitOp, WaitIntraBlockOp, WaitCrossBlockOp>(
          [](auto wait) { return SyncOp{WaitForCore, Pipe::ALL, wait.getPipe()}; })
      .Default([](Operation *) { return std::nullopt; });
}

} // namespace mlir::pto
