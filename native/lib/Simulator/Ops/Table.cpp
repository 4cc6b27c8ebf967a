#include "Table.h"

namespace vpto::sim {

static std::string getFullName(std::string_view name) {
  bool hasDialect = startsWith(name, "arith.") || startsWith(name, "builtin.") || startsWith(name, "math.");
  return concat({hasDialect ? "" : "pto.", name});
}

void OpTable::add(Names names, const std::function<Action(const Instruction &)> &build) {
  for (std::string_view name : names)
    definitions[getFullName(name)].build = build;
}

void OpTable::addAction(Names names, const Action &action) {
  add(names, [action](const Instruction &) { return action; });
}

void OpTable::setAtIssue(Names names, const Action &action) {
  for (std::string_view name : names)
    definitions[getFullName(name)].atIssue = action;
}

const std::map<std::string, OpDefinition> &OpTable::get() {
  static const OpTable table = [] {
    OpTable table;
    addArithmeticOps(table);
    addBufferOps(table);
    addConversionOps(table);
    addCubeLoadOps(table);
    addDebugOps(table);
    addDmaOps(table);
    addLoadOps(table);
    addMaskOps(table);
    addMatmulOps(table);
    addPermuteOps(table);
    addRawLoadOps(table);
    addRawMatmulOps(table);
    addRawRegisterOps(table);
    addRawWritebackOps(table);
    addReductionOps(table);
    addScalarOps(table);
    addSortOps(table);
    addStoreOps(table);
    addSyncOps(table);
    addSystemOps(table);
    addUnalignedOps(table);
    addWritebackOps(table);
    return table;
  }();
  return table.definitions;
}

} // namespace vpto::sim
