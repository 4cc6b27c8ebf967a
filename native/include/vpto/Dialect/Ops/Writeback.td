// Writing the cube core's accumulator back to L1, GM or UB.

#ifndef VPTO_DIALECT_OPS_WRITEBACK_TD
#define VPTO_DIALECT_OPS_WRITEBACK_TD

include "vpto/Dialect/Ops/DmaBase.td"

// One number, or a pointer to one for each column.
def Scale : AnyTypeOf<[Floats, BufferOf<PtrIn<ScalingBuffer>, Floats>],
                      "f16, bf16 or f32, or a pointer to them in the scaling buffer">;

// `no_convert` ignores its operand, and takes these too.
def ScaleOrIgnored : AnyTypeOf<[AnySignlessInteger, AnyFloat, PtrIn<ScalingBuffer>],
                               "a number, or a pointer into the scaling buffer">;

defvar WritebackRanges = !listconcat([]<Range>, [
  Bits<["n"], 12>, Bits<["m", "src_stride", "loop0_src_stride", "loop3_count", "loop3_src_stride"], 16>,
  Bits<["dst_stride", "loop3_dst_stride"], 32>, Bits<["split"], 1>]);

defvar Atomic = (ins OptionalAttr<PTO_AtomicTypeAttr>:$atomic_type, OptionalAttr<PTO_AtomicKindAttr>:$atomic_op);

// `own` and `attributes` are the operands and attributes that are specific to the destination.
class WritebackOp<string mnemonic, string doc, Memory to, dag own, dag attributes, list<Rule> rules = []>
    : CopyOp<mnemonic, doc, "FIX", BufferIn<L0C>, BufferIn<to>,
             !con(I64Operands<["m", "n", "src_stride", "dst_stride"]>.values,
                  (ins Reads<Optional<ScaleOrIgnored>>:$pre_quant, Reads<Optional<Scale>>:$pre_relu,
                       Optional<AnyScalar>:$clip_value),
                  own,
                  (ins Optional<I64>:$split, Optional<I64>:$loop0_src_stride, Optional<I64>:$loop3_count,
                       Optional<I64>:$loop3_src_stride, Optional<I64>:$loop3_dst_stride),
                  attributes,
                  (ins OptionalAttr<PTO_StoreLayoutAttr>:$mode, OptionalAttr<PTO_StoreUnitFlagAttr>:$unit_flag,
                       OptionalAttr<PTO_QuantModeAttr>:$pre_quant_mode, OptionalAttr<PTO_ReluModeAttr>:$pre_relu_mode,
                       OptionalAttr<PTO_StoreSatModeAttr>:$sat_mode)),
             [Rule<"quantization">, Rule<"activation">, Rule<"clipping">, Rule<"storeLayout">] # rules,
             [AttrSizedOperandSegments, WritebackOpInterface]> {
  let ranges = WritebackRanges;
  let assemblyFormat = ?;
  let hasCustomAssemblyFormat = 1;
}

def MteL0cL1Op : WritebackOp<"mte_l0c_l1", "Write the accumulator to L1", L1, (ins), (ins)>;
def MteL0cGmOp : WritebackOp<"mte_l0c_gm", "Write the accumulator to GM", GM, (ins I64:$sid, I64:$l2_cache_ctrl),
                             Atomic, [Rule<"completeAtomic">]> {
  let ranges = WritebackRanges # [Bits<["sid", "l2_cache_ctrl"], 4>];
}
def MteL0cUbOp : WritebackOp<"mte_l0c_ub", "Write the accumulator to the UB of one vector core, or of both", UB,
                             (ins Optional<I64>:$sub_blockid), (ins PTO_UbSplitAttr:$dst_mode), [Rule<"ubSplit">]>;

#endif // VPTO_DIALECT_OPS_WRITEBACK_TD
