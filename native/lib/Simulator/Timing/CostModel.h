// What each instruction of a program costs, resolved once from the parameters. VectorModel has the inside of scopes.

#ifndef VPTO_LIB_SIMULATOR_TIMING_COSTMODEL_H
#define VPTO_LIB_SIMULATOR_TIMING_COSTMODEL_H

#include "Context.h"
#include "Timing/VectorModel.h"
#include "vpto/Simulator/Profile.h"

namespace vpto::sim {

/// What an op has read or written on the side that its cost is measured on.
struct Traffic {
  int64_t bytes = 0, bursts = 0;
};

/// The bytes a cycle that one core may move to and from GM.
struct GmShare {
  double read, write;
};

/// Immutable, so all blocks share it.
class CostModel {
public:
  /// How an instruction takes time.
  enum class Class : uint8_t {
    Free,
    InScope,
    Scalar,
    ScalarAccess,
    /// A set, a wait or a barrier. Its core reports what it does.
    Sync,
    Scope,
    /// An op of the vector unit outside a scope.
    LoneVectorOp,
    Copy,
    Matmul,
    Sort,
  };

  /// What is needed for every instruction that runs.
  struct Summary {
    Class kind = Class::Free;
    /// False for control flow, scopes, constants and casts.
    bool countsAsOp = false;
    /// Which accesses count as its bytes.
    bool countsReads = true, countsWrites = true;
    /// Whether it is a `mem_bar` that orders scalar accesses after vector ones.
    bool fencesScalarUnit = false;
    /// The size of a lane of the op's mask, or 0 if it has none.
    uint8_t laneSize = 0;
    uint32_t maskSlot = 0;
  };

  CostModel(const Program &program, const TimingOptions &options);

  const Summary &getSummary(uint32_t instruction) const { return summaries[instruction]; }
  double getScalarCycles(uint32_t instruction) const { return rates[instruction].startup; }
  /// Returns the cycles of the copy, matmul or sort that has just run.
  double getCycles(const Context &context, Traffic traffic, GmShare share) const;
  /// Returns the cycles from a set to the end of this wait.
  double getLatency(uint32_t instruction) const { return rates[instruction].latency; }
  /// Returns each core's share of GM while this many blocks run.
  GmShare getGmShare(int64_t blocks) const;
  std::vector<std::string> getParameters(Profile::Cost::Kind kind, uint32_t instruction) const;

  const Program &program;
  const VectorModel vector;
  double issueCycles;
  /// How many blocks of this kernel the machine runs at a time.
  int64_t machineBlocks;

private:
  struct Rates {
    double startup = 0, perItem = 0, bandwidth = 0, latency = 0;
    bool readsGm = false, writesGm = false;
    std::vector<std::string> parameters;
  };

  double get(const std::string &name) const;
  void resolve(const Instruction &op);
  void countGmCores();

  const std::map<std::string, double> parameters;
  std::vector<Summary> summaries;
  std::vector<Rates> rates;
  /// How many of a block's cores copy from and to GM.
  int gmReaders = 1, gmWriters = 1;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_TIMING_COSTMODEL_H
