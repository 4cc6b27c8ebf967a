// Loading the cube core's operands: from GM to L1, and from L1 to the L0 buffers and tables.

#ifndef VPTO_DIALECT_OPS_CUBELOAD_TD
#define VPTO_DIALECT_OPS_CUBELOAD_TD

include "vpto/Dialect/Ops/DmaBase.td"

//===- Into L1 ------------------------------------------------------------===//

def MteGmL1Op : LoopedCopyOp<"mte_gm_l1", "Copy bursts from GM to L1", "MTE2",
                             BufferIn<LenientGM>, BufferIn<NotGM<"L1">>>;

def CopyGmToCbufOp : CopyOp<"copy_gm_to_cbuf", "Copy bursts from GM to L1, as one instruction", "MTE2", Ptr, Ptr,
                            I64Operands<["n_burst", "len_burst", "src_stride", "dst_stride"]>.values>;

defvar MatrixShape = ["n_value", "d_value"];
defvar MatrixGroup = ["group_count", "dst_loop2_stride", "dst_loop3_stride", "dst_loop4_stride"];
defvar MatrixControl = ["l2_cache_ctrl", "smallc0_en"];

def MteGmL1FracOp : CopyOp<"mte_gm_l1_frac", "Copy matrices from GM to L1, into the fractal layout", "MTE2",
  BufferIn<LenientGM>, BufferIn<NotGM<"L1">>,
  !con(I64Operands<MatrixShape # ["src_inner_stride"] # MatrixGroup # ["l2_cache_ctrl"]>.values,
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

class MatrixLoadOp<string mnemonic, string doc, Memory to, list<string> shape, dag options = (ins)>
    : CopyOp<mnemonic, doc, "MTE1", BufferIn<L1>, BufferIn<to>,
             !con(I64Operands<shape # ["start_row", "start_col"]>.values, options),
             [SameBytes, NotNegative<["start_row", "start_col"]>]>;

defvar Transposable = (ins DefaultValuedAttr<BoolAttr, "false">:$transpose);

def MteL1L0aOp : MatrixLoadOp<"mte_l1_l0a", "Load the left matrix", L0A, ["m", "k"], Transposable>;
def MteL1L0bOp : MatrixLoadOp<"mte_l1_l0b", "Load the right matrix", L0B, ["k", "n"], Transposable>;
def MteL1L0aMxOp : MatrixLoadOp<"mte_l1_l0a_mx", "Load the scales of the left matrix", L0A, ["m", "k"]>;
def MteL1L0bMxOp : MatrixLoadOp<"mte_l1_l0b_mx", "Load the scales of the right matrix", L0B, ["k", "n"]>;

class RawMatrixLoadOp<string mnemonic, string doc>
    : CopyOp<mnemonic, doc, "MTE1", Ptr, Ptr,
             !con(I64Operands<["m_start", "k_start", "m_step", "k_step", "src_stride", "dst_stride"]>.values,
                  Transposable)>;

def LoadCbufToCaOp : RawMatrixLoadOp<"load_cbuf_to_ca", "Load fractals of the left matrix, as one instruction">;
def LoadCbufToCbOp : RawMatrixLoadOp<"load_cbuf_to_cb", "Load fractals of the right matrix, as one instruction">;

defvar BurstGaps = ["n_burst", "nburst_src_gap", "nburst_dst_gap"];

class TableLoadOp<string mnemonic, string doc, string pipe, Memory to, list<Rule> rules = []>
    : CopyOp<mnemonic, doc, pipe, BufferIn<L1>, BufferIn<to>, I64Operands<["len_burst"] # BurstGaps>.values, rules> {
  defvar syntax = BurstSyntax<["len_burst"], BurstGaps>;
  let assemblyFormat = syntax.values # syntax.types;
}

def MteL1BtOp : TableLoadOp<"mte_l1_bt", "Load the bias table", "MTE1", BiasTable, [Rule<"biasElements">]>;
def MteL1FbOp : TableLoadOp<"mte_l1_fb", "Load the scales of a writeback", "FIX", ScalingBuffer>;

#endif // VPTO_DIALECT_OPS_CUBELOAD_TD
