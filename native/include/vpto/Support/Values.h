// The plain values that leave C++. They outlive the context that they came from.

#ifndef VPTO_SUPPORT_VALUES_H
#define VPTO_SUPPORT_VALUES_H

#include <optional>
#include <string>
#include <vector>

namespace vpto {

struct SourceRange {
  std::string file;
  unsigned line, column, endLine, endColumn;
};

/// A place, then the calls through which it was inlined, innermost first. Empty if the place is unknown.
using SourceRanges = std::vector<SourceRange>;

struct Note {
  std::string message;
  SourceRanges ranges;
};

/// Statements to put before or after the one at a place.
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
  /// For each line of the text, where the op that starts on it came from.
  std::vector<SourceRanges> lines;
};

} // namespace vpto

#endif // VPTO_SUPPORT_VALUES_H
