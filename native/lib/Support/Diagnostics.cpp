#include "vpto/Support/Diagnostics.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ScopedPrinter.h"

namespace mlir::pto {

InFlightDiagnostic report(Operation *op, StringRef code, DiagnosticSeverity severity) {
  InFlightDiagnostic diagnostic = op->getContext()->getDiagEngine().emit(op->getLoc(), severity);
  diagnostic.getUnderlyingDiagnostic()->getMetadata().emplace_back(StringAttr::get(op->getContext(), code));
  return diagnostic;
}

// The fix-it is encoded as a note, whose metadata is `after` followed by the calls.
void attachFixIt(InFlightDiagnostic &diagnostic, Location location, bool after, ArrayRef<std::string> calls) {
  Diagnostic &note = diagnostic.attachNote(location);
  note << "insert " << (after ? "after" : "before") << " this: " << llvm::join(calls, "; ");
  note.getMetadata().emplace_back(BoolAttr::get(location.getContext(), after));
  for (const std::string &call : calls)
    note.getMetadata().emplace_back(StringAttr::get(location.getContext(), call));
}

// These two follow the code in the diagnostic's own metadata.
void attachSubject(InFlightDiagnostic &diagnostic, Location location, std::optional<int64_t> parameter) {
  Attribute subject = parameter ? Attribute(Builder(location.getContext()).getI64IntegerAttr(*parameter))
                                : Attribute(LocationAttr(location));
  diagnostic.getUnderlyingDiagnostic()->getMetadata().emplace_back(subject);
}

void attachParameterValue(InFlightDiagnostic &diagnostic, int64_t parameter, int64_t value) {
  Diagnostic &underlying = *diagnostic.getUnderlyingDiagnostic();
  underlying.getMetadata().emplace_back(
      DenseI64ArrayAttr::get(underlying.getLocation().getContext(), {parameter, value}));
}

static void readSubjectAndWitness(Diagnostic &diagnostic, vpto::Diagnostic &plain) {
  for (const DiagnosticArgument &entry : diagnostic.getMetadata()) {
    if (auto location = dyn_cast<LocationAttr>(entry.getAsAttribute()))
      plain.subject = vpto::Subject{getSourceRanges(location), std::nullopt};
    else if (auto parameter = dyn_cast<IntegerAttr>(entry.getAsAttribute()))
      plain.subject = vpto::Subject{{}, parameter.getInt()};
    else if (auto pair = dyn_cast<DenseI64ArrayAttr>(entry.getAsAttribute()))
      plain.witness.emplace_back(pair[0], pair[1]);
  }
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
  // With location aliases, a few lines of text can describe an exponentially large tree.
  constexpr int maxSteps = 1024;
  vpto::SourceRanges ranges;
  SmallVector<Location> worklist{location};
  for (int step = 0; step < maxSteps && !worklist.empty(); ++step) {
    Location next = worklist.pop_back_val();
    if (auto range = dyn_cast<FileLineColRange>(next))
      ranges.push_back({range.getFilename().str(), range.getStartLine(), range.getStartColumn(), range.getEndLine(),
                        range.getEndColumn()});
    else if (auto call = dyn_cast<CallSiteLoc>(next))
      worklist.append({call.getCaller(), call.getCallee()});
    else if (auto named = dyn_cast<NameLoc>(next))
      worklist.push_back(named.getChildLoc());
    else if (auto fused = dyn_cast<FusedLoc>(next); fused && !fused.getLocations().empty())
      worklist.push_back(fused.getLocations().front());
  }
  return ranges;
}

static const char *getSeverityName(DiagnosticSeverity severity) {
  if (severity == DiagnosticSeverity::Error)
    return "error";
  return severity == DiagnosticSeverity::Warning ? "warning" : "info";
}

static StringRef getCode(Diagnostic &diagnostic) {
  auto &metadata = diagnostic.getMetadata();
  return metadata.empty() ? "invalid-ir" : cast<StringAttr>(metadata.front().getAsAttribute()).getValue();
}

static std::vector<std::string> getArguments(Diagnostic &diagnostic) {
  std::vector<std::string> arguments;
  for (const DiagnosticArgument &argument : diagnostic.getArguments())
    if (argument.getKind() != DiagnosticArgument::DiagnosticArgumentKind::String)
      arguments.push_back(llvm::to_string(argument));
  // The metadata after the code holds facts that the message does not spell out.
  for (const DiagnosticArgument &fact :
       ArrayRef(diagnostic.getMetadata()).drop_front(!diagnostic.getMetadata().empty()))
    if (auto text = dyn_cast<StringAttr>(fact.getAsAttribute()))
      arguments.push_back(text.str());
  return arguments;
}

DiagnosticCollector::DiagnosticCollector(MLIRContext *context)
    : context(context), savedPrintOpOnDiagnostic(context->shouldPrintOpOnDiagnostic()),
      handler(context, [this](Diagnostic &diagnostic) { add(diagnostic); }) {
  context->printOpOnDiagnostic(false);
}

DiagnosticCollector::~DiagnosticCollector() { context->printOpOnDiagnostic(savedPrintOpOnDiagnostic); }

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
  collected.push_back({getSeverityName(diagnostic.getSeverity()), getCode(diagnostic).str(), std::move(message),
                       getSourceRanges(diagnostic.getLocation()), std::move(notes), std::move(insertion),
                       getArguments(diagnostic)});
  readSubjectAndWitness(diagnostic, collected.back());
}

} // namespace mlir::pto
