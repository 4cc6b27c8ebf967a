// Synchronisation: flags, barriers, buffer locks, and the signals between cores and between blocks.

#include "Block.h"
#include "Table.h"

namespace vpto::sim {
namespace {

/// The cube core addresses the second vector core's signals at this offset.
constexpr int64_t secondCoreOffset = 16;

Pipe getPipe(const Instruction &op, const char *attribute) {
  std::string_view keyword = op.getText(attribute);
  if (std::optional<Pipe> pipe = parsePipe(keyword))
    return *pipe;
  if (keyword == "PIPE_ALL")
    notSimulated({"a flag from or to all pipes"});
  notSimulated({"the pipe `", keyword, "`"});
}

/// Returns the number of the op's flag, buffer or signal, which is its operand if it has one.
int64_t getId(const Context &context, int64_t constant) {
  return context.op().operands.empty() ? constant : context.integer(0);
}

SemaphoreRef makeSemaphore(std::initializer_list<MessagePart> name) {
  return std::make_shared<Semaphore>(concat(name));
}

void signalOrWait(Context &context, bool signals, Pipe pipe, const SemaphoreRef &semaphore) {
  if (signals)
    context.getCore().signal(Thread::of(context), pipe, semaphore);
  else
    context.getCore().wait(Thread::of(context), pipe, semaphore);
}

Action buildFlag(const Instruction &op) {
  Pipe source = getPipe(op, "src_pipe"), destination = getPipe(op, "dst_pipe");
  bool sets = startsWith(op.mnemonic, "set");
  int64_t constant = op.getText("event_id", "0").back() - '0';
  return [=](Context &context) {
    int64_t event = getId(context, constant);
    SemaphoreRef &flag = context.getCore().flags[{source, destination, event}];
    if (!flag)
      flag = makeSemaphore({"flag ID", event, " from ", getName(source), " to ", getName(destination)});
    signalOrWait(context, sets, sets ? source : destination, flag);
  };
}

Action buildBarrier(const Instruction &op) {
  if (op.getText("pipe") == "PIPE_ALL")
    return [](Context &context) { Thread::of(context).block({Thread::Blocker::AllPipes, {nullptr, Pipe::S, {}}}); };
  // The simulator always runs a single pipe's work in order.
  getPipe(op, "pipe");
  return [](Context &) {};
}

Action buildMemoryBarrier(const Instruction &op) {
  // `VS_ALL` names the two units, and `VST_LD` an access of each.
  std::string_view kind = op.getText("kind");
  std::string_view before = kind.substr(0, kind.find('_')), after = kind.substr(kind.find('_') + 1);
  auto isNamed = [&](FenceClass access, int side) {
    std::string_view name = getName(access);
    return after == "ALL" ? (before[side] == 'V') == (name[0] == 'V') : name == (side ? after : before);
  };
  std::vector<std::pair<FenceClass, FenceClass>> pairs;
  for (unsigned earlier = 0; earlier < fenceClassCount; ++earlier)
    for (unsigned later = 0; later < fenceClassCount; ++later)
      if (isNamed(FenceClass(earlier), 0) && isNamed(FenceClass(later), 1))
        pairs.emplace_back(FenceClass(earlier), FenceClass(later));
  auto pipeOf = [](FenceClass access) { return access <= FenceClass::VST ? Pipe::V : Pipe::S; };
  Pipe first = pipeOf(pairs.at(0).first), then = pipeOf(pairs.at(0).second);
  return [=](Context &context) {
    for (auto [earlier, later] : pairs)
      context.getCore().fence(earlier, later);
    if (first != then)
      context.getCore().order(first, then);
  };
}

Action buildBufferLock(const Instruction &op) {
  Pipe pipe = getPipe(op, "op_type");
  bool releases = startsWith(op.mnemonic, "rls");
  // In mode 0, `get_buf` waits for the previous holder. In other modes, `rls_buf` does.
  bool waits = releases == (op.getInteger("mode") != 0);
  return [=, constant = op.getInteger("buf_id")](Context &context) {
    Core &core = context.getCore();
    int64_t id = getId(context, constant);
    SemaphoreRef &held = core.heldBuffers[{pipe, id}], &last = core.bufferReleases[id];
    if (waits && last)
      signalOrWait(context, false, pipe, last);
    if (waits || (releases && !held))
      held = last = makeSemaphore({"the release of buffer ", id});
    if (releases)
      signalOrWait(context, true, pipe, std::exchange(held, nullptr));
  };
}

void requireOtherCores(const Context &context) {
  if (!context.getCore().block.program.isMixed)
    notSimulated({"`", context.op().name, "` on a signal from a core that is not part of this kernel"});
}

Action buildCoreSignal(const Instruction &op) {
  Pipe pipe = getPipe(op, "pipe");
  bool sets = contains(op.mnemonic, "set");
  return [=, constant = op.getInteger("event_id")](Context &context) {
    Core &core = context.getCore();
    if (!sets)
      requireOtherCores(context);
    int64_t id = getId(context, constant);
    // A vector core has only its own signals, which it may also name by the cube core's numbers.
    if (!core.id.isCube)
      id = id % secondCoreOffset + secondCoreOffset * core.id.subblock;
    bool fromCube = core.id.isCube == sets;
    SemaphoreRef &signal = core.block.signals[{fromCube, id}];
    if (!signal)
      signal = fromCube ? makeSemaphore({"signal ", id, " of the cube core"})
                        : makeSemaphore({"signal ", id % secondCoreOffset, " of vector core ", id / secondCoreOffset});
    signalOrWait(context, sets, pipe, signal);
  };
}

Action buildBlockBarrier(const Instruction &op) {
  Pipe pipe = getPipe(op, "pipe");
  bool sets = contains(op.mnemonic, "set");
  return [=, constant = op.getInteger("event_id")](Context &context) {
    Core &core = context.getCore();
    if (core.block.options.onlyBlock && core.id.blocks > 1)
      notSimulated({"a barrier between blocks in a run of one chosen block"});
    int64_t id = getId(context, constant);
    BarrierPort &port = core.barriers[id];
    if (!port.arrivals)
      port = {makeSemaphore({}), makeSemaphore({"signal ", id, " of the cores of its kind in all blocks"})};
    signalOrWait(context, sets, pipe, sets ? port.arrivals : port.releases);
  };
}

/// Which cores take part in a cross-core signal.
enum FftsMode { AllBlocks = 0, CubeAndVectorCores = 2 };

FftsMode getFftsMode(const Instruction &op) { return FftsMode(op.getInteger("ffts_mode", CubeAndVectorCores) & 3); }

/// The cube core signals both vector cores at once, and waits until both have signalled it.
Action buildFftsSignal(const Instruction &op) {
  if (getFftsMode(op) == AllBlocks)
    return buildBlockBarrier(op);
  if (getFftsMode(op) != CubeAndVectorCores)
    notSimulated({"`", op.name, "` in FFTS mode ", int(getFftsMode(op))});
  Pipe pipe = getPipe(op, "pipe");
  return [pipe, sets = op.mnemonic == "sync.set", constant = op.getInteger("event_id")](Context &context) {
    Core &core = context.getCore();
    if (!sets)
      requireOtherCores(context);
    int64_t id = zeroExtend(getId(context, constant), 4);
    bool fromCube = core.id.isCube == sets;
    for (int64_t subblock : {0, 1}) {
      if (!core.id.isCube && subblock != core.id.subblock)
        continue;
      // These are not the semaphores of `set_intra_block`, whose numbers are not negative.
      SemaphoreRef &signal = core.block.signals[{fromCube, ~(id + secondCoreOffset * subblock)}];
      if (!signal)
        signal = fromCube ? makeSemaphore({"cross-core signal ", id, " of the cube core"})
                          : makeSemaphore({"cross-core signal ", id, " of vector core ", subblock});
      signalOrWait(context, sets, pipe, signal);
    }
  };
}

bool isFftsOp(const Instruction &op) { return op.fromPtoas && startsWith(op.name, "pto.sync."); }

} // namespace

bool isBarrierOp(const Instruction &op) {
  return endsWith(op.name, "_cross_block") || (isFftsOp(op) && getFftsMode(op) == AllBlocks);
}

void addSyncOps(OpTable &table) {
  table.add({"set_flag", "wait_flag", "set_flag_dyn", "wait_flag_dyn"}, buildFlag);
  table.add({"barrier"}, buildBarrier);
  table.add({"mem_bar"}, buildMemoryBarrier);
  table.add({"get_buf", "rls_buf", "get_buf_dyn", "rls_buf_dyn"}, buildBufferLock);
  table.add({"sync.set", "sync.wait", "set_intra_block", "wait_intra_block"},
            [](const Instruction &op) { return isFftsOp(op) ? buildFftsSignal(op) : buildCoreSignal(op); });
  table.add({"set_cross_block", "wait_cross_block"}, buildBlockBarrier);
  // The simulated core has no data cache, completes each scalar access at once, and signals without memory.
  table.addAction({"dsb", "dcci", "set_ffts"}, [](Context &) {});
}

} // namespace vpto::sim
