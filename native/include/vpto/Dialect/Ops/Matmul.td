// Matrix multiplication on the cube core.

#ifndef VPTO_DIALECT_OPS_MATMUL_TD
#define VPTO_DIALECT_OPS_MATMUL_TD

include "vpto/Dialect/Ops/CubeBase.td"

class MatmulOp<string mnemonic, string doc, Addend addend, bit scaled = false>
    : PTO_Op<mnemonic, doc, [RunsOn<"M">],
             !con(Matrices<scaled>.values, addend.values, I64Operands<["m", "n", "k"]>.values,
                  (ins OptionalAttr<PTO_MadUnitFlagAttr>:$unit_flag_mode, UnitAttr:$disable_gemv,
                       OptionalAttr<PTO_MadSatModeAttr>:$sat_mode),
                  !if(scaled, (ins), (ins OptionalAttr<PTO_Tf32ModeAttr>:$tf32_mode)), (ins UnitAttr:$n_dir)),
             (outs),
             !listconcat(addend.rules, [Rule<"matmulTypes", ["getLhs()", "getRhs()", "getDst()", "getSatModeAttr()",
                                                         !if(scaled, "{}", "getTf32ModeAttr()")]>])> {
  let ranges = [Range<["m", "n", "k"], 1, 4095>];
  defvar operands = NamesIn<arguments>.operands;
  let assemblyFormat = Values<operands>.format #
    " (`unit_flag` `(` custom<Keyword>($unit_flag_mode)^ `)`)? (`disable_gemv` $disable_gemv^)?" #
    " `` custom<OptionalKeyword>($sat_mode)" #
    !if(scaled, "", " (`tf32_mode` `(` custom<Keyword>($tf32_mode)^ `)`)?") #
    " (`n_dir` $n_dir^)? attr-dict `:` " # Types<operands>.format;
}

def MadOp : MatmulOp<"mad", "Multiply two matrices", NoAddend>;
def MadAccOp : MatmulOp<"mad_acc", "Add a product to the accumulator", Accumulated>;
def MadBiasOp : MatmulOp<"mad_bias", "A product, plus a bias for each column", Biased>;
def MadMxOp : MatmulOp<"mad_mx", "Multiply two block-scaled matrices", NoAddend, true>;
def MadMxAccOp : MatmulOp<"mad_mx_acc", "Add a block-scaled product to the accumulator", Accumulated, true>;
def MadMxBiasOp : MatmulOp<"mad_mx_bias", "A block-scaled product, plus a bias for each column", Biased, true>;

#endif // VPTO_DIALECT_OPS_MATMUL_TD
