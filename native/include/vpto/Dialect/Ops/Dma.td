// Copies into and out of UB.

#ifndef VPTO_DIALECT_OPS_DMA_TD
#define VPTO_DIALECT_OPS_DMA_TD

include "vpto/Dialect/Ops/DmaBase.td"

// The fields of the copies between GM and UB. The manual gives lengths and burst counts 16 bits and padding counts 8,
// but ptoas packs 21 and 6. Only the first two loops of a copy run in hardware.
class GmStrides<list<string> names, int first = 0> : Bits<names, 40, first>;
class UbStrides<list<string> names, int first = 0> : Bits<names, 21, first>;
def BurstFields : Bits<["n_burst", "len_burst"], 21>;
def PaddingCounts : Bits<["left_padding_count", "right_padding_count"], 6>;
def HardwareLoopCounts : Bits<["loop_counts"], 21, 2>;

// The fields of the copies between UB and L1.
class L1Fields<list<string> gaps> { list<Range> all = [Bits<["n_burst"], 12>, Bits<["len_burst"] # gaps, 16>]; }

//===- Copies with explicit loop operands ---------------------------------===//

def MteGmUbOp : CopyOp<"mte_gm_ub", "Copy bursts from GM to UB, with padding", "MTE2",
  BufferIn<LenientGM>, BufferIn<LenientUB>,
  !con(I64Operands<["l2_cache_ctl", "len_burst"] # BurstStrides>.values, Loops,
       (ins Optional<PadScalar>:$pad_value, Optional<I64>:$left_padding_count, Optional<I64>:$right_padding_count)),
  [SameBytes, CompleteLoops,
   RuleOn<"completePadding", ["pad_value", "left_padding_count", "right_padding_count"]>], [AttrSizedOperandSegments]> {
  defvar syntax = LoopSyntax<["l2_cache_ctl", "len_burst"]>;
  let assemblyFormat = syntax.values # syntax.loops #
    "`` custom<Padding>($pad_value, $left_padding_count, $right_padding_count)" # syntax.types #
    " `` custom<LoopAndPaddingTypes>(" # syntax.loopTypes #
    ", type($pad_value), type($left_padding_count), type($right_padding_count))";
  let ranges = [Bits<["l2_cache_ctl"], 4>, BurstFields, GmStrides<["nburst_src_stride"]>,
                UbStrides<["nburst_dst_stride"]>, HardwareLoopCounts, GmStrides<["loop_src_strides"], 2>,
                UbStrides<["loop_dst_strides"], 2>, PaddingCounts];
}

def MteUbGmOp : CopyOp<"mte_ub_gm", "Copy bursts from UB to GM", "MTE3", BufferIn<UB>, BufferIn<GM>,
  !con(I64Operands<["len_burst"] # BurstStrides>.values, (ins Optional<I64>:$l2_cache_ctl), Loops),
  [SameBytes, CompleteLoops], [AttrSizedOperandSegments]> {
  defvar syntax = LoopSyntax<["len_burst"]>;
  let assemblyFormat = syntax.values # "(`l2_cache_ctl` `(` $l2_cache_ctl^ `)`)?" # syntax.loops # syntax.types #
    " `` custom<OptionalAndLoopTypes>(type($l2_cache_ctl), " # syntax.loopTypes # ")";
  let ranges = [Bits<["l2_cache_ctl"], 4>, BurstFields, UbStrides<["nburst_src_stride"]>,
                GmStrides<["nburst_dst_stride"]>, HardwareLoopCounts, UbStrides<["loop_src_strides"], 2>,
                GmStrides<["loop_dst_strides"], 2>];
}

let ranges = L1Fields<["nburst_src_stride", "nburst_dst_stride"]>.all in
def MteL1UbOp : LoopedCopyOp<"mte_l1_ub", "Copy bursts from L1 to UB", "MTE1", BufferIn<LenientL1>, BufferIn<UB>>;

defvar Blocks = ["n_burst", "len_burst", "src_stride", "dst_stride"];

class BlockCopyOp<string mnemonic, string doc, string pipe, Memory to>
    : CopyOp<mnemonic, doc, pipe, PtrIn<UB>, PtrIn<to>, I64Operands<Blocks>.values> {
  defvar syntax = BurstSyntax<["len_burst"], ["n_burst", "src_stride", "dst_stride"]>;
  let assemblyFormat = syntax.values # syntax.types;
}

let ranges = [Bits<Blocks, 16>] in
def MteUbUbOp : BlockCopyOp<"mte_ub_ub", "Copy 32-byte blocks within UB", "V", UB>;
let ranges = L1Fields<["src_stride", "dst_stride"]>.all in
def MteUbL1Op : BlockCopyOp<"mte_ub_l1", "Copy 32-byte blocks from UB to L1", "MTE3", LenientL1>;

//===- Single instructions ------------------------------------------------===//

def CopyGmToUbufOp : CopyOp<"copy_gm_to_ubuf", "Copy bursts from GM to UB, with the loop settings last set", "MTE2",
  BufferIn<LenientGM>, BufferIn<LenientUB>,
  !con(I64Operands<["sid", "n_burst", "len_burst", "left_padding_count", "right_padding_count"]>.values,
       (ins I1:$data_select_bit), I64Operands<["l2_cache_ctl", "gm_stride", "ub_stride"]>.values),
  [SameBytes], [ReadsControl]> {
  let ranges = [Bits<["sid", "l2_cache_ctl"], 4>, BurstFields, PaddingCounts, GmStrides<["gm_stride"]>,
                UbStrides<["ub_stride"]>];
}

def CopyUbufToGmOp : CopyOp<"copy_ubuf_to_gm", "Copy bursts from UB to GM, with the loop settings last set", "MTE3",
  BufferIn<LenientUB>, BufferIn<LenientGM>,
  I64Operands<["sid", "n_burst", "len_burst", "reserved", "burst_dst_stride", "burst_src_stride"]>.values,
  [SameBytes], [ReadsControl]> {
  let ranges = [Bits<["sid", "reserved"], 4>, BurstFields, GmStrides<["burst_dst_stride"]>,
                UbStrides<["burst_src_stride"]>];
}

class RawBlockCopyOp<string mnemonic, string doc, string pipe, Memory from, Memory to, list<Rule> rules = []>
    : CopyOp<mnemonic, doc, pipe, PtrIn<from>, PtrIn<to>, I64Operands<["sid"] # Blocks>.values, rules>;

let ranges = [Bits<Blocks, 16>] in
def CopyUbufToUbufOp : RawBlockCopyOp<"copy_ubuf_to_ubuf", "Copy 32-byte blocks within UB", "V", UB, UB>;

let ranges = !listconcat([Bits<["sid"], 4>], L1Fields<["src_stride", "dst_stride"]>.all) in {
  def CopyUbufToCbufOp : RawBlockCopyOp<"copy_ubuf_to_cbuf", "Copy 32-byte blocks from UB to L1", "MTE3",
                                        UB, LenientL1>;
  def CopyCbufToUbufOp : RawBlockCopyOp<"copy_cbuf_to_ubuf", "Copy blocks from L1 to UB", "MTE1",
                                        LenientL1, UB, [SameBytes]>;
}

//===- Loop settings ------------------------------------------------------===//

// The operands are the counts of the inner and outer loop, or the source and destination stride of one loop.
class LoopSettingOp<string mnemonic, string doc>
    : PTO_Op<mnemonic, doc, [WritesControl], (ins I64:$first, I64:$second)>;

let ranges = [Bits<["first", "second"], 21>] in {
  def SetLoopSizeOutToUbOp : LoopSettingOp<"set_loop_size_outtoub", "Set the loop counts of copies to UB">;
  def SetLoopSizeUbToOutOp : LoopSettingOp<"set_loop_size_ubtoout", "Set the loop counts of copies to GM">;
}
let ranges = [GmStrides<["first"]>, UbStrides<["second"]>] in {
  def SetLoop1StrideOutToUbOp : LoopSettingOp<"set_loop1_stride_outtoub", "Set the inner strides of copies to UB">;
  def SetLoop2StrideOutToUbOp : LoopSettingOp<"set_loop2_stride_outtoub", "Set the outer strides of copies to UB">;
}
let ranges = [UbStrides<["first"]>, GmStrides<["second"]>] in {
  def SetLoop1StrideUbToOutOp : LoopSettingOp<"set_loop1_stride_ubtoout", "Set the inner strides of copies to GM">;
  def SetLoop2StrideUbToOutOp : LoopSettingOp<"set_loop2_stride_ubtoout", "Set the outer strides of copies to GM">;
}

def SetMovPadValOp : PTO_Op<"set_mov_pad_val", "Set the padding value of copies to UB", [WritesControl],
                            (ins PadScalar:$value)>;

#endif // VPTO_DIALECT_OPS_DMA_TD
