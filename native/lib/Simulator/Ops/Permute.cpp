// Ops that fill a vector, or move lanes within and between registers.

#include "Lanewise.h"
#include "Table.h"

#include <algorithm>

namespace vpto::sim {

//===- Filling ------------------------------------------------------------===//

static Action buildBroadcast(const Instruction &op) {
  return [words = LaneWords(op.results[0].size())](Context &context) {
    LaneWords::fill(context.beginVector(0), [splat = words.splat(context.integer(0))](int) { return splat; });
  };
}

static Action buildDuplicate(const Instruction &op) {
  int size = op.results[0].size(), lane = op.getText("position") == "HIGHEST" ? op.results[0].lanes() - 1 : 0;
  bool fromVector = op.operands[0].kind == Kind::Vector;
  return Action::vectorised([=, words = LaneWords(size)](Context &context) {
    const Vector &mask = context.vector(1);
    Vector &result = context.beginVector(0);
    uint64_t splat = words.splat(fromVector ? getLane(context.vector(0), lane, size) : context.integer(0));
    words.map(result, mask, [splat] { return splat; });
    if (Origin origin = fromVector ? context.vector(0).getOrigin(lane * size, size) : 0) {
      Vector undefined;
      undefined.addOrigin(0, vectorBytes, origin);
      addLaneOrigins(result, size, mask, {&undefined});
    }
  });
}

/// Lane `i` of the result is `start + i * step`, computed in `Wide`.
template <typename Lane, typename Wide>
static Action countFrom(int step) {
  return [step](Context &context) {
    Wide start = bitCast<Lane>(Unsigned<sizeof(Lane)>(context.integer(0)));
    Lane *lanes = context.beginVector(0).lanes<Lane>();
    for (int lane = 0; lane < lanesOf<Lane>; ++lane)
      lanes[lane] = Lane(start + Wide(lane * step));
  };
}

static Action buildIota(const Instruction &op) {
  int step = op.getText("order") == "DESC" ? -1 : 1;
  Element element = op.results[0].element;
  if (isFloat(element))
    return element == Element::F16 ? countFrom<Half, float>(step) : countFrom<float, float>(step);
  return withLaneType(getSize(element), [&](auto type) { return countFrom<decltype(type), decltype(type)>(step); });
}

//===- Rearrangement ------------------------------------------------------===//

/// For masks too, in which all the bits of a lane move together.
static Action buildShuffle(const Instruction &op) {
  auto shuffle = contains(op.mnemonic, "dintlv") ? deinterleaveLanes : interleaveLanes;
  // An op with one result gives the half that `part` names.
  return [shuffle, size = op.results[0].size(), first = op.getText("part") == "HIGHER"](Context &context) {
    for (unsigned i = 0; i < context.op().results.size(); ++i)
      shuffle(context.beginVector(i), size, context.vector(0), context.vector(1), first + i);
  };
}

template <typename Lane>
static void selectByIndex(Context &context) {
  constexpr int size = sizeof(Lane), lanes = lanesOf<Lane>;
  const Vector &value = context.vector(0), &indices = context.vector(1);
  const Lane *sources = indices.lanes<Lane>();
  Vector &result = context.beginVector(0);
  for (int lane = 0; lane < lanes; ++lane)
    result.lanes<Lane>()[lane] = value.lanes<Lane>()[sources[lane] % lanes];
  if (!value.isDefined() || !indices.isDefined()) {
    for (int lane = 0; lane < lanes; ++lane) {
      Origin ofValue = value.getOrigin(sources[lane] % lanes * size, size);
      result.addOrigin(lane * size, size, std::max(ofValue, indices.getOrigin(lane * size, size)));
    }
  }
  auto isOutOfRange = [&](int lane) { return sources[lane] / lanes != 0; };
  markUnspecified(context, result, size, isOutOfRange, {"is given an index outside 0 to ", lanes - 1});
}

template <typename Lane>
static void compress(Context &context) {
  constexpr int size = sizeof(Lane);
  const Vector &value = context.vector(0), &mask = context.vector(1);
  Vector &result = context.beginVector(0);
  result.clear();
  int count = 0;
  // An undefined mask bit makes the position of every later lane undefined.
  Origin position = 0;
  for (int lane = 0; lane < lanesOf<Lane>; ++lane) {
    position = std::max(position, mask.getOrigin(lane * size, 1));
    if (!isActive(mask, lane, size))
      continue;
    result.lanes<Lane>()[count] = value.lanes<Lane>()[lane];
    if (Origin origin = std::max(position, value.getOrigin(lane * size, size)))
      result.addOrigin(count * size, size, origin);
    ++count;
  }
  result.usedBytes = count * size;
}

template <typename Lane>
static void countActive(Context &context) {
  constexpr int size = sizeof(Lane);
  const Vector &mask = context.vector(1);
  Vector &result = context.beginVector(0);
  Lane count = 0;
  Origin origin = 0;
  for (int lane = 0; lane < lanesOf<Lane>; ++lane) {
    result.lanes<Lane>()[lane] = count;
    if (origin)
      result.addOrigin(lane * size, size, origin);
    count += isActive(mask, lane, size);
    origin = std::max(origin, mask.getOrigin(lane * size, 1));
  }
}

static Action buildPack(const Instruction &op) {
  return [size = op.results[0].size(), upper = op.getText("part") == "HIGHER"](Context &context) {
    const Vector &value = context.vector(0), &zeros = getZeroVector();
    deinterleaveLanes(context.beginVector(0), size, upper ? zeros : value, upper ? value : zeros, false);
  };
}

static Action buildUnpack(const Instruction &op) {
  int size = op.operands[0].size();
  return [size, isSigned = op.mnemonic == "vsunpack", words = LaneWords(size)](Context &context) {
    const Vector &value = context.vector(0);
    // The upper half of each wide lane. It is undefined if the lower half is.
    Vector extension = value;
    uint64_t signs = isSigned ? words.signBits() : 0;
    LaneWords::fill(extension, [&](int word) {
      uint64_t negative = value.lanes<uint64_t>()[word] & signs;
      return (negative << 1) - (negative >> (8 * size - 1));
    });
    interleaveLanes(context.beginVector(0), size, value, extension, context.integer(1));
  };
}

void addPermuteOps(OpTable &table) {
  table.add({"vbr"}, buildBroadcast);
  table.add({"vdup"}, buildDuplicate);
  table.add({"vci"}, buildIota);
  table.add({"vintlv", "vdintlv", "vintlvv2", "vdintlvv2", "pintlv_b8", "pintlv_b16", "pintlv_b32", "pdintlv_b8",
             "pdintlv_b16", "pdintlv_b32"},
            buildShuffle);
  table.add({"vselr", "vselrv2"}, [](const Instruction &op) -> Action {
    return withLaneType(op.results[0].size(), [](auto type) { return &selectByIndex<decltype(type)>; });
  });
  table.add({"vsqz"}, [](const Instruction &op) -> Action {
    return withLaneType(op.results[0].size(), [](auto type) { return &compress<decltype(type)>; });
  });
  table.add({"vusqz"}, [](const Instruction &op) -> Action {
    return withLaneType(op.results[0].size(), [](auto type) { return &countActive<decltype(type)>; });
  });
  table.add({"vpack"}, buildPack);
  table.add({"vsunpack", "vzunpack"}, buildUnpack);
}

} // namespace vpto::sim
