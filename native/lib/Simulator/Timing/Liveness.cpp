#include "Timing/Liveness.h"

#include <algorithm>
#include <set>

namespace vpto::sim {

static bool hasSideEffects(const Instruction &op) {
  static const std::set<std::string_view> pureWithPointers = {
      "addptr", "castptr", "ptrtoint", "arith.select", "load_scalar", "load", "ld_dev", "vlds", "vldsx2"};
  auto isPointer = [](const Value &value) { return value.kind == Kind::Pointer; };
  if (startsWith(op.name, "pto.debug."))
    return false;
  return op.results.empty() ||
         (std::any_of(op.operands.begin(), op.operands.end(), isPointer) && !pureWithPointers.count(op.mnemonic));
}

std::vector<bool> findLiveInstructions(const Program &program) {
  const std::vector<Instruction> &code = program.instructions;
  std::vector<bool> live(code.size()), used(program.scalarCount + program.vectorCount);
  auto isUsed = [&](const Value &value) { return used[value.slot + value.isRegister() * program.scalarCount]; };
  // A value that a loop carries is used before it is defined, so that takes another pass.
  for (bool changed = true; std::exchange(changed, false);) {
    auto use = [&](const Value &value) {
      changed |= !isUsed(value);
      isUsed(value) = true;
    };
    size_t nextLive = code.size();
    for (auto op = code.rbegin(); op != code.rend(); ++op) {
      bool isLive = std::any_of(op->results.begin(), op->results.end(), isUsed);
      switch (op->opcode) {
      case Opcode::Op:
        isLive |= hasSideEffects(*op);
        break;
      case Opcode::JumpUnless: {
        // The first branch of an `if` ends with a jump over the second. Otherwise this is the exit of a `while`.
        const Instruction &last = code[op->target - 1];
        isLive = last.opcode != Opcode::Jump || nextLive < last.target;
        break;
      }
      case Opcode::BeginFor:
      case Opcode::VectorScope:
        isLive = nextLive < op->target;
        changed |= isLive && !live[op->index];
        break;
      case Opcode::NextFor:
      case Opcode::NextWhile:
        isLive = op->opcode == Opcode::NextWhile || live[op->target - 1];
        break;
      default:
        break;
      }
      if (!(live[op->index] = isLive))
        continue;
      nextLive = op->index;
      for (size_t i = 0; i < op->operands.size(); ++i)
        if (op->opcode != Opcode::Move || isUsed(op->results[i]))
          use(op->operands[i]);
    }
  }
  return live;
}

} // namespace vpto::sim
