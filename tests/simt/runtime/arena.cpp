#include "tests/simt/runtime/arena.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <iterator>
#include <string_view>

#include "tests/simt/runtime/fault.hpp"

namespace reckon::simt {
namespace {

constexpr std::size_t kArenaBytes = std::size_t{16} << 30;
constexpr std::size_t kHugePageBytes = 2 << 20;
constexpr std::size_t kAlignment = 256;

// There is one arena, and the signal handler must find it.
std::byte* base = nullptr;
struct sigaction previous_handler;

std::size_t round_up(std::size_t value, std::size_t step) {
  return (value + step - 1) / step * step;
}

std::size_t offset_of(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(base);
}

std::size_t end_with_guard(std::size_t offset, std::size_t bytes) {
  return round_up(offset + bytes + kGuardBytes, kAlignment);
}

// On return the access repeats, and the previous handler (ASan's, or the default) takes it.
void explain_segfault(int signal, siginfo_t* info, void* /*context*/) {
  constexpr std::string_view kText =
      "reckon emulator: the host touched device memory, or a kernel went far out of bounds\n";
  if (Arena::contains(info->si_addr)) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kText.data(), kText.size());
  }
  sigaction(signal, &previous_handler, nullptr);
}

}  // namespace

Arena::Arena() {
  void* mapping = mmap(nullptr, kArenaBytes + kHugePageBytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) fault("could not reserve addresses for device memory");
  const auto address = reinterpret_cast<std::uintptr_t>(mapping);
  base = static_cast<std::byte*>(mapping) + (round_up(address, kHugePageBytes) - address);
  // mprotect costs time for each page in use, and runs twice in every launch.
  madvise(base, kArenaBytes, MADV_HUGEPAGE);

  struct sigaction handler = {};
  handler.sa_sigaction = explain_segfault;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &handler, &previous_handler);
}

void* Arena::allocate(std::size_t bytes) {
  if (bytes > kArenaBytes) return nullptr;
  std::size_t offset = kGuardBytes;
  for (const auto& [taken, size] : allocations_) {
    if (end_with_guard(offset, bytes) + kGuardBytes <= taken) break;
    offset = end_with_guard(taken, size) + kGuardBytes;
  }
  if (end_with_guard(offset, bytes) > kArenaBytes) return nullptr;
  allocations_.emplace(offset, bytes);
  used_bytes_ += bytes;
  open();
  set_guards({base + offset, bytes});
  close();
  return base + offset;
}

void Arena::release(void* data) {
  const auto allocation = allocations_.find(offset_of(data));
  if (allocation == allocations_.end()) fault("cudaFree of %p, which is not allocated", data);
  const Bytes region(static_cast<std::byte*>(data), allocation->second);
  open();
  if (!guards_intact(region)) {
    fault("a kernel wrote outside the %zu bytes of device memory at %p", region.size(), data);
  }
  close();
  set_addressable(region, false);
  used_bytes_ -= region.size();
  allocations_.erase(allocation);
}

bool Arena::contains(const void* address) { return offset_of(address) < kArenaBytes; }

bool Arena::is_allocated(const void* first, std::size_t bytes) const {
  const auto next = allocations_.upper_bound(offset_of(first));
  if (next == allocations_.begin()) return false;
  const auto [offset, size] = *std::prev(next);
  return bytes <= size && offset_of(first) - offset <= size - bytes;
}

void Arena::open() {
  ++openings_;
  if (allocations_.empty()) return;
  const auto [offset, size] = *allocations_.rbegin();
  expose(round_up(end_with_guard(offset, size), kHugePageBytes));
}

void Arena::close() {
  if (--openings_ > 0) return;
  if (mprotect(base, exposed_bytes_, PROT_NONE) != 0) fault("could not close device memory");
  exposed_bytes_ = 0;
}

void Arena::expose(std::size_t bytes) {
  if (bytes <= exposed_bytes_) return;
  if (mprotect(base, bytes, PROT_READ | PROT_WRITE) != 0) fault("could not open device memory");
  exposed_bytes_ = bytes;
  if (bytes <= most_exposed_bytes_) return;
  set_addressable({base + most_exposed_bytes_, base + bytes}, false);
  most_exposed_bytes_ = bytes;
}

}  // namespace reckon::simt
