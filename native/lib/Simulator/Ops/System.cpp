// Ops that read the core's ID, access its control register, and stop it.

#include "Table.h"

namespace vpto::sim {

/// Adds a `set_atomic_*` op for each setting of a field of the control register.
template <typename Names>
static void addAtomicSettings(OpTable &table, const Names &settings, int shift, int64_t mask) {
  for (size_t value = 0; value < settings.size(); ++value)
    table.addAction({concat({"set_atomic_", settings[value]})}, [=](Context &context) {
      context.config().control = (context.config().control & ~(mask << shift)) | value << shift;
    });
}

void addSystemOps(OpTable &table) {
  constexpr std::pair<const char *, int64_t CoreId::*> ids[] = {{"get_block_idx", &CoreId::block},
                                                                {"get_block_num", &CoreId::blocks},
                                                                {"get_subblock_idx", &CoreId::subblock},
                                                                {"get_subblock_num", &CoreId::subblocks}};
  for (auto [name, field] : ids)
    table.addAction({name}, [field = field](Context &context) { context.setInteger(0, context.getCoreId().*field); });

  table.addAction({"trap"}, [](Context &) { trap("assertion-failed", {"the kernel reached a `trap`"}); });

  table.addAction({"get_ctrl"}, [](Context &context) { context.setInteger(0, context.config().control); });
  table.add({"set_ctrl"}, [](const Instruction &op) -> Action {
    return [choosesSaturation = op.hasAttribute("vpto.chooses_saturation")](Context &context) {
      context.config().control = context.integer(0);
      context.config().choosesSaturation = choosesSaturation;
    };
  });
  addAtomicSettings(table, atomicTypeNames, atomicTypeShift, 7);
  addAtomicSettings(table, atomicKindNames, atomicKindShift, 3);

  table.add({"sbitset0", "sbitset1"}, [](const Instruction &op) -> Action {
    return [sets = op.mnemonic == "sbitset1"](Context &context) {
      uint64_t word = context.integer(0), bit = uint64_t(1) << (context.integer(1) & 63);
      context.setInteger(0, sets ? word | bit : word & ~bit);
    };
  });
}

} // namespace vpto::sim
