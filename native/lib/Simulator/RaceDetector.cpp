#include "RaceDetector.h"

#include "Block.h"

namespace vpto::sim {

static FenceClass getFenceClass(Accessor accessor) {
  bool reads = accessor.kind == AccessKind::Read;
  if (accessor.isScalar)
    return reads ? FenceClass::LD : FenceClass::ST;
  return reads ? FenceClass::VLD : FenceClass::VST;
}

/// Whether two conflicting accesses in one vector scope need a `mem_bar`. These are the pairs of `pto-check-hazards`.
static bool needsFence(Accessor earlier, Accessor later) {
  if (earlier.isScalar)
    return !later.isScalar && earlier.kind != AccessKind::Read;
  return later.isScalar || later.kind == AccessKind::Read;
}

RaceDetector::RaceDetector(Context &context, const Buffer &buffer, AccessKind kind) : context(context), buffer(buffer) {
  Memory &memory = *buffer.memory;
  if (!memory.isWritable)
    return;
  const Instruction &op = context.op();
  Core &core = context.getCore();
  Accessor accessor{{core.index, op.pipe}, kind, op.inVectorScope && op.declaredPipe == Pipe::S};
  for (const std::unique_ptr<Shadow> &shadow : memory.shadows) {
    Accessor other = shadow->accessor;
    if (other == accessor)
      own = shadow.get();
    if (!conflict(other.kind, kind))
      continue;
    Epoch ordered = core.getClock(op.pipe).epochs[other.agent.getIndex()];
    if (other.agent == accessor.agent) {
      if (!op.inVectorScope || op.pipe != Pipe::V || !needsFence(other, accessor))
        continue;
      ordered = std::max(ordered, core.getFencedEpoch(getFenceClass(other), getFenceClass(accessor)));
    }
    if (getEpoch(shadow->latest) > ordered)
      suspects[suspectCount++] = {shadow.get(), ordered};
  }
  if (!own) {
    memory.shadows.emplace_back(new Shadow{accessor, 0, DenseStamps(memory.overlay ? 0 : memory.whole.stop)});
    own = memory.shadows.back().get();
  }
  Stamp previous = std::exchange(own->latest, makeStamp(core.block.getEpoch(), op.index));
  if (memory.overlay)
    beginGlobalAccess(previous == own->latest);
}

void RaceDetector::beginGlobalAccess(bool continuesLast) {
  Position position = context.getPosition();
  int64_t barrier = context.getCore().getClock(context.op().pipe).barrier;
  if (!continuesLast || own->last->barrier != barrier) {
    own->last = std::make_shared<GlobalAccess>(GlobalAccess{own->accessor, own->latest, barrier, std::move(position)});
    return;
  }
  // A loop of scalar accesses would need a record for each. They share one, with the iterations that they agree on.
  auto &shared = own->last->position.iterations;
  shared.erase(std::mismatch(shared.begin(), shared.end(), position.iterations.begin()).first, shared.end());
}

void RaceDetector::accessGlobal(int64_t start, int64_t stop, const uint8_t *newData) {
  for (unsigned i = 0; i < suspectCount; ++i)
    suspects[i].shadow->sparse.forEach(start, stop, [&](int64_t first, int64_t last, const auto &earlier) {
      if (getEpoch(earlier->stamp) > suspects[i].ordered)
        report(earlier->accessor, earlier->stamp, first, last, newData ? newData + (first - start) : nullptr);
    });
  own->sparse.assign(start, stop, own->last);
}

/// Whether the memory holds these bytes, all of them defined.
static bool holds(const Memory &memory, int64_t start, int64_t length, const uint8_t *data) {
  if (memory.storage)
    return !std::memcmp(memory.storage->data.data() + start, data, length) &&
           areDefined(memory.storage->origins.data() + start, length);
  Staging old(length);
  memory.overlay->read(start, length, old, 0);
  return !std::memcmp(old.data(), data, length) && !old.getOrigin(0, length);
}

void RaceDetector::report(Accessor earlier, Stamp stamp, int64_t start, int64_t stop, const uint8_t *newData) {
  Block &block = context.getCore().block;
  const Instruction &op = context.op(), &other = block.program.instructions[getInstruction(stamp)];
  Accessor later = own->accessor;
  bool sameCore = earlier.agent.core == later.agent.core, samePipe = earlier.agent == later.agent;
  const char *code = samePipe ? "missing-mem-bar" : sameCore ? "pipe-race" : "core-race";
  const char *from = getName(earlier.agent.pipe), *to = getName(later.agent.pipe), *verb = getVerb(earlier.kind);
  // The scalar pipe issues all work and launches vector scopes, which may imply undocumented ordering.
  bool mayBeOrdered =
      earlier.agent.pipe == Pipe::S || (sameCore && later.agent.pipe == Pipe::S && earlier.agent.pipe == Pipe::V);
  Severity severity = samePipe || mayBeOrdered ? Severity::Warning : Severity::Error;
  if (block.log.hasReported(op.index, code, severity))
    return;
  // Both vector cores run the same code, and may store the same bytes in either order.
  if (!sameCore && earlier.kind == AccessKind::Write && newData && holds(*buffer.memory, start, stop - start, newData))
    return;

  std::string access = concat({getVerb(later.kind), " bytes of ", buffer.name, " that ", other.quoted()});
  std::string message, who = from;
  if (samePipe) {
    message = concat({op.quoted(), " ", access, " ", verb, " in the same vector scope, and no `mem_bar` of the kind ",
                      getName(getFenceClass(earlier)), "_", getName(getFenceClass(later)), " orders them"});
    who = other.quoted();
  } else if (sameCore) {
    message = concat({op.quoted(), " on pipe ", to, " ", access, " on pipe ", from, " ", verb, ", and no flag from ",
                      from, " to ", to, " orders them"});
  } else {
    who = block.getCore(earlier.agent.core).name;
    message = concat({op.quoted(), " on pipe ", to, " ", access, " on pipe ", from, " of ", who, " ", verb,
                      ", and no signal between the cores orders them"});
  }
  block.log.add({code, message, severity, context.getPosition(), {{concat({who, " ", verb, " here"}), other.index}}});
}

} // namespace vpto::sim
