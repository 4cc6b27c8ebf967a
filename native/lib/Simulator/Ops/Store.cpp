// Aligned stores and scatters of vectors and masks.

#include "Table.h"
#include "VectorAccess.h"

namespace vpto::sim {

//===- vsts ---------------------------------------------------------------===//

/// Writes `kept` bytes of `packed` for each active lane. Returns false if there is none.
static bool writeRuns(Context &context, Pointer pointer, const Bytes &packed, const Vector &mask, int laneSize,
                      int kept) {
  LaneWords words(laneSize);
  // Returns the position of the first lane from `at` on whose mask bit is `bit`.
  auto find = [&](int at, bool bit) {
    for (; at < vectorBytes; at = (at | 7) + 1)
      if (uint64_t found = (words.active(mask, at / 8) ^ (bit ? 0 : -1)) >> at % 8 * 8)
        return at + __builtin_ctzll(found) / 8;
    return vectorBytes;
  };
  int stop = 0, shift = __builtin_ctz(laneSize) - __builtin_ctz(kept);
  for (int start; (start = find(stop, true)) < vectorBytes;) {
    stop = find(start, false);
    context.write(pointer + (start >> shift), (stop - start) >> shift, packed, start >> shift);
  }
  return stop;
}

[[gnu::noinline]] static bool writeActiveLanes(Context &context, Pointer pointer, const Bytes &packed,
                                               const Vector &mask, int laneSize, int kept) {
  if (mask.isDefined())
    return writeRuns(context, pointer, packed, mask, laneSize, kept);
  // If a lane's mask bit is undefined, its destination becomes undefined too.
  Vector merged, written = mask;
  merged.copy(0, packed, 0, vectorBytes / laneSize * kept);
  for (int lane = 0; lane < vectorBytes / laneSize; ++lane)
    if (Origin origin = mask.getOrigins()[lane * laneSize]) {
      merged.addOrigin(lane * kept, kept, origin);
      written.data()[lane * laneSize] = 1;
    }
  return writeRuns(context, pointer, merged, written, laneSize, kept);
}

template <typename Lane, typename Kept>
static void pack(const Vector &value, Bytes &packed) {
  Kept *items = packed.data<Kept>();
#pragma omp simd
  for (int lane = 0; lane < lanesOf<Lane>; ++lane)
    items[lane] = value.lanes<Lane>()[lane];
  if (value.isDefined())
    return;
  Origin *origins = packed.trackOrigins();
  for (int lane = 0; lane < lanesOf<Lane>; ++lane)
    std::memcpy(origins + lane * sizeof(Kept), value.getOrigins() + lane * sizeof(Lane), sizeof(Kept) * sizeof(Origin));
}

/// Stores each active lane, truncated to a `Kept`.
template <typename Lane, typename Kept = Lane>
static Action buildMaskedStore(Addressing addressing) {
  return Action::vectorised([addressing](Context &context) {
    constexpr int length = lanesOf<Lane> * sizeof(Kept);
    Pointer pointer = addressing.resolve(context);
    const Bytes *stored = &context.vector(0);
    const Vector &mask = context.vector(3);
    LocalBytes<length> packed;
    if constexpr (length < vectorBytes) {
      pack<Lane, Kept>(context.vector(0), packed);
      stored = &packed;
    }
    if (LaneWords(sizeof(Lane)).areAllActive(mask) && mask.isDefined())
      context.write(pointer, length, *stored);
    else if (!writeActiveLanes(context, pointer, *stored, mask, sizeof(Lane), sizeof(Kept)))
      return;
    context.requireAligned(pointer);
  });
}

static Action buildStore(const Instruction &op) {
  static constexpr struct {
    std::string_view family;
    int laneSize;
    Action (*build)(Addressing);
  } builders[] = {
      {"NORM", 1, buildMaskedStore<uint8_t>},          {"NORM", 2, buildMaskedStore<uint16_t>},
      {"NORM", 4, buildMaskedStore<uint32_t>},         {"NORM", 8, buildMaskedStore<uint64_t>},
      {"PK", 2, buildMaskedStore<uint16_t, uint8_t>},  {"PK", 4, buildMaskedStore<uint32_t, uint16_t>},
      {"PK", 8, buildMaskedStore<uint64_t, uint32_t>}, {"PK4", 4, buildMaskedStore<uint32_t, uint8_t>},
  };
  std::string_view distribution = op.getText("dist", "NORM"), family = distribution.substr(0, distribution.find('_'));
  int laneSize = getElementSize(distribution, op.operands[0].size());
  Addressing addressing(op, 1, op.operands[1].size());
  if (family == "1PT")
    // It stores the first lane, whatever the mask.
    return [addressing, laneSize](Context &context) {
      Pointer pointer = addressing.resolve(context);
      context.requireAligned(pointer, laneSize);
      context.write(pointer, laneSize, context.vector(0));
    };
  for (const auto &builder : builders)
    if (builder.family == family && builder.laneSize == laneSize)
      return builder.build(addressing);
  notSimulated({"`", op.name, "` with `", distribution, "`, which the hardware lacks,"});
}

//===- Other stores -------------------------------------------------------===//

/// It ignores its mask.
template <typename Lane>
static Action buildInterleavingStore(const Instruction &op) {
  return Action::vectorised([addressing = Addressing(op, 2, op.operands[0].size())](Context &context) {
    const Vector &low = context.vector(0), &high = context.vector(1);
    LocalBytes<2 * vectorBytes> both;
    Lane *items = both.data<Lane>();
#pragma omp simd
    for (int lane = 0; lane < lanesOf<Lane>; ++lane) {
      items[2 * lane] = low.lanes<Lane>()[lane];
      items[2 * lane + 1] = high.lanes<Lane>()[lane];
    }
    if (!low.isDefined() || !high.isDefined())
      for (int at = 0, size = sizeof(Lane); at < vectorBytes; at += size) {
        both.copy(2 * at, low, at, size);
        both.copy(2 * at + size, high, at, size);
      }
    Pointer pointer = addressing.resolve(context);
    context.requireAligned(pointer);
    context.write(pointer, both.size(), both);
  });
}

static Action buildPairStore(const Instruction &op) {
  switch (getElementSize(op.getText("dist"), 1)) {
  case 1:
    return buildInterleavingStore<uint8_t>(op);
  case 2:
    return buildInterleavingStore<uint16_t>(op);
  default:
    return buildInterleavingStore<uint32_t>(op);
  }
}

static Action buildMaskStore(const Instruction &op) {
  return [access = MaskAccess(op, 1)](Context &context) {
    LocalBytes<blockBytes> packed;
    packMask(context.vector(0), blockBytes / access.length, packed);
    context.write(access.resolve(context), access.length, packed);
  };
}

static void storeStridedBlocks(Context &context) {
  StridedBlocks blocks(context, 1);
  for (int block = 0; block < vectorBlocks; ++block)
    if (blocks.isAccessed(block))
      context.write(blocks[block], blockBytes, context.vector(0), block * blockBytes);
}

/// Of 8-bit lanes only every other one is stored, so the lanes that count are those of the offsets.
static void scatterLanes(Context &context) {
  const Vector &value = context.vector(0), &offsets = context.vector(2), &mask = context.vector(3);
  int size = context.op().operands[0].size(), laneSize = std::max(size, 2);
  Pointer base = context.pointer(1);
  context.requireAligned(base, size);

  struct Item {
    uint64_t offset, bits;
    int at;
  } items[vectorBytes / 2], *end = items;
  for (int lane = 0, at = 0; at < vectorBytes; ++lane, at += laneSize)
    if (isActive(mask, lane, laneSize))
      *end++ = {getLane(offsets, lane, laneSize), getLane(value, at / size, size), at};
  bool ascending =
      std::adjacent_find(items, end, [](const Item &a, const Item &b) { return a.offset >= b.offset; }) == end;

  Vector stored = value;
  Origin conflict = 0;
  for (const Item *item = items; item != end; ++item) {
    auto conflicts = [item](const Item &other) { return other.offset == item->offset && other.bits != item->bits; };
    if (!ascending && std::any_of(items, end, conflicts)) {
      conflict = conflict ? conflict : context.unspecified({"stores different values to the same address"});
      stored.addOrigin(item->at, size, conflict);
    }
    stored.addOrigin(item->at, size, std::max(offsets.getOrigin(item->at, laneSize), mask.getOrigin(item->at, 1)));
    context.write(base + item->offset * size, size, stored, item->at);
  }
}

void addStoreOps(OpTable &table) {
  table.add({"vsts"}, buildStore);
  table.add({"vstsx2"}, buildPairStore);
  table.add({"psts", "psti"}, buildMaskStore);
  table.addAction({"vsstb"}, &storeStridedBlocks);
  table.addAction({"vscatter"}, &scatterLanes);
}

} // namespace vpto::sim
