// The reports and the printed lines of a block, or of a launch.

#ifndef VPTO_LIB_SIMULATOR_LOG_H
#define VPTO_LIB_SIMULATOR_LOG_H

#include "Program.h"

#include <set>

namespace vpto::sim {

class Log {
public:
  static constexpr size_t maxPrintedLines = 1000;

  explicit Log(const Program &program) : program(program) {}

  /// Whether `add` has seen such a report, so that another need not be worded.
  bool hasReported(uint32_t instruction, std::string_view code, Severity severity) const;
  bool hasReported(std::string_view code) const;
  /// Keeps the first report for each code and source range, unless that is a warning and an error follows.
  void add(Report report);

  bool canPrint() const { return printed.size() < maxPrintedLines; }
  void print(PrintedLine line);

  /// Moves the contents of `other` to the end of this log.
  void append(Log &other);

  std::vector<Report> reports;
  std::vector<PrintedLine> printed;
  int64_t unprinted = 0;

private:
  const Program &program;
  std::set<std::tuple<uint32_t, Severity, std::string>, std::less<>> seen;
  /// The index in `reports` for each code and source range.
  std::map<std::string, size_t> indices;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_LOG_H
