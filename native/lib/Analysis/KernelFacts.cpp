#include "vpto/Analysis/KernelFacts.h"

#include "vpto/Analysis/LoweringAttrs.h"
#include "vpto/Analysis/MemoryAccess.h"

namespace mlir::pto {

static void findUnwrittenParameters(func::FuncOp kernel, vpto::Facts &facts) {
  AddressAnalysis analysis;
  DenseSet<int64_t> writtenParameters;
  DenseSet<StringRef> clobberedSpaces;
  kernel.walk([&](Operation *op) {
    for (const MemoryAccess &access : getMemoryAccesses(op, analysis)) {
      const BaseObject &base = access.start.base;
      if (access.writes && base.kind == BaseObject::ParameterTile)
        writtenParameters.insert(facts.arguments[cast<BlockArgument>(base.value).getArgNumber()].parameter);
      else if (access.writes && base.kind != BaseObject::LocalTile)
        clobberedSpaces.insert(getMemoryName(access.space));
    }
  });
  for (vpto::Memory &memory : facts.memories)
    for (vpto::PlacedTile &tile : memory.tiles)
      tile.written =
          !tile.parameter || writtenParameters.contains(*tile.parameter) || clobberedSpaces.contains(memory.space);
}

void collectKernelFacts(func::FuncOp kernel, vpto::Facts &facts) {
  for (unsigned argument = 0; argument < kernel.getNumArguments(); ++argument) {
    auto getIntegerAttr = [&](StringRef name) { return attrs::getInteger(kernel.getArgAttr(argument, name)); };
    auto role = kernel.getArgAttrOfType<StringAttr>(argument, attrs::role);
    facts.arguments.push_back({getIntegerAttr(attrs::parameter).value_or(argument), role ? role.str() : "value",
                               getIntegerAttr(attrs::axis)});
  }

  std::array<int64_t, getMaxEnumValForPipe() + 1> counts = {};
  kernel.walk([&](PipeOpInterface op) { ++counts[unsigned(getPipe(op))]; });
  for (auto [pipe, count] : llvm::enumerate(counts))
    if (count != 0)
      facts.pipes.emplace_back(getPipeName(Pipe(pipe)), count);
  findUnwrittenParameters(kernel, facts);
}

} // namespace mlir::pto
