// The machine instructions that write the accumulator back.

#include "Formats.h"
#include "Raw.h"
#include "Table.h"
#include "Writeback.h"

namespace vpto::sim {

/// By the number that the instruction has for each.
static constexpr std::array quantizationModes = {
    "no_convert",
    "f32_f16",
    "qf322hif8_pre_vec",
    "qf322hif8_pre_scalar",
    "qf322hif8_pre_hybrid_vec",
    "qf322hif8_pre_hybrid_scalar",
    "deqs32_int_vec",
    "deqs32_int_scalar",
    "req8_vec",
    "req8_scalar",
    "deqf16_vec",
    "deqf16_scalar",
    "qf322fp8_pre_vec",
    "qf322fp8_pre_scalar",
    "qf322f32_pre_vec",
    "qf322f32_pre_scalar",
    "f32_bf16",
    "qf162b8_pre_vec",
    "qf162b8_pre_scalar",
    "qf162s4_pre_vec",
    "qf162s4_pre_scalar",
    "req4_vec",
    "req4_scalar",
    "qf322b8_pre_vec",
    "qf322b8_pre_scalar",
    "qf322s4_pre_vec",
    "qf322s4_pre_scalar",
    "deqs16_vec",
    "deqs16_scalar",
    "qf162s16_pre_vec",
    "qf162s16_pre_scalar",
    "qf322f16_pre_vec",
    "qf322f16_pre_scalar",
    "qf322bf16_pre_vec",
    "qf322bf16_pre_scalar",
    "qs322bf16_pre_vec",
    "qs322bf16_pre_scalar",
};

enum ReluMode { NoRelu, NormalRelu, ScalarRelu, VectorRelu };

/// The two words of the instruction. The first has the sizes, and the second the modes.
static Word getSizes(const Context &context) { return {uint64_t(context.integer(2u))}; }
static Word getModes(const Context &context) { return {uint64_t(context.integer(3u))}; }

static void decodeLayout(Context &context, Word modes, Writeback &writeback) {
  bool isRowMajor = modes.bit(43), isColumnMajor = modes.bit(62);
  if (isRowMajor && isColumnMajor)
    trap("invalid-operand", {context.op().quoted(), " selects both nz2nd and nz2dn"});
  if (!isRowMajor && !isColumnMajor) {
    writeback.layout = Writeback::Layout::Fractal;
    writeback.splitsChannels = modes.bit(42);
    return;
  }
  Word loop3 = getRegister(context, CubeRegister::Loop3);
  writeback.repeats = loop3.field(15, 0);
  writeback.repeatSourceStride = loop3.field(31, 16);
  writeback.repeatDestinationStride = loop3.field(63, 32);
  if (isColumnMajor) {
    writeback.layout = Writeback::Layout::ColumnMajor;
    writeback.rowStep = getRegister(context, CubeRegister::Channel).field(63, 48);
  }
}

static void decodeQuantization(Context &context, Word modes, Writeback &writeback) {
  size_t number = modes.field(29, 29) << 5 | modes.field(38, 34);
  if (number >= quantizationModes.size())
    notSimulated({context.op().quoted(), " with the quantisation mode ", number});
  std::string_view mode = quantizationModes[number];
  writeback.quantization = parseQuantization(context.op(), mode);
  if (endsWith(mode, "_vec")) {
    int64_t offset = getRegister(context, CubeRegister::TableAddresses).field(15, 8) * 128;
    writeback.scale.table = context.getPointerTo(Space::Scaling, offset);
  } else if (writeback.quantization.isScaled) {
    writeback.scale.word = getRegister(context, CubeRegister::Scale).bits;
  }
}

static void decodeActivation(Context &context, Word modes, Writeback &writeback) {
  switch (int64_t mode = modes.field(41, 39)) {
  case NoRelu:
    return;
  case NormalRelu:
    writeback.activation = Writeback::Activation::Relu;
    return;
  case ScalarRelu:
    writeback.slope.word = getRegister(context, CubeRegister::Slope).bits;
    break;
  case VectorRelu: {
    int64_t offset = getRegister(context, CubeRegister::TableAddresses).field(7, 0) * 64;
    writeback.slope.table = context.getPointerTo(Space::Scaling, slopeBankAddress + offset);
    break;
  }
  default:
    notSimulated({context.op().quoted(), " with the ReLU mode ", mode});
  }
  writeback.activation = Writeback::Activation::LeakyRelu;
}

/// The limit has 16 bits, in the format of the values that are written.
static double decodeClip(Context &context, const Writeback &writeback) {
  int64_t bits = getRegister(context, CubeRegister::Clip).field(15, 0);
  if (writeback.quantization.written == Element::F16 || writeback.destinationElement == Element::F16)
    return decode(bits, Element::F16);
  return writeback.destinationElement == Element::U8 ? bits : signExtend(bits, 16);
}

static void decodeVectorCores(Context &context, Word modes, Writeback &writeback) {
  constexpr Writeback::Split splits[] = {Writeback::Split::None, Writeback::Split::Rows, Writeback::Split::Columns};
  size_t mode = modes.field(17, 16);
  if (mode >= std::size(splits))
    notSimulated({context.op().quoted(), " with the destination mode ", mode});
  writeback.split = splits[mode];
  writeback.subblock = modes.bit(18);
}

static Writeback::Saturation decodeSaturation(Word control) {
  if (control.bit(noSaturationBit))
    return Writeback::Saturation::Off;
  return control.bit(preservesNaNBit) ? Writeback::Saturation::PreserveNaN : Writeback::Saturation::On;
}

static void writeBack(Context &context) {
  const Instruction &op = context.op();
  Word sizes = getSizes(context), modes = getModes(context);
  Writeback writeback;
  writeback.source = context.pointer("source");
  writeback.destination = context.pointer("destination");
  writeback.sourceElement = op.operands[0].element;
  writeback.destinationElement = op.operands[1].element;
  writeback.n = sizes.field(15, 4);
  writeback.m = sizes.field(31, 16);
  writeback.destinationStride = sizes.field(63, 32);
  writeback.sourceStride = modes.field(15, 0);
  decodeLayout(context, modes, writeback);
  decodeQuantization(context, modes, writeback);
  decodeActivation(context, modes, writeback);
  if (modes.field(31, 30))
    writeback.clip = decodeClip(context, writeback);
  if (endsWith(op.mnemonic, "_ub"))
    decodeVectorCores(context, modes, writeback);
  if (context.config().choosesSaturation)
    writeback.saturation = decodeSaturation(getControl(context));
  execute(context, writeback);
}

static void waitForUnitFlag(Context &context) {
  if (getModes(context).field(33, 32))
    context.orderPipes(Pipe::M, Pipe::FIX);
}

void addRawWritebackOps(OpTable &table) {
  OpTable::Names names = {"copy_matrix_cc_to_gm", "copy_matrix_cc_to_cbuf", "copy_matrix_cc_to_ub"};
  table.addAction(names, &writeBack);
  table.setAtIssue(names, &waitForUnitFlag);
}

} // namespace vpto::sim
