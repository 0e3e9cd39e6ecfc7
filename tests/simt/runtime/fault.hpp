#pragma once

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace reckon::simt {

/// Reports a bug that a GPU might let pass. It aborts, so that no fallback can swallow the report
/// and a debugger stops on the spot.
// NOLINTNEXTLINE(modernize-avoid-variadic-functions): the compiler checks printf formats.
[[noreturn, gnu::format(printf, 1, 2)]] inline void fault(const char* format, ...) {
  std::fputs("reckon emulator: ", stderr);
  std::va_list arguments;
  va_start(arguments, format);
  std::vfprintf(stderr, format, arguments);
  va_end(arguments);
  std::fputc('\n', stderr);
  std::abort();
}

}  // namespace reckon::simt
