// The costs of a program's instructions on the vector unit, resolved once. See docs/timing-model.md.

#ifndef VPTO_LIB_SIMULATOR_TIMING_VECTORMODEL_H
#define VPTO_LIB_SIMULATOR_TIMING_VECTORMODEL_H

#include "Program.h"

#include <array>
#include <map>
#include <memory>

namespace vpto::sim {

struct ScopeCache;

/// All cores and host threads can share it.
class VectorModel {
public:
  /// Reads the parameters whose names start with `vector.`. Each is rounded, and clamped to its range.
  VectorModel(const Program &program, const std::map<std::string, double> &parameters);

  /// Returns the names of the parameters that set the instruction's cost. There are none if it is free. If any of them
  /// is an assumption, so are the cycles that the instruction is charged.
  const std::vector<std::string> &getParameters(uint32_t instruction) const { return parameterNames[instruction]; }

  /// An op takes one of the two kinds of issue port for a cycle, and a functional unit for its initiation interval.
  enum Resource : uint8_t {
    ExecutionPort,
    MemoryPort,
    Alu,
    Sfu,
    Reduction,
    Permute,
    Load,
    Store,
    Gather,
    resourceCount
  };
  /// The accesses that `mem_bar` orders.
  enum Access : uint8_t { VectorLoad, VectorStore, ScalarLoad, ScalarStore, NoAccess, accessCount };
  /// Bounds every parameter but the overhead of a scope.
  static constexpr int maxValue = 255;

private:
  friend class VectorScoreboard;
  friend class VectorUnit;
  class Builder;

  struct Cost {
    enum Kind : uint8_t {
      Free,
      /// Issues to a port.
      Op,
      /// Renames each source to its result.
      Copy,
      /// Stops dispatch for `latency` cycles.
      Stall,
      /// Stalls too, and keeps the next loop from starting for `interval` cycles.
      BeginLoop,
      /// Stalls too, and delays the next loop by as much.
      EndIteration,
      /// Orders the accesses in the bit set `earlier` before those in `later`.
      Barrier,
    } kind = Free;
    Resource port = ExecutionPort, unit = Alu;
    Access access = NoAccess;
    /// False if the port alone limits the op, so that its unit need not be reserved.
    bool reservesUnit = false;
    /// The cycles from issue to completion, and to the earliest issue of an op that uses a result.
    uint8_t latency = 0, resultLatency = 0;
    uint8_t interval = 1, operandDelay = 0;
    uint8_t earlier = 0, later = 0;
    /// Of the ops that are busy in one cycle, the one with the highest priority is charged for it.
    uint8_t priority = 0;
    /// An op's registers, padded with one that is never written and one that is never read, to save branches.
    std::array<uint32_t, 4> sources{};
    std::array<uint32_t, 2> results{};
    /// A copy's range in `copies`.
    uint32_t firstCopy = 0, endOfCopies = 0;
    /// The next instruction that is not free.
    uint32_t next = 0;
  };

  std::vector<Cost> costs;
  /// Pairs of a source and its result.
  std::vector<std::pair<uint32_t, uint32_t>> copies;
  std::vector<std::vector<std::string>> parameterNames;
  std::array<uint8_t, resourceCount> capacity;
  uint32_t registerCount;
  int dispatchWidth, window, scopeOverhead;
  std::shared_ptr<ScopeCache> cache;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_TIMING_VECTORMODEL_H
