// The cube core's machine instructions, which ptoas expands the ops of the other cube families to. The language has no
// calls for them. Most take their sizes and modes packed into words, or from registers that earlier ops set.

#ifndef VPTO_DIALECT_OPS_CUBERAW_TD
#define VPTO_DIALECT_OPS_CUBERAW_TD

include "vpto/Dialect/Ops/CubeBase.td"

//===- Registers ----------------------------------------------------------===//

class SetCubeRegisterOp<string mnemonic, string doc, list<string> words = ["value"]>
    : PTO_Op<mnemonic, doc, [WritesControl], I64Operands<words>.values>;

def SetLoop1StrideOuttol1Op : SetCubeRegisterOp<"set_loop1_stride_outtol1", "Set the inner loop of copies to L1">;
def SetLoop2StrideOuttol1Op : SetCubeRegisterOp<"set_loop2_stride_outtol1", "Set the outer loop of copies to L1">;
def SetLoopSizeOuttol1Op : SetCubeRegisterOp<"set_loop_size_outtol1", "Set the loop counts of copies to L1">;
def SetPadValOuttol1Op : SetCubeRegisterOp<"set_pad_val_outtol1", "Set the padding of copies to L1">;
def SetMte2NzParaOp : SetCubeRegisterOp<"set_mte2_nz_para", "Set the destination layout of fractal loads">;
def SetQuantPreOp : SetCubeRegisterOp<"set_quant_pre", "Set the scale of writebacks">;
def SetReluAlphaOp : SetCubeRegisterOp<"set_relu_alpha", "Set the ReLU slope of writebacks">;
def SetFixClipReluOp : SetCubeRegisterOp<"set_fix_clip_relu", "Set the limit that writebacks clip at">;
def SetFpcOp : SetCubeRegisterOp<"set_fpc", "Set the addresses of the scale and slope tables of writebacks">;
def SetLoop3ParaOp : SetCubeRegisterOp<"set_loop3_para", "Set the outer loop of writebacks", ["first", "second"]>;
def SetChannelParaOp
    : SetCubeRegisterOp<"set_channel_para", "Set the row step of transposing writebacks", ["first", "second"]>;

//===- Into L1 ------------------------------------------------------------===//

class RawFractalLoadOp<string mnemonic, string doc>
    : CopyOp<mnemonic, doc, "MTE2", Ptr, Ptr,
             !con(I64Operands<["sid", "loop1_src_stride", "l2_cache_ctrl", "n_value", "d_value",
                               "loop4_src_stride"]>.values, (ins I1:$smallc0_en)), [], [ReadsControl]> {
  let ranges = FractalRanges<["loop1_src_stride", "loop4_src_stride"]>.all # [Bits<["sid"], 4>];
}

def CopyGmToCbufMultiNd2nzOp : RawFractalLoadOp<"copy_gm_to_cbuf_multi_nd2nz", "Load row-major matrices as fractals">;
def CopyGmToCbufMultiDn2nzOp
    : RawFractalLoadOp<"copy_gm_to_cbuf_multi_dn2nz", "Load column-major matrices as fractals">;

defvar FillCounts = ["repeat_times", "block_num_32b", "dst_gap_32b"];

class FillOp<string mnemonic, string doc, dag start, list<Rule> rules>
    : PTO_Op<mnemonic, doc, [RunsOn<"MTE2">],
             !con(start, (ins I32:$raw_value), I64Operands<FillCounts>.values, (ins I64Attr:$fill_word_bits)), (outs),
             rules> {
  defvar names = NamesIn<arguments>.operands;
  let assemblyFormat = Values<names>.format # " attr-dict `:` " # Types<names>.format;
}

// Whether the fill starts at an offset, or through a pointer to words of its width.
class FillRule<string offset>
    : Rule<"fill", ["getDst()", offset, "getFillWordBits()", "getOperands().take_back(3)"]>;

def RawFillL1Op : FillOp<"raw_fill_l1", "Fill blocks of L1 with a bit pattern, from an offset",
                         (ins Writes<BufferIn<L1>>:$dst, I64:$byte_offset), [FillRule<"getByteOffset()">]>;
def CreateCbufMatrixOp : FillOp<"create_cbuf_matrix", "Fill blocks of L1 with a bit pattern",
                                (ins Writes<PtrIn<L1>>:$dst), [FillRule<"Value()">]>;

//===- Out of L1 ----------------------------------------------------------===//

class RawTableLoadOp<string mnemonic, string doc, string pipe, dag options = (ins)>
    : CopyOp<mnemonic, doc, pipe, Ptr, Ptr,
             !con(options, I64Operands<["n_burst", "len_burst", "source_gap", "dst_gap"]>.values)> {
  let ranges = TableRanges<["source_gap", "dst_gap"]>.all;
}

def CopyCbufToBtOp : RawTableLoadOp<"copy_cbuf_to_bt", "Load the bias table", "MTE1", (ins I1:$conv_control)>;
def CopyCbufToFbufOp : RawTableLoadOp<"copy_cbuf_to_fbuf", "Load the scaling buffer", "FIX">;

class RawPairLoadOp<string mnemonic, string doc, Memory to>
    : CopyOp<mnemonic, doc, "MTE1", BufferOf<PtrIn<L1>, FloatPairs>, PtrIn<to>,
             I64Operands<FractalBlock # ["transpose"]>.values, [SameElements<["source", "destination"]>]> {
  let ranges = FractalBlockRanges # [Bits<["transpose"], 1>];
}

def LoadCbufToCaS4Op : RawPairLoadOp<"load_cbuf_to_ca_s4", "Load fractals of a 4-bit left matrix", L0A>;
def LoadCbufToCbS4Op : RawPairLoadOp<"load_cbuf_to_cb_s4", "Load fractals of a 4-bit right matrix", L0B>;

// Despite its type, the destination is an address in a separate buffer of scales, so no effect names it.
class RawScaleLoadOp<string mnemonic, string doc, Memory to>
    : PTO_Op<mnemonic, doc, [RunsOn<"MTE1">, MemoryEffects<[MemWrite]>],
             !con((ins Reads<PtrIn<L1>>:$source, PtrIn<to>:$destination),
                  I64Operands<["x_start_position", "y_start_position", "x_step", "y_step", "src_stride",
                               "dst_stride"]>.values), (outs), [SameBytes]> {
  let ranges = [Bits<["x_start_position", "y_start_position", "src_stride", "dst_stride"], 16>,
                Bits<["x_step", "y_step"], 8>];
}

def LoadCbufToCaMxOp : RawScaleLoadOp<"load_cbuf_to_ca_mx", "Load blocks of the left matrix's scales", L0A>;
def LoadCbufToCbMxOp : RawScaleLoadOp<"load_cbuf_to_cb_mx", "Load blocks of the right matrix's scales", L0B>;

//===- Matrix multiplication and writeback --------------------------------===//

// A bit of `xt` decides whether it accumulates, so it cannot be said to read `dst`.
class RawMatmulOp<string mnemonic, string doc, Addend addend, bit scaled = false>
    : PTO_Op<mnemonic, doc, [RunsOn<"M">, ReadsControl], !con(Matrices<scaled>.values, addend.values, (ins I64:$xt)),
             (outs), addend.rules>;

def MadRawOp : RawMatmulOp<"mad_raw", "Multiply two matrices", NoAddend>;
def MadBiasRawOp : RawMatmulOp<"mad_bias_raw", "A product, plus a bias for each column", Biased>;
def MadMxRawOp : RawMatmulOp<"mad_mx_raw", "Multiply two block-scaled matrices", NoAddend, true>;
def MadMxBiasRawOp : RawMatmulOp<"mad_mx_bias_raw", "A block-scaled product, plus a bias", Biased, true>;

class RawWritebackOp<string mnemonic, string doc, list<string> words = ["config0", "config1"]>
    : CopyOp<mnemonic, doc, "FIX", Ptr, Ptr, I64Operands<words>.values, [], [ReadsControl]>;

def CopyMatrixCcToGmOp : RawWritebackOp<"copy_matrix_cc_to_gm", "Write the accumulator to GM", ["xm", "xt"]>;
def CopyMatrixCcToCbufOp : RawWritebackOp<"copy_matrix_cc_to_cbuf", "Write the accumulator to L1">;
def CopyMatrixCcToUbOp : RawWritebackOp<"copy_matrix_cc_to_ub", "Write the accumulator to UB">;

#endif // VPTO_DIALECT_OPS_CUBERAW_TD
