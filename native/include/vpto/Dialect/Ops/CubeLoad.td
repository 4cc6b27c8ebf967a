// Loading the cube core's operands: from GM to L1, and from L1 to the L0 buffers and tables.

#ifndef VPTO_DIALECT_OPS_CUBELOAD_TD
#define VPTO_DIALECT_OPS_CUBELOAD_TD

include "vpto/Dialect/Ops/CubeBase.td"

//===- Into L1 ------------------------------------------------------------===//

def MteGmL1Op : LoopedCopyOp<"mte_gm_l1", "Copy bursts from GM to L1", "MTE2",
                             BufferIn<LenientGM>, BufferIn<NotGM<"L1">>> {
  // The hardware runs two loops, and ptoas computes the addresses of any others.
  let ranges = [Bits<["len_burst", "n_burst", "nburst_dst_stride"], 21>, Bits<["nburst_src_stride"], 40>,
                Bits<["loop_counts", "loop_dst_strides"], 21, 2>, Bits<["loop_src_strides"], 40, 2>];
}

def CopyGmToCbufOp : CopyOp<"copy_gm_to_cbuf", "Copy bursts from GM to L1, as one instruction", "MTE2", Ptr, Ptr,
                            I64Operands<["n_burst", "len_burst", "src_stride", "dst_stride"]>.values> {
  let ranges = [Bits<["n_burst", "len_burst", "dst_stride"], 21>, Bits<["src_stride"], 40>];
}

defvar MatrixShape = ["n_value", "d_value"];
defvar MatrixGroup = ["group_count", "dst_loop2_stride", "dst_loop3_stride", "dst_loop4_stride"];
defvar MatrixControl = ["l2_cache_ctrl", "smallc0_en"];

def MteGmL1FracOp : CopyOp<"mte_gm_l1_frac", "Copy matrices from GM to L1, into the fractal layout", "MTE2",
  BufferIn<LenientGM>, BufferIn<NotGM<"L1">>,
  !con(I64Operands<MatrixShape # ["src_inner_stride"] # MatrixGroup # ["l2_cache_ctrl"]>.values,
       (ins I1:$smallc0_en, Optional<I64>:$src_outer_stride, PTO_FractalModeAttr:$mode)),
  [SameBytes, NotNegative<MatrixGroup # ["src_inner_stride", "src_outer_stride"]>, Rule<"fractalLoad">]> {
  let ranges = FractalRanges<["src_inner_stride", "src_outer_stride"]>.all # [Bits<MatrixGroup, 16>];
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

// Each has two overloads. One takes a shape, and the position of its first block in the source. The other, from ptoas
// 0.60, takes the six operands of the instruction, as `block` names them. It reuses the four operands of the first and
// adds two `strides`, because ptoas 0.49 could not read the generic syntax of an op with operand segments.
class MatrixLoadOp<string mnemonic, string doc, Memory to, list<string> shape, list<string> block, dag options = (ins)>
    : CopyOp<mnemonic, doc, "MTE1", BufferIn<L1>, BufferIn<to>,
             !con(I64Operands<shape # ["start_row", "start_col"]>.values, (ins Variadic<I64>:$strides), options),
             [SameBytes, Rule<"matrixLoad", [Listed<block>.cpp]>]> {
  defvar shared = shape # ["start_row", "start_col"];
  let ranges = [Bits<shared # ["strides"], 16>];
  let assemblyFormat = "$source `,` $destination `,` custom<LoadOperands>(" #
    !interleave(!foreach(name, shared # ["strides"], "$" # name), ", ") # ", \"\\\"" #
    !interleave(shared # block, " ") # "\\\"\") attr-dict `:` " # Types<["source", "destination"] # shared>.format #
    " (`,` type($strides)^)?";
}

defvar ScaleBlock = ["x_start", "y_start", "x_step", "y_step", "src_stride", "dst_stride"];
defvar Transposable = (ins DefaultValuedAttr<BoolAttr, "false">:$transpose);

def MteL1L0aOp : MatrixLoadOp<"mte_l1_l0a", "Load the left matrix", L0A, ["m", "k"], FractalBlock, Transposable>;
def MteL1L0bOp : MatrixLoadOp<"mte_l1_l0b", "Load the right matrix", L0B, ["k", "n"], FractalBlock, Transposable>;
def MteL1L0aMxOp : MatrixLoadOp<"mte_l1_l0a_mx", "Load the scales of the left matrix", L0A, ["m", "k"], ScaleBlock>;
def MteL1L0bMxOp : MatrixLoadOp<"mte_l1_l0b_mx", "Load the scales of the right matrix", L0B, ["k", "n"], ScaleBlock>;

class RawMatrixLoadOp<string mnemonic, string doc>
    : CopyOp<mnemonic, doc, "MTE1", Ptr, Ptr, !con(I64Operands<FractalBlock>.values, Transposable)> {
  let ranges = FractalBlockRanges;
}

def LoadCbufToCaOp : RawMatrixLoadOp<"load_cbuf_to_ca", "Load fractals of the left matrix, as one instruction">;
def LoadCbufToCbOp : RawMatrixLoadOp<"load_cbuf_to_cb", "Load fractals of the right matrix, as one instruction">;

defvar BurstGaps = ["n_burst", "nburst_src_gap", "nburst_dst_gap"];

class TableLoadOp<string mnemonic, string doc, string pipe, Memory to, list<Rule> rules = []>
    : CopyOp<mnemonic, doc, pipe, BufferIn<L1>, BufferIn<to>, I64Operands<["len_burst"] # BurstGaps>.values, rules> {
  let ranges = TableRanges<!tail(BurstGaps)>.all;
  defvar syntax = BurstSyntax<["len_burst"], BurstGaps>;
  let assemblyFormat = syntax.values # syntax.types;
}

def MteL1BtOp : TableLoadOp<"mte_l1_bt", "Load the bias table", "MTE1", BiasTable, [Rule<"biasElements">]>;
def MteL1FbOp : TableLoadOp<"mte_l1_fb", "Load the scales of a writeback", "FIX", ScalingBuffer>;

#endif // VPTO_DIALECT_OPS_CUBELOAD_TD
