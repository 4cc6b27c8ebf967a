// The interface between the Python extension and the core library. The core library hides MLIR's C++ symbols, so only C
// API handles and plain data appear here. None of these functions uses Python, so callers can release the GIL.

#ifndef VPTO_BRIDGE_H
#define VPTO_BRIDGE_H

#include "vpto/Simulator/Simulation.h"
#include "vpto/Support/PlainData.h"

#include "mlir-c/IR.h"

#include <optional>
#include <string_view>

#define VPTO_EXPORT __attribute__((visibility("default")))

namespace vpto {

//===- Bridge.cpp ---------------------------------------------------------===//

VPTO_EXPORT void registerDialects(MlirDialectRegistry registry);
VPTO_EXPORT void registerPasses();

struct Parsed {
  /// Owned by the caller. Null if the text has errors.
  MlirModule module;
  std::vector<Diagnostic> diagnostics;
  /// True if MLIR crashed or timed out on the text.
  bool crashed;
};

VPTO_EXPORT Parsed parse(MlirContext context, std::string_view text, std::string_view name);
VPTO_EXPORT std::vector<Diagnostic> verify(MlirModule module);
VPTO_EXPORT Lowered lower(MlirModule module, const LoweringOptions &options);
/// See vpto/Transforms/PtoasOutput.h. Returns the diagnostics, and whether the checks ran.
VPTO_EXPORT std::pair<std::vector<Diagnostic>, bool> checkPtoasOutput(const std::vector<MlirOperation> &entries,
                                                                      const LoweringOptions &options);
VPTO_EXPORT Printed render(MlirModule module, bool generic, bool verified);
VPTO_EXPORT SourceRanges getSourceRanges(MlirLocation location);
/// See vpto/Simulator/Decode.h.
VPTO_EXPORT std::optional<sim::Kernel> decodeKernel(MlirOperation function, MlirOperation vectorFunction,
                                                    bool fromPtoas);
VPTO_EXPORT std::vector<std::string> getSimulatedOps();
/// See `Simulation::create`.
VPTO_EXPORT std::unique_ptr<sim::Simulation> startSimulation(const sim::Kernel &kernel, std::vector<sim::Array> arrays,
                                                             std::vector<sim::ArgumentValue> arguments,
                                                             const sim::LaunchOptions &options);

//===- Types.cpp ----------------------------------------------------------===//

enum class TypeKind { VReg, Mask, Align, Ptr, TensorView, PartitionView, TileBuf, HiF8, F4E1M2x2, F4E2M1x2 };

/// The parameters of a type of any kind. Those that it lacks are empty or zero.
struct TypeFields {
  /// An extent that is known only at run time is empty.
  using Shape = std::vector<std::optional<int64_t>>;

  MlirType elementType{};
  Shape shape, validShape;
  int64_t lanes = 0, laneBits = 0, fractalBytes = 0;
  uint32_t space = 0, blockLayout = 0, boxLayout = 0, pad = 0, compact = 0;
};

VPTO_EXPORT MlirTypeID getTypeId(TypeKind kind);
VPTO_EXPORT TypeFields getFields(MlirType type);
/// Emits an error and returns null if the fields are invalid.
VPTO_EXPORT MlirType getType(MlirContext context, TypeKind kind, const TypeFields &fields);
/// Returns null if the dialect has no such enum attribute or case.
VPTO_EXPORT MlirAttribute getEnumAttr(MlirContext context, std::string_view mnemonic, std::string_view keyword);

} // namespace vpto

#endif // VPTO_BRIDGE_H
