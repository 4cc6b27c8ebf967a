// Diagnostics that carry a code, and their collection as plain values.

#ifndef VPTO_SUPPORT_DIAGNOSTICS_H
#define VPTO_SUPPORT_DIAGNOSTICS_H

#include "vpto/Support/Values.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/DenseSet.h"

namespace mlir::pto {

/// Starts a diagnostic with a code of the rule registry. One that MLIR or `emitOpError` starts is `invalid-ir`.
InFlightDiagnostic report(Location location, StringRef code, DiagnosticSeverity severity = DiagnosticSeverity::Error);

inline InFlightDiagnostic report(Operation *op, StringRef code,
                                 DiagnosticSeverity severity = DiagnosticSeverity::Error) {
  return report(op->getLoc(), code, severity);
}

inline InFlightDiagnostic reportWarning(Operation *op, StringRef code) {
  return report(op, code, DiagnosticSeverity::Warning);
}

/// Proposes, as the repair of a fault, to put `calls` before or after the statement at `place`.
void proposeInsertion(InFlightDiagnostic &diagnostic, Location place, bool after, ArrayRef<std::string> calls);

vpto::SourceRanges getSourceRanges(Location location);

/// Takes every diagnostic of a context while it lives. The same words at the same place are kept once.
class DiagnosticCollector {
public:
  explicit DiagnosticCollector(MLIRContext *context);
  ~DiagnosticCollector();

  std::vector<vpto::Diagnostic> take() { return std::exchange(collected, {}); }

private:
  void add(Diagnostic &diagnostic);

  MLIRContext *context;
  bool printedOps;
  DenseSet<std::pair<Attribute, Attribute>> seen;
  std::vector<vpto::Diagnostic> collected;
  ScopedDiagnosticHandler handler;
};

} // namespace mlir::pto

#endif // VPTO_SUPPORT_DIAGNOSTICS_H
