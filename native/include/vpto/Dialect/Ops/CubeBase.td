// The operands and field widths that the cube core's ops share with the instructions that they expand to.

#ifndef VPTO_DIALECT_OPS_CUBEBASE_TD
#define VPTO_DIALECT_OPS_CUBEBASE_TD

include "vpto/Dialect/Ops/DmaBase.td"

//===- Loads --------------------------------------------------------------===//

class FractalRanges<list<string> sourceStrides> {
  list<Range> all = [Bits<["n_value"], 16>, Bits<["d_value"], 21>, Bits<sourceStrides, 40>, Bits<["l2_cache_ctrl"], 4>];
}

class TableRanges<list<string> gaps> {
  list<Range> all = [Bits<["n_burst"], 12>, Bits<["len_burst"] # gaps, 16>];
}

// A rectangle of fractals in L1: its corner, its size, and the heights of the source and destination matrices.
defvar FractalBlock = ["m_start", "k_start", "m_step", "k_step", "src_stride", "dst_stride"];
defvar FractalBlockRanges = !listconcat([]<Range>, [
  Bits<["m_start", "k_start"], 16>, Range<["m_step", "k_step"], 1, 255>,
  Range<["src_stride", "dst_stride"], 1, 65535>]);

//===- Matrix multiplication ----------------------------------------------===//

def FloatPairs : Elements<[PTO_F4E1M2x2Type, PTO_F4E2M1x2Type], "f4E1M2x2 or f4E2M1x2">;
def MxElements : Elements<[F8E4M3FN, F8E5M2, FloatPairs], "f8E4M3FN, f8E5M2, f4E1M2x2 or f4E2M1x2">;

class Matrices<bit scaled> {
  dag values = !if(scaled, (ins Reads<BufferOf<PtrIn<L0A>, MxElements>>:$lhs,
                                Reads<BufferOf<PtrIn<L0B>, MxElements>>:$rhs),
                           (ins Reads<PtrIn<L0A>>:$lhs, Reads<PtrIn<L0B>>:$rhs));
}

// The operands that a matmul accumulates into or adds to its result.
class Addend<dag operands, list<Rule> typeRules = []> {
  dag values = operands;
  list<Rule> rules = typeRules;
}
def NoAddend : Addend<(ins Writes<PtrIn<L0C>>:$dst)>;
def Accumulated : Addend<(ins Arg<PtrIn<L0C>, "", [MemRead, MemWrite]>:$dst)>;
def Biased : Addend<(ins Writes<PtrIn<L0C>>:$dst, Reads<PtrIn<BiasTable>>:$bias), [SameElements<["dst", "bias"]>]>;

#endif // VPTO_DIALECT_OPS_CUBEBASE_TD
