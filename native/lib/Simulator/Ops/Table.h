// The table of simulated ops, and the interface for defining one.
//
// Each op has a *builder*, which inspects the op's types and attributes once and returns its action. A builder may
// trap, as for a variant that is not simulated; the run then stops if it reaches that op.
//
// The module is verified, and every operand and result has a known kind and element type. The values of operands are
// untrusted, except that those with `ranges` in ODS are within them.

#ifndef VPTO_LIB_SIMULATOR_OPS_TABLE_H
#define VPTO_LIB_SIMULATOR_OPS_TABLE_H

#include "Context.h"

#include <map>

#include <functional>

namespace vpto::sim {

struct OpDefinition {
  std::function<Action(const Instruction &)> build;
  /// For an op that is issued to another pipe: what the scalar pipe does as it issues the op, such as the register
  /// writes that ptoas puts around it. The op itself sees the configuration registers as they were before.
  Action atIssue;
};

class OpTable {
public:
  using Names = std::initializer_list<std::string_view>;

  /// A name that does not start with `arith.` or `builtin.` is in the `pto` dialect.
  void add(Names names, const std::function<Action(const Instruction &)> &build);
  /// For ops that have nothing to prepare.
  void addAction(Names names, const Action &action);
  void setAtIssue(Names names, const Action &action);

  static const std::map<std::string, OpDefinition> &get();

private:
  std::map<std::string, OpDefinition> definitions;
};

/// Whether the op is part of a barrier between blocks.
bool isBarrierOp(const Instruction &op);

// One for each file in this folder. Table.cpp calls them.
void addArithmeticOps(OpTable &table);
void addBufferOps(OpTable &table);
void addConversionOps(OpTable &table);
void addCubeLoadOps(OpTable &table);
void addDebugOps(OpTable &table);
void addDmaOps(OpTable &table);
void addLoadOps(OpTable &table);
void addMaskOps(OpTable &table);
void addMatmulOps(OpTable &table);
void addPermuteOps(OpTable &table);
void addRawLoadOps(OpTable &table);
void addRawMatmulOps(OpTable &table);
void addRawRegisterOps(OpTable &table);
void addRawWritebackOps(OpTable &table);
void addReductionOps(OpTable &table);
void addScalarOps(OpTable &table);
void addSortOps(OpTable &table);
void addStoreOps(OpTable &table);
void addSyncOps(OpTable &table);
void addSystemOps(OpTable &table);
void addUnalignedOps(OpTable &table);
void addWritebackOps(OpTable &table);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_TABLE_H
