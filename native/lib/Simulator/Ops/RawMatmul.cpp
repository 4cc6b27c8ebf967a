// The machine instructions of matrix multiplication.

#include "Matmul.h"
#include "Raw.h"
#include "Table.h"

namespace vpto::sim {

/// hif8 and f8e4m3 share an instruction, which the control register switches.
static Element getOperandElement(Element declared, Word control) {
  if (declared != Element::F8E4M3 && declared != Element::HiF8)
    return declared;
  return control.bit(hif8Bit) ? Element::HiF8 : Element::F8E4M3;
}

static void multiply(Context &context) {
  const Instruction &op = context.op();
  Word xt = getWord(context, "xt"), control = getControl(context);
  Matmul matmul;
  matmul.m = xt.field(11, 0);
  matmul.k = xt.field(23, 12);
  matmul.n = xt.field(35, 24);
  if (!matmul.m || !matmul.k || !matmul.n)
    trap("operand-range", {op.quoted(), " has m = ", matmul.m, ", n = ", matmul.n, " and k = ", matmul.k,
                           ", but each must be from 1 to 4095"});
  matmul.left = context.pointer("lhs");
  matmul.right = context.pointer("rhs");
  matmul.destination = context.pointer("dst");
  matmul.isScaled = contains(op.mnemonic, "_mx");
  matmul.leftElement = op.operands[0].element;
  matmul.rightElement = op.operands[1].element;
  matmul.destinationElement = op.operands[2].element;
  if (!matmul.isScaled) {
    matmul.leftElement = getOperandElement(matmul.leftElement, control);
    matmul.rightElement = getOperandElement(matmul.rightElement, control);
  }
  matmul.disablesGemv = xt.bit(61);
  bool readsBias = xt.bit(62), startsAtZero = xt.bit(63);
  // The bias's address is the high half of the destination's, so an op that names none has address 0.
  if (readsBias && !startsAtZero)
    matmul.bias = op.hasOperand("bias") ? context.pointer("bias") : context.getPointerTo(Space::Bias, 0);
  matmul.accumulates = !readsBias && !startsAtZero;
  matmul.saturates = context.config().choosesSaturation && !control.bit(noSaturationBit);
  if (control.bit(tf32Bit) && matmul.leftElement == Element::F32)
    matmul.tf32Rounding = control.bit(tf32RoundsAwayBit) ? Rounding::NearestAway : Rounding::NearestEven;
  execute(context, matmul);
}

static void waitForUnitFlag(Context &context) {
  if (getWord(context, "xt").field(56, 55))
    context.orderPipes(Pipe::FIX, Pipe::M);
}

void addRawMatmulOps(OpTable &table) {
  OpTable::Names names = {"mad_raw", "mad_bias_raw", "mad_mx_raw", "mad_mx_bias_raw"};
  table.addAction(names, &multiply);
  table.setAtIssue(names, &waitForUnitFlag);
}

} // namespace vpto::sim
