// Op traits and interfaces for passes and the simulator. Reads and writes of operands are declared as memory effects.

#ifndef VPTO_DIALECT_INTERFACES_TD
#define VPTO_DIALECT_INTERFACES_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaceBase.td"

class PTO_Trait<string name> : NativeOpTrait<name> { let cppNamespace = "::mlir::pto"; }
class PTO_Interface<string name> : OpInterface<name> { let cppNamespace = "::mlir::pto"; }

// These are described in Interfaces.h.
def IsVectorScope : PTO_Trait<"IsVectorScope">;
def NeedsVectorScope : PTO_Trait<"NeedsVectorScope">;
def ForbiddenInVectorScope : PTO_Trait<"ForbiddenInVectorScope">;
def ControlRegisters : Resource<"::mlir::pto::ControlRegisters">;
def AlignRegisters : Resource<"::mlir::pto::AlignRegisters">;

def PipeOpInterface : PTO_Interface<"PipeOpInterface"> {
  let description = "An op that runs on one pipe, and is ordered only with the other ops of that pipe.";
  let methods = [
    InterfaceMethod<"Return the pipe.", "::mlir::pto::Pipe", "getIssuePipe", (ins), "return ConcreteOp::pipe;">];
}

class HasPipe<string pipe> : ParamNativeOpTrait<"HasPipe", "::mlir::pto::Pipe::" # pipe> {
  string pipeName = pipe;
  let cppNamespace = "::mlir::pto";
}
class RunsOn<string pipe> : TraitList<[HasPipe<pipe>, PipeOpInterface]>;

def BoundedOperandsOpInterface : PTO_Interface<"BoundedOperandsOpInterface"> {
  let description = "An op that has `ranges`; see OpBase.td.";
  let methods = [
    InterfaceMethod<"Return each operand that has a range.", "::mlir::pto::BoundedOperands", "getBoundedOperands">];
}
def HasBoundedOperands : DeclareOpInterfaceMethods<BoundedOperandsOpInterface>;

def NamedOperandsOpInterface : PTO_Interface<"NamedOperandsOpInterface"> {
  let description = "Gives code that does not know an op's class its operands by their ODS names.";
  let methods = [
    InterfaceMethod<"Return the names, separated by commas.", "::llvm::StringRef", "getOperandNames">,
    InterfaceMethod<"Return the values of one name.", "::mlir::OperandRange", "getOperandGroup",
                    (ins "unsigned":$index), "return $_op.getODSOperands(index);">];
}
def HasNamedOperands : DeclareOpInterfaceMethods<NamedOperandsOpInterface>;

class OperandGetter<string name> : InterfaceMethod<"", "::mlir::Value", "get" # name>;
class ModeGetter<string name, string enum>
    : InterfaceMethod<"", "std::optional<::mlir::pto::" # enum # ">", "get" # name>;

def WritebackOpInterface : PTO_Interface<"WritebackOpInterface"> {
  let description = "A copy out of the accumulator. An omitted operand is null.";
  let methods = !listconcat(
    !foreach(name, ["Source", "Destination", "M", "N", "SrcStride", "DstStride", "PreQuant", "PreRelu", "ClipValue",
                    "Split", "Loop0SrcStride", "Loop3Count", "Loop3SrcStride", "Loop3DstStride"], OperandGetter<name>),
    [ModeGetter<"Mode", "StoreLayout">, ModeGetter<"UnitFlag", "StoreUnitFlag">,
     ModeGetter<"PreQuantMode", "QuantMode">, ModeGetter<"PreReluMode", "ReluMode">,
     ModeGetter<"SatMode", "StoreSatMode">]);
}

#endif // VPTO_DIALECT_INTERFACES_TD
