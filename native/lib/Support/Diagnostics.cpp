#include "vpto/Support/Diagnostics.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::pto {

InFlightDiagnostic report(Location location, StringRef code, DiagnosticSeverity severity) {
  InFlightDiagnostic diagnostic = location.getContext()->getDiagEngine().emit(location, severity);
  diagnostic.getUnderlyingDiagnostic()->getMetadata().emplace_back(StringAttr::get(location.getContext(), code));
  return diagnostic;
}

// It travels as a note, whose metadata are the side and then the calls.
void proposeInsertion(InFlightDiagnostic &diagnostic, Location place, bool after, ArrayRef<std::string> calls) {
  Diagnostic &note = diagnostic.attachNote(place);
  note << "insert " << (after ? "after" : "before") << " this: " << llvm::join(calls, "; ");
  note.getMetadata().emplace_back(BoolAttr::get(place.getContext(), after));
  for (const std::string &call : calls)
    note.getMetadata().emplace_back(StringAttr::get(place.getContext(), call));
}

static vpto::Insertion getInsertion(Diagnostic &note) {
  ArrayRef<DiagnosticArgument> metadata = note.getMetadata();
  bool after = cast<BoolAttr>(metadata.front().getAsAttribute()).getValue();
  vpto::Insertion insertion{getSourceRanges(note.getLocation()), after, {}};
  for (const DiagnosticArgument &call : metadata.drop_front())
    insertion.calls.push_back(cast<StringAttr>(call.getAsAttribute()).str());
  return insertion;
}

vpto::SourceRanges getSourceRanges(Location location) {
  // Text can share locations through aliases, and so describe a vast tree in a few lines.
  constexpr int maxSteps = 1024;
  vpto::SourceRanges ranges;
  SmallVector<Location> pending{location};
  for (int step = 0; step < maxSteps && !pending.empty(); ++step) {
    Location next = pending.pop_back_val();
    if (auto range = dyn_cast<FileLineColRange>(next))
      ranges.push_back({range.getFilename().str(), range.getStartLine(), range.getStartColumn(), range.getEndLine(),
                        range.getEndColumn()});
    else if (auto call = dyn_cast<CallSiteLoc>(next))
      pending.append({call.getCaller(), call.getCallee()});
    else if (auto named = dyn_cast<NameLoc>(next))
      pending.push_back(named.getChildLoc());
    else if (auto fused = dyn_cast<FusedLoc>(next); fused && !fused.getLocations().empty())
      pending.push_back(fused.getLocations().front());
  }
  return ranges;
}

static const char *getName(DiagnosticSeverity severity) {
  if (severity == DiagnosticSeverity::Error)
    return "error";
  return severity == DiagnosticSeverity::Warning ? "warning" : "info";
}

static StringRef getCode(Diagnostic &diagnostic) {
  auto &metadata = diagnostic.getMetadata();
  return metadata.empty() ? "invalid-ir" : cast<StringAttr>(metadata.front().getAsAttribute()).getValue();
}

DiagnosticCollector::DiagnosticCollector(MLIRContext *context)
    : context(context), printedOps(context->shouldPrintOpOnDiagnostic()),
      handler(context, [this](Diagnostic &diagnostic) { add(diagnostic); }) {
  context->printOpOnDiagnostic(false);
}

DiagnosticCollector::~DiagnosticCollector() { context->printOpOnDiagnostic(printedOps); }

void DiagnosticCollector::add(Diagnostic &diagnostic) {
  std::string message = diagnostic.str();
  if (!seen.insert({LocationAttr(diagnostic.getLocation()), StringAttr::get(context, message)}).second)
    return;
  std::vector<vpto::Note> notes;
  std::optional<vpto::Insertion> insertion;
  for (Diagnostic &note : diagnostic.getNotes()) {
    if (note.getMetadata().empty())
      notes.push_back({note.str(), getSourceRanges(note.getLocation())});
    else
      insertion = getInsertion(note);
  }
  collected.push_back({getName(diagnostic.getSeverity()), getCode(diagnostic).str(), std::move(message),
                       getSourceRanges(diagnostic.getLocation()), std::move(notes), std::move(insertion)});
}

} // namespace mlir::pto
