// The data that crosses between C++ and Python. It holds no MLIR objects, so it can outlive the MLIRContext. Sizes and
// addresses are in bytes.

#ifndef VPTO_SUPPORT_PLAINDATA_H
#define VPTO_SUPPORT_PLAINDATA_H

#include <cstdint>
#include <map>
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

/// The buffer that a diagnostic is about, which only the front end can name: a parameter, or the tile at `ranges`.
struct Subject {
  SourceRanges ranges;
  std::optional<int64_t> parameter;
};

struct Diagnostic {
  std::string severity;
  std::string code;
  std::string message;
  SourceRanges ranges;
  std::vector<Note> notes;
  std::optional<Insertion> insertion;
  /// The numbers, types and attributes that the message mentions.
  std::vector<std::string> arguments;
  std::optional<Subject> subject = std::nullopt;
  /// Parameter indices with values for which the diagnostic holds, if it does not hold for all.
  std::vector<std::pair<int64_t, int64_t>> witness = {};
};

struct Printed {
  std::string text;
  /// For each line of `text`, the source ranges of the op that starts on it.
  std::vector<SourceRanges> lines;
};

struct LoweringOptions {
  /// The size and tile alignment of each memory, by name.
  std::map<std::string, std::pair<int64_t, int64_t>> capacities;
  bool hazards = true;
};

struct PlacedTile {
  int64_t address, size;
  SourceRanges ranges;
  std::optional<int64_t> parameter;
  /// False for a parameter that the kernel provably never writes.
  bool written = true;
};

struct Memory {
  std::string space;
  int64_t capacity, used;
  std::vector<PlacedTile> tiles;
};

struct Argument {
  int64_t parameter;
  std::string role;
  std::optional<int64_t> axis;
};

struct Facts {
  /// True if every pass ran and the module has no holes.
  bool complete = false;
  std::vector<Memory> memories;
  std::vector<std::pair<std::string, int64_t>> pipes;
  std::vector<Argument> arguments;
};

struct Lowered {
  std::vector<Diagnostic> diagnostics;
  Facts facts;
};

} // namespace vpto

#endif // VPTO_SUPPORT_PLAINDATA_H
