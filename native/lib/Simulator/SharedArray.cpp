#include "SharedArray.h"

namespace vpto::sim {

SharedArray::SharedArray(Array array, Space space, bool isWritable)
    : committed{std::move(array)}, space(space), isWritable(isWritable) {
  if (space == Space::GM)
    return;
  const Array &given = committed.array;
  storage = std::make_shared<Storage>(given.size);
  std::copy_n(given.data, given.size, storage->data.data());
  for (int64_t at = 0; at < given.size; ++at)
    storage->origins[at] = given.flags && given.flags[at] & Uninitialised ? unwrittenOrigin : 0;
}

void SharedArray::attach(Block &block) const {
  Memory &view = block.memories.addArgument(committed.array, space);
  view.isWritable = isWritable;
  view.storage = storage;
  if (!storage)
    view.overlay.emplace(committed, &block.importer);
}

/// Calls `visit(start, stop, access)` for the accesses of the block's last phase.
template <typename Visit>
static void forEachNewAccess(const Block &block, const Memory &view, Visit visit) {
  for (const std::unique_ptr<Shadow> &shadow : view.shadows)
    shadow->sparse.forEach([&](int64_t start, int64_t stop, const std::shared_ptr<GlobalAccess> &access) {
      if (getEpoch(access->stamp) >= block.phaseStart)
        visit(start, stop, access);
    });
}

/// Returns true if the bytes that such an access leaves in the block's view are the launch's too.
static bool isStoredFromView(const Block &block, AccessKind kind) {
  return kind == AccessKind::Write || (kind == AccessKind::Atomic && block.runsAlone());
}

static bool haveSameBytes(const Overlay &first, const Overlay &second, int64_t start, int64_t length) {
  Staging one(length), other(length);
  first.read(start, length, one, 0);
  second.read(start, length, other, 0);
  // An undefined byte does not equal a defined one, whatever value it happens to hold.
  auto isUndefined = [](const Staging &bytes, int64_t at) { return !bytes.isDefined() && bytes.getOrigins()[at]; };
  for (int64_t at = 0; !(one.isDefined() && other.isDefined()) && at < length; ++at)
    if (isUndefined(one, at) != isUndefined(other, at))
      return false;
  return !std::memcmp(one.data(), other.data(), length);
}

void SharedArray::findRaces(Block &block, Memory &view, const Barriers &barriers) {
  auto check = [&](const GlobalAccess &earlier, const GlobalAccess &later, int64_t start, int64_t stop) {
    uint32_t index = later.position.instruction, otherIndex = earlier.position.instruction;
    // The scalar pipe issues a block's arrival at a barrier, which may imply undocumented ordering.
    bool mayBeOrdered = block.program.hasBarriers && earlier.accessor.agent.pipe == Pipe::S;
    Severity severity = mayBeOrdered ? Severity::Warning : Severity::Error;
    if (earlier.position.block == block.index || barriers.areOrdered(earlier, later) ||
        block.log.hasReported(index, "block-race", severity))
      return;
    // Blocks that store the same bytes give the same result in any order.
    AccessKind kind = later.accessor.kind, otherKind = earlier.accessor.kind;
    if (kind == otherKind && haveSameBytes(pending, *view.overlay, start, stop - start))
      return;
    const std::vector<Instruction> &ops = block.program.instructions;
    std::string message = concat({ops[index].quoted(), " ", getVerb(kind), " byte ", start, " of ", view.whole.name,
                                  ", which ", ops[otherIndex].quoted(), " in block ", earlier.position.block, " ",
                                  getVerb(otherKind), ", and no barrier orders the two blocks"});
    std::string note = concat({"block ", earlier.position.block, " ", getVerb(otherKind), " here"});
    block.log.add({"block-race", message, severity, later.position, {{note, otherIndex}}});
  };
  forEachNewAccess(block, view, [&](int64_t start, int64_t stop, const auto &later) {
    for (AccessKind kind : {AccessKind::Write, AccessKind::Atomic, AccessKind::Read})
      if (conflict(kind, later->accessor.kind))
        accesses[unsigned(kind)].forEach(start, stop, [&](int64_t first, int64_t last, const auto &earlier) {
          check(*earlier, *later, first, last);
        });
  });
  forEachNewAccess(block, view, [&](int64_t start, int64_t stop, const auto &access) {
    accesses[unsigned(access->accessor.kind)].assign(start, stop, access);
  });
}

void SharedArray::merge(Block &block, Memory &view, OriginImporter &importer, const Barriers &barriers) {
  outcome.read |= view.wasRead;
  outcome.misaligned |= view.wasMisaligned;
  outcome.accessedEnd = std::max(outcome.accessedEnd, view.accessedEnd);
  if (storage) {
    for (const std::unique_ptr<Shadow> &shadow : view.shadows)
      if (shadow->accessor.kind != AccessKind::Read)
        shadow->dense.addAccessed(pendingRanges);
    return;
  }
  if (!block.runsAlone())
    findRaces(block, view, barriers);

  // Where the block also stored plainly, its own view already has the result of both.
  IntervalSet stored;
  forEachNewAccess(block, view, [&](int64_t start, int64_t stop, const auto &access) {
    AccessKind kind = access->accessor.kind;
    if (kind != AccessKind::Read)
      pendingRanges.assign(start, stop, true);
    if (isStoredFromView(block, kind))
      stored.assign(start, stop, true);
  });
  for (AtomicUpdate &update : view.atomicUpdates) {
    if (Staging &operand = *update.operand; !operand.isDefined())
      importer.import(operand.getOrigins(), operand.size(), operand.trackOrigins());
    applyAtomically(update, pending);
  }
  pending.merge(*view.overlay, stored, view.atomicUpdates.empty(), importer);
  view.atomicUpdates.clear();
  view.overlay->clear();
}

void SharedArray::commit() {
  pendingRanges.forEach([&](int64_t start, int64_t stop, bool) {
    written.assign(start, stop, true);
    if (storage)
      std::memcpy(committed.array.data + start, storage->data.data() + start, stop - start);
  });
  if (!storage)
    pending.commit(committed, pendingRanges);
  pendingRanges = {};
}

void SharedArray::peek(const Block &block, const Memory &view, int64_t start, Bytes &out) const {
  auto readFrom = [&](const Overlay &source, int64_t first, int64_t last) {
    first = std::max(first, start), last = std::min(last, start + out.size());
    if (first < last)
      source.read(first, last - first, out, first - start);
  };
  readFrom(pending, start, start + out.size());

  // The block's own view lacks the atomic updates of the earlier blocks, so its updates are applied to theirs.
  std::vector<const AtomicUpdate *> updates;
  Overlay updated(committed, nullptr);
  for (const AtomicUpdate &update : view.atomicUpdates) {
    if (update.start >= start + out.size() || update.start + update.operand->size() <= start)
      continue;
    Staging before(update.operand->size());
    pending.read(update.start, before.size(), before, 0);
    updated.write(update.start, before.size(), before.data(), before.getOrigins());
    updates.push_back(&update);
  }
  for (const AtomicUpdate *update : updates) {
    applyAtomically(*update, updated);
    readFrom(updated, update->start, update->start + update->operand->size());
  }

  forEachNewAccess(block, view, [&](int64_t first, int64_t last, const auto &access) {
    if (isStoredFromView(block, access->accessor.kind))
      readFrom(*view.overlay, first, last);
  });
}

std::string SharedArray::getUndefinedBytes() const {
  if (!storage && committed.origins.empty())
    return "";
  Staging bytes(committed.array.size);
  if (storage)
    std::copy_n(storage->origins.data(), bytes.size(), bytes.trackOrigins());
  else
    pending.read(0, bytes.size(), bytes, 0);
  bytes.dropUnusedOrigins();
  return sim::getUndefinedBytes(bytes);
}

ArrayOutcome SharedArray::getOutcome(const OriginTable &table) const {
  ArrayOutcome result = outcome;
  written.forEach([&](int64_t start, int64_t stop, bool) { result.written.emplace_back(start, stop); });

  const Array &array = committed.array;
  std::vector<bool> seen(size_t(1) << 8 * sizeof(Origin));
  std::set<std::pair<uint32_t, std::string>> causes;
  auto scan = [&](const Origin *origins, int64_t start, int64_t stop) {
    for (int64_t at = start; at < stop; ++at) {
      Origin origin = origins[at - start];
      if (!origin || origin == unwrittenOrigin || seen[origin] || (array.flags && array.flags[at] & NotAnOutput))
        continue;
      seen[origin] = true;
      const DeferredReport &deferred = table.get(origin);
      if (!causes.emplace(deferred.report->position.instruction, deferred.report->code).second)
        continue;
      result.undefined.push_back({deferred.resolve(), at});
      if (deferred.store)
        result.undefined.back().report.notes.push_back({"stored here", *deferred.store});
    }
  };
  if (storage)
    scan(storage->origins.data(), 0, array.size);
  for (const auto &[page, origins] : committed.origins)
    scan(origins.data(), page * pageBytes, std::min((page + 1) * pageBytes, array.size));
  return result;
}

} // namespace vpto::sim
