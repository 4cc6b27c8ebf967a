// What the ops of every family share: their usual syntax, and a verifier made from a list of rules.

#ifndef VPTO_DIALECT_OPBASE_TD
#define VPTO_DIALECT_OPBASE_TD

include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "vpto/Dialect/Attributes.td"
include "vpto/Dialect/Constraints.td"
include "vpto/Dialect/Interfaces.td"

//===- Effects ------------------------------------------------------------===//

class Reads<TypeConstraint buffer> : Arg<buffer, "", [MemRead]>;
class Writes<TypeConstraint buffer> : Arg<buffer, "", [MemWrite]>;

def ReadsControl : MemoryEffects<[MemRead<ControlRegisters>]>;
def WritesControl : MemoryEffects<[MemWrite<ControlRegisters>]>;

//===- Rules --------------------------------------------------------------===//

// A rule relates the operands, results and attributes of one op. It calls the function of that name in Rules.h with
// the op and `arguments`, which are C++ expressions.
class Rule<string function, list<string> arguments = []> {
  string call = "rules::" # function # "(" # !interleave(["*this"] # arguments, ", ") # ")";
}

class Get<string name> { string cpp = "get" # CamelCase<name>.result # "()"; }
class Named<string name> { string cpp = "{\"" # name # "\", " # Get<name>.cpp # "}"; }
class Braced<list<string> items> { string cpp = "{" # !interleave(items, ", ") # "}"; }

// Rules that take the values of the given names, one by one or as a list.
class RuleOn<string function, list<string> names> : Rule<function, !foreach(name, names, Named<name>.cpp)>;
class RuleOnAll<string function, list<string> names>
    : Rule<function, [Braced<!foreach(name, names, Named<name>.cpp)>.cpp]>;

class SameType<list<string> names> : RuleOnAll<"sameType", names>;
class SameElements<list<string> names> : RuleOnAll<"sameElements", names>;
class SameWidth<string first, string second> : RuleOn<"sameWidth", [first, second]>;
class TwiceAsWide<string wide, string narrow> : RuleOn<"twiceAsWide", [wide, narrow]>;
class MaskFits<string vector> : RuleOn<"maskFits", ["mask", vector]>;
class ScalarFits<string scalar, string vector> : RuleOn<"scalarFits", [scalar, vector]>;
class ElementOf<string scalar, string container> : RuleOn<"elementOf", [scalar, container]>;
class IsConstant<string name> : RuleOn<"isConstant", [name]>;
class NotNegative<list<string> names> : RuleOnAll<"notNegative", names>;
class OneOf<string attribute, list<string> words>
    : Rule<"oneOf", ["\"" # attribute # "\"", Get<attribute>.cpp, "\"" # !interleave(words, ", ") # "\""]>;

//===- Syntax -------------------------------------------------------------===//

class Commas<list<string> items> { string format = !interleave(items, " `,` "); }
class Values<list<string> names> : Commas<!foreach(name, names, "$" # name)>;
class Types<list<string> names> : Commas<!foreach(name, names, "qualified(type($" # name # "))")>;

class IsOptional<Attr attribute> { bit result = !or(attribute.isOptional, !initialized(attribute.defaultValue)); }

class NamesIn<dag values> {
  list<string> all = !foreach(i, !range(!size(values)), !getdagname(values, i));
  list<string> operands = !filter(name, all, !not(!initialized(!getdagarg<Attr>(values, name))));
  list<string> required = !filter(name, all, !if(!initialized(!getdagarg<Attr>(values, name)),
                                                 !not(IsOptional<!getdagarg<Attr>(values, name)>.result), true));
}

// `%a, %b, "required" {optional = ...} : A, B -> R`, or `: R` where there is no operand.
class UsualSyntax<dag inputs, dag outputs> {
  defvar typeLists = !filter(types, [Types<NamesIn<inputs>.operands>.format, Types<NamesIn<outputs>.all>.format],
                             !not(!empty(types)));
  string signature = !if(!empty(typeLists), "", " `:` " # !interleave(typeLists, " `->` "));
  string format = Values<NamesIn<inputs>.required>.format # " attr-dict" # signature;
}

//===- Ops ----------------------------------------------------------------===//

class PTO_Op<string mnemonic, string meaning, list<Trait> traits, dag inputs, dag outputs = (outs),
             list<Rule> rules = []> : Op<PTO_Dialect, mnemonic, traits> {
  let summary = meaning;
  let arguments = inputs;
  let results = outputs;
  let assemblyFormat = UsualSyntax<inputs, outputs>.format;

  let hasVerifier = !not(!empty(rules));
  let extraClassDefinition = !if(!empty(rules), "",
    "::llvm::LogicalResult $cppClass::verify() { return ::llvm::success(" #
    !interleave(!foreach(rule, rules, "succeeded(" # rule.call # ")"), " && ") # "); }");
}

// An instruction of the vector unit.
class PTO_VectorUnitOp<string mnemonic, string meaning, list<Trait> traits, dag inputs, dag outputs = (outs),
                       list<Rule> rules = []>
    : PTO_Op<mnemonic, meaning, [RunsOn<"V">, NeedsVectorScope] # traits, inputs, outputs, rules>;

// One that touches registers alone.
class PTO_RegisterOp<string mnemonic, string meaning, dag inputs, dag outputs, list<Rule> rules = []>
    : PTO_VectorUnitOp<mnemonic, meaning, [Pure], inputs, outputs, rules>;

defvar Halves = ["LOWER", "HIGHER"];

#endif // VPTO_DIALECT_OPBASE_TD
