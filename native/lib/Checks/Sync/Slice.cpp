#include "Slice.h"

#include "vpto/Analysis/LoweringAttrs.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/CubeLoad.h"
#include "vpto/Dialect/Ops/Mask.h"
#include "vpto/Dialect/Ops/System.h"
#include "vpto/Dialect/Ops/Writeback.h"

#include <cmath>
#include <map>

namespace mlir::pto {
namespace {

/// Floats are only compared, so they are represented as integers in this unit.
constexpr double floatScale = 1024;
constexpr int64_t defaultInput = 64, maxInput = 1 << 24;

std::pair<Opcode, bool> getArithOpcode(StringRef name) {
  static const llvm::StringMap<std::pair<Opcode, /*isUnsigned=*/bool>> opcodes = {
      {"addi", {Opcode::Add, false}},
      {"muli", {Opcode::Mul, false}},
      {"divsi", {Opcode::Div, false}},
      {"divui", {Opcode::Div, true}},
      {"floordivsi", {Opcode::FloorDiv, false}},
      {"ceildivsi", {Opcode::CeilDiv, false}},
      {"ceildivui", {Opcode::CeilDiv, true}},
      {"remsi", {Opcode::Rem, false}},
      {"remui", {Opcode::Rem, true}},
      {"minsi", {Opcode::Min, false}},
      {"minui", {Opcode::Min, true}},
      {"maxsi", {Opcode::Max, false}},
      {"maxui", {Opcode::Max, true}},
      {"andi", {Opcode::And, false}},
      {"ori", {Opcode::Or, false}},
      {"xori", {Opcode::Xor, false}},
      {"shli", {Opcode::ShiftLeft, false}},
      {"shrsi", {Opcode::ShiftRight, false}},
      {"shrui", {Opcode::ShiftRight, true}},
      {"select", {Opcode::Select, false}},
      {"index_cast", {Opcode::Cast, false}},
      {"extsi", {Opcode::Cast, false}},
      {"trunci", {Opcode::Cast, false}},
      {"extf", {Opcode::Cast, false}},
      {"index_castui", {Opcode::ZeroExtend, true}},
      {"extui", {Opcode::ZeroExtend, true}}};
  auto found = opcodes.find(name);
  return found == opcodes.end() ? std::pair(Opcode::Unknown, false) : found->second;
}

std::optional<arith::CmpIPredicate> getIntegerPredicate(arith::CmpFOp comparison) {
  // Without its first letter, which says how it treats NaN, a float predicate is the name of an integer one.
  std::string relation = stringifyCmpFPredicate(comparison.getPredicate()).drop_front().str();
  std::optional<arith::CmpIPredicate> equality = arith::symbolizeCmpIPredicate(relation);
  return equality ? equality : arith::symbolizeCmpIPredicate("s" + relation);
}

std::optional<int64_t> getNumber(Attribute constant) {
  if (auto integer = dyn_cast<IntegerAttr>(constant))
    return integer.getType().isInteger(1) ? integer.getValue().getZExtValue() : integer.getValue().getSExtValue();
  auto real = dyn_cast<FloatAttr>(constant);
  if (!real || !(std::abs(real.getValueAsDouble()) * floatScale < double(maxMagnitude)))
    return std::nullopt;
  // Round away from zero, so that an epsilon keeps its sign.
  double scaled = real.getValueAsDouble() * floatScale;
  return int64_t(scaled < 0 ? std::floor(scaled) : std::ceil(scaled));
}

/// Returns `c` if `op` computes `x - floordiv(x, c) * c`, which is how Python's `x % c` is lowered.
std::optional<int64_t> matchFloorRemainder(arith::SubIOp op) {
  auto product = op.getRhs().getDefiningOp<arith::MulIOp>();
  auto quotient = product ? product.getLhs().getDefiningOp<arith::FloorDivSIOp>() : arith::FloorDivSIOp();
  if (!quotient || quotient.getLhs() != op.getLhs() || quotient.getRhs() != product.getRhs())
    return std::nullopt;
  return getConstantIntValue(product.getRhs());
}

/// Returns true if `value` is `argument` plus something, on every path.
bool isAccumulatedFrom(Value value, Value argument, unsigned depth = 0) {
  Operation *op = value.getDefiningOp();
  if (!op || depth > 8)
    return value == argument;
  auto follow = [&](Value operand) { return isAccumulatedFrom(operand, argument, depth + 1); };
  unsigned number = cast<OpResult>(value).getResultNumber();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return follow(loop.getInitArgs()[number]) &&
           isAccumulatedFrom(loop.getYieldedValues()[number], loop.getRegionIterArg(number), depth + 1);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return follow(branch.thenYield().getOperand(number)) && follow(branch.elseYield().getOperand(number));
  if (isa<arith::AddIOp>(op))
    return follow(op->getOperand(0)) || follow(op->getOperand(1));
  return isa<arith::SubIOp, AddPtrOp, CastPtrOp, arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp,
             UnrealizedConversionCastOp>(op) &&
         op->getNumOperands() != 0 && follow(op->getOperand(0));
}

/// Returns the bytes that a load from L1 to L0 reads, if it takes a whole matrix that has no padding, and otherwise 0.
int64_t getDenseMatrixBytes(Operation *load) {
  OperandRange operands = load->getOperands().drop_front(2);
  int64_t bytes = getElementBytes(load->getOperand(0).getType()), side = bytes == 1 ? 32 : 16;
  if (operands.size() != 4 || !llvm::all_of(operands.drop_front(2), isZeroInteger) ||
      isa<F4E1M2x2Type, F4E2M1x2Type>(getElementType(load->getOperand(0).getType())))
    return 0;
  for (Value extent : operands.take_front(2)) {
    int64_t count = getConstantIntValue(extent).value_or(0);
    bytes = count > 0 && count % side == 0 ? saturatingMul(bytes, count) : 0;
  }
  return bytes;
}

} // namespace

class SliceBuilder {
public:
  SliceBuilder(Slice &slice, func::FuncOp kernel) : slice(slice), kernel(kernel) {}

  void build(bool withAccesses) {
    SmallVector<MemoryAccess, 0> accesses;
    SmallVector<std::pair<Operation *, SyncOp>> syncOps;
    kernel.walk([&](Operation *op) {
      if (std::optional<SyncOp> sync = SyncOp::of(op))
        syncOps.emplace_back(op, *sync);
      else
        accesses.append(getMemoryAccesses(op, analysis));
    });
    for (const MemoryAccess &access : accesses)
      if (access.writes && access.scalar)
        scalarStoreTargets.insert(access.start.base.value);
    if (withAccesses) {
      findAliases(accesses);
      addConflictingAccesses(accesses);
    }
    bool hasAccesses = !slice.storage.empty();
    for (auto [op, sync] : syncOps)
      if (hasAccesses || sync.isFlag() || slice.isMixed)
        addSyncOp(op, sync);
    if (slice.storage.empty())
      return;
    while (!worklist.empty())
      addDefinition(worklist.pop_back_val());
    link(kernel.getBody(), slice.body);
  }

private:
  //===- The slicing criterion ---------------------------------------------===//

  void findAliases(ArrayRef<MemoryAccess> accesses) {
    std::map<std::pair<AddressSpace, int64_t>, BaseObject> byAddress;
    for (const MemoryAccess &access : accesses) {
      const BaseObject &base = access.start.base;
      if (base.kind == BaseObject::Unknown)
        spacesWithUnknownBases.insert(access.space);
      else if (base.address &&
               (!base.bytes ||
                byAddress.try_emplace({access.space, *base.address}, base).first->second.value != base.value))
        slice.aliasedSpaces.insert(access.space);
    }
    std::pair<AddressSpace, int64_t> end = {};
    for (auto &[start, base] : byAddress) {
      if (start < end)
        slice.aliasedSpaces.insert(start.first);
      end = std::max(end, {start.first, start.second + *base.bytes});
    }
  }

  void addConflictingAccesses(MutableArrayRef<MemoryAccess> accesses) {
    struct Uses {
      bool written = false, readOrScalar = false;
      unsigned pipes = 0;
    };
    DenseMap<std::pair<AddressSpace, Value>, Uses> usesByObject;
    auto getUses = [&](const MemoryAccess &access) -> Uses & {
      bool shared = slice.hasAliases(access.space) || spacesWithUnknownBases.contains(access.space);
      return usesByObject[{access.space, shared ? Value() : access.start.base.value}];
    };
    for (const MemoryAccess &access : accesses) {
      Uses &uses = getUses(access);
      uses.written |= access.writes;
      uses.readOrScalar |= !access.writes || access.scalar;
      uses.pipes |= 1u << unsigned(access.pipe);
      // The other cores have a pipe of the same name.
      if (slice.isMixed && access.space != AddressSpace::UB && runsOn(access.op, KernelKind::Vector))
        uses.pipes |= 1u << unsigned(Pipe::ALL);
    }
    for (MemoryAccess &access : accesses) {
      Uses uses = getUses(access);
      bool mayNeedMemBar = access.pipe == Pipe::V && uses.readOrScalar;
      if (!uses.written || (llvm::has_single_bit(uses.pipes) && !mayNeedMemBar))
        continue;
      for (Value operand : {access.pointer, access.offset})
        use(operand);
      for (Value size : access.runTimeSizes)
        use(size);
      if (slice.isMixed)
        refineSharedAccess(access);
      add(access.op).accesses.push_back(std::move(access));
    }
  }

  void refineSharedAccess(MemoryAccess &access) {
    if (auto writeback = dyn_cast<MteL0cUbOp>(access.op))
      use(writeback.getSubBlockid());
    // Each vector core writes a part of the matrix, so the load must be seen to read more than its first element.
    if (isa<MteL1L0aOp, MteL1L0bOp>(access.op) && !access.writes)
      access.length = std::max(access.length, getDenseMatrixBytes(access.op));
  }

  void addSyncOp(Operation *op, SyncOp sync) {
    add(op).sync = sync;
    use(sync.dynamicId);
    for (Operation *outer = op; sync.isSignal() && outer != kernel; outer = outer->getParentOp())
      add(outer).containsSignal = true;
    for (op = op->getParentOp(); op != kernel && !add(op).containsSync; op = op->getParentOp())
      add(op).containsSync = true;
  }

  //===- Dependences -------------------------------------------------------===//

  void use(Value value) {
    if (value && used.insert(value).second)
      worklist.push_back(value);
  }

  /// Adds `op`, and the control flow around it.
  SliceOp &add(Operation *op) {
    if (SliceOp *existing = slice.byOp.lookup(op))
      return *existing;
    SliceOp &added = slice.storage.emplace_back(SliceOp{op});
    slice.byOp[op] = &added;
    if (isa<scf::ForOp, scf::IfOp>(op))
      for (Value control : op->getOperands().take_front(isa<scf::ForOp>(op) ? 3 : 1))
        use(control);
    if (op->getParentOp() != kernel)
      add(op->getParentOp());
    return added;
  }

  void addDefinition(Value value) {
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      Operation *owner = argument.getOwner()->getParentOp();
      if (owner == kernel && isa<PtrType>(value.getType()))
        slice.pointerArguments.emplace_back(value, addObject(value));
      else if (owner == kernel)
        slice.scalarArguments.emplace_back(value, addInput(value));
      else if (auto loop = dyn_cast<scf::ForOp>(owner); loop && value != loop.getInductionVar())
        use(loop.getTiedLoopResult(argument));
      return;
    }
    SliceOp &added = add(value.getDefiningOp());
    unsigned number = cast<OpResult>(value).getResultNumber();
    if (auto loop = dyn_cast<scf::ForOp>(added.op)) {
      added.results.push_back(number);
      added.accumulates.push_back(isAccumulatedFrom(loop.getYieldedValues()[number], loop.getRegionIterArg(number)));
      use(loop.getInitArgs()[number]);
      use(loop.getYieldedValues()[number]);
    } else if (auto branch = dyn_cast<scf::IfOp>(added.op)) {
      added.results.push_back(number);
      use(branch.thenYield().getOperand(number));
      use(branch.elseYield().getOperand(number));
    } else if (number + 1 == added.op->getNumResults() && decode(added, value)) {
      for (Value operand : added.op->getOperands())
        use(operand);
    }
  }

  /// Sets the opcode that computes `result`, and returns true if it reads the op's operands.
  bool decode(SliceOp &decoded, Value result) {
    Operation *op = decoded.op;
    auto set = [&](Opcode opcode, std::optional<int64_t> immediate = 0) {
      decoded.opcode = immediate ? opcode : Opcode::Unknown;
      decoded.immediate = immediate.value_or(0);
      return !llvm::is_contained({Opcode::Unknown, Opcode::Input}, decoded.opcode);
    };
    if (result.getType().isInteger())
      decoded.width = result.getType().getIntOrFloatBitWidth();
    return TypeSwitch<Operation *, bool>(op)
        .Case([&](arith::ConstantOp constant) { return set(Opcode::Constant, getNumber(constant.getValue())); })
        .Case([&](arith::CmpIOp comparison) {
          decoded.isUnsigned = comparison.getPredicate() >= arith::CmpIPredicate::ult;
          return set(Opcode::Compare, int64_t(comparison.getPredicate()));
        })
        .Case([&](arith::CmpFOp comparison) {
          std::optional<arith::CmpIPredicate> predicate = getIntegerPredicate(comparison);
          return predicate ? set(Opcode::Compare, int64_t(*predicate)) : set(Opcode::Unknown);
        })
        .Case(
            [&](UnrealizedConversionCastOp) { return set(op->getNumOperands() == 1 ? Opcode::Cast : Opcode::Unknown); })
        .Case([&](arith::SubIOp difference) {
          std::optional<int64_t> divisor = matchFloorRemainder(difference);
          if (!divisor)
            return set(Opcode::Sub);
          set(Opcode::FloorRem, divisor);
          use(difference.getLhs());
          return false;
        })
        .Case([&](AddPtrOp) { return set(Opcode::AddPtr, getElementBytes(result.getType())); })
        .Case([&](CastPtrOp) {
          if (!isa<PtrType>(result.getType()))
            return set(Opcode::Unknown);
          if (isa<PtrType>(op->getOperand(0).getType()))
            return set(Opcode::Cast);
          decoded.object = addObject(result);
          return set(Opcode::Object);
        })
        .Case<PltB8Op, PltB16Op, PltB32Op>([&](Operation *) {
          return set(Opcode::RemainingCount, vectorBytes * 8 / cast<MaskType>(op->getResultTypes()[0]).getLaneBits());
        })
        .Case<LoadScalarOp, LoadOp, LdDevOp>(
            [&](Operation *) { return set(Opcode::Load, getBufferInput(op->getOperand(0), result)); })
        .Case<GetBlockIdxOp, GetBlockNumOp>([&](Operation *) {
          return set(Opcode::Input, getCoreInputs(blockInputs, result, maxInput) + isa<GetBlockNumOp>(op));
        })
        .Case<GetSubblockIdxOp, GetSubblockNumOp>([&](Operation *) {
          if (slice.isMixed)
            return set(isa<GetSubblockNumOp>(op) ? Opcode::CoreCount : Opcode::CoreIndex);
          return set(Opcode::Input, getCoreInputs(subblockInputs, result, 2) + isa<GetSubblockNumOp>(op));
        })
        .Default([&](Operation *) {
          auto pointer = llvm::find(op->getOperandTypes(), result.getType());
          if (isa<PipeOpInterface>(op) && isa<PtrType>(result.getType()) && pointer != op->getOperandTypes().end()) {
            set(Opcode::UpdatedPtr, std::distance(op->getOperandTypes().begin(), pointer));
            use(op->getOperand(decoded.immediate));
            return false;
          }
          Opcode opcode = Opcode::Unknown;
          if (isa_and_present<arith::ArithDialect>(op->getDialect()))
            std::tie(opcode, decoded.isUnsigned) = getArithOpcode(op->getName().stripDialect());
          return set(opcode);
        });
  }

  const BaseObject *addObject(Value pointer) {
    BaseObject base = analysis.getAddress(pointer).base;
    // A pointer that a branch or a loop chooses may be the only way in which this object is accessed.
    if (AddressSpace space = cast<PtrType>(pointer.getType()).getSpace();
        base.address && spacesWithUnknownBases.contains(space) &&
        (!base.bytes || pointer.getDefiningOp()->hasAttr(attrs::fixed)))
      slice.aliasedSpaces.insert(space);
    const BaseObject *&object = objectsByValue[base.value];
    return object ? object : object = &slice.objects.emplace_back(base);
  }

  //===- Inputs ------------------------------------------------------------===//

  unsigned addInput(Value value) {
    Type type = value.getType();
    unsigned width = type.isInteger() ? type.getIntOrFloatBitWidth() : 64;
    int64_t maximum = width == 1 ? 1 : std::min(maxInput, llvm::maxIntN(std::max(width, 2u)));
    // An index argument is an extent or a stride.
    bool isSigned = width > 1 && !type.isIndex() && !type.isUnsignedInteger();
    slice.inputs.push_back({value, std::min(defaultInput, maximum), isSigned ? -maximum : 0, maximum});
    return slice.inputs.size() - 1;
  }

  /// A buffer holds an arithmetic progression, so two loads of one element agree, and a table of offsets can describe
  /// ranges that are not empty. Returns the input for its first element. The next input is the common difference.
  std::optional<int64_t> getBufferInput(Value pointer, Value loaded) {
    BaseObject base = analysis.getAddress(pointer).base;
    if (scalarStoreTargets.contains(base.value) || (base.kind == BaseObject::Unknown && !scalarStoreTargets.empty()))
      return std::nullopt;
    auto [entry, isNew] = bufferInputs.try_emplace({base.value, loaded.getType()});
    if (isNew) {
      entry->second = addInput(loaded);
      slice.inputs.push_back({loaded, 0, 0, slice.inputs.back().maximum});
    }
    return entry->second;
  }

  /// Returns the input for a core's index. The next input is the number of cores.
  unsigned getCoreInputs(std::optional<unsigned> &index, Value value, int64_t maxCores) {
    if (!index) {
      index = slice.inputs.size();
      slice.inputs.append({{value, 0, 0, maxCores - 1}, {value, 2, 1, maxCores, index}});
    }
    return *index;
  }

  void link(Region &region, SmallVectorImpl<const SliceOp *> &ops) {
    for (Operation &op : region.getOps()) {
      SliceOp *included = slice.byOp.lookup(&op);
      if (!included)
        continue;
      ops.push_back(included);
      if (op.getNumRegions() != 0 || !included->accesses.empty())
        slice.effects.push_back(included);
      for (auto [inner, innerOps] : llvm::zip(op.getRegions(), included->regions))
        link(inner, innerOps);
    }
  }

  Slice &slice;
  func::FuncOp kernel;
  AddressAnalysis analysis;
  DenseSet<AddressSpace> spacesWithUnknownBases;
  DenseSet<Value> scalarStoreTargets, used;
  SmallVector<Value> worklist;
  DenseMap<Value, const BaseObject *> objectsByValue;
  DenseMap<std::pair<Value, Type>, unsigned> bufferInputs;
  std::optional<unsigned> blockInputs, subblockInputs;
};

Slice::Slice(func::FuncOp kernel, bool withAccesses) : isMixed(hasSections(kernel)) {
  SliceBuilder(*this, kernel).build(withAccesses);
}

} // namespace mlir::pto
