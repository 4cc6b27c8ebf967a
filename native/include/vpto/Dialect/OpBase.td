// Base classes for all op families: a default assembly format, and a verifier built from a list of rules.
// scripts/generate derives the Python front end's view of each op from these records.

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
class Listed<list<string> words> { string cpp = "\"" # !interleave(words, ", ") # "\""; }
class Braced<list<string> items> { string cpp = "{" # !interleave(items, ", ") # "}"; }

// Rules that take named operands or results, as separate arguments or as one list.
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

// The values that a string or enum attribute may have. `value` is a C++ expression for the attribute as a string.
class OneOf<string name, list<string> allowed, string value = Get<name>.cpp>
    : Rule<"oneOf", ["\"" # name # "\"", value, Listed<allowed>.cpp]> {
  string attribute = name;
  list<string> words = allowed;
}

//===- Operand ranges -----------------------------------------------------===//

// The values that these integer operands may have, both ends included. ptoas packs operands into the fields of a
// register without a check, so any other value runs as a different one, and may spill into the next field.
// A range is not a verifier rule, since the op may be unreachable: `pto-check-operands` and the simulator enforce it.
// For a variadic operand it applies to the `first` values, or to all of them if that is 0.
class Range<list<string> names, int lowest, int highest, int first = 0> {
  list<string> operands = names;
  int min = lowest;
  int max = highest;
  int count = first;
  string cpp = !interleave(!foreach(name, names, "addBounds(all, \"" # name # "\", " # Get<name>.cpp # ", " #
                                                 lowest # ", " # highest # ", " # first # ");"), " ");
}

// An unsigned field, and a two's complement one.
class Bits<list<string> names, int width, int first = 0> : Range<names, 0, !sub(!shl(1, width), 1), first>;
class SignedBits<list<string> names, int width, int first = 0>
    : Range<names, !sub(0, !shl(1, !sub(width, 1))), !sub(!shl(1, !sub(width, 1)), 1), first>;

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
class DefaultSyntax<dag inputs, dag outputs> {
  defvar typeLists = !filter(types, [Types<NamesIn<inputs>.operands>.format, Types<NamesIn<outputs>.all>.format],
                             !not(!empty(types)));
  string signature = !if(!empty(typeLists), "", " `:` " # !interleave(typeLists, " `->` "));
  string format = Values<NamesIn<inputs>.required>.format # " attr-dict" # signature;
}

//===- Ops ----------------------------------------------------------------===//

// The ops that C++ creates. The default builders of all the others would be a fifth of the generated code.
defvar CreatedByPasses = ["addptr", "castptr", "mem_bar", "pbitcast", "pdintlv_b32", "pintlv_b32", "section.cube",
                          "section.vector", "set_intra_block", "tile_buf_addr", "vbitcast", "vdintlv", "vecscope",
                          "vgather2", "vintlv", "vselr", "wait_intra_block"];

// ODS requires an op to have some builder.
def GenericBuilder : OpBuilder<(ins "::mlir::TypeRange":$types, "::mlir::ValueRange":$operands), [{
  $_state.addTypes(types);
  $_state.addOperands(operands);
}]>;

class PTO_Op<string mnemonic, string doc, list<Trait> opTraits, dag inputs, dag outputs = (outs),
             list<Rule> rules = []> : Op<PTO_Dialect, mnemonic> {
  let summary = doc;
  let arguments = inputs;
  let results = outputs;
  let assemblyFormat = DefaultSyntax<inputs, outputs>.format;
  defvar isCreated = !not(!empty(!filter(name, CreatedByPasses, !eq(name, mnemonic))));
  let skipDefaultBuilders = !not(isCreated);
  let builders = !if(isCreated, []<OpBuilder>, [GenericBuilder]);

  list<Rule> verifierRules = rules;
  let hasVerifier = !not(!empty(rules));

  list<Range> ranges = [];
  let traits = !listconcat(opTraits, [HasNamedOperands], !if(!empty(ranges), []<Trait>, [HasBoundedOperands]));

  let extraClassDefinition =
    "::llvm::StringRef $cppClass::getOperandNames() { return \"" #
      !interleave(NamesIn<inputs>.operands, ",") # "\"; }" #
    !if(!empty(rules), "",
      "::llvm::LogicalResult $cppClass::verify() { return ::llvm::success(" #
      !interleave(!foreach(rule, rules, "succeeded(" # rule.call # ")"), " && ") # "); }") #
    !if(!empty(ranges), "",
      "BoundedOperands $cppClass::getBoundedOperands() { BoundedOperands all; " #
      !interleave(!foreach(range, ranges, range.cpp), " ") # " return all; }");
}

// An instruction of the vector unit.
class PTO_VectorUnitOp<string mnemonic, string doc, list<Trait> traits, dag inputs, dag outputs = (outs),
                       list<Rule> rules = []>
    : PTO_Op<mnemonic, doc, [RunsOn<"V">, NeedsVectorScope] # traits, inputs, outputs, rules>;

// A vector instruction that only reads and writes registers.
class PTO_RegisterOp<string mnemonic, string doc, dag inputs, dag outputs, list<Rule> rules = []>
    : PTO_VectorUnitOp<mnemonic, doc, [Pure], inputs, outputs, rules>;

// ptoas lets some ops take a mask of any width. They pass this in place of `MaskFits`.
defvar AnyMask = []<Rule>;

class UnaryOp<string mnemonic, string doc, Type elements = ArithmeticElement, list<Rule> masking = [MaskFits<"input">]>
    : PTO_RegisterOp<mnemonic, doc, (ins VRegOf<elements>:$input, Mask:$mask), (outs VReg:$result),
                     !listconcat([SameType<["input", "result"]>], masking)>;

// A load or a store of the vector unit.
class AccessOp<string mnemonic, string doc, dag inputs, dag outputs = (outs), list<Rule> rules = []>
    : PTO_VectorUnitOp<mnemonic, doc, [], inputs, outputs, rules>;

defvar Source = Reads<BufferIn<LenientUB>>;
defvar SourcePtr = Reads<PtrIn<LenientUB>>;
defvar Destination = Writes<BufferIn<LenientUB>>;
defvar DestinationPtr = Writes<PtrIn<LenientUB>>;

defvar Halves = ["LOWER", "HIGHER"];

#endif // VPTO_DIALECT_OPBASE_TD
