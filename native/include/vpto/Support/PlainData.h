// The data that C++ returns to Python. It holds no MLIR objects, so it can outlive the MLIRContext.

#ifndef VPTO_SUPPORT_PLAINDATA_H
#define VPTO_SUPPORT_PLAINDATA_H

#include <optional>
#include <string>
#include <vector>

namespace vpto {

struct SourceRange {
  std::string file;
  unsigned line, column, endLine, endColumn;
};

/// An op's own range, followed by the call sites it was inlined through, innermost first. Empty for an unknown
/// location.
using SourceRanges = std::vector<SourceRange>;

struct Note {
  std::string message;
  SourceRanges ranges;
};

/// A fix-it: statements to insert before or after the statement at `ranges`.
struct Insertion {
  SourceRanges ranges;
  bool after;
  std::vector<std::string> calls;
};

struct Diagnostic {
  std::string severity;
  std::string code;
  std::string message;
  SourceRanges ranges;
  std::vector<Note> notes;
  std::optional<Insertion> insertion;
};

struct Printed {
  std::string text;
  /// For each line of `text`, the source ranges of the op that starts on it.
  std::vector<SourceRanges> lines;
};

} // namespace vpto

#endif // VPTO_SUPPORT_PLAINDATA_H
