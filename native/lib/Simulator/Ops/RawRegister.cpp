// The ops that set the registers of the cube core's machine instructions.

#include "Raw.h"
#include "Table.h"

namespace vpto::sim {

/// In the order of `CubeRegister`.
static constexpr const char *setters[cubeRegisterCount] = {"set_mte2_nz_para",  "set_quant_pre", "set_relu_alpha",
                                                           "set_fix_clip_relu", "set_fpc",       "set_loop3_para",
                                                           "set_channel_para"};

Word getRegister(Context &context, CubeRegister name) {
  const std::optional<uint64_t> &bits = context.config().cubeRegisters[unsigned(name)];
  if (!bits)
    trap("invalid-operand",
         {context.op().quoted(), " needs an earlier `", setters[unsigned(name)], "`, which this kernel has not run"});
  return {*bits};
}

/// Returns the word that an op writes. If it has two operands, the second holds the bits from 40 up.
static Word getWritten(const Context &context) {
  uint64_t high = context.op().operands.size() > 1 ? context.integer(1u) : 0;
  return {uint64_t(context.integer(0u)) | high << 40};
}

static Action setStrides(unsigned level) {
  return [level](Context &context) {
    Word word = getWritten(context);
    DmaLoop &loop = context.config().loopsToL1[level];
    loop.sourceStride = word.field(39, 0);
    loop.destinationStride = word.field(60, 40);
  };
}

static void setCounts(Context &context) {
  Word word = getWritten(context);
  context.config().loopsToL1[0].count = word.field(20, 0);
  context.config().loopsToL1[1].count = word.field(42, 21);
}

void addRawRegisterOps(OpTable &table) {
  for (unsigned number = 0; number < cubeRegisterCount; ++number)
    table.addAction({setters[number]},
                    [number](Context &context) { context.config().cubeRegisters[number] = getWritten(context).bits; });
  table.addAction({"set_loop1_stride_outtol1"}, setStrides(0));
  table.addAction({"set_loop2_stride_outtol1"}, setStrides(1));
  table.addAction({"set_loop_size_outtol1"}, &setCounts);
  // No op of VPTO sets the fields of a copy to L1 that would make it pad.
  table.addAction({"set_pad_val_outtol1"}, [](Context &) {});
}

} // namespace vpto::sim
