// Errors that stop a run, and the formatting of messages.

#ifndef VPTO_LIB_SIMULATOR_TRAP_H
#define VPTO_LIB_SIMULATOR_TRAP_H

#include <string>
#include <string_view>
#include <type_traits>

namespace vpto::sim {

/// Thrown by an op to stop the run. The interpreter adds the position.
struct Trap {
  const char *code;
  std::string message;
};

/// A part of a message: text, or an integer.
struct MessagePart {
  MessagePart(const char *text) : text(text) {}
  MessagePart(std::string_view text) : text(text) {}
  MessagePart(const std::string &text) : text(text) {}
  template <typename Integer, typename = std::enable_if_t<std::is_integral_v<Integer>>>
  MessagePart(Integer number) : number(number), isNumber(true) {}

  std::string_view text;
  long long number = 0;
  bool isNumber = false;
};

// These are out of line, so that the code of a message stays out of the ops' fast paths.
[[gnu::cold]] std::string concat(std::initializer_list<MessagePart> parts);
[[noreturn, gnu::cold]] void trap(const char *code, std::initializer_list<MessagePart> message);
/// Traps with "`what` is not simulated".
[[noreturn, gnu::cold]] void notSimulated(std::initializer_list<MessagePart> what);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_TRAP_H
