#include "reckon/core/context.hpp"

#include <omp.h>

#include <algorithm>
#include <utility>

#include "host/core/device.hpp"
#include "host/core/device_record.hpp"
#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon {
namespace {

constexpr int kMostThreads = 4096;

// Asking the system what is available costs more than a job this small.
constexpr double kAlwaysAvailableBytes = 16 << 20;

}  // namespace

std::string_view to_string(Backend backend) {
  if (backend == Backend::automatic) return "auto";
  return backend == Backend::cpu ? "cpu" : "cuda";
}

Context::Context(ContextOptions options)
    : options_(std::move(options)), device_record_(std::make_shared<detail::DeviceRecord>()) {
  if (options_.threads < 0 || options_.threads > kMostThreads) {
    throw InvalidInput(
        message("threads must be between 0 and ", kMostThreads, ", not ", options_.threads));
  }
  if (options_.device < 0) {
    throw InvalidInput(message("device must be 0 or more, not ", options_.device));
  }
  if (!(options_.time_limit >= 0)) {
    throw InvalidInput(message("time_limit must be 0 or more, not ", options_.time_limit));
  }
  if (options_.threads == 0) options_.threads = omp_get_max_threads();

  static const std::vector<Simd> supported = supported_simd();
  if (options_.simd == Simd::automatic) options_.simd = supported.back();
  if (std::ranges::find(supported, options_.simd) == supported.end()) {
    throw BackendError(message("this processor does not have ", to_string(options_.simd)));
  }
}

std::size_t Context::memory_budget(Memory memory) const {
  const std::size_t given = options_.memory_budget;
  if (memory == Memory::host) return given != 0 ? given : available_memory() / 2;
  const std::size_t free = device::free_bytes(*this);
  return given != 0 ? std::min(given, free) : free / 2;
}

bool Context::fits(Memory memory, double bytes) const {
  if (options_.memory_budget == 0 && bytes <= kAlwaysAvailableBytes) return true;
  return bytes <= static_cast<double>(memory_budget(memory));
}

void Context::require_memory(Memory memory, double bytes, std::string_view what) const {
  if (fits(memory, bytes)) return;
  throw OutOfMemory(message(what, " needs ", describe_bytes(bytes), " of ",
                            memory == Memory::host ? "host" : "device",
                            " memory, and the memory budget is ",
                            describe_bytes(static_cast<double>(memory_budget(memory)))));
}

}  // namespace reckon
