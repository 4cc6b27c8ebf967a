// Emitting diagnostics that have a code, and collecting them as plain data.

#ifndef VPTO_SUPPORT_DIAGNOSTICS_H
#define VPTO_SUPPORT_DIAGNOSTICS_H

#include "vpto/Support/PlainData.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/DenseSet.h"

namespace mlir::pto {

/// Emits a diagnostic with a code from the rule registry. Those emitted in any other way get the code `invalid-ir`.
InFlightDiagnostic report(Operation *op, StringRef code, DiagnosticSeverity severity = DiagnosticSeverity::Error);

inline InFlightDiagnostic reportWarning(Operation *op, StringRef code) {
  return report(op, code, DiagnosticSeverity::Warning);
}

/// Attaches a fix-it that inserts `calls` before or after the statement at `location`.
void attachFixIt(InFlightDiagnostic &diagnostic, Location location, bool after, ArrayRef<std::string> calls);

/// Sets `vpto::Diagnostic::subject`.
void attachSubject(InFlightDiagnostic &diagnostic, Location location, std::optional<int64_t> parameter);
/// Adds to `vpto::Diagnostic::witness`.
void attachParameterValue(InFlightDiagnostic &diagnostic, int64_t parameter, int64_t value);

vpto::SourceRanges getSourceRanges(Location location);

/// Collects the diagnostics of a context during its lifetime, dropping exact duplicates.
class DiagnosticCollector {
public:
  explicit DiagnosticCollector(MLIRContext *context);
  ~DiagnosticCollector();

  std::vector<vpto::Diagnostic> take() { return std::exchange(collected, {}); }

private:
  void add(Diagnostic &diagnostic);

  MLIRContext *context;
  bool savedPrintOpOnDiagnostic;
  DenseSet<std::pair<Attribute, Attribute>> seen;
  std::vector<vpto::Diagnostic> collected;
  ScopedDiagnosticHandler handler;
};

} // namespace mlir::pto

#endif // VPTO_SUPPORT_DIAGNOSTICS_H
