// The cube core: loading matrices, multiplying them, and writing the product back.

#ifndef VPTO_DIALECT_OPS_CUBE_TD
#define VPTO_DIALECT_OPS_CUBE_TD

include "vpto/Dialect/Ops/DmaBase.td"

//===- Into L1 ------------------------------------------------------------===//

def MteGmL1Op : LoopedCopyOp<"mte_gm_l1", "Copy bursts from GM to L1", "MTE2", BufferIn<LooseGM>, BufferIn<NotGM<"L1">>>;

def CopyGmToCbufOp : CopyOp<"copy_gm_to_cbuf", "Copy bursts from GM to L1, as one instruction", "MTE2", Ptr, Ptr,
                            Counts<["n_burst", "len_burst", "src_stride", "dst_stride"]>.values>;

defvar MatrixShape = ["n_value", "d_value"];
defvar MatrixGroup = ["group_count", "dst_loop2_stride", "dst_loop3_stride", "dst_loop4_stride"];
defvar MatrixControl = ["l2_cache_ctrl", "smallc0_en"];

def MteGmL1FracOp : CopyOp<"mte_gm_l1_frac", "Copy matrices from GM to L1, into the fractal layout", "MTE2",
  BufferIn<LooseGM>, BufferIn<NotGM<"L1">>,
  !con(Counts<MatrixShape # ["src_inner_stride"] # MatrixGroup # ["l2_cache_ctrl"]>.values,
       (ins I1:$smallc0_en, Optional<I64>:$src_outer_stride, PTO_FractalModeAttr:$mode)),
  [SameBytes, NotNegative<MatrixGroup # ["src_inner_stride", "src_outer_stride"]>, Rule<"fractalLoad">]> {
  let assemblyFormat = Commas<[
    "$source", "$destination", "custom<Keyword>($mode)", "`shape` `(` " # Values<MatrixShape>.format # " `)`",
    "`src_layout` `(` $src_inner_stride (`,` $src_outer_stride^)? `)`",
    "`dst_group` `(` " # Values<MatrixGroup>.format # " `)`",
    "`ctrl` `(` " # Values<MatrixControl>.format # " `)` attr-dict `:` type($source)",
    "type($destination)", "custom<SameKeyword>(ref($mode))", "`shape` " # Types<MatrixShape>.format,
    "`src_layout` `(` type($src_inner_stride) (`,` type($src_outer_stride)^)? `)`",
    "`dst_group` " # Types<MatrixGroup>.format, "`ctrl` " # Types<MatrixControl>.format]>.format;
}

//===- Out of L1 ----------------------------------------------------------===//

class FactorLoadOp<string mnemonic, string meaning, Memory to, list<string> shape, dag options = (ins)>
    : CopyOp<mnemonic, meaning, "MTE1", BufferIn<L1>, BufferIn<to>,
             !con(Counts<shape # ["start_row", "start_col"]>.values, options),
             [SameBytes, NotNegative<["start_row", "start_col"]>]>;

defvar Transposable = (ins DefaultValuedAttr<BoolAttr, "false">:$transpose);

def MteL1L0aOp : FactorLoadOp<"mte_l1_l0a", "Load the left factor", L0A, ["m", "k"], Transposable>;
def MteL1L0bOp : FactorLoadOp<"mte_l1_l0b", "Load the right factor", L0B, ["k", "n"], Transposable>;
def MteL1L0aMxOp : FactorLoadOp<"mte_l1_l0a_mx", "Load the scales of the left factor", L0A, ["m", "k"]>;
def MteL1L0bMxOp : FactorLoadOp<"mte_l1_l0b_mx", "Load the scales of the right factor", L0B, ["k", "n"]>;

class RawFactorLoadOp<string mnemonic, string meaning>
    : CopyOp<mnemonic, meaning, "MTE1", Ptr, Ptr,
             !con(Counts<["m_start", "k_start", "m_step", "k_step", "src_stride", "dst_stride"]>.values, Transposable)>;

def LoadCbufToCaOp : RawFactorLoadOp<"load_cbuf_to_ca", "Load fractals of the left factor, as one instruction">;
def LoadCbufToCbOp : RawFactorLoadOp<"load_cbuf_to_cb", "Load fractals of the right factor, as one instruction">;

defvar BurstGaps = ["n_burst", "nburst_src_gap", "nburst_dst_gap"];

class TableLoadOp<string mnemonic, string meaning, string pipe, Memory to, list<Rule> rules = []>
    : CopyOp<mnemonic, meaning, pipe, BufferIn<L1>, BufferIn<to>, Counts<["len_burst"] # BurstGaps>.values, rules> {
  defvar syntax = BurstSyntax<["len_burst"], BurstGaps>;
  let assemblyFormat = syntax.values # syntax.types;
}

def MteL1BtOp : TableLoadOp<"mte_l1_bt", "Load the bias table", "MTE1", BiasTable, [Rule<"biasElements">]>;
def MteL1FbOp : TableLoadOp<"mte_l1_fb", "Load the scales of a write-back", "FIX", ScalingBuffer>;

//===- Multiplication -----------------------------------------------------===//

def MxElements : Elements<[F8E4M3FN, F8E5M2, PTO_F4E1M2x2Type, PTO_F4E2M1x2Type],
                          "f8E4M3FN, f8E5M2, f4E1M2x2 or f4E2M1x2">;

// What a product is added to.
class Addend<dag operands, list<Rule> agreement = []> {
  dag values = operands;
  list<Rule> rules = agreement;
}
def NoAddend : Addend<(ins Writes<PtrIn<L0C>>:$dst)>;
def Accumulated : Addend<(ins Arg<PtrIn<L0C>, "", [MemRead, MemWrite]>:$dst)>;
def Biased : Addend<(ins Writes<PtrIn<L0C>>:$dst, Reads<PtrIn<BiasTable>>:$bias), [SameElements<["dst", "bias"]>]>;

class MatmulOp<string mnemonic, string meaning, Addend addend, bit scaled = false>
    : PTO_Op<mnemonic, meaning, [RunsOn<"M">],
             !con(!if(scaled, (ins Reads<Holding<PtrIn<L0A>, MxElements>>:$lhs, Reads<Holding<PtrIn<L0B>, MxElements>>:$rhs),
                              (ins Reads<PtrIn<L0A>>:$lhs, Reads<PtrIn<L0B>>:$rhs)),
                  addend.values, Counts<["m", "n", "k"]>.values,
                  (ins OptionalAttr<PTO_MadUnitFlagAttr>:$unit_flag_mode, UnitAttr:$disable_gemv,
                       OptionalAttr<PTO_MadSatModeAttr>:$sat_mode),
                  !if(scaled, (ins), (ins OptionalAttr<PTO_Tf32ModeAttr>:$tf32_mode)), (ins UnitAttr:$n_dir)),
             (outs),
             !listconcat(addend.rules, [Rule<"product", ["getLhs()", "getRhs()", "getDst()", "getSatModeAttr()",
                                                         !if(scaled, "{}", "getTf32ModeAttr()")]>])> {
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

//===- Write-back ---------------------------------------------------------===//

// One number, or a pointer to one for each column.
def Scale : AnyTypeOf<[Floats, Holding<PtrIn<ScalingBuffer>, Floats>],
                      "f16, bf16 or f32, or a pointer to them in the scaling buffer">;

defvar Atomic = (ins OptionalAttr<PTO_AtomicTypeAttr>:$atomic_type, OptionalAttr<PTO_AtomicKindAttr>:$atomic_op);

// The operands in `own` are those that only one destination takes.
class WriteBackOp<string mnemonic, string meaning, Memory to, dag own, dag attributes, list<Rule> rules = []>
    : CopyOp<mnemonic, meaning, "FIX", BufferIn<L0C>, BufferIn<to>,
             !con(Counts<["m", "n", "src_stride", "dst_stride"]>.values,
                  (ins Reads<Optional<Scale>>:$pre_quant, Reads<Optional<Scale>>:$pre_relu,
                       Optional<AnyScalar>:$clip_value),
                  own,
                  (ins Optional<I64>:$split, Optional<I64>:$loop0_src_stride, Optional<I64>:$loop3_count,
                       Optional<I64>:$loop3_src_stride, Optional<I64>:$loop3_dst_stride),
                  attributes,
                  (ins OptionalAttr<PTO_StoreLayoutAttr>:$mode, OptionalAttr<PTO_StoreUnitFlagAttr>:$unit_flag,
                       OptionalAttr<PTO_QuantModeAttr>:$pre_quant_mode, OptionalAttr<PTO_ReluModeAttr>:$pre_relu_mode,
                       OptionalAttr<PTO_StoreSatModeAttr>:$sat_mode)),
             [Rule<"quantization">, Rule<"activation">, Rule<"clipping">, Rule<"storeLayout">] # rules,
             [AttrSizedOperandSegments, WriteBackOpInterface]> {
  let assemblyFormat = ?;
  let hasCustomAssemblyFormat = 1;
}

def MteL0cL1Op : WriteBackOp<"mte_l0c_l1", "Write the accumulator to L1", L1, (ins), (ins)>;
def MteL0cGmOp : WriteBackOp<"mte_l0c_gm", "Write the accumulator to GM", GM, (ins I64:$sid, I64:$l2_cache_ctrl),
                             Atomic, [Rule<"wholeAtomic">]>;
def MteL0cUbOp : WriteBackOp<"mte_l0c_ub", "Write the accumulator to the UB of one vector core, or of both", UB,
                             (ins Optional<I64>:$sub_blockid), (ins PTO_UbSplitAttr:$dst_mode), [Rule<"ubSplit">]>;

#endif // VPTO_DIALECT_OPS_CUBE_TD
