// Base classes for the copy ops of the vector and cube cores.

#ifndef VPTO_DIALECT_OPS_DMABASE_TD
#define VPTO_DIALECT_OPS_DMABASE_TD

include "vpto/Dialect/OpBase.td"

class I64Operands<list<string> names> { dag values = !dag(ins, !listsplat(I64, !size(names)), names); }
class CopyEnds<Type from, Type to> { dag values = (ins Reads<from>:$source, Writes<to>:$destination); }

def SameBytes : RuleOn<"sameBytes", ["source", "destination"]>;

class CopyOp<string mnemonic, string doc, string pipe, Type from, Type to, dag options, list<Rule> rules = [],
             list<Trait> traits = []>
    : PTO_Op<mnemonic, doc, [RunsOn<pipe>] # traits, !con(CopyEnds<from, to>.values, options), (outs), rules>;

// `%source, %destination, %length nburst(%count, %step, %step)`, where `lead` ends with the length.
class BurstSyntax<list<string> lead, list<string> burst> {
  string values = Values<["source", "destination"] # lead>.format # " `nburst` `(` " # Values<burst>.format # " `)` ";
  string types = " attr-dict `:` " # Types<["source", "destination"] # lead # burst>.format;
}

defvar BurstStrides = ["n_burst", "nburst_src_stride", "nburst_dst_stride"];
defvar Loops = (ins Variadic<I64>:$loop_counts, Variadic<I64>:$loop_src_strides, Variadic<I64>:$loop_dst_strides);
class LoopSyntax<list<string> lead> : BurstSyntax<lead, BurstStrides> {
  string loops = " `` custom<Loops>($loop_counts, $loop_src_strides, $loop_dst_strides) ";
  string loopTypes = "type($loop_counts), type($loop_src_strides), type($loop_dst_strides)";
}
def CompleteLoops : Rule<"completeLoops", ["getLoopCounts()", "getLoopSrcStrides()", "getLoopDstStrides()"]>;

// Bursts, repeated by any number of `loop(%count, %step, %step)`, innermost first.
class LoopedCopyOp<string mnemonic, string doc, string pipe, Type from, Type to>
    : CopyOp<mnemonic, doc, pipe, from, to, !con(I64Operands<["len_burst"] # BurstStrides>.values, Loops),
             [SameBytes, CompleteLoops], [AttrSizedOperandSegments]> {
  defvar syntax = LoopSyntax<["len_burst"]>;
  let assemblyFormat = syntax.values # syntax.loops # syntax.types # " `` custom<LoopTypes>(" # syntax.loopTypes # ")";
}

#endif // VPTO_DIALECT_OPS_DMABASE_TD
