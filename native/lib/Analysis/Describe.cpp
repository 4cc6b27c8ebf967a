#include "vpto/Analysis/Describe.h"

#include "vpto/Analysis/Accesses.h"
#include "vpto/Analysis/Marks.h"

namespace mlir::pto {

static void findUnwrittenParameters(func::FuncOp kernel, vpto::Facts &facts) {
  AddressAnalysis analysis;
  DenseSet<int64_t> written;
  DenseSet<unsigned> writtenAnywhere;
  kernel.walk([&](Operation *op) {
    for (const Access &access : getAccesses(op, analysis)) {
      const Root &root = access.start.root;
      if (access.writes && root.kind == Root::ParameterTile)
        written.insert(facts.arguments[cast<BlockArgument>(root.value).getArgNumber()].parameter);
      else if (access.writes && root.kind != Root::LocalTile)
        writtenAnywhere.insert(unsigned(access.space));
    }
  });
  for (vpto::Memory &memory : facts.memories)
    for (vpto::PlacedTile &tile : memory.tiles)
      tile.written = !tile.parameter || written.contains(*tile.parameter) || writtenAnywhere.contains(memory.space);
}

void describeKernel(func::FuncOp kernel, vpto::Facts &facts) {
  for (unsigned argument = 0; argument < kernel.getNumArguments(); ++argument) {
    auto number = [&](StringRef mark) { return marks::getNumber(kernel.getArgAttr(argument, mark)); };
    auto role = kernel.getArgAttrOfType<StringAttr>(argument, marks::role);
    facts.arguments.push_back(
        {number(marks::parameter).value_or(argument), role ? role.str() : "value", number(marks::axis)});
  }

  std::array<int64_t, getMaxEnumValForPipe() + 1> counts = {};
  kernel.walk([&](PipeOpInterface op) { ++counts[unsigned(getPipe(op))]; });
  for (auto [pipe, count] : llvm::enumerate(counts))
    if (count != 0)
      facts.pipes.emplace_back(getPipeName(Pipe(pipe)), count);
  findUnwrittenParameters(kernel, facts);
}

} // namespace mlir::pto
