// A stack that can be left and resumed. Fibers switch straight to one another, which is half the
// work of going through a scheduler, so this uses Boost.Context's lowest layer.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>

namespace reckon::simt {

class Fiber {
 public:
  /// Stands for the stack of whichever host thread switches away from it.
  Fiber() = default;
  /// A new stack, which lasts as long as the process. `main` must not return.
  explicit Fiber(void (*main)());
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Call on the running fiber. Returns when another one switches back to it.
  void switch_to(Fiber& next);

 private:
  struct Switch {
    Fiber* from;
    Fiber* to;
  };

  static void start(boost::context::detail::transfer_t transfer);
  static Fiber& finish_switch(boost::context::detail::transfer_t transfer);

  boost::context::detail::fcontext_t context_ = nullptr;
  void (*main_)() = nullptr;
  // What ASan must be told on a switch.
  const void* stack_ = nullptr;
  std::size_t stack_bytes_ = 0;
  [[maybe_unused]] void* fake_stack_ = nullptr;
};

}  // namespace reckon::simt
