// The function that executes an instruction.

#ifndef VPTO_LIB_SIMULATOR_ACTION_H
#define VPTO_LIB_SIMULATOR_ACTION_H

#include <memory>
#include <type_traits>

namespace vpto::sim {

class Context;

/// A callable that takes a `Context &`. All threads share it, so it keeps no mutable state.
class Action {
public:
  Action() = default;
  template <typename Body, typename = std::enable_if_t<std::is_invocable_v<const Body &, Context &>>>
  Action(Body body) : Action(call<Body>, std::move(body)) {}

  /// For a body with loops over lanes. On x86-64 it is compiled twice, with everything that it calls inlined, and the
  /// variant for AVX2 runs if the CPU has that. Both give the same bits, since no floating-point ops are contracted.
  template <typename Body>
  static Action vectorised(Body body) {
#ifdef __x86_64__
    if (useAvx2())
      return Action(callWithAvx2<Body>, std::move(body));
#endif
    return Action(std::move(body));
  }

  explicit operator bool() const { return function; }
  void operator()(Context &context) const { function(state.get(), context); }

  /// False if the CPU lacks AVX2, or if `VPTO_SIMULATOR_BASELINE` is set, which lets tests run the other variants.
  static bool useAvx2();

private:
  using Function = void (*)(const void *, Context &);

  template <typename Body>
  Action(Function function, Body body)
      : function(function), state(new Body(std::move(body)), static_cast<void (*)(void *)>(destroy<Body>)) {}
  /// Out of line, so that `shared_ptr` is instantiated once and not for each body.
  struct State : std::shared_ptr<void> {
    State() = default;
    State(void *body, void (*destroy)(void *));
  };

  template <typename Body>
  static void destroy(void *body) {
    delete static_cast<Body *>(body);
  }
  template <typename Body>
  static void call(const void *body, Context &context) {
    (*static_cast<const Body *>(body))(context);
  }
#ifdef __x86_64__
  template <typename Body>
  [[gnu::target("avx2,fma,f16c"), gnu::flatten]] static void callWithAvx2(const void *body, Context &context) {
    (*static_cast<const Body *>(body))(context);
  }
#endif

  Function function = nullptr;
  State state;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_ACTION_H
