// Matrix multiplication on the cube core.

#ifndef VPTO_DIALECT_OPS_MATMUL_TD
#define VPTO_DIALECT_OPS_MATMUL_TD

include "vpto/Dialect/Ops/DmaBase.td"

def MxElements : Elements<[F8E4M3FN, F8E5M2, PTO_F4E1M2x2Type, PTO_F4E2M1x2Type],
                          "f8E4M3FN, f8E5M2, f4E1M2x2 or f4E2M1x2">;

// The operands that a matmul accumulates into or adds to its result.
class Addend<dag operands, list<Rule> typeRules = []> {
  dag values = operands;
  list<Rule> rules = typeRules;
}
def NoAddend : Addend<(ins Writes<PtrIn<L0C>>:$dst)>;
def Accumulated : Addend<(ins Arg<PtrIn<L0C>, "", [MemRead, MemWrite]>:$dst)>;
def Biased : Addend<(ins Writes<PtrIn<L0C>>:$dst, Reads<PtrIn<BiasTable>>:$bias), [SameElements<["dst", "bias"]>]>;

class MatmulOp<string mnemonic, string doc, Addend addend, bit scaled = false>
    : PTO_Op<mnemonic, doc, [RunsOn<"M">],
             !con(!if(scaled, (ins Reads<BufferOf<PtrIn<L0A>, MxElements>>:$lhs,
                                   Reads<BufferOf<PtrIn<L0B>, MxElements>>:$rhs),
                              (ins Reads<PtrIn<L0A>>:$lhs, Reads<PtrIn<L0B>>:$rhs)),
                  addend.values, I64Operands<["m", "n", "k"]>.values,
                  (ins OptionalAttr<PTO_MadUnitFlagAttr>:$unit_flag_mode, UnitAttr:$disable_gemv,
                       OptionalAttr<PTO_MadSatModeAttr>:$sat_mode),
                  !if(scaled, (ins), (ins OptionalAttr<PTO_Tf32ModeAttr>:$tf32_mode)), (ins UnitAttr:$n_dir)),
             (outs),
             !listconcat(addend.rules, [Rule<"matmulTypes", ["getLhs()", "getRhs()", "getDst()", "getSatModeAttr()",
                                                         !if(scaled, "{}", "getTf32ModeAttr()")]>])> {
  let ranges = [Bits<["m", "n", "k"], 12>];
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
