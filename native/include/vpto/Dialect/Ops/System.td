// The core's identity and its control registers; and, from Debug.td, the ops that only the simulator runs.

#ifndef VPTO_DIALECT_OPS_SYSTEM_TD
#define VPTO_DIALECT_OPS_SYSTEM_TD

include "vpto/Dialect/OpBase.td"
include "vpto/Dialect/Ops/Debug.td"

class IdentityOp<string mnemonic, string doc> : PTO_Op<mnemonic, doc, [Pure], (ins), (outs I64:$result)> {
  let assemblyFormat = "attr-dict";
}

def GetBlockIdxOp : IdentityOp<"get_block_idx", "The number of this block">;
def GetBlockNumOp : IdentityOp<"get_block_num", "How many blocks run the kernel">;
def GetSubblockIdxOp : IdentityOp<"get_subblock_idx", "The number of this vector core within its block">;
def GetSubblockNumOp : IdentityOp<"get_subblock_num", "How many vector cores a block has">;

def GetCtrlOp : PTO_Op<"get_ctrl", "Read the control register", [ReadsControl], (ins), (outs I64:$result)>;
def SetCtrlOp : PTO_Op<"set_ctrl", "Write the control register", [WritesControl], (ins I64:$value)>;

// Each of these changes a field of the control register. Copies to GM are atomic while it holds a type.
class AtomicSettingOp<string setting, string doc>
    : PTO_Op<"set_atomic_" # setting, doc, [WritesControl], (ins)>;

foreach kind = ["add", "max", "min"] in
  def SetAtomic # CamelCase<kind>.result # Op : AtomicSettingOp<kind, "Make atomic copies combine by " # kind>;
foreach type = ["f32", "f16", "bf16", "s32", "s16", "s8"] in
  def SetAtomic # CamelCase<type>.result # Op : AtomicSettingOp<type, "Make copies to GM atomic on " # type>;
def SetAtomicNoneOp : AtomicSettingOp<"none", "Make copies to GM overwrite again">;

def SetStoreAtomicCfgOp : PTO_Op<"set_store_atomic_cfg", "Write the register that makes scalar stores atomic",
                                 [WritesControl], (ins I64:$value)>;

def TrapOp : PTO_Op<"trap", "Abort the kernel", [], (ins)>;

class BitOp<string mnemonic, string doc>
    : PTO_Op<mnemonic, doc, [Pure], (ins I64:$first, I64:$second), (outs I64:$result)>;

def Sbitset0Op : BitOp<"sbitset0", "Clear bit `second` of `first`">;
def Sbitset1Op : BitOp<"sbitset1", "Set bit `second` of `first`">;

#endif // VPTO_DIALECT_OPS_SYSTEM_TD
