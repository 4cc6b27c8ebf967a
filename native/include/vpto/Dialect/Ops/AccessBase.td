// Base classes for the vector unit's loads and stores.

#ifndef VPTO_DIALECT_OPS_ACCESSBASE_TD
#define VPTO_DIALECT_OPS_ACCESSBASE_TD

include "vpto/Dialect/OpBase.td"

// With this result, the access is at the base, which then advances by the offset.
defvar UpdatedBase = (outs Optional<Buffer>:$updated_base);

// The default syntax, followed by the type of `updated_base` if the op has that result.
class PostUpdateSyntax<dag inputs, dag outputs> {
  string format = DefaultSyntax<inputs, outputs>.format # " (`" # !if(!empty(outputs), "->", ",") #
                  "` type($updated_base)^)?";
}

// `%buffer[%offset]` in place of `%buffer, %offset`.
class Indexed<string syntax> { string format = !subst("`,` $offset", "`[` $offset `]`", syntax); }

// An access that may also return its buffer operand, `base`, advanced by the offset.
class PostUpdateOp<string mnemonic, string doc, string base, dag inputs, dag outputs, list<Rule> rules,
                   list<Trait> effects = []>
    : PTO_VectorUnitOp<mnemonic, doc, effects, inputs, !con(outputs, UpdatedBase),
                       !listconcat([SameType<[base, "updated_base"]>], rules)> {
  let assemblyFormat = PostUpdateSyntax<inputs, outputs>.format;
}

class IndexedOp<string mnemonic, string doc, string base, dag inputs, dag outputs, list<Rule> rules,
                list<Trait> effects = []>
    : PostUpdateOp<mnemonic, doc, base, inputs, outputs, rules, effects> {
  let assemblyFormat = Indexed<PostUpdateSyntax<inputs, outputs>.format>.format;
}

#endif // VPTO_DIALECT_OPS_ACCESSBASE_TD
