// The part of `Context` that accesses memory, with its checks of bounds, of initialisation and for races.

#include "Block.h"
#include "RaceDetector.h"

namespace vpto::sim {
namespace {

/// Limits what one op can make the simulator allocate. It is far larger than any on-chip memory.
constexpr int64_t maxAccessBytes = 1 << 24;
constexpr int64_t maxStride = int64_t(1) << 40;
constexpr int64_t maxAtomicBytes = int64_t(1) << 30;

bool isInside(const Buffer &buffer, int64_t start, int64_t length) {
  return start >= buffer.start && start <= buffer.stop - length;
}

/// Returns the part of a range that is inside the buffer. It is empty if there is none.
std::pair<int64_t, int64_t> clip(const Buffer &buffer, int64_t start, int64_t length) {
  if (start >= buffer.stop || start <= buffer.start - length)
    return {buffer.start, buffer.start};
  return {std::max(start, buffer.start), std::min(start + length, buffer.stop)};
}

[[gnu::cold]] std::string describeOutOfBounds(const Context &context, const char *verb, const Buffer &buffer,
                                              int64_t start) {
  int64_t first = start < buffer.start ? start : std::max(start, buffer.stop);
  return concat({context.op().quoted(), " ", verb, " byte ", first - buffer.start, " of ", buffer.name, ", which has ",
                 buffer.stop - buffer.start, " bytes"});
}

/// Returns the first byte of a range that is not part of an element of its strided array, or else `stop`.
int64_t findGap(const Memory &memory, int64_t start, int64_t stop) {
  const uint8_t *flags = memory.array ? memory.array->flags : nullptr;
  return flags ? std::find_if(flags + start, flags + stop, [](uint8_t each) { return each & NotAnElement; }) - flags
               : stop;
}

[[gnu::cold]] std::string describeGap(const Context &context, const char *verb, const Buffer &buffer, int64_t at) {
  return concat({context.op().quoted(), " ", verb, " byte ", at, " of ", buffer.name,
                 ", which lies between the elements of that strided array"});
}

void notifyObserver(const Context &context, const Access &access) {
  if (Observer *observer = context.getCore().block.observer.get())
    observer->didAccess(context, access);
}

/// One op's reading of one buffer.
class Reader {
public:
  Reader(Context &context, const Buffer &buffer, Bytes &out, Bounds bounds)
      : context(context), buffer(buffer), memory(*buffer.memory), out(out), bounds(bounds),
        races(context, buffer, AccessKind::Read) {
    memory.wasRead = true;
  }

  void read(int64_t start, int64_t length, int64_t at, int64_t used) {
    assert(at >= 0 && length >= 0 && at + length <= out.size());
    if (!length)
      return;
    // A device also reads the part of a vector that lies past the end of its tile.
    notifyObserver(context, {memory, AccessKind::Read, start, length, at});
    if (!isInside(buffer, start, length))
      return readOutside(start, length, at, used);
    readInside(start, length, at, used);
  }

private:
  [[gnu::always_inline]] void readInside(int64_t start, int64_t length, int64_t at, int64_t used) {
    races.access(start, start + std::min(used, length));
    if (memory.storage)
      readStorage(*memory.storage, start, length, at);
    else
      memory.overlay->read(start, length, out, at);
    if (memory.array)
      checkArgument(start, length, at);
  }

  void readStorage(const Storage &storage, int64_t start, int64_t length, int64_t at) {
    std::memcpy(out.data() + at, storage.data.data() + start, length);
    const Origin *origins = storage.origins.data() + start;
    if (out.isDefined() && areDefined(origins, length))
      return;
    Origin *copied = out.trackOrigins() + at;
    Origin worst = 0;
    for (int64_t i = 0; i < length; ++i)
      worst = std::max(worst, origins[i]);
    if (!unwritten && worst == unwrittenOrigin)
      unwritten = context.defer("uninitialised-output", Severity::Error,
                                {context.op().quoted(), " reads bytes of ", buffer.name, " that nothing has written"});
    Origin replacement = unwritten;
#pragma omp simd
    for (int64_t i = 0; i < length; ++i)
      copied[i] = origins[i] == unwrittenOrigin ? replacement : origins[i];
  }

  [[gnu::noinline]] void checkArgument(int64_t start, int64_t length, int64_t at) {
    memory.accessedEnd = std::max(memory.accessedEnd, start + length);
    for (int64_t gap = start, stop = start + length; (gap = findGap(memory, gap, stop)) < stop; ++gap) {
      if (!outside)
        reportOutside(describeGap(context, "reads", buffer, gap));
      out.clear(at + gap - start, 1);
      out.addOrigin(at + gap - start, 1, outside);
    }
  }

  [[gnu::noinline]] void readOutside(int64_t start, int64_t length, int64_t at, int64_t used) {
    if (!outside)
      reportOutside(describeOutOfBounds(context, "reads", buffer, start));
    out.clear(at, length);
    out.addOrigin(at, length, outside);
    if (auto [first, last] = clip(buffer, start, length); first < last)
      readInside(first, last - first, at + first - start, used - (first - start));
  }

  void reportOutside(const std::string &message) {
    if (bounds == Bounds::Strict)
      trap("out-of-bounds-access", {message});
    outside = context.defer("out-of-bounds-access", Severity::Error, {message});
  }

  Context &context;
  const Buffer &buffer;
  Memory &memory;
  Bytes &out;
  const Bounds bounds;
  RaceDetector races;
  /// The origins of this op's deferred reports, once it has made them.
  Origin unwritten = 0, outside = 0;
};

void checkWritable(const Context &context, const Buffer &buffer, int64_t start, int64_t length) {
  if (!isInside(buffer, start, length))
    trap("out-of-bounds-access", {describeOutOfBounds(context, "writes", buffer, start)});
  if (!buffer.memory->array)
    return;
  if (int64_t gap = findGap(*buffer.memory, start, start + length); gap < start + length)
    trap("out-of-bounds-access", {describeGap(context, "writes", buffer, gap)});
  if (!buffer.memory->isWritable)
    trap("out-of-bounds-access",
         {context.op().quoted(), " writes ", buffer.name, " through a pointer that does not come from that argument"});
}

/// Returns a copy of some bytes, whose origins record that this op stored them in an argument.
std::unique_ptr<Staging> markAsStored(Context &context, const Bytes &value, int64_t from, int64_t length) {
  auto marked = std::make_unique<Staging>(length);
  marked->copy(0, value, from, length);
  marked->dropUnusedOrigins();
  if (marked->isDefined())
    return marked;
  Origin last = 0, stored = 0;
  for (Origin *origin = marked->trackOrigins(), *end = origin + length; origin != end; ++origin) {
    if (*origin && *origin != last)
      stored = context.getCore().block.origins.getStored(last = *origin, context.op().index);
    *origin = *origin ? stored : 0;
  }
  return marked;
}

/// One op's writing of one buffer, within bounds that have been checked.
class Writer {
public:
  Writer(Context &context, const Buffer &buffer)
      : context(context), memory(*buffer.memory), races(context, buffer, AccessKind::Write) {}

  void write(int64_t start, int64_t length, const Bytes &value, int64_t from) {
    assert(from >= 0 && length >= 0 && from + length <= value.size());
    races.access(start, start + length, value.data() + from);
    notifyObserver(context, {memory, AccessKind::Write, start, length, from});
    if (memory.array) {
      memory.accessedEnd = std::max(memory.accessedEnd, start + length);
      if (!value.isDefined())
        return store(start, length, *markAsStored(context, value, from, length), 0);
    }
    store(start, length, value, from);
  }

private:
  void store(int64_t start, int64_t length, const Bytes &value, int64_t from) {
    const Origin *origins = value.isDefined() ? nullptr : value.getOrigins() + from;
    if (memory.overlay)
      return memory.overlay->write(start, length, value.data() + from, origins);
    std::memcpy(memory.storage->data.data() + start, value.data() + from, length);
    if (origins)
      std::copy_n(origins, length, memory.storage->origins.data() + start);
    else
      std::fill_n(memory.storage->origins.data() + start, length, 0);
  }

  Context &context;
  Memory &memory;
  RaceDetector races;
};

/// Returns how many axes remain, and the length of a burst, when bursts that follow each other without a gap are
/// joined.
std::pair<size_t, int64_t> joinBursts(const Footprint &footprint) {
  const std::vector<Axis> &axes = footprint.axes;
  size_t rank = axes.size();
  int64_t length = footprint.length;
  for (; rank && (axes[rank - 1].count == 1 || axes[rank - 1].stride == length); --rank)
    length *= axes[rank - 1].count;
  return {rank, length};
}

/// Calls `visit(start, length, offset among the bursts)` for each joined burst of a footprint that is not empty.
template <typename Visit>
void forEachBurst(const Footprint &footprint, int64_t start, Visit visit) {
  const std::vector<Axis> &axes = footprint.axes;
  auto [rank, length] = joinBursts(footprint);
  Axis inner = rank ? axes[--rank] : Axis{1, 0};
  std::vector<int64_t> indices(rank);
  for (int64_t at = 0;;) {
    for (int64_t i = 0; i < inner.count; ++i, at += length)
      visit(start + i * inner.stride, length, at);
    size_t axis = rank;
    for (; axis && ++indices[axis - 1] == axes[axis - 1].count; --axis) {
      start -= (axes[axis - 1].count - 1) * axes[axis - 1].stride;
      indices[axis - 1] = 0;
    }
    if (!axis)
      return;
    start += axes[axis - 1].stride;
  }
}

/// Traps before anything is written, if any burst may not be.
void checkWritable(const Context &context, Pointer pointer, const Footprint &footprint) {
  const Buffer &buffer = *pointer.buffer;
  // `measure` has bounded the counts and strides, so these sums do not overflow.
  __int128 low = pointer.offset, high = low + footprint.length;
  for (Axis axis : footprint.axes)
    (axis.stride < 0 ? low : high) += __int128(axis.count - 1) * axis.stride;
  const Memory &memory = *buffer.memory;
  if (low < buffer.start || high > buffer.stop || !memory.isWritable || (memory.array && memory.array->flags))
    forEachBurst(footprint, pointer.offset,
                 [&](int64_t start, int64_t length, int64_t) { checkWritable(context, buffer, start, length); });
}

} // namespace

void Context::read(Pointer pointer, int64_t length, Bytes &out, int64_t at, Bounds bounds,
                   std::optional<int64_t> used) {
  Reader(*this, *pointer.buffer, out, bounds).read(pointer.offset, length, at, used.value_or(length));
}

void Context::write(Pointer pointer, int64_t length, const Bytes &value, int64_t from) {
  if (!length)
    return;
  checkWritable(*this, *pointer.buffer, pointer.offset, length);
  Writer(*this, *pointer.buffer).write(pointer.offset, length, value, from);
}

int64_t Context::measure(const Footprint &footprint) const {
  int64_t lowest = footprint.length;
  for (Axis axis : footprint.axes)
    lowest = std::min(lowest, axis.count);
  if (lowest < 0)
    trap("invalid-operand", {op().quoted(), " is given a negative count, ", lowest});
  int64_t size = std::max<int64_t>(footprint.length, 1);
  for (Axis axis : footprint.axes) {
    bool isWild = axis.count > 1 && (axis.stride >= maxStride || axis.stride <= -maxStride);
    if (isWild || size > maxAccessBytes || axis.count > maxAccessBytes)
      size = maxAccessBytes + 1;
    else
      size *= std::max<int64_t>(axis.count, 1);
  }
  if (size > maxAccessBytes)
    trap("out-of-bounds-access", {op().quoted(), " accesses more bytes than any memory holds"});
  return lowest ? size : 0;
}

/// Counts the steps of a strided access, and returns whether it has any bytes.
static bool begin(Context &context, const Footprint &footprint) {
  int64_t size = context.measure(footprint);
  constexpr int64_t bytesPerStep = 1024, burstsPerStep = 8;
  if (size)
    context.countSteps(std::max(size / bytesPerStep, size / joinBursts(footprint).second / burstsPerStep));
  return size;
}

void Context::gather(Pointer pointer, const Footprint &footprint, Bytes &out, int64_t at, Bounds bounds) {
  if (!begin(*this, footprint))
    return;
  Reader reader(*this, *pointer.buffer, out, bounds);
  forEachBurst(footprint, pointer.offset,
               [&](int64_t start, int64_t length, int64_t done) { reader.read(start, length, at + done, length); });
}

void Context::scatter(Pointer pointer, const Footprint &footprint, const Bytes &value, int64_t from) {
  if (!begin(*this, footprint))
    return;
  checkWritable(*this, pointer, footprint);
  Writer writer(*this, *pointer.buffer);
  forEachBurst(footprint, pointer.offset,
               [&](int64_t start, int64_t length, int64_t done) { writer.write(start, length, value, from + done); });
}

void Context::scatterAtomically(Pointer pointer, const Footprint &footprint, const Bytes &value, int64_t from,
                                int elementSize, AtomicFunction combine) {
  if (!begin(*this, footprint))
    return;
  checkWritable(*this, pointer, footprint);
  Memory &memory = *pointer.buffer->memory;
  if (!memory.overlay)
    notSimulated({"an atomic update of ", getName(memory.space)});
  memory.wasRead = true;
  RaceDetector races(*this, *pointer.buffer, AccessKind::Atomic);
  forEachBurst(footprint, pointer.offset, [&](int64_t start, int64_t length, int64_t done) {
    AtomicUpdate update{start, markAsStored(*this, value, from + done, length), elementSize, combine};
    races.access(start, start + length);
    notifyObserver(*this, {memory, AccessKind::Atomic, start, length, from + done});
    applyAtomically(update, *memory.overlay);
    memory.accessedEnd = std::max(memory.accessedEnd, start + length);
    if (!core.block.runsAlone()) {
      if ((core.block.atomicBytes += length + sizeof(Staging) + sizeof(update)) > maxAtomicBytes)
        notSimulated({"more than 1 GiB of atomic updates in one of several blocks"});
      memory.atomicUpdates.push_back(std::move(update));
    }
  });
}

void Context::clobber(Pointer pointer, int64_t length, Origin origin) {
  Memory &memory = *pointer.buffer->memory;
  if (!memory.storage || length <= 0)
    return;
  if (memory.array)
    origin = core.block.origins.getStored(origin, op().index);
  for (auto [at, stop] = clip(*pointer.buffer, pointer.offset, length); at < stop; ++at)
    memory.storage->origins[at] = std::max(memory.storage->origins[at], origin);
}

void Context::reportMisaligned(Pointer pointer, int64_t alignment) {
  const Buffer &buffer = *pointer.buffer;
  buffer.memory->wasMisaligned = true;
  report("misaligned-access", Severity::Error,
         {op().quoted(), " needs ", alignment, "-byte alignment, but accesses byte ", pointer.offset - buffer.start,
          " of ", buffer.name});
}

} // namespace vpto::sim
