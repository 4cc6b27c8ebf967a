// Conversions between element types.

#ifndef VPTO_DIALECT_OPS_CONVERSION_TD
#define VPTO_DIALECT_OPS_CONVERSION_TD

include "vpto/Dialect/OpBase.td"

def VbitcastOp : PTO_RegisterOp<"vbitcast", "The same bits as lanes of another type",
  (ins VReg:$input), (outs VReg:$result)>;

defvar MaskedSignature = " `:` " # Types<["input", "mask"]>.format # " `->` " # Types<["result"]>.format;

// Each type in `from` converts to each type in `to`. A signless integer converts as the signed one does.
// The conversion requires the attributes that have a list of values here, and rejects the others.
// Only ptoas 0.60 takes the `newRoundings`, and its manual does not list them, so the language does not offer them.
class Conversion<list<string> from, list<string> to, list<string> roundings, bit saturates, list<string> parts,
                 list<string> newRoundings = []> {
  list<string> sources = from;
  list<string> targets = to;
  list<string> rnd = roundings;
  list<string> sat = !if(saturates, ["SAT", "NOSAT"], []);
  list<string> part = parts;
  string cpp = Braced<!foreach(words, [from, to, !listconcat(rnd, newRoundings), sat, part], Listed<words>.cpp)>.cpp;
}

defvar Exact = []<string>;
defvar BasicRounding = ["R", "A", "F", "C", "Z"];
defvar AnyRounding = BasicRounding # ["O", "H"];
// Where the widths differ, `part` selects the narrow lanes that correspond to the wide ones.
defvar AllLanes = []<string>;
defvar OneInTwo = ["EVEN", "ODD"];
defvar OneInFour = ["P0", "P1", "P2", "P3"];
defvar F8Types = ["f8e4m3", "f8e5m2"];
defvar F4Types = ["f4e1m2x2", "f4e2m1x2"];

defvar Conversions = [
  Conversion<["f32"], ["f16", "bf16", "si16", "si64"], AnyRounding, true, OneInTwo>,
  Conversion<["f32"], ["si32"], AnyRounding, true, AllLanes>,
  Conversion<["f32"], F8Types, ["R"], true, OneInFour, ["A", "Z", "H"]>,
  Conversion<["f32"], ["hif8"], ["A", "H"], true, OneInFour>,
  Conversion<["f16"], ["f32"], Exact, false, OneInTwo>,
  Conversion<["f16"], ["si32"], AnyRounding, false, OneInTwo>,
  Conversion<["f16"], ["si16"], AnyRounding, true, AllLanes>,
  Conversion<["f16"], ["si8", "ui8"], AnyRounding, true, OneInTwo>,
  Conversion<["f16"], F8Types, BasicRounding, true, OneInTwo>,
  Conversion<["f16"], ["hif8"], ["A", "H"], true, OneInTwo>,
  Conversion<["bf16"], ["f32"], Exact, false, OneInTwo>,
  Conversion<["bf16"], ["f16"], AnyRounding, true, AllLanes>,
  Conversion<["bf16"], ["si32"], AnyRounding, true, OneInTwo>,
  Conversion<["bf16"], F8Types, BasicRounding, true, OneInTwo>,
  Conversion<["bf16"], F4Types, BasicRounding, false, OneInFour>,
  Conversion<["ui8"], ["f16", "ui16"], Exact, false, OneInTwo>,
  Conversion<["ui8"], ["ui32"], Exact, false, OneInFour>,
  Conversion<["si8"], ["f16", "si16"], Exact, false, OneInTwo>,
  Conversion<["si8"], ["si32"], Exact, false, OneInFour>,
  Conversion<["ui16"], ["ui8"], Exact, true, OneInTwo>,
  Conversion<["ui16"], ["ui32"], Exact, false, OneInTwo>,
  Conversion<["si16"], ["f16"], AnyRounding, false, AllLanes>,
  Conversion<["si16"], ["f32", "ui32", "si32"], Exact, false, OneInTwo>,
  Conversion<["si16"], ["ui8"], Exact, true, OneInTwo>,
  Conversion<["si32"], ["f32"], AnyRounding, false, AllLanes>,
  Conversion<["ui32", "si32"], ["ui8"], Exact, true, OneInFour>,
  Conversion<["ui32", "si32"], ["ui16", "si16"], Exact, true, OneInTwo>,
  Conversion<["si32"], ["si64"], Exact, false, OneInTwo>,
  Conversion<["si64"], ["f32"], AnyRounding, false, OneInTwo>,
  Conversion<["si64"], ["si32"], Exact, true, OneInTwo>,
  Conversion<F8Types # ["hif8"], ["f32"], Exact, false, OneInFour>,
  Conversion<F4Types, ["bf16"], Exact, false, OneInFour>
];

def VcvtOp : PTO_RegisterOp<"vcvt", "Convert the lanes to another type",
  (ins VReg:$input, Mask:$mask, OptionalAttr<StrAttr>:$rnd, OptionalAttr<StrAttr>:$sat, OptionalAttr<StrAttr>:$part),
  (outs VReg:$result), [Rule<"conversion", [Braced<!foreach(row, Conversions, row.cpp)>.cpp]>]> {
  list<Conversion> conversions = Conversions;
  let assemblyFormat = !strconcat("$input `,` $mask `` custom<ConversionModes>(attr-dict)", MaskedSignature);
}

def VmulscvtOp : PTO_RegisterOp<"vmulscvt", "Multiply each lane by a scalar, and convert it to f16",
  (ins VRegOf<F32>:$input, F32:$scalar, MaskOf<32>:$mask, StrAttr:$rnd, StrAttr:$part), (outs VRegOf<F16>:$result),
  [OneOf<"rnd", ["A"], "getShortMode(getRnd())">, OneOf<"part", OneInTwo, "getShortMode(getPart())">]>;

def VtrcOp : PTO_RegisterOp<"vtrc", "Round each lane to a whole number of the same type",
  (ins VRegOf<Floats>:$input, Mask:$mask, StrAttr:$round_mode), (outs VReg:$result),
  [SameType<["input", "result"]>, MaskFits<"input">,
   OneOf<"round_mode", BasicRounding, "getShortMode(getRoundMode())">]> {
  let assemblyFormat = !strconcat("$input `,` $mask `,` custom<Mode>($round_mode) attr-dict", MaskedSignature);
}

#endif // VPTO_DIALECT_OPS_CONVERSION_TD
