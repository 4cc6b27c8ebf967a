#include "Instruction.h"

#include "Trap.h"

namespace vpto::sim {

const Attribute *Instruction::findAttribute(std::string_view name) const {
  for (const Attribute &attribute : attributes)
    if (attribute.name == name)
      return &attribute;
  return nullptr;
}

int64_t Instruction::getInteger(std::string_view name, int64_t absent) const {
  const Attribute *attribute = findAttribute(name);
  return attribute ? attribute->integer : absent;
}

std::string_view Instruction::getText(std::string_view name, std::string_view absent) const {
  const Attribute *attribute = findAttribute(name);
  return attribute ? attribute->text : absent;
}

const OperandGroup &Instruction::getGroup(std::string_view name) const {
  static const OperandGroup none{"", 0, 0};
  for (const OperandGroup &group : groups)
    if (group.name == name)
      return group;
  return none;
}

unsigned Instruction::getOperand(std::string_view name) const {
  const OperandGroup &group = getGroup(name);
  if (!group.count)
    notSimulated({quoted(), " without `", name, "`"});
  return group.first;
}

std::string Instruction::quoted() const { return concat({"`", mnemonic, "`"}); }

} // namespace vpto::sim
