// Flattens a function: structured control flow becomes jumps, calls are inlined, and SSA values get slots.

#include "vpto/Simulator/Decode.h"

#include "ReadOp.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/Scope.h"
#include "vpto/Dialect/Ops/System.h"
#include "vpto/Support/Diagnostics.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/SaveAndRestore.h"

#include <map>

namespace vpto::sim {
namespace {

namespace func = mlir::func;
namespace pto = mlir::pto;
namespace scf = mlir::scf;
using mlir::Operation;
using Values = std::vector<Value>;

/// Bounds the decoder's recursion, through regions and calls together.
constexpr int maxDepth = 512;
/// Bounds its memory, since each instruction lists the calls and the loops around it.
constexpr size_t maxNesting = 8 * maxInstructions;

struct Struct {
  /// By path. A field is added when its first write is decoded.
  std::map<std::vector<int64_t>, Value> fields;
  bool inVectorScope = false;
};

class Decoder {
public:
  explicit Decoder(bool fromPtoas) : fromPtoas(fromPtoas) {}

  Program decode(func::FuncOp function, func::FuncOp vectorFunction) {
    program.parameters = allocate(function.getArgumentTypes());
    if (vectorFunction) {
      decodeSection(function, Opcode::CubeSection, program.parameters);
      decodeSection(vectorFunction, Opcode::VectorSection, program.parameters);
    } else {
      decodeRegion(function.getBody(), program.parameters);
    }
    if (isTooLarge()) {
      program.instructions.clear();
      emitUnsupported(function,
                      "a kernel of more than " + std::to_string(maxInstructions) + " ops, or nested so deeply,");
    }
    return std::move(program);
  }

private:
  bool isTooLarge() const { return isTooDeep || program.instructions.size() > maxInstructions; }
  uint32_t here() const { return program.instructions.size(); }
  void setTargetHere(uint32_t jump) { program.instructions[jump].target = here(); }

  Value allocate(Type type) { return {type, type.isRegister() ? program.vectorCount++ : program.scalarCount++}; }
  Values allocate(mlir::TypeRange types) {
    Values values;
    for (mlir::Type type : types)
      values.push_back(allocate(readType(type)));
    return values;
  }
  Values lookUp(mlir::ValueRange range) {
    Values found;
    for (mlir::Value value : range)
      found.push_back(slots.at(value));
    return found;
  }
  void define(mlir::ValueRange range, const Values &values) {
    for (auto [value, slot] : llvm::zip(range, values))
      slots[value] = slot;
  }

  uint32_t emit(Operation *op, Opcode opcode, Values operands = {}, Values results = {}) {
    Instruction instruction;
    instruction.index = here();
    instruction.opcode = opcode;
    instruction.operands = std::move(operands);
    instruction.results = std::move(results);
    instruction.name = op->getName().getStringRef().str();
    instruction.mnemonic = startsWith(instruction.name, "pto.") ? op->getName().stripDialect().str() : instruction.name;
    instruction.ranges = pto::getSourceRanges(op->getLoc());
    llvm::append_range(instruction.ranges, callSites);
    instruction.inVectorScope = inVectorScope;
    instruction.pipe = inVectorScope ? Pipe::V : Pipe::S;
    instruction.fromPtoas = fromPtoas;
    instruction.region = opcode == Opcode::EnterRegion ? here() : region;
    instruction.loops = loops;
    isTooDeep |= (nesting += instruction.ranges.size() + loops.size()) > maxNesting;
    program.instructions.push_back(std::move(instruction));
    return here() - 1;
  }

  void emitUnsupported(Operation *op, std::string what) {
    uint32_t index = emit(op, Opcode::Op);
    program.instructions[index].unsupported = std::move(what);
  }

  /// Assigns all values at once, going through temporaries if a destination is also a source.
  void emitMove(Operation *op, Values sources, const Values &destinations) {
    auto key = [](const Value &value) { return uint64_t(value.slot) * 2 + value.isRegister(); };
    llvm::DenseSet<uint64_t> overwritten;
    Values from, to, saved, temporaries;
    for (auto [source, destination] : llvm::zip(sources, destinations)) {
      if (key(source) == key(destination))
        continue;
      if (overwritten.contains(key(source))) {
        saved.push_back(source);
        temporaries.push_back(source = allocate(source));
      }
      overwritten.insert(key(destination));
      from.push_back(source);
      to.push_back(destination);
    }
    if (!saved.empty())
      emit(op, Opcode::Move, saved, temporaries);
    if (!from.empty())
      emit(op, Opcode::Move, from, to);
  }

  /// Returns the operands of the region's terminator. A branch to another block is an op that is not simulated.
  Values decodeRegion(mlir::Region &body, const Values &arguments) {
    if (body.empty())
      return {};
    llvm::SaveAndRestore nested(depth, depth + 1);
    isTooDeep |= depth > maxDepth;
    llvm::SaveAndRestore entered(region, emit(body.getParentOp(), Opcode::EnterRegion));
    program.instructions[region].target = 1;
    define(body.getArguments(), arguments);
    for (Operation &op : body.front()) {
      if (isTooLarge())
        break;
      if (llvm::isa<scf::YieldOp, scf::ConditionOp, func::ReturnOp>(op))
        return lookUp(op.getOperands());
      program.instructions[region].target += !llvm::isa<pto::DebugStatementOp, pto::DebugValueOp>(op);
      Values results = decodeOp(&op);
      // An op that was not decoded stops the run, but later ops still need slots for its results.
      define(op.getResults(), results.size() == op.getNumResults() ? results : allocate(op.getResultTypes()));
    }
    return {};
  }

  Values decodeOp(Operation *op) {
    return llvm::TypeSwitch<Operation *, Values>(op)
        .Case<scf::ForOp, scf::WhileOp, scf::IfOp, func::CallOp>([&](auto known) { return decode(known); })
        .Case<pto::DeclareStructOp, pto::StructGetOp, pto::StructSetOp>([&](auto known) { return decode(known); })
        .Case<pto::VecScopeOp, pto::StrictVecScopeOp>([&](auto) { return decodeVectorScope(op); })
        .Case([&](pto::SectionCubeOp) { return decodeSection(op, Opcode::CubeSection, {}); })
        .Case([&](pto::SectionVectorOp) { return decodeSection(op, Opcode::VectorSection, {}); })
        .Case([&](pto::DebugStatementOp marker) { return decodeDebugInfo(op, Opcode::Statement, marker.getId()); })
        .Case([&](pto::DebugValueOp marker) { return decodeDebugInfo(op, Opcode::RecordValue, marker.getId()); })
        .Default([&](Operation *) {
          Values results = allocate(op->getResultTypes());
          uint32_t index = emit(op, Opcode::Op, lookUp(op->getOperands()), results);
          readOp(op, program.instructions[index], program);
          return results;
        });
  }

  Values decode(scf::ForOp loop) {
    if (loop.getUnsignedCmp()) {
      emitUnsupported(loop, "a loop with unsigned bounds");
      return {};
    }
    Values bounds = lookUp({loop.getLowerBound(), loop.getUpperBound(), loop.getStep()});
    Values counters = {allocate(bounds[0]), allocate(iterationType)}, carried = allocate(loop.getResultTypes());
    emitMove(loop, lookUp(loop.getInitArgs()), carried);
    uint32_t begin = emit(loop, Opcode::BeginFor, bounds, counters);
    Values arguments = carried;
    arguments.insert(arguments.begin(), counters[0]);
    loops.push_back({begin, counters[1].slot});
    emitMove(loop, decodeRegion(loop.getRegion(), arguments), carried);
    loops.pop_back();
    uint32_t next = emit(loop, Opcode::NextFor, bounds, counters);
    program.instructions[next].target = begin + 1;
    setTargetHere(begin);
    return carried;
  }

  Values decode(scf::WhileOp loop) {
    Values iteration = {allocate(iterationType)}, carried = allocate(loop.getInits().getTypes());
    emitMove(loop, lookUp(loop.getInits()), carried);
    uint32_t begin = emit(loop, Opcode::BeginWhile, {}, iteration);
    loops.push_back({begin, iteration[0].slot});
    Values forwarded = decodeRegion(loop.getBefore(), carried);
    if (!forwarded.empty()) {
      uint32_t exit = emit(loop, Opcode::JumpUnless, {forwarded[0]});
      forwarded.erase(forwarded.begin());
      emitMove(loop, decodeRegion(loop.getAfter(), forwarded), carried);
      uint32_t next = emit(loop, Opcode::NextWhile, {}, iteration);
      program.instructions[next].target = begin + 1;
      setTargetHere(exit);
    }
    loops.pop_back();
    return forwarded;
  }

  Values decode(scf::IfOp branch) {
    Values results = allocate(branch.getResultTypes());
    uint32_t test = emit(branch, Opcode::JumpUnless, lookUp(branch.getCondition()));
    emitMove(branch, decodeRegion(branch.getThenRegion(), {}), results);
    uint32_t skip = emit(branch, Opcode::Jump);
    setTargetHere(test);
    emitMove(branch, decodeRegion(branch.getElseRegion(), {}), results);
    setTargetHere(skip);
    return results;
  }

  /// A declaration resolves to a public function of the same name and type in a sibling module, as when linking.
  func::FuncOp resolveCallee(func::CallOp call) {
    auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(call, call.getCalleeAttr());
    if (!callee || !callee.isExternal())
      return callee;
    if (auto container = callee->getParentOp()->getParentOfType<mlir::ModuleOp>())
      for (auto sibling : container.getOps<mlir::ModuleOp>())
        if (auto found = symbols.lookupSymbolIn<func::FuncOp>(sibling, call.getCalleeAttr());
            found && found.isPublic() && !found.isExternal() && found.getFunctionType() == callee.getFunctionType() &&
            mlir::succeeded(mlir::verify(found)))
          return found;
    return callee;
  }

  Values decode(func::CallOp call) {
    func::FuncOp callee = resolveCallee(call);
    auto isInCallee = [&](Operation *each) { return callee->isAncestor(each); };
    if (!callee || callee.isExternal()) {
      emitUnsupported(call, ("the external function `" + call.getCallee() + "`").str());
      return {};
    }
    if (isInCallee(call) || llvm::any_of(calls, isInCallee)) {
      emitUnsupported(call, "a recursive call");
      return {};
    }
    SourceRanges sites = pto::getSourceRanges(call.getLoc());
    llvm::append_range(sites, callSites);
    llvm::SaveAndRestore inside(callSites, std::move(sites));
    calls.push_back(call);
    Values results = decodeRegion(callee.getBody(), lookUp(call.getOperands()));
    calls.pop_back();
    return results;
  }

  /// A struct is not kept in memory: each of its fields gets a slot.
  Values decode(pto::DeclareStructOp op) {
    Value handle = allocate(readType(op.getType()));
    structs[handle.slot].inVectorScope = inVectorScope;
    return {handle};
  }

  Values decode(pto::StructSetOp op) {
    Struct *owner = findStruct(op, op.getS());
    // A vector scope may be queued, and then runs on copies of the scalars from outside it.
    if (owner && owner->inVectorScope != inVectorScope) {
      emitUnsupported(op, "a write from a vector scope to a struct outside it");
    } else if (owner) {
      Value source = slots.at(op.getValue());
      emitMove(op, {source}, {owner->fields.try_emplace(op.getPath().vec(), allocate(source)).first->second});
    }
    return {};
  }

  Values decode(pto::StructGetOp op) {
    Values results = allocate(op->getResultTypes());
    if (Struct *owner = findStruct(op, op.getS())) {
      if (auto field = owner->fields.find(op.getPath().vec()); field != owner->fields.end())
        emitMove(op, {field->second}, results);
      else
        emitUnsupported(op, "a read of a struct's field above its first write");
    }
    return results;
  }

  Struct *findStruct(Operation *user, mlir::Value handle) {
    if (auto found = structs.find(slots.at(handle).slot); found != structs.end())
      return &found->second;
    emitUnsupported(user, "a struct that is a parameter, or that a loop or a branch selects,");
    return nullptr;
  }

  Values decodeDebugInfo(Operation *op, Opcode opcode, int64_t id) {
    uint32_t index = emit(op, opcode, lookUp(op->getOperands()));
    program.instructions[index].attributes.push_back({"id", id, ""});
    return {};
  }

  Values decodeSection(Operation *op, Opcode opcode, const Values &arguments) {
    uint32_t begin = emit(op, opcode);
    decodeRegion(op->getRegion(0), arguments);
    setTargetHere(begin);
    return {};
  }

  Values decodeVectorScope(Operation *op) {
    uint32_t begin = emit(op, Opcode::VectorScope), firstInside = program.scalarCount;
    llvm::SaveAndRestore inside(inVectorScope, true);
    decodeRegion(op->getRegion(0), lookUp(op->getOperands()));
    setTargetHere(begin);
    llvm::SetVector<uint32_t> captures;
    for (const Instruction &instruction : llvm::drop_begin(program.instructions, begin))
      for (const Value &operand : instruction.operands)
        if (!operand.isRegister() && operand.slot < firstInside)
          captures.insert(operand.slot);
    program.instructions[begin].pipe = Pipe::V;
    program.instructions[begin].captures.assign(captures.begin(), captures.end());
    return {};
  }

  static constexpr Type iterationType = {Kind::Scalar, Element::I64};

  const bool fromPtoas;
  Program program;
  /// A function's values get new slots each time that it is inlined.
  llvm::DenseMap<mlir::Value, Value> slots;
  /// By the slot of the result of their `declare_struct`.
  std::map<uint32_t, Struct> structs;
  mlir::SymbolTableCollection symbols;

  // What surrounds the op that is being decoded.
  llvm::SmallVector<func::CallOp> calls;
  SourceRanges callSites;
  std::vector<EnclosingLoop> loops;
  uint32_t region = 0;
  int depth = 0;
  size_t nesting = 0;
  bool inVectorScope = false, isTooDeep = false;
};

bool isRunnable(func::FuncOp function) {
  if (!function || function.isExternal())
    return false;
  pto::DiagnosticCollector silenced(function.getContext());
  return succeeded(mlir::verify(function->getParentOp() ? function->getParentOp() : function.getOperation()));
}

} // namespace

std::optional<Kernel> decodeKernel(Operation *function, Operation *vectorFunction, bool fromPtoas) {
  auto first = llvm::dyn_cast<func::FuncOp>(function), second = llvm::dyn_cast_if_present<func::FuncOp>(vectorFunction);
  if (!isRunnable(first))
    return std::nullopt;
  if (vectorFunction && (!isRunnable(second) || first.getArgumentTypes() != second.getArgumentTypes()))
    return std::nullopt;
  return link(Decoder(fromPtoas).decode(first, second));
}

} // namespace vpto::sim
