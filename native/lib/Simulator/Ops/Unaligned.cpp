// Unaligned loads and stores.
//
// The state of a load stream is an address in the block that it has prefetched. A store stream buffers its last partial
// block until it is flushed, so its state is those bytes and their destination.

#include "Table.h"
#include "VectorAccess.h"

namespace vpto::sim {

//===- Loads --------------------------------------------------------------===//

static bool inSameBlock(Pointer a, Pointer b) {
  return a.buffer && b.buffer && ((a.getAddress() ^ b.getAddress()) & -blockBytes) == 0;
}

static void load(Context &context) {
  const Instruction &op = context.op();
  Pointer pointer = context.pointer(0);
  int size = op.results[0].size();
  context.requireAligned(pointer, size);
  if (pointer.offset % blockBytes && !inSameBlock(context.vector(1).address, pointer))
    context.report("open-result", Severity::Warning,
                   {"`vldus` does not continue at the current address of its load stream"});
  context.read(pointer, vectorBytes, context.beginVector(0));
  bool hasIncrement = op.operands.size() > 2;
  Pointer advanced = pointer + (hasIncrement ? context.integer(2) * size : vectorBytes);
  context.beginVector(1).address = advanced;
  if (hasIncrement)
    context.setPointer(2, advanced);
}

//===- Stores. The stream is the first operand and the first result -------===//

static bool endsAt(const Vector &stream, Pointer pointer) {
  return stream.usedBytes > 0 && stream.address.getAddress() + stream.usedBytes == pointer.getAddress();
}

static void flush(Context &context, Pointer end) {
  const Vector &stream = context.vector(0);
  if (stream.usedBytes <= 0)
    return;
  if (!endsAt(stream, end))
    context.report("open-result", Severity::Warning,
                   {context.op().quoted(), " is not at the current address of its stream"});
  context.write(stream.address, stream.usedBytes, stream);
}

static void append(Context &context, Pointer pointer, const Bytes &value, int length) {
  const Vector &stream = context.vector(0);
  LocalBytes<blockBytes + vectorBytes> joined;
  int buffered = 0;
  if (endsAt(stream, pointer)) {
    pointer = stream.address;
    buffered = stream.usedBytes;
    joined.copy(0, stream, 0, buffered);
  } else {
    flush(context, pointer);
  }
  joined.copy(buffered, value, 0, length);
  int total = buffered + length, tail = std::min<int>(total, (pointer.offset + total) & (blockBytes - 1));
  if (total > tail)
    context.write(pointer, total - tail, joined);
  Vector &next = context.beginVector(0);
  next.copy(0, joined, total - tail, tail);
  next.usedBytes = tail;
  next.address = pointer + (total - tail);
}

static void storeLanes(Context &context) {
  // The count is of lanes, whatever the pointer's type.
  int64_t count = context.integer(1);
  const Value &value = context.op().operands[2];
  if (count < 0 || count > value.lanes())
    trap("invalid-operand", {"`vstus` stores 0 to ", value.lanes(), " elements, not ", count});
  append(context, context.pointer(3), context.vector(2), count * value.size());
  if (context.op().results.size() > 1)
    context.setPointer(1, context.pointer(3) + count * value.size());
}

static Action buildCompressedStore(const Instruction &op) {
  return [advances = op.getText("mode") == "POST_UPDATE"](Context &context) {
    const Vector &value = context.vector(1);
    if (value.usedBytes < 0) {
      context.report("open-result", Severity::Warning,
                     {"`vstur` stores an unspecified number of bytes, since its vector is not the result of a `vsqz`"});
      context.beginVector(0) = context.vector(0);
      return;
    }
    Pointer pointer = context.pointer(2) + context.special().streamOffset;
    if (advances)
      context.special().streamOffset += value.usedBytes;
    append(context, pointer, value, value.usedBytes);
  };
}

static void storeMask(Context &context) {
  int laneSize = context.op().operands[1].size(), length = blockBytes / laneSize;
  LocalBytes<blockBytes> packed;
  packMask(context.vector(1), laneSize, packed);
  append(context, context.pointer(2), packed, length);
  context.setPointer(1, context.pointer(2) + length);
}

static Action buildFlush(const Instruction &op) {
  return [addressing = Addressing(op, 1, op.operands[1].size())](Context &context) {
    flush(context, addressing.resolve(context));
  };
}

static Action buildRegisterStore(const Instruction &op) {
  constexpr int size = sizeof(uint32_t);
  return [addressing = Addressing(op, 0, op.mnemonic == "sprsti" ? size : 1)](Context &context) {
    LocalBytes<size> word;
    *word.data<uint32_t>() = context.special().streamOffset;
    Pointer pointer = addressing.resolve(context);
    context.requireAligned(pointer, size);
    context.write(pointer, size, word);
  };
}

void addUnalignedOps(OpTable &table) {
  table.addAction({"vldas"}, [](Context &context) { context.beginVector(0).address = context.pointer(0); });
  table.addAction({"vldus"}, &load);
  table.addAction({"init_align"}, [](Context &context) { context.beginVector(0).usedBytes = 0; });
  table.addAction({"vstus"}, &storeLanes);
  table.add({"vstur"}, buildCompressedStore);
  table.addAction({"pstu"}, &storeMask);
  table.add({"vstas"}, buildFlush);
  table.addAction({"vstar"},
                  [](Context &context) { flush(context, context.pointer(1) + context.special().streamOffset); });
  table.addAction({"sprclr"}, [](Context &context) { context.special().streamOffset = 0; });
  table.add({"sprsts", "sprsti"}, buildRegisterStore);
}

} // namespace vpto::sim
