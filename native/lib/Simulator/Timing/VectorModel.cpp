#include "Timing/VectorModel.h"

#include "Timing/Liveness.h"
#include "Timing/VectorUnit.h"
#include "Trap.h"

#include <algorithm>
#include <cmath>

namespace vpto::sim {

class VectorModel::Builder {
public:
  Builder(VectorModel &model, const Program &program, const std::map<std::string, double> &parameters)
      : model(model), code(program.instructions), parameters(parameters), live(findLiveInstructions(program)),
        hasInnerLoop(code.size()), hasBranch(code.size()), constants(program.scalarCount) {}

  void readMachine() {
    constexpr const char *counts[resourceCount] = {"ports.execution",  "ports.memory",          "class.alu.units",
                                                   "class.sfu.units",  "class.reduction.units", "class.permute.units",
                                                   "class.load.units", "class.store.units",     "class.gather.units"};
    for (unsigned resource = 0; resource < resourceCount; ++resource)
      model.capacity[resource] = read(concat({"vector.", counts[resource]}), 1);
    model.dispatchWidth = read("vector.dispatch_width", 1);
    model.window = read("vector.window", 1);
    model.scopeOverhead = read("vector.scope_overhead", 0, 1'000'000);
  }

  void analyseLoops() {
    for (const Instruction &op : code) {
      if (op.mnemonic == "arith.constant" && op.results[0].kind == Kind::Scalar)
        constants[op.results[0].slot] = op.getInteger("value");
      if (!live[op.index])
        continue;
      bool isLoop = (op.opcode == Opcode::BeginFor && !isFoldedLoop(op)) || op.opcode == Opcode::BeginWhile;
      for (const EnclosingLoop &loop : op.loops) {
        if (isLoop)
          hasInnerLoop[loop.instruction] = true;
        if (op.opcode == Opcode::JumpUnless)
          hasBranch[loop.instruction] = true;
      }
    }
  }

  void add(const Instruction &op) {
    model.parameterNames.emplace_back();
    Cost cost = getCost(op);
    if (cost.kind == Cost::Op) {
      setRegisters(cost.sources, op.operands, model.registerCount - 2);
      setRegisters(cost.results, op.results, model.registerCount - 1);
    } else if (cost.kind == Cost::Copy) {
      cost.firstCopy = model.copies.size();
      for (size_t i = 0; i < op.results.size(); ++i)
        if (isTracked(op.results[i]))
          model.copies.emplace_back(op.operands[i].slot, op.results[i].slot);
      cost.endOfCopies = model.copies.size();
      if (cost.firstCopy == cost.endOfCopies)
        cost.kind = Cost::Free;
    }
    model.costs.push_back(cost);
  }

  /// Two loads in a row issue in one cycle, which no store can share. So the first of them takes the store unit.
  void pairLoads() {
    if (!read("vector.pair_loads", 0))
      return;
    Cost *first = nullptr;
    for (const Instruction &op : code) {
      Cost &cost = model.costs[op.index];
      // The last load of one branch or scope does not issue with the first load of the next.
      if (op.opcode == Opcode::Jump || op.opcode == Opcode::VectorScope)
        first = nullptr;
      if (cost.kind == Cost::Free || cost.kind == Cost::Copy)
        continue;
      bool isLoad = cost.access == VectorLoad && cost.unit == Load;
      if (isLoad && first)
        first->unit = Store;
      first = isLoad && !first ? &cost : nullptr;
    }
  }

private:
  struct OpClass {
    const char *name;
    Resource port, unit;
  };

  /// Alignment state is left out: unaligned accesses are assumed to stream as fast as aligned ones.
  static bool isTracked(const Value &value) { return value.kind == Kind::Vector || value.kind == Kind::Mask; }
  static bool has(const std::vector<Value> &values, Kind kind) {
    return std::any_of(values.begin(), values.end(), [&](const Value &value) { return value.kind == kind; });
  }
  static bool isAnyOf(const Instruction &op, std::initializer_list<std::string_view> mnemonics) {
    return std::find(mnemonics.begin(), mnemonics.end(), op.mnemonic) != mnemonics.end();
  }

  static Access getAccess(const Instruction &op) {
    if (isAnyOf(op, {"load_scalar", "load", "ld_dev"}))
      return ScalarLoad;
    if (isAnyOf(op, {"store_scalar", "store", "st_dev"}))
      return ScalarStore;
    if (op.declaredPipe != Pipe::V || !has(op.operands, Kind::Pointer))
      return NoAccess;
    return op.mnemonic == "vldas" || has(op.results, Kind::Vector) || has(op.results, Kind::Mask) ? VectorLoad
                                                                                                  : VectorStore;
  }

  /// An op that is not named here is classified by its signature, so that a new op has a cost too.
  static std::optional<OpClass> classify(const Instruction &op) {
    if (isAnyOf(op, {"vexp", "vexpdif", "vln", "vsqrt", "vdiv"}))
      return OpClass{"sfu", ExecutionPort, Sfu};
    if (isAnyOf(op, {"vcadd", "vcmax", "vcmin", "vcbmax", "vcbmin", "vcgadd", "vcgmax", "vcgmin", "vcpadd", "dhistv2",
                     "chistv2", "vsqz", "vusqz"}))
      return OpClass{"reduction", ExecutionPort, Reduction};
    if (isAnyOf(op, {"vintlv", "vintlvv2", "vdintlv", "vdintlvv2", "vselr", "vselrv2", "vpack", "vsunpack", "vzunpack",
                     "ppack", "punpack"}) ||
        startsWith(op.mnemonic, "pintlv_") || startsWith(op.mnemonic, "pdintlv_"))
      return OpClass{"permute", ExecutionPort, Permute};
    // These loads cannot be dual-issued, so they take a cycle that no store can share, as a pair of loads does.
    if (isAnyOf(op, {"vldsx2", "vsldb"}) || (op.mnemonic == "vlds" && startsWith(op.getText("dist"), "DS_")))
      return OpClass{"load", MemoryPort, Store};
    if (isAnyOf(op, {"vgather2", "vgather2_bc", "vgatherb", "vscatter"}))
      return OpClass{"gather", MemoryPort, Gather};
    if (Access access = getAccess(op); access == VectorLoad || access == ScalarLoad)
      return OpClass{"load", MemoryPort, Load};
    else if (access != NoAccess)
      return OpClass{"store", MemoryPort, Store};
    if (has(op.results, Kind::Vector) || has(op.results, Kind::Mask) || op.declaredPipe == Pipe::V)
      return OpClass{"alu", ExecutionPort, Alu};
    return std::nullopt;
  }

  /// Returns the type as the names of parameters have it: `f32`, or for a conversion `f32_to_f16`.
  static std::string getTypeName(const Instruction &op) {
    if (op.mnemonic == "vcvt")
      return concat({getName(op.operands[0].element), "_to_", getName(op.results[0].element)});
    for (const std::vector<Value> *values : {&op.operands, &op.results})
      for (const Value &value : *values)
        if (value.kind == Kind::Vector)
          return getName(value.element);
    return "";
  }

  /// Whether it begins or advances a loop that ptoas replaces by its body, as its constant bounds allow one iteration.
  bool isFoldedLoop(const Instruction &op) const {
    if (op.opcode != Opcode::BeginFor && op.opcode != Opcode::NextFor)
      return false;
    auto get = [&](unsigned operand) { return constants[op.operands[operand].slot]; };
    return get(0) && get(1) && get(2) && (*get(1) <= *get(0) || uint64_t(*get(1)) - *get(0) <= uint64_t(*get(2)));
  }

  /// Whether it makes a constant vector or mask in a loop. Loop-invariant code motion takes those out.
  bool isHoisted(const Instruction &op) const {
    auto isConstant = [&](const Value &value) { return value.kind == Kind::Scalar && constants[value.slot]; };
    auto repeats = [&](const EnclosingLoop &loop) {
      return code[loop.instruction].inVectorScope && !isFoldedLoop(code[loop.instruction]);
    };
    return op.results.size() == 1 && std::all_of(op.operands.begin(), op.operands.end(), isConstant) &&
           std::any_of(op.loops.begin(), op.loops.end(), repeats);
  }

  Cost getCost(const Instruction &op) {
    if (!live[op.index] || isFoldedLoop(op))
      return {};
    switch (op.opcode) {
    case Opcode::Move:
      return {Cost::Copy};
    case Opcode::BeginFor:
    case Opcode::BeginWhile:
      // A nest of loops starts all at once.
      return hasInnerLoop[op.index] ? Cost()
                                    : getStall(Cost::BeginLoop, "vector.loop_overhead", "vector.loop_interval");
    case Opcode::NextFor:
    case Opcode::NextWhile: {
      // A hardware loop cannot contain a branch.
      bool isSoftwareLoop = op.opcode == Opcode::NextWhile || hasBranch[op.target - 1];
      return getStall(Cost::EndIteration,
                      isSoftwareLoop ? "vector.software_iteration_overhead" : "vector.iteration_overhead");
    }
    case Opcode::JumpUnless:
      return getStall(Cost::Stall, "vector.branch_overhead");
    case Opcode::VectorScope:
      use("vector.scope_overhead");
      return {};
    case Opcode::Op:
      return op.unsupported.empty() && !startsWith(op.mnemonic, "debug.") ? getOpCost(op) : Cost();
    default:
      return {};
    }
  }

  Cost getStall(Cost::Kind kind, const char *latency, const char *interval = nullptr) {
    Cost cost{kind};
    cost.latency = read(use(latency), 0);
    cost.interval = interval ? read(use(interval), 0) : 0;
    return cost;
  }

  Cost getBarrier(const Instruction &op) {
    // `VS_ALL` names the two units, and `VST_LD` an access of each.
    std::string_view kind = op.getText("kind");
    std::string_view before = kind.substr(0, kind.find('_')), after = kind.substr(kind.find('_') + 1);
    constexpr std::string_view names[] = {"VLD", "VST", "LD", "ST"};
    Cost cost{Cost::Barrier};
    for (unsigned access = 0; access < NoAccess; ++access) {
      char unit = access <= VectorStore ? 'V' : 'S';
      cost.earlier |= (after == "ALL" ? before.front() == unit : before == names[access]) << access;
      cost.later |= (after == "ALL" ? before.back() == unit : after == names[access]) << access;
    }
    cost.latency = read(use("vector.barrier_latency"), 0);
    return cost;
  }

  Cost getOpCost(const Instruction &op) {
    if (op.mnemonic == "mem_bar")
      return getBarrier(op);
    if (isAnyOf(op, {"vbitcast", "pbitcast", "init_align"}))
      return {Cost::Copy};
    std::optional<OpClass> opClass = classify(op);
    if (!opClass || isHoisted(op))
      return {};

    std::string ofOp = "vector.op." + op.mnemonic, ofType = ofOp + "." + getTypeName(op);
    auto find = [&](const char *field) {
      for (const std::string &prefix : {ofType, ofOp})
        if (std::string name = concat({prefix, ".", field}); parameters.count(name))
          return name;
      return concat({"vector.class.", opClass->name, ".", field});
    };
    Cost cost{Cost::Op, opClass->port, opClass->unit, getAccess(op)};
    cost.latency = read(use(find("latency")), 1);
    cost.interval = read(use(find("interval")), 1);
    cost.resultLatency = std::max(cost.latency - read(find("forwarding"), 0), 1);
    cost.operandDelay = read(find("operand_delay"), 0);
    return cost;
  }

  /// No op has more registers than fit.
  template <size_t size>
  static void setRegisters(std::array<uint32_t, size> &slots, const std::vector<Value> &values, uint32_t padding) {
    slots.fill(padding);
    size_t count = 0;
    for (const Value &value : values)
      if (isTracked(value) && count < size)
        slots[count++] = value.slot;
  }

  const std::string &use(std::string name) { return model.parameterNames.back().emplace_back(std::move(name)); }

  /// A parameter that is missing, or is not a number, has its least value.
  int read(const std::string &name, int min, int max = maxValue) const {
    auto found = parameters.find(name);
    if (found == parameters.end() || !(found->second > min))
      return min;
    return std::lround(std::min<double>(found->second, max));
  }

  VectorModel &model;
  const std::vector<Instruction> &code;
  const std::map<std::string, double> &parameters;
  const std::vector<bool> live;
  /// By the instruction that begins a loop.
  std::vector<bool> hasInnerLoop, hasBranch;
  /// By scalar slot.
  std::vector<std::optional<int64_t>> constants;
};

VectorModel::VectorModel(const Program &program, const std::map<std::string, double> &parameters)
    : registerCount(program.vectorCount + 2), cache(std::make_shared<ScopeCache>()) {
  Builder builder(*this, program, parameters);
  builder.readMachine();
  builder.analyseLoops();
  for (const Instruction &op : program.instructions)
    builder.add(op);
  builder.pairLoads();

  for (uint32_t index = costs.size(), next = index; index--;) {
    costs[index].next = next;
    if (costs[index].kind != Cost::Free)
      next = index;
  }

  std::array<bool, resourceCount> canBeFull{};
  for (const Cost &cost : costs)
    if (cost.kind == Cost::Op)
      canBeFull[cost.unit] |= cost.interval > 1 || capacity[cost.unit] < capacity[cost.port];
  for (Cost &cost : costs) {
    cost.reservesUnit = canBeFull[cost.unit];
    cost.priority = std::min(1 + 4 * cost.interval / std::min(capacity[cost.unit], capacity[cost.port]), maxValue);
  }
}

} // namespace vpto::sim
