#include "Trap.h"

namespace vpto::sim {

std::string concat(std::initializer_list<MessagePart> parts) {
  std::string text;
  size_t length = 0;
  for (const MessagePart &part : parts)
    length += part.text.size();
  text.reserve(length);
  for (const MessagePart &part : parts)
    text += part.isNumber ? std::string_view(std::to_string(part.number)) : part.text;
  return text;
}

void trap(const char *code, std::initializer_list<MessagePart> message) { throw Trap{code, concat(message)}; }

void notSimulated(std::initializer_list<MessagePart> what) {
  trap("not-simulated", {concat(what), " is not simulated"});
}

} // namespace vpto::sim
