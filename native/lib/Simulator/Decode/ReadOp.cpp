#include "ReadOp.h"

#include "vpto/Dialect/Dialect.h"
#include "vpto/Dialect/Interfaces.h"

namespace vpto::sim {

namespace pto = mlir::pto;
using llvm::dyn_cast;
using llvm::isa;
using llvm::StringRef;

template <typename Printable>
static std::string print(Printable value) {
  std::string text;
  llvm::raw_string_ostream(text) << value;
  return text;
}

static std::string getElementName(mlir::Type type) {
  if (isa<mlir::Float8E4M3FNType>(type))
    return "f8e4m3";
  std::string text = print(type);
  StringRef name = text;
  name.consume_front("!pto.");
  return name.lower();
}

static Space readSpace(pto::AddressSpace space) {
  constexpr Space spaces[] = {Space::GM,  Space::GM, Space::Mat,  Space::Left,   Space::Right,
                              Space::Acc, Space::UB, Space::Bias, Space::Scaling};
  return spaces[unsigned(space)];
}

/// A packed pair of floats is read as an unsigned integer of its size, so only ops that move lanes can take it.
static bool isPacked(mlir::Type element) { return isa<pto::BF16x2Type, pto::HiF8x2Type>(element); }

static bool onlyMovesLanes(mlir::Operation *op) {
  static constexpr StringRef names[] = {"castptr", "addptr", "vbitcast", "vlds", "vsts", "vintlv", "vdintlv", "vsel"};
  return op->getName().getDialectNamespace() == "scf" || llvm::is_contained(names, op->getName().stripDialect());
}

Type readType(mlir::Type type) {
  auto element = [](mlir::Type each) {
    if (isPacked(each))
      return isa<pto::BF16x2Type>(each) ? Element::U32 : Element::U16;
    return parseElement(getElementName(each));
  };
  if (auto vector = dyn_cast<pto::VRegType>(type))
    return {Kind::Vector, element(vector.getElementType())};
  if (auto mask = dyn_cast<pto::MaskType>(type))
    return {Kind::Mask, parseElement("i" + std::to_string(mask.getLaneBits()))};
  if (auto pointer = dyn_cast<pto::PtrType>(type))
    return {Kind::Pointer, element(pointer.getElementType()), readSpace(pointer.getSpace())};
  if (isa<pto::AlignType>(type))
    return {Kind::Align, Element::U8};
  Element scalar = element(type);
  return {scalar == Element::Unknown ? Kind::Unknown : Kind::Scalar, scalar};
}

static Attribute readAttribute(mlir::NamedAttribute named) {
  Attribute result{named.getName().str(), 1, ""};
  mlir::Attribute attribute = named.getValue();
  if (auto integer = dyn_cast<mlir::IntegerAttr>(attribute)) {
    result.integer = integer.getValue().getBitWidth() ? integer.getValue().sextOrTrunc(64).getSExtValue() : 0;
  } else if (auto number = dyn_cast<mlir::FloatAttr>(attribute)) {
    result.integer = number.getValue().bitcastToAPInt().zextOrTrunc(64).getZExtValue();
  } else if (auto text = dyn_cast<mlir::StringAttr>(attribute)) {
    result.text = text.str();
  } else if (isa<pto::PTODialect>(attribute.getDialect())) {
    // Every attribute of ours is an enum, printed as `#pto<mnemonic case>` or as `#pto.mnemonic<case>`.
    std::string printed = print(attribute);
    result.text = StringRef(printed).substr(printed.find_last_of("< ") + 1).rtrim('>').str();
  }
  return result;
}

static void readOperandFacts(mlir::Operation *op, Instruction &instruction) {
  if (auto named = dyn_cast<pto::NamedOperandsOpInterface>(op); named && op->getNumOperands()) {
    unsigned first = 0;
    for (StringRef name : llvm::split(named.getOperandNames(), ',')) {
      unsigned count = named.getOperandGroup(instruction.groups.size()).size();
      instruction.groups.push_back({name.str(), first, count});
      first += count;
    }
  }
  if (auto bounded = dyn_cast<pto::BoundedOperandsOpInterface>(op))
    for (const pto::BoundedOperand &operand : bounded.getBoundedOperands()) {
      size_t position = llvm::find(op->getOperands(), operand.value) - op->getOperands().begin();
      instruction.limits.push_back({operand.name.str(), instruction.operands[position].slot, operand.min, operand.max});
    }
}

static void readEffects(mlir::Operation *op, const Instruction &instruction, Program &program) {
  auto effects = dyn_cast<mlir::MemoryEffectOpInterface>(op);
  if (!effects)
    return;
  for (auto [value, operand] : llvm::zip(op->getOperands(), instruction.operands)) {
    if (operand.kind != Kind::Pointer)
      continue;
    if (effects.getEffectOnValue<mlir::MemoryEffects::Read>(value))
      program.readPointers.push_back(operand.slot);
    if (effects.getEffectOnValue<mlir::MemoryEffects::Write>(value))
      program.writtenPointers.push_back(operand.slot);
  }
}

static std::string findUnsupportedType(mlir::Operation *op) {
  for (mlir::TypeRange types : {mlir::TypeRange(op->getOperandTypes()), mlir::TypeRange(op->getResultTypes())})
    for (mlir::Type type : types) {
      mlir::Type element = isa<pto::VRegType, pto::PtrType>(type) ? pto::getElementType(type) : type;
      if (Type read = readType(type); read.element == Element::Unknown || (isPacked(element) && !onlyMovesLanes(op)))
        return read.kind == Kind::Unknown ? print(type) : getElementName(element);
    }
  return "";
}

void readOp(mlir::Operation *op, Instruction &instruction, Program &program) {
  for (mlir::NamedAttribute attribute : op->getAttrDictionary())
    instruction.attributes.push_back(readAttribute(attribute));
  readOperandFacts(op, instruction);
  readEffects(op, instruction, program);
  if (auto onPipe = dyn_cast<pto::PipeOpInterface>(op))
    instruction.declaredPipe = parsePipe(pto::stringifyPipe(onPipe.getIssuePipe())).value_or(Pipe::S);
  if (instruction.declaredPipe != Pipe::S)
    instruction.pipe = instruction.declaredPipe;
  if (std::string type = findUnsupportedType(op); !type.empty())
    instruction.unsupported = "`" + instruction.name + "` on `" + type + "`";

  mlir::Location location = op->getLoc();
  while (auto call = dyn_cast<mlir::CallSiteLoc>(location))
    location = call.getCallee();
  if (auto named = dyn_cast<mlir::NameLoc>(location))
    instruction.variable = named.getName().str();
}

} // namespace vpto::sim
