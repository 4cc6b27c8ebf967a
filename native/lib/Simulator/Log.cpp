#include "Log.h"

#include "Trap.h"

#include <algorithm>
#include <utility>

namespace vpto::sim {

bool Log::hasReported(uint32_t instruction, std::string_view code, Severity severity) const {
  return seen.count(std::tuple(instruction, severity, code));
}

bool Log::hasReported(std::string_view code) const {
  return std::any_of(reports.begin(), reports.end(), [&](const Report &report) { return report.code == code; });
}

void Log::add(Report report) {
  if (!seen.emplace(report.position.instruction, report.severity, report.code).second)
    return;
  // Only the run's first NaN or infinity is of interest, wherever the others are.
  std::string key = report.code;
  const SourceRanges &ranges = program.instructions[report.position.instruction].ranges;
  if (!ranges.empty() && report.code != "non-finite-value") {
    const SourceRange &range = ranges.front();
    key += concat({" ", range.line, " ", range.column, " ", range.endLine, " ", range.endColumn, " ", range.file});
  }
  auto [entry, isNew] = indices.try_emplace(key, reports.size());
  if (isNew)
    reports.push_back(std::move(report));
  else if (report.severity > reports[entry->second].severity)
    reports[entry->second] = std::move(report);
}

void Log::print(PrintedLine line) {
  if (canPrint())
    printed.push_back(std::move(line));
  else
    ++unprinted;
}

void Log::append(Log &other) {
  for (Report &report : std::exchange(other.reports, {}))
    add(std::move(report));
  other.indices.clear();
  for (PrintedLine &line : std::exchange(other.printed, {}))
    print(std::move(line));
  unprinted += std::exchange(other.unprinted, 0);
}

} // namespace vpto::sim
