// Regions that say which unit runs their ops.

#ifndef VPTO_DIALECT_OPS_SCOPE_TD
#define VPTO_DIALECT_OPS_SCOPE_TD

include "vpto/Dialect/OpBase.td"

// Its one block runs once, and gives no result.
class ScopeOp<string mnemonic, string meaning, list<Trait> traits = [], dag inputs = (ins)>
    : PTO_Op<mnemonic, meaning, [SingleBlock, NoTerminator, RecursiveMemoryEffects] # traits, inputs, (outs),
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
