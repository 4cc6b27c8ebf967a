#include "Timing/CostModel.h"

#include "Ops/Table.h"
#include "Timing/Liveness.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace vpto::sim {

using Class = CostModel::Class;

static bool isNamed(const Instruction &op, std::initializer_list<std::string_view> mnemonics) {
  return std::find(mnemonics.begin(), mnemonics.end(), op.mnemonic) != mnemonics.end();
}

static std::vector<Space> getPointerSpaces(const Instruction &op) {
  std::vector<Space> spaces;
  for (const Value &operand : op.operands)
    if (operand.kind == Kind::Pointer)
      spaces.push_back(operand.space);
  return spaces;
}

static bool isCoreSignal(const Instruction &op) {
  return startsWith(op.mnemonic, "sync.") || endsWith(op.mnemonic, "_intra_block");
}

static bool isConstantOrCast(const Instruction &op) {
  return isNamed(op, {"arith.constant", "arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui",
                      "arith.trunci", "arith.bitcast", "builtin.unrealized_conversion_cast", "castptr", "ptrtoint",
                      "inttoptr"});
}

static Class classify(const Instruction &op) {
  if (op.opcode == Opcode::VectorScope)
    return op.inVectorScope ? Class::Free : Class::Scope;
  if (op.opcode != Opcode::Op) {
    bool branches = op.opcode == Opcode::JumpUnless || op.opcode == Opcode::BeginFor || op.opcode == Opcode::NextFor;
    return op.inVectorScope ? Class::InScope : branches ? Class::Scalar : Class::Free;
  }
  if (isCoreSignal(op) || isBarrierOp(op) ||
      isNamed(op, {"set_flag", "wait_flag", "set_flag_dyn", "wait_flag_dyn", "barrier", "get_buf", "rls_buf",
                   "get_buf_dyn", "rls_buf_dyn"}))
    return Class::Sync;
  if (op.isQueued)
    return op.pipe == Pipe::M ? Class::Matmul : isNamed(op, {"vbitsort", "vmrgsort4"}) ? Class::Sort : Class::Copy;
  if (op.inVectorScope)
    return Class::InScope;
  if (op.pipe == Pipe::V)
    return Class::LoneVectorOp;
  if (isNamed(op, {"load_scalar", "load", "ld_dev", "store_scalar", "store", "st_dev"}))
    return Class::ScalarAccess;
  return isConstantOrCast(op) ? Class::Free : Class::Scalar;
}

static const char *getCopyPath(const std::vector<Space> &spaces) {
  constexpr struct {
    Space source, destination;
    const char *name;
  } paths[] = {
      {Space::GM, Space::UB, "gm_ub"},          {Space::UB, Space::GM, "ub_gm"},
      {Space::GM, Space::Mat, "gm_l1"},         {Space::Mat, Space::Left, "l1_left"},
      {Space::Mat, Space::Right, "l1_right"},   {Space::Mat, Space::Bias, "l1_table"},
      {Space::Mat, Space::Scaling, "l1_table"}, {Space::Acc, Space::GM, "acc_gm"},
      {Space::Acc, Space::Mat, "acc_chip"},     {Space::Acc, Space::UB, "acc_chip"},
      {Space::UB, Space::UB, "ub_ub"},
  };
  for (const auto &path : paths)
    if (spaces.size() > 1 && path.source == spaces[0] && path.destination == spaces[1])
      return path.name;
  return "other";
}

static const char *getLatencyParameter(const Instruction &op) {
  return isBarrierOp(op) ? "sync.block_barrier" : isCoreSignal(op) ? "sync.core_signal" : "sync.flag";
}

/// Returns the mask that switches the op's lanes off, if it has one. That of `vsel` only chooses between operands.
static const Value *findPredicate(const Instruction &op) {
  auto mask = std::find_if(op.operands.rbegin(), op.operands.rend(), [](Value it) { return it.kind == Kind::Mask; });
  return mask != op.operands.rend() && startsWith(op.name, "pto.v") && op.mnemonic != "vsel" ? &*mask : nullptr;
}

static bool usesCubeCore(const Instruction &op) {
  std::vector<Space> spaces = getPointerSpaces(op);
  return std::any_of(spaces.begin(), spaces.end(), [](Space it) { return it != Space::GM && it != Space::UB; });
}

CostModel::CostModel(const Program &program, const TimingOptions &options)
    : program(program), vector(program, options.parameters), parameters(options.parameters),
      summaries(program.instructions.size()), rates(program.instructions.size()) {
  const std::vector<Instruction> &code = program.instructions;
  std::vector<bool> live = findLiveInstructions(program);
  for (const Instruction &op : code)
    // An op without a body is not simulated, so a run that reaches it has no profile.
    if (live[op.index] && op.body)
      resolve(op);
  issueCycles = get("scalar.issue");
  bool isCube = program.isMixed || std::any_of(code.begin(), code.end(), usesCubeCore);
  machineBlocks = std::max<int64_t>(1, get(isCube ? "machine.cube_cores" : "machine.vector_cores"));
  if (program.isMixed)
    countGmCores();
}

double CostModel::get(const std::string &name) const {
  auto found = parameters.find(name);
  if (found == parameters.end())
    throw std::invalid_argument("the timing parameter `" + name + "` is missing");
  return found->second;
}

void CostModel::resolve(const Instruction &op) {
  Summary &summary = summaries[op.index];
  Rates &rate = rates[op.index];
  auto use = [&](const std::string &name) { return get(rate.parameters.emplace_back(name)); };
  std::vector<Space> spaces = getPointerSpaces(op);
  rate.latency = get(getLatencyParameter(op));
  summary.countsAsOp = op.opcode == Opcode::Op && !isConstantOrCast(op);
  switch (summary.kind = classify(op)) {
  case Class::Scalar:
    rate.startup = use("scalar.op");
    break;
  case Class::ScalarAccess:
    rate.startup = use(spaces.at(0) == Space::GM ? "scalar.gm_access" : "scalar.ub_access");
    break;
  case Class::Copy: {
    std::string path = concat({"copy.", getCopyPath(spaces), "."});
    rate.startup = use(path + "startup");
    rate.perItem = use(path + "burst");
    rate.bandwidth = use(path + "bandwidth");
    rate.readsGm = spaces.size() > 1 && spaces[0] == Space::GM;
    rate.writesGm = spaces.size() > 1 && spaces[1] == Space::GM;
    if (rate.readsGm || rate.writesGm)
      use(rate.readsGm ? "gm.read_bandwidth" : "gm.write_bandwidth");
    summary.countsReads = rate.readsGm;
    summary.countsWrites = !rate.readsGm;
    break;
  }
  case Class::Matmul:
    rate.startup = use("matmul.startup");
    rate.perItem = use(concat({"matmul.b", 8 * std::min(op.operands[0].size(), 4)}));
    break;
  case Class::Sort:
    rate.startup = use("sort.startup");
    rate.perItem = use("sort." + op.mnemonic);
    summary.countsReads = false;
    break;
  case Class::Scope:
  case Class::InScope:
  case Class::LoneVectorOp: {
    rate.parameters = vector.getParameters(op.index);
    if (const Value *mask = findPredicate(op)) {
      summary.laneSize = mask->size();
      summary.maskSlot = mask->slot;
    }
    std::string_view kind = op.mnemonic == "mem_bar" ? op.getText("kind") : "";
    summary.fencesScalarUnit = kind == "VS_ALL" || kind == "VST_LD" || kind == "VLD_ST" || kind == "VST_ST";
    break;
  }
  case Class::Free:
  case Class::Sync:
    break;
  }
}

void CostModel::countGmCores() {
  constexpr unsigned cubeCore = 1, vectorCores = 6;
  unsigned readers = 0, writers = 0, cores = 0;
  uint32_t sectionEnd = 0;
  for (const Instruction &op : program.instructions) {
    if (op.opcode == Opcode::CubeSection || op.opcode == Opcode::VectorSection) {
      cores = op.opcode == Opcode::CubeSection ? cubeCore : vectorCores;
      sectionEnd = op.target;
    } else if (op.index >= sectionEnd) {
      cores = cubeCore | vectorCores;
    }
    readers |= rates[op.index].readsGm ? cores : 0;
    writers |= rates[op.index].writesGm ? cores : 0;
  }
  gmReaders = std::max(1, __builtin_popcount(readers));
  gmWriters = std::max(1, __builtin_popcount(writers));
}

GmShare CostModel::getGmShare(int64_t blocks) const {
  return {get("gm.read_bandwidth") / (blocks * gmReaders), get("gm.write_bandwidth") / (blocks * gmWriters)};
}

/// Returns the number of products of 16 rows by 16 columns by one block of K.
static int64_t countFractalProducts(const Context &context) {
  constexpr int64_t side = 16;
  const Instruction &op = context.op();
  int64_t m, n, k;
  if (op.hasOperand("xt")) {
    int64_t xt = context.integer("xt");
    m = xt & 0xFFF, k = xt >> 12 & 0xFFF, n = xt >> 24 & 0xFFF;
  } else {
    m = context.integer("m"), n = context.integer("n"), k = context.integer("k");
  }
  const Value &left = op.operands[0];
  return ceilDiv(m, side) * ceilDiv(n, side) * ceilDiv(k, (isPair(left.element) ? 2 : 1) * blockBytes / left.size());
}

double CostModel::getCycles(const Context &context, Traffic traffic, GmShare share) const {
  constexpr int recordBytes = 8;
  const Rates &rate = rates[context.op().index];
  double cycles = rate.startup;
  if (Class kind = summaries[context.op().index].kind; kind == Class::Matmul) {
    cycles += rate.perItem * countFractalProducts(context);
  } else if (kind == Class::Sort) {
    cycles += rate.perItem * (traffic.bytes / recordBytes);
  } else {
    double limit = rate.readsGm ? share.read : rate.writesGm ? share.write : rate.bandwidth;
    cycles += rate.perItem * traffic.bursts + traffic.bytes / std::min(rate.bandwidth, limit);
  }
  // A share of GM is a quotient, and its rounding error must not add a cycle.
  return std::max(0.0, std::ceil(cycles - 1e-6));
}

std::vector<std::string> CostModel::getParameters(Profile::Cost::Kind kind, uint32_t instruction) const {
  if (kind == Profile::Cost::Work)
    return rates[instruction].parameters;
  return {kind == Profile::Cost::Issue ? "scalar.issue" : getLatencyParameter(program.instructions[instruction])};
}

} // namespace vpto::sim
