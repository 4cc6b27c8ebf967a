// Ops whose region runs on a particular unit or core.

#ifndef VPTO_DIALECT_OPS_SCOPE_TD
#define VPTO_DIALECT_OPS_SCOPE_TD

include "vpto/Dialect/OpBase.td"

// An op whose single block runs once and has no results.
class ScopeOp<string mnemonic, string doc, list<Trait> traits = [], dag inputs = (ins)>
    : PTO_Op<mnemonic, doc, [SingleBlock, NoTerminator, RecursiveMemoryEffects] # traits, inputs, (outs),
             [Rule<"bodyTakesOperands">]> {
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "$body attr-dict";
}

def VecScopeOp : ScopeOp<"vecscope", "One launch of the vector unit", [IsVectorScope]>;

def StrictVecScopeOp : ScopeOp<"strict_vecscope", "A vector scope that sees only the values that it is given",
                               [IsVectorScope, IsolatedFromAbove], (ins Variadic<AnyType>:$captures)> {
  let assemblyFormat = "`(` $captures `)` $body attr-dict `:` functional-type($captures, results)";
}

def SectionCubeOp : ScopeOp<"section.cube", "The cube core's part of a mixed kernel">;
def SectionVectorOp : ScopeOp<"section.vector", "The vector cores' part of a mixed kernel">;

#endif // VPTO_DIALECT_OPS_SCOPE_TD
