// Pointer arithmetic, and scalar loads and stores.

#include "Block.h"
#include "Table.h"

namespace vpto::sim {
namespace {

Action buildAdvance(const Instruction &op) {
  return [size = op.results[0].size()](Context &context) {
    context.setPointer(0, context.pointer(0) + toBytes(context.integer(1), size));
  };
}

Action buildCast(const Instruction &op) {
  Type source = op.operands[0], result = op.results[0];
  if (source.kind == Kind::Pointer && result.kind == Kind::Pointer)
    return [](Context &context) { context.setScalar(0, context.scalar(0)); };
  if (source.kind == Kind::Pointer)
    return [](Context &context) { context.setInteger(0, context.pointer(0).getAddress()); };
  if (result.kind != Kind::Pointer)
    notSimulated({op.quoted(), " between integers"});
  return [space = result.space, tile = op.findAttribute("vpto.bytes")](Context &context) {
    Pointer pointer = context.getPointerTo(space, context.integer(0));
    if (tile)
      pointer = context.getCore().block.memories.getTile(context.op(), pointer, tile->integer);
    context.setPointer(0, pointer);
  };
}

Action buildLoad(const Instruction &op) {
  Type type = op.results[0];
  if (type.kind != Kind::Scalar)
    notSimulated({op.quoted(), " of anything but a number"});
  return [element = type.element, size = type.size()](Context &context) {
    LocalBytes<sizeof(int64_t)> loaded;
    loaded.clear();
    context.requireAligned(context.pointer(0), size);
    context.read(context.pointer(0) + toBytes(context.integer(1), size), size, loaded, 0, Bounds::Strict);
    // A scalar may control branches and addresses, and is never loaded incidentally, so loading it is a use.
    if (Origin origin = loaded.getOrigin(0, size))
      context.reportUse(origin, "and the value is used as a scalar");
    if (isInteger(element))
      context.setInteger(0, *loaded.data<int64_t>());
    else
      context.setScalar(0, {*loaded.data<int64_t>()});
  };
}

Action buildStore(const Instruction &op) {
  bool isValueFirst = op.mnemonic == "st_dev";
  unsigned value = isValueFirst ? 0 : 2, pointer = isValueFirst;
  Type type = op.operands[value];
  if (type.kind != Kind::Scalar)
    notSimulated({op.quoted(), " of anything but a number"});
  return [=, size = type.size()](Context &context) {
    LocalBytes<sizeof(uint64_t)> stored;
    *stored.data<uint64_t>() = zeroExtend(context.integer(value), getBitWidth(type.element));
    context.requireAligned(context.pointer(pointer), size);
    context.write(context.pointer(pointer) + toBytes(context.integer(pointer + 1), size), size, stored);
  };
}

} // namespace

void addBufferOps(OpTable &table) {
  table.add({"addptr"}, buildAdvance);
  table.add({"castptr", "ptrtoint", "inttoptr"}, buildCast);
  table.add({"load_scalar", "load", "ld_dev"}, buildLoad);
  table.add({"store_scalar", "store", "st_dev"}, buildStore);
}

} // namespace vpto::sim
