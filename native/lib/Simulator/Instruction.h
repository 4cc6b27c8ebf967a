// An op of the module, decoded so that running it never calls MLIR.

#ifndef VPTO_LIB_SIMULATOR_INSTRUCTION_H
#define VPTO_LIB_SIMULATOR_INSTRUCTION_H

#include "Action.h"
#include "Types.h"
#include "vpto/Support/PlainData.h"

namespace vpto::sim {

/// An SSA value: its type, and its index among a core's scalars or among its vector registers.
struct Value : Type {
  uint32_t slot = 0;
};

struct Attribute {
  std::string name;
  /// An integer, sign-extended; or the bits of a float; or 1 for a unit attribute.
  int64_t integer = 0;
  /// A string, or the keyword of an enum's case.
  std::string text;
};

/// The positions of the operands that have one name in ODS.
struct OperandGroup {
  std::string name;
  unsigned first, count;
};

/// An operand that the machine instruction can only encode within a range, both ends included.
struct OperandLimit {
  std::string name;
  uint32_t slot;
  int64_t min, max;
};

/// The decoder flattens structured control flow and inlines calls. A jump goes to the instruction's `target`.
enum class Opcode : uint8_t {
  /// An op of the table.
  Op,
  /// Counts the steps of the region that starts here, which are `target`.
  EnterRegion,
  /// Copies each operand to its result, in order.
  Move,
  Jump,
  JumpUnless,
  /// Takes the bounds and the step, and sets the induction variable and the iteration. Jumps if the loop is empty.
  BeginFor,
  /// Advances the results of its `BeginFor`, and jumps back unless the loop is done.
  NextFor,
  /// These set and advance the iteration. The second jumps back.
  BeginWhile,
  NextWhile,
  /// These jump unless the core is of that kind.
  CubeSection,
  VectorSection,
  /// Issues the instructions before `target` to the vector pipe.
  VectorScope,
  /// These are debug information, which only the debugger acts on.
  Statement,
  RecordValue,
};

/// A loop around an instruction.
struct EnclosingLoop {
  uint32_t instruction, iterationSlot;
};

struct Instruction {
  /// What the interpreter calls: `body`, wrapped in the checks and the issuing that the op needs.
  Action action;
  std::vector<Value> operands, results;
  uint32_t index = 0, target = 0;
  Opcode opcode = Opcode::Op;
  /// In a vector scope, scalar loads and stores are on pipe V too.
  Pipe pipe = Pipe::S;
  /// The pipe that ODS gives the op.
  Pipe declaredPipe = Pipe::S;
  bool inVectorScope = false;
  /// Whether it goes through the queue of its pipe.
  bool isQueued = false;

  /// The full name, such as `pto.vadd`, and the part after the dialect.
  std::string name, mnemonic;
  std::vector<Attribute> attributes;
  std::vector<OperandGroup> groups;
  std::vector<OperandLimit> limits;
  SourceRanges ranges;
  /// The name that the op's location gives to its result, if any.
  std::string variable;
  /// For a `vlds` all of whose uses have one mask that is defined before it: that mask. Loads are unmasked, so the last
  /// load of a row reads past the row's end, where another pipe may be writing. That is no race if the mask is off
  /// there.
  std::optional<Value> useMask;
  /// True if ptoas 0.60 printed the op, so that `sync.set` and `sync.wait` are the cross-core instructions.
  bool fromPtoas = false;
  /// If not empty, what the decoder could not read. Reaching the op then traps.
  std::string unsupported;

  /// The `EnterRegion` of the innermost region.
  uint32_t region = 0;
  /// Outermost first.
  std::vector<EnclosingLoop> loops;
  /// The scalars that must be saved if the op has to wait in its pipe's queue.
  std::vector<uint32_t> captures;
  Action body;

  const Attribute *findAttribute(std::string_view name) const;
  bool hasAttribute(std::string_view name) const { return findAttribute(name); }
  int64_t getInteger(std::string_view name, int64_t absent = 0) const;
  std::string_view getText(std::string_view name, std::string_view absent = "") const;

  /// Returns the operands of this ODS name. There are none if it is omitted, or if the op has no such name.
  const OperandGroup &getGroup(std::string_view name) const;
  bool hasOperand(std::string_view name) const { return getGroup(name).count; }
  /// Returns the position of an operand that the op must have.
  unsigned getOperand(std::string_view name) const;

  /// Returns the number of calls that it was inlined through.
  int getCallDepth() const { return ranges.empty() ? 0 : ranges.size() - 1; }

  /// Returns the mnemonic in backticks, for a message.
  std::string quoted() const;
};

inline bool startsWith(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }
inline bool endsWith(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_INSTRUCTION_H
