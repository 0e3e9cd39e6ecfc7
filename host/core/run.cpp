#include "reckon/core/run.hpp"

#include <array>
#include <cmath>

#include "host/core/device.hpp"
#include "host/core/device_record.hpp"
#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon {
namespace {

using detail::DeviceRecord;

// Planning figures for Backend::automatic: typical of a PCIe card, and not measured here.
constexpr double kStartupSeconds = 0.3;
constexpr double kCallSeconds = 200e-6;
constexpr double kTransferBytesPerSecond = 10e9;
constexpr double kThreadScalingExponent = 0.8;
constexpr int kLeastComputeCapability = 80;

std::optional<std::string> try_to_start(const Context& context) {
  const DeviceList list = device::list();
  if (list.devices.empty()) return list.why_none;
  const int index = context.options().device;
  if (index >= std::ssize(list.devices)) {
    return message("there is no device ", index, "; the highest is ", list.devices.size() - 1);
  }
  if (list.devices[index].compute_capability < kLeastComputeCapability) {
    return message(list.devices[index].name, " is older than compute capability 8.0");
  }
  try {
    device::free_bytes(context);  // The first call on a device does the slow set-up.
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

bool start(const Context& context) {
  DeviceRecord& record = DeviceRecord::of(context);
  if (record.started) return true;
  const std::scoped_lock lock(record.mutex);
  if (!record.started && !record.problem) {
    record.problem = try_to_start(context);
    record.started = !record.problem;
  }
  return record.started;
}

bool backends_agree(const Context& context, const KernelFamily& family) {
  if (family.backends_agree == nullptr) return true;
  DeviceRecord& record = DeviceRecord::of(context);
  const std::scoped_lock lock(record.mutex);
  if (const auto known = record.family_agrees.find(family.name);
      known != record.family_agrees.end()) {
    return known->second;
  }
  bool agree = false;
  try {
    const ContextOptions& options = context.options();
    agree = family.backends_agree(
        Context({.backend = Backend::cpu, .threads = 1}),
        Context({.backend = Backend::cuda, .device = options.device, .stream = options.stream}));
  } catch (const Error&) {
    agree = false;  // A device that fails on a small case is no safer than one that gets it wrong.
  }
  record.family_agrees.emplace(family.name, agree);
  return agree;
}

bool device_pays(const Context& context, const WorkEstimate& work) {
  const double overhead = kCallSeconds + (DeviceRecord::of(context).started ? 0 : kStartupSeconds);
  if (work.cpu_seconds <= overhead) return false;
  return work.cpu_seconds / std::pow(context.threads(), kThreadScalingExponent) >
         overhead + work.device_seconds + work.transfer_bytes / kTransferBytesPerSecond;
}

Placement choose_device(const Context& context, const KernelFamily& family,
                        const WorkEstimate& work) {
  if (context.options().backend == Backend::cuda) {
    if (!start(context)) {
      throw BackendError(message("the cuda backend is not available: ",
                                 DeviceRecord::of(context).problem.value()));
    }
    context.require_memory(Memory::device, work.device_bytes, family.name);
    return {Backend::cuda, "the context asks for it"};
  }
  if (!start(context)) return {Backend::cpu, "there is no usable CUDA device"};
  if (!context.fits(Memory::device, work.device_bytes)) {
    return {Backend::cpu, "the work does not fit the device's memory budget"};
  }
  if (!backends_agree(context, family)) {
    return {Backend::cpu, "the device failed its check against the CPU"};
  }
  return {Backend::cuda, work.input == Memory::device ? "the input is on the device"
                                                      : "the work is large enough for the device"};
}

}  // namespace

std::string_view to_string(StopReason reason) {
  constexpr std::array kNames = {"converged", "iteration limit", "time limit", "cancelled"};
  return kNames.at(std::to_underlying(reason));
}

Run::~Run() {
  if (callers_device_ >= 0) device::leave(callers_device_);
}

Placement Run::place(const KernelFamily& family, const WorkEstimate& work) {
  const Backend wanted = context_.options().backend;
  if (wanted == Backend::cpu) return placement_ = {Backend::cpu, "the context asks for it"};
  if (wanted == Backend::automatic && work.input == Memory::host && !device_pays(context_, work)) {
    return placement_ = {Backend::cpu, "the work is too small to gain from a device"};
  }
  const double start = seconds();
  placement_ = choose_device(context_, family, work);
  placement_.device = context_.options().device;
  enter_device();
  startup_seconds_ += seconds() - start;
  return placement_;
}

void Run::resume(const Placement& placement) {
  const Backend wanted = context_.options().backend;
  if (wanted != Backend::automatic && wanted != placement.backend) {
    throw InvalidInput(message("the context asks for ", to_string(wanted),
                               ", but the input was prepared for ", to_string(placement.backend)));
  }
  if (placement.backend == Backend::cuda && placement.device != context_.options().device) {
    throw InvalidInput(message("the context asks for device ", context_.options().device,
                               ", but the input was prepared on device ", placement.device));
  }
  placement_ = placement;
  enter_device();
}

void Run::enter_device() {
  if (placement_.backend == Backend::cuda && callers_device_ < 0) {
    callers_device_ = device::enter(context_);
  }
}

double Run::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

double Run::seconds_when_idle() {
  if (placement_.backend == Backend::cuda) device::synchronize(context_);
  return seconds();
}

std::optional<StopReason> Run::interrupted() const {
  const ContextOptions& options = context_.options();
  if (options.stop.stop_requested()) return StopReason::cancelled;
  if (std::isfinite(options.time_limit) && seconds() >= options.time_limit) {
    return StopReason::time_limit;
  }
  return std::nullopt;
}

RunReport Run::report() {
  const double total = seconds_when_idle();
  return {.backend = placement_.backend,
          .reason = placement_.reason,
          .threads = placement_.backend == Backend::cpu ? context_.threads() : 1,
          .seconds = total,
          .startup_seconds = startup_seconds_,
          .transfer_seconds = transfer_seconds_,
          .compute_seconds = total - startup_seconds_ - transfer_seconds_};
}

}  // namespace reckon
