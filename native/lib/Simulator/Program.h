// A kernel as a flat list of instructions, so that a thread can stop and resume at any of them.

#ifndef VPTO_LIB_SIMULATOR_PROGRAM_H
#define VPTO_LIB_SIMULATOR_PROGRAM_H

#include "Instruction.h"
#include "vpto/Simulator/Simulation.h"

namespace vpto::sim {

constexpr int instructionBits = 18;
constexpr size_t maxInstructions = 1 << instructionBits;

struct Program {
  std::vector<Instruction> instructions;
  std::vector<Value> parameters;
  uint32_t scalarCount = 0, vectorCount = 0;
  /// The slots of the pointers through which some op reads, and writes.
  std::vector<uint32_t> readPointers, writtenPointers;

  // `link` sets these.
  /// Whether a block has a cube core and two vector cores, rather than one core.
  bool isMixed = false;
  /// Whether blocks may wait for each other.
  bool hasBarriers = false;
  /// Whether it has debug information.
  bool hasStatements = false;
  std::vector<ArgumentEffects> effects;
};

/// Gives each instruction its action, and analyses the program.
Kernel link(Program program);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_PROGRAM_H
