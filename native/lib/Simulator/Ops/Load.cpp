// Aligned loads and gathers of vectors and masks.

#include "Table.h"
#include "VectorAccess.h"

namespace vpto::sim {

//===- Distributions ------------------------------------------------------===//

namespace {

struct BlockOfBytes {
  uint64_t words[blockBytes / 8];
};

/// What a `vlds` reads.
class Source {
public:
  // The offset counts lanes, whatever the pointer's type.
  Source(const Instruction &op, int length) : addressing(op, 0, op.results[0].size()), length(length) {}

  void read(Context &context, Bytes &out) const {
    Pointer pointer = addressing.resolve(context);
    context.requireAligned(pointer, std::min(length, blockBytes));
    context.read(pointer, length, out, 0, Bounds::Lenient, getUsedLength(context));
  }

private:
  /// Returns the bytes that fill the vector up to the end of the last block with an active lane, if that is not all.
  std::optional<int64_t> getUsedLength(const Context &context) const {
    const std::optional<Value> &mask = context.op().useMask;
    int blocks = vectorBlocks;
    while (mask && length > blockBytes && blocks > 1 && !hasActiveLane(context.vector(*mask), blocks - 1))
      --blocks;
    return blocks < vectorBlocks ? std::optional(length * blocks / vectorBlocks) : std::nullopt;
  }

  Addressing addressing;
  int length;
};

} // namespace

/// Fills `result` with every `Stride`th element of `loaded` from `first` on, each zero-extended to a `Lane` and
/// repeated.
template <typename Item, typename Lane, int Stride, int Repeats>
static void distribute(const Bytes &loaded, int first, Vector &result) {
  const Item *items = loaded.data<Item>() + first;
#pragma omp simd
  for (int item = 0; item < lanesOf<Lane> / Repeats; ++item)
    for (int copy = 0; copy < Repeats; ++copy)
      result.lanes<Lane>()[item * Repeats + copy] = items[item * Stride];
  if (loaded.isDefined())
    return;
  Origin *origins = result.trackOrigins();
  for (int lane = 0; lane < lanesOf<Lane>; ++lane)
    std::memcpy(origins + lane * sizeof(Lane), loaded.getOrigins() + (first + lane / Repeats * Stride) * sizeof(Item),
                sizeof(Item) * sizeof(Origin));
}

static Action buildPlainLoad(const Instruction &op) {
  return [source = Source(op, vectorBytes)](Context &context) { source.read(context, context.beginVector(0)); };
}

template <typename Item, typename Lane = Item, int Stride = 1, int Repeats = 1>
static Action buildDistributedLoad(const Instruction &op) {
  constexpr int length = lanesOf<Lane> / Repeats * Stride * sizeof(Item);
  return Action::vectorised([source = Source(op, length)](Context &context) {
    LocalBytes<length> loaded;
    source.read(context, loaded);
    distribute<Item, Lane, Stride, Repeats>(loaded, 0, context.beginVector(0));
  });
}

/// Each element fills `Span` bytes.
template <typename Item, int Span>
constexpr auto buildRepeatingLoad = buildDistributedLoad<Item, Item, 1, Span / sizeof(Item)>;

static Action buildLoad(const Instruction &op) {
  static constexpr std::pair<std::string_view, Action (*)(const Instruction &)> builders[] = {
      {"NORM", buildPlainLoad},
      {"BRC_B8", buildRepeatingLoad<uint8_t, vectorBytes>},
      {"BRC_B16", buildRepeatingLoad<uint16_t, vectorBytes>},
      {"BRC_B32", buildRepeatingLoad<uint32_t, vectorBytes>},
      {"BRC_BLK", buildRepeatingLoad<BlockOfBytes, vectorBytes>},
      {"E2B_B16", buildRepeatingLoad<uint16_t, blockBytes>},
      {"E2B_B32", buildRepeatingLoad<uint32_t, blockBytes>},
      {"US_B8", buildRepeatingLoad<uint8_t, 2>},
      {"US_B16", buildRepeatingLoad<uint16_t, 4>},
      {"DS_B8", buildDistributedLoad<uint8_t, uint8_t, 2>},
      {"DS_B16", buildDistributedLoad<uint16_t, uint16_t, 2>},
      {"UNPK_B8", buildDistributedLoad<uint8_t, uint16_t>},
      {"UNPK_B16", buildDistributedLoad<uint16_t, uint32_t>},
      {"UNPK_B32", buildDistributedLoad<uint32_t, uint64_t>},
      {"UNPK4", buildDistributedLoad<uint8_t, uint32_t>},
  };
  std::string_view distribution = op.getText("dist", "NORM");
  for (auto [name, build] : builders)
    if (name == distribution)
      return build(op);
  notSimulated({"`", op.name, "` with `", distribution, "`, whose layout the manual does not specify,"});
}

template <typename Item>
static Action buildDeinterleavingLoad(const Instruction &op) {
  return Action::vectorised([addressing = Addressing(op, 0, op.results[0].size())](Context &context) {
    Pointer pointer = addressing.resolve(context);
    context.requireAligned(pointer);
    LocalBytes<2 * vectorBytes> loaded;
    context.read(pointer, loaded.size(), loaded);
    distribute<Item, Item, 2, 1>(loaded, 0, context.beginVector(0));
    distribute<Item, Item, 2, 1>(loaded, 1, context.beginVector(1));
  });
}

static Action buildPairLoad(const Instruction &op) {
  switch (getElementSize(op.getText("dist"), blockBytes)) {
  case 1:
    return buildDeinterleavingLoad<uint8_t>(op);
  case 2:
    return buildDeinterleavingLoad<uint16_t>(op);
  case 4:
    return buildDeinterleavingLoad<uint32_t>(op);
  default:
    return buildDeinterleavingLoad<BlockOfBytes>(op);
  }
}

static Action buildMaskLoad(const Instruction &op) {
  return [access = MaskAccess(op, 0)](Context &context) {
    LocalBytes<2 * blockBytes> loaded;
    context.read(access.resolve(context), access.length, loaded);
    Vector &mask = context.beginVector(0);
    for (int at = 0; at < vectorBytes; ++at) {
      int bit = at * access.length / blockBytes;
      mask.lanes<uint8_t>()[at] = loaded.data()[bit / 8] >> bit % 8 & 1;
      if (!loaded.isDefined())
        mask.addOrigin(at, 1, loaded.getOrigins()[bit / 8]);
    }
  };
}

//===- Gathers. What they do not load is zero -----------------------------===//

static void loadStridedBlocks(Context &context) {
  StridedBlocks blocks(context, 0);
  Vector &result = context.beginVector(0);
  result.clear();
  for (int block = 0, at = 0; block < vectorBlocks; ++block, at += blockBytes) {
    if (blocks.isAccessed(block))
      context.read(blocks[block], blockBytes, result, at);
    if (!blocks.mask.isDefined())
      result.addOrigin(at, blockBytes, blocks.mask.getOrigin(at, blockBytes));
  }
}

namespace {

/// Fills a vector in equal pieces. Lane `i` of the offsets and of the mask belongs to piece `i`.
struct Gather {
  void operator()(Context &context) const {
    Pointer base = context.pointer(0);
    const Vector &offsets = context.vector(1), &mask = context.vector(2);
    Vector &result = context.beginVector(0);
    result.clear();
    context.requireAligned(base, length);
    for (int lane = 0, at = 0; at < vectorBytes; ++lane, at += pieceSize) {
      if (isActive(mask, lane, laneSize)) {
        Pointer pointer = base + toBytes(getLane(offsets, lane, laneSize), unit);
        context.requireAligned(pointer, length);
        context.read(pointer, length, result, at);
        if (!offsets.isDefined())
          result.addOrigin(at, length, offsets.getOrigin(lane * laneSize, laneSize));
      }
      if (!mask.isDefined())
        result.addOrigin(at, pieceSize, mask.getOrigin(lane * laneSize, 1));
    }
  }

  /// In bytes. Each piece starts with `length` loaded bytes, and the offsets count `unit`s.
  int laneSize, pieceSize, length, unit;
};

} // namespace

static Action buildGather(const Instruction &op) {
  int size = op.results[0].size();
  // A gather of bytes has 128 lanes of 16 bits, even where the IR gives its offsets and its result 8-bit types.
  if (size == 1 || (size == 2 && op.operands[0].size() == 1))
    return Gather{2, 2, 1, 1};
  return Gather{size, size, size, size};
}

void addLoadOps(OpTable &table) {
  table.add({"vlds"}, buildLoad);
  table.add({"vldsx2"}, buildPairLoad);
  table.add({"plds", "pldi"}, buildMaskLoad);
  table.addAction({"vsldb"}, &loadStridedBlocks);
  table.add({"vgather2", "vgather2_bc"}, buildGather);
  table.addAction({"vgatherb"}, Gather{4, blockBytes, blockBytes, 1});
}

} // namespace vpto::sim
