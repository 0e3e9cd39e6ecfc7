#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "reckon/core/context.hpp"

namespace reckon::detail {

/// What a context and its copies have learned about their device.
struct DeviceRecord {
  static DeviceRecord& of(const Context& context) { return *context.device_record_; }

  std::mutex mutex;
  std::atomic<bool> started = false;
  std::optional<std::string> problem;  ///< Set by the first attempt to start, if it failed.
  std::map<std::string, bool, std::less<>> family_agrees;
};

}  // namespace reckon::detail
