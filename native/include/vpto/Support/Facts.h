// The options and results of lowering, as plain data. Sizes and addresses are in bytes.

#ifndef VPTO_SUPPORT_FACTS_H
#define VPTO_SUPPORT_FACTS_H

#include "vpto/Support/PlainData.h"

#include <cstdint>

namespace vpto {

struct MemoryCapacity {
  std::string space;
  int64_t size, alignment;
};

struct LoweringOptions {
  std::vector<MemoryCapacity> capacities;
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

#endif // VPTO_SUPPORT_FACTS_H
