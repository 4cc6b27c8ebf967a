// What lowering takes and gives besides IR, as plain values. Sizes and addresses are in bytes.

#ifndef VPTO_SUPPORT_FACTS_H
#define VPTO_SUPPORT_FACTS_H

#include "vpto/Support/Values.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace vpto {

struct LoweringOptions {
  /// Of each memory, by the number of its address space.
  std::vector<int64_t> sizes, alignments;
  bool hazards = true;
};

struct PlacedTile {
  int64_t address, size;
  SourceRanges ranges;
  std::optional<int64_t> parameter;
  /// False for a parameter that the kernel is sure to leave as it is.
  bool written = true;
};

struct Memory {
  unsigned space;
  int64_t capacity, used;
  std::vector<PlacedTile> tiles;
};

struct Argument {
  int64_t parameter;
  std::string role;
  std::optional<int64_t> axis;
};

struct Facts {
  /// Whether every pass ran, and no hole is left.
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

#endif // VPTO_SUPPORT_FACTS_H
