// Enumerations, and the attributes that hold them. Their keywords and numbers are ptoas's.

#ifndef VPTO_DIALECT_ATTRIBUTES_TD
#define VPTO_DIALECT_ATTRIBUTES_TD

include "mlir/IR/EnumAttr.td"
include "vpto/Dialect/Dialect.td"

class Case<string symbol, int value, string keyword = symbol> : I32EnumAttrCase<symbol, value, keyword>;

class PTO_Enum<string name, string summary, list<I32EnumAttrCase> cases> : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::mlir::pto";
  let genSpecializedAttr = 0;
}

// `snake_case` as `SnakeCase`.
class CamelCase<string name> {
  defvar letters = "abcdefghijklmnopqrstuvwxyz";
  string result = !foldl("_" # name, !range(26), text, i,
                         !subst("_" # !substr(letters, i, 1), !toupper(!substr(letters, i, 1)), text));
}

// An enumeration numbered from `first`, whose symbols are its keywords in camel case.
class PTO_Keywords<string name, string summary, list<string> keywords, int first = 0>
    : PTO_Enum<name, summary, !foreach(i, !range(keywords),
                                       Case<CamelCase<keywords[i]>.result, !add(i, first), keywords[i]>)>;

// An enumeration numbered from 0, whose symbols are its keywords.
class PTO_Words<string name, string summary, list<string> words>
    : PTO_Enum<name, summary, !foreach(i, !range(words), Case<words[i], i>)>;

// Printed `#pto<mnemonic case>`.
class PTO_SpacedAttr<EnumInfo enum, string mnemonic> : EnumAttr<PTO_Dialect, enum, mnemonic>;

// Printed `#pto.mnemonic<case>`.
class PTO_AngledAttr<EnumInfo enum, string mnemonic> : EnumAttr<PTO_Dialect, enum, mnemonic> {
  let assemblyFormat = "`<` $value `>`";
}

//===- Kernels and memory -------------------------------------------------===//

def PTO_KernelKind : PTO_Keywords<"KernelKind", "the core that runs a kernel", ["cube", "vector"]>;
def PTO_KernelKindAttr : PTO_AngledAttr<PTO_KernelKind, "kernel_kind">;

def PTO_AddressSpace : PTO_Enum<"AddressSpace", "a memory", [
  Case<"Zero", 0, "zero">, Case<"GM", 1, "gm">, Case<"L1", 2, "mat">, Case<"L0A", 3, "left">, Case<"L0B", 4, "right">,
  Case<"L0C", 5, "acc">, Case<"UB", 6, "vec">, Case<"Bias", 7, "bias">, Case<"Scaling", 8, "scaling">]>;
def PTO_AddressSpaceAttr : PTO_AngledAttr<PTO_AddressSpace, "address_space">;

def PTO_ViewLayout : PTO_Keywords<"ViewLayout", "the order of a view's elements",
                                  ["nd", "dn", "nz", "mx_a_zz", "mx_b_nn"]>;
def PTO_ViewLayoutAttr : PTO_AngledAttr<PTO_ViewLayout, "layout">;

def PTO_BlockLayout : PTO_Keywords<"BlockLayout", "the order of a tile's boxes", ["row_major", "col_major"]>;
def PTO_BoxLayout : PTO_Keywords<"BoxLayout", "the order within a box", ["none_box", "row_major", "col_major"]>;
def PTO_PadValue : PTO_Keywords<"PadValue", "what fills a tile past its valid shape", ["null", "zero", "max", "min"]>;
def PTO_CompactMode : PTO_Keywords<"CompactMode", "how a tile's rows are packed", ["null", "normal", "row_plus_one"]>;

//===- Synchronisation ----------------------------------------------------===//

def PTO_Pipe : PTO_Enum<"Pipe", "a pipe", [
  Case<"S", 0, "PIPE_S">, Case<"V", 1, "PIPE_V">, Case<"M", 2, "PIPE_M">, Case<"MTE1", 3, "PIPE_MTE1">,
  Case<"MTE2", 4, "PIPE_MTE2">, Case<"MTE3", 5, "PIPE_MTE3">, Case<"ALL", 6, "PIPE_ALL">, Case<"MTE4", 7, "PIPE_MTE4">,
  Case<"MTE5", 8, "PIPE_MTE5">, Case<"V2", 9, "PIPE_V2">, Case<"FIX", 10, "PIPE_FIX">,
  Case<"VirtualL1A", 11, "VIRTUAL_PIPE_MTE2_L1A">, Case<"VirtualL1B", 12, "VIRTUAL_PIPE_MTE2_L1B">]>;
def PTO_PipeAttr : PTO_AngledAttr<PTO_Pipe, "pipe">;

def PTO_Event : PTO_Enum<"Event", "a flag between two pipes",
                         !foreach(i, !range(8), Case<"ID" # i, i, "EVENT_ID" # i>)>;
def PTO_EventAttr : PTO_AngledAttr<PTO_Event, "event">;

defvar MemBarKinds = ["VV_ALL", "VST_VLD", "VLD_VST", "VST_VST", "VS_ALL", "VST_LD", "VLD_ST", "VST_ST",
                      "SV_ALL", "ST_VLD", "LD_VST", "ST_VST", "SS_ALL", "ST_LD", "LD_ST", "ST_ST"];
def PTO_MemBarKind : PTO_Words<"MemBarKind", "the accesses that a memory barrier orders", MemBarKinds>;
def PTO_MemBarKindAttr : PTO_AngledAttr<PTO_MemBarKind, "membar">;

def PTO_TileOpKind : PTO_Words<"TileOpKind", "a kind of tile op, as another name for its pipe", [
  "TLOAD", "TSTORE_ACC", "TSTORE_VEC", "TMOV_M2L", "TMOV_M2S", "TMOV_M2B", "TMOV_M2V", "TMOV_V2M", "TMATMUL", "TVEC",
  "TVECWAIT_EVENT"]>;
def PTO_TileOpKindAttr : PTO_AngledAttr<PTO_TileOpKind, "sync_op_type">;
def PTO_PipeEventTypeAttr : PTO_AngledAttr<PTO_TileOpKind, "pipe_event_type"> {
  let cppClassName = "PipeEventTypeAttr";
  let storageClass = "PipeEventTypeAttrStorage";
}

def PTO_FenceScope : PTO_Keywords<"FenceScope", "the memory that a fence orders", ["local_memory", "gm", "all"]>;
def PTO_FenceScopeAttr : PTO_AngledAttr<PTO_FenceScope, "fence_scope">;

def PTO_DsbMemory : PTO_Words<"DsbMemory", "the accesses that `dsb` waits for", ["ALL", "DDR", "UB", "SEQ"]>;
def PTO_DsbMemoryAttr : PTO_AngledAttr<PTO_DsbMemory, "dsb_mem">;

def PTO_CacheExtent : PTO_Words<"CacheExtent", "how much of the data cache to flush",
                                ["SINGLE_CACHE_LINE", "ENTIRE_DATA_CACHE"]>;
def PTO_CacheExtentAttr : PTO_AngledAttr<PTO_CacheExtent, "dcci_cache_line">;

def PTO_CacheLines : PTO_Words<"CacheLines", "the kind of cache lines to flush",
                               ["CACHELINE_ALL", "CACHELINE_UB", "CACHELINE_OUT", "CACHELINE_ATOMIC"]>;
def PTO_CacheLinesAttr : PTO_AngledAttr<PTO_CacheLines, "dcci_dst">;

//===- Matrix multiplication ----------------------------------------------===//

def PTO_FractalMode : PTO_Keywords<"FractalMode", "the layout that a fractal load reads", ["nd2nz", "dn2nz"]>;
def PTO_FractalModeAttr : PTO_SpacedAttr<PTO_FractalMode, "cube_load_frac_mode">;

def PTO_MadUnitFlag : PTO_Keywords<"MadUnitFlag", "a matmul's use of unit flags", ["check_only", "check_and_set"]>;
def PTO_MadUnitFlagAttr : PTO_SpacedAttr<PTO_MadUnitFlag, "mad_unit_flag_mode">;

def PTO_MadSatMode : PTO_Keywords<"MadSatMode", "whether a matmul saturates", ["sat", "nosat"]>;
def PTO_MadSatModeAttr : PTO_SpacedAttr<PTO_MadSatMode, "mad_sat_mode">;

def PTO_Tf32Mode : PTO_Keywords<"Tf32Mode", "how f32 operands round to TF32", ["round_even", "round_away"]>;
def PTO_Tf32ModeAttr : PTO_SpacedAttr<PTO_Tf32Mode, "tf32_mode">;

//===- Writeback from the accumulator -------------------------------------===//

def PTO_StoreLayout : PTO_Keywords<"StoreLayout", "the layout that a writeback produces", ["nz2nd", "nz2dn", "nz2nz"]>;
def PTO_StoreLayoutAttr : PTO_SpacedAttr<PTO_StoreLayout, "acc_store_mode">;

def PTO_StoreUnitFlag : PTO_Enum<"StoreUnitFlag", "a writeback's use of unit flags", [
  Case<"Off", 0, "off">, Case<"CheckOnly", 2, "check_only">, Case<"CheckAndClear", 3, "check_and_clear">]>;
def PTO_StoreUnitFlagAttr : PTO_SpacedAttr<PTO_StoreUnitFlag, "unit_flag_ctrl">;

// The modes that have two variants: `_vec` with a scale for each column, and `_scalar` with one scale.
class ScaledModes<list<string> stems> {
  list<string> result = !listflatten(!foreach(stem, stems, [stem # "_vec", stem # "_scalar"]));
}
def PTO_QuantMode : PTO_Keywords<"QuantMode", "a writeback's conversion", !listconcat(
  ["no_convert", "f32_f16"],
  ScaledModes<["qf322hif8_pre", "qf322hif8_pre_hybrid", "deqs32_int", "req8", "deqf16", "qf322fp8_pre",
               "qf322f32_pre"]>.result,
  ["f32_bf16"],
  ScaledModes<["qf162b8_pre", "qf162s4_pre", "req4", "qf322b8_pre", "qf322s4_pre", "deqs16", "qf162s16_pre",
               "qf322f16_pre", "qf322bf16_pre", "qs322bf16_pre"]>.result)>;
def PTO_QuantModeAttr : PTO_SpacedAttr<PTO_QuantMode, "quant_pre_mode">;

def PTO_ReluMode : PTO_Keywords<"ReluMode", "a writeback's activation",
                                ["no_relu", "normal_relu", "scalar_relu", "vector_relu", "pwl"]>;
def PTO_ReluModeAttr : PTO_SpacedAttr<PTO_ReluMode, "relu_pre_mode">;

def PTO_StoreSatMode : PTO_Keywords<"StoreSatMode", "whether a writeback saturates",
                                    ["sat", "nosat", "sat_preserve_nan"]>;
def PTO_StoreSatModeAttr : PTO_SpacedAttr<PTO_StoreSatMode, "acc_store_sat_mode">;

def PTO_AtomicType : PTO_Keywords<"AtomicType", "the type of an atomic writeback",
                                  ["f32", "f16", "s16", "s32", "s8", "bf16"], 1>;
def PTO_AtomicTypeAttr : PTO_SpacedAttr<PTO_AtomicType, "acc_store_atomic_type">;

def PTO_AtomicKind : PTO_Keywords<"AtomicKind", "how an atomic writeback combines", ["add", "max", "min"]>;
def PTO_AtomicKindAttr : PTO_SpacedAttr<PTO_AtomicKind, "acc_store_atomic_op">;

def PTO_UbSplit : PTO_Keywords<"UbSplit", "how a writeback is shared between the two vector cores",
                               ["single", "split_m", "split_n"]>;
def PTO_UbSplitAttr : PTO_SpacedAttr<PTO_UbSplit, "acc_store_ub_dst_mode">;

#endif // VPTO_DIALECT_ATTRIBUTES_TD
