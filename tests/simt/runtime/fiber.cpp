#include "tests/simt/runtime/fiber.hpp"

#include <sys/mman.h>

#include "tests/simt/runtime/fault.hpp"

#ifdef RECKON_SIMT_ASAN
#include <sanitizer/common_interface_defs.h>
#endif

namespace reckon::simt {
namespace {

constexpr std::size_t kStackBytes = 256 << 10;  // Room for a sanitizer to write its report.
constexpr std::size_t kOverflowBytes = 64 << 10;

// Stacks that all began at one offset in a page would fight over a few cache sets.
std::size_t next_stagger() {
  constexpr std::size_t kStep = 7 * 64;
  static std::size_t stagger = 0;
  return stagger = (stagger + kStep) % (32 << 10);
}

}  // namespace

using boost::context::detail::transfer_t;

Fiber::Fiber(void (*main)()) : main_(main), stack_bytes_(kStackBytes - next_stagger()) {
  void* mapping = mmap(nullptr, kOverflowBytes + kStackBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED || mprotect(mapping, kOverflowBytes, PROT_NONE) != 0) {
    fault("could not map a thread's stack");
  }
  std::byte* stack = static_cast<std::byte*>(mapping) + kOverflowBytes;
  stack_ = stack;
  context_ = boost::context::detail::make_fcontext(stack + stack_bytes_, stack_bytes_, start);
}

void Fiber::switch_to(Fiber& next) {
  Switch message{this, &next};
#ifdef RECKON_SIMT_ASAN
  __sanitizer_start_switch_fiber(&fake_stack_, next.stack_, next.stack_bytes_);
#endif
  finish_switch(boost::context::detail::jump_fcontext(next.context_, &message));
}

void Fiber::start(transfer_t transfer) { finish_switch(transfer).main_(); }

Fiber& Fiber::finish_switch(transfer_t transfer) {
  const auto [from, to] = *static_cast<const Switch*>(transfer.data);
  from->context_ = transfer.fctx;
#ifdef RECKON_SIMT_ASAN
  __sanitizer_finish_switch_fiber(to->fake_stack_, &from->stack_, &from->stack_bytes_);
#endif
  return *to;
}

}  // namespace reckon::simt
