// Prepares a decoded program for running.

#include "Ops/Table.h"
#include "Program.h"
#include "Thread.h"

#include <algorithm>
#include <numeric>

namespace vpto::sim {

static bool isOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

static bool isDebugOp(const Instruction &op) { return startsWith(op.name, "pto.debug."); }

//===- The masks of loads -------------------------------------------------===//

/// Returns the mask outside which the op ignores the lanes of that operand, or null.
static const Value *getGoverningMask(const Instruction &op, unsigned operand) {
  constexpr std::pair<std::string_view, std::string_view> readInFull[] = {
      {"vsel", "src1"}, {"vdup", "input"}, {"vstsx2", "low"}, {"vstsx2", "high"}, {"vgatherb", "offsets"}};
  if (op.opcode != Opcode::Op || !startsWith(op.name, "pto.v"))
    return nullptr;
  for (auto [mnemonic, name] : readInFull)
    if (op.mnemonic == mnemonic && op.getGroup(name).first == operand)
      return nullptr;
  auto mask =
      std::find_if(op.operands.rbegin(), op.operands.rend(), [](Value each) { return each.kind == Kind::Mask; });
  return mask == op.operands.rend() ? nullptr : &*mask;
}

static void findUseMasks(Program &program) {
  // For each register that has uses: the mask that they all share, or null.
  std::vector<std::optional<const Value *>> masks(program.vectorCount);
  for (const Instruction &op : program.instructions)
    for (unsigned operand = 0; operand < op.operands.size(); ++operand) {
      if (!op.operands[operand].isRegister() || isDebugOp(op))
        continue;
      std::optional<const Value *> &shared = masks[op.operands[operand].slot];
      const Value *mask = getGoverningMask(op, operand);
      shared = !shared || (*shared && mask && (*shared)->slot == mask->slot) ? mask : nullptr;
    }
  for (Instruction &op : program.instructions)
    if (op.name == "pto.vlds" && op.unsupported.empty())
      // Slots are numbered in order of definition.
      if (const Value *mask = masks[op.results[0].slot].value_or(nullptr); mask && mask->slot < op.results[0].slot)
        op.useMask = *mask;
}

//===- The effects on arguments -------------------------------------------===//

/// A unification-based points-to analysis. Reads of an argument that nothing can write need no race detection.
static std::vector<ArgumentEffects> findArgumentEffects(const Program &program) {
  // After the slots comes one node for each space, for the pointers that are converted to or from integers.
  std::vector<uint32_t> parents(program.scalarCount + spaceCount);
  std::iota(parents.begin(), parents.end(), 0);
  auto find = [&](uint32_t node) {
    while (parents[node] != node)
      node = parents[node] = parents[parents[node]];
    return node;
  };
  auto unify = [&](const Value &first, const Value &second) {
    auto node = [&](const Value &value, const Value &other) {
      return value.kind == Kind::Pointer ? value.slot : program.scalarCount + unsigned(other.space);
    };
    if (first.kind == Kind::Pointer || second.kind == Kind::Pointer)
      parents[find(node(first, second))] = find(node(second, first));
  };
  for (const Instruction &op : program.instructions) {
    bool isCast = isOneOf(op.name, {"pto.castptr", "pto.ptrtoint", "pto.inttoptr"}) && op.unsupported.empty();
    if (op.opcode == Opcode::Move || (isCast && !op.hasAttribute("vpto.bytes"))) {
      for (size_t i = 0; i < op.results.size(); ++i)
        unify(op.operands[i], op.results[i]);
      continue;
    }
    for (const Value &result : op.results)
      for (const Value &operand : op.operands)
        if (result.kind == Kind::Pointer && operand.kind == Kind::Pointer)
          unify(operand, result);
  }

  std::vector<ArgumentEffects> byRoot(parents.size()), effects;
  for (uint32_t slot : program.readPointers)
    byRoot[find(slot)].mayRead = true;
  for (uint32_t slot : program.writtenPointers)
    byRoot[find(slot)].mayWrite = true;
  for (const Value &parameter : program.parameters)
    effects.push_back(parameter.kind == Kind::Pointer ? byRoot[find(parameter.slot)] : ArgumentEffects());
  return effects;
}

//===- Actions ------------------------------------------------------------===//

/// Whether the op goes through its pipe's queue. The vector pipe's other ops are issued as part of a vector scope.
static bool isQueued(const Instruction &op) {
  if (op.declaredPipe == Pipe::V)
    return isDebugOp(op) || isOneOf(op.mnemonic, {"mte_ub_ub", "copy_ubuf_to_ubuf", "vbitsort", "vmrgsort4"});
  return op.declaredPipe != Pipe::S || op.opcode == Opcode::VectorScope;
}

/// A `print` of a tile waits in the pipe that consumes the tile, so that it sees what the next op there will see.
static void assignDebugPipe(Instruction &op) {
  auto tile = std::find_if(op.operands.begin(), op.operands.end(), [](Value it) { return it.kind == Kind::Pointer; });
  if (op.opcode == Opcode::Op && isDebugOp(op) && !op.inVectorScope && tile != op.operands.end())
    op.pipe = op.declaredPipe = tile->space == Space::UB ? Pipe::V : tile->space == Space::Mat ? Pipe::MTE1 : Pipe::M;
}

static bool usesVectorUnit(const Instruction &op) {
  auto isRegister = [](const Value &value) { return value.isRegister(); };
  return op.declaredPipe == Pipe::V || std::any_of(op.results.begin(), op.results.end(), isRegister);
}

static void checkLimits(const Context &context) {
  const Instruction &op = context.op();
  for (const OperandLimit &limit : op.limits)
    if (int64_t value = Thread::of(context).getSlot(limit.slot).bits; value < limit.min || value > limit.max)
      trap("operand-range", {"`", limit.name, "` of ", op.quoted(), " is ", value,
                             ", but the instruction can only encode ", limit.min, " to ", limit.max});
}

static void bindAction(Instruction &op) {
  Action atIssue;
  if (op.opcode == Opcode::Op) {
    auto definition = OpTable::get().find(op.name);
    bool isKnown = definition != OpTable::get().end() && definition->second.build;
    if (!op.unsupported.empty() && (isKnown || (op.operands.empty() && op.results.empty())))
      notSimulated({op.unsupported});
    if (!isKnown)
      notSimulated({"`", op.name, "`"});
    op.body = definition->second.build(op);
    atIssue = definition->second.atIssue;
  } else {
    op.body = Thread::getControlAction(op.opcode);
  }

  assignDebugPipe(op);
  op.action = op.body;
  if ((op.isQueued = isQueued(op))) {
    for (const Value &operand : op.operands)
      if (!operand.isRegister())
        op.captures.push_back(operand.slot);
    for (const EnclosingLoop &loop : op.loops)
      op.captures.push_back(loop.iterationSlot);
    op.action = [atIssue](Context &context) { Thread::of(context).issue(atIssue); };
  } else if (!op.inVectorScope && usesVectorUnit(op)) {
    op.action = [](Context &context) { Thread::of(context).runOnIdleVectorUnit(); };
  }
  if (!op.limits.empty())
    op.action = [action = op.action](Context &context) {
      checkLimits(context);
      action(context);
    };
}

Kernel link(Program decoded) {
  auto program = std::make_shared<Program>(std::move(decoded));
  findUseMasks(*program);
  program->effects = findArgumentEffects(*program);
  Kernel kernel{program, {}, program->effects};
  for (Instruction &op : program->instructions) {
    try {
      bindAction(op);
    } catch (const Trap &trap) {
      // The ops before this one still run.
      op.action = [trap](Context &) { throw trap; };
    }
    program->isMixed |= op.opcode == Opcode::CubeSection || op.opcode == Opcode::VectorSection;
    program->hasStatements |= op.opcode == Opcode::Statement;
    program->hasBarriers |= isBarrierOp(op);
    kernel.instructions.push_back({op.name, op.ranges, op.opcode == Opcode::Op});
  }
  return kernel;
}

std::vector<std::string> getSimulatedOps() {
  std::vector<std::string> names = {"scf.for",          "scf.while",          "scf.if",
                                    "func.call",        "pto.vecscope",       "pto.strict_vecscope",
                                    "pto.section.cube", "pto.section.vector", "pto.debug.statement",
                                    "pto.debug.value",  "pto.declare_struct", "pto.struct_get",
                                    "pto.struct_set"};
  for (const auto &[name, definition] : OpTable::get())
    names.push_back(name);
  return names;
}

} // namespace vpto::sim
