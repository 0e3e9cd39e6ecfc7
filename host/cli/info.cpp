// reckon info: the version, and what this machine offers.
#include "host/cli/command.hpp"
#include "host/core/message.hpp"
#include "reckon/core/run.hpp"

namespace reckon::cli {
namespace {

std::string compute_capability(const DeviceInfo& device) {
  return message(device.compute_capability / 10, ".", device.compute_capability % 10);
}

void write_fields(JsonWriter& json, const Context& context, const DeviceList& list) {
  const std::vector<Simd> supported = supported_simd();
  json.field("version", version());
  json.field("simd", to_string(context.simd()));
  json.key("supported_simd").array(std::ssize(supported), [&](Index i) {
    json.value(to_string(supported[i]));
  });
  json.field("threads", context.threads());
  json.field("memory_budget", context.memory_budget(Memory::host));
  json.key("devices").array(std::ssize(list.devices), [&](Index i) {
    const DeviceInfo& device = list.devices[i];
    json.object([&] {
      json.field("index", device.index);
      json.field("name", device.name);
      json.field("compute_capability", compute_capability(device));
      json.field("multiprocessors", device.multiprocessors);
      json.field("memory_bytes", device.memory_bytes);
    });
  });
  if (list.devices.empty()) json.field("why_no_devices", list.why_none);
}

void print_for_person(const Context& context, const DeviceList& list) {
  std::string supported;
  for (const Simd simd : supported_simd()) supported += message(" ", to_string(simd));
  std::vector<Line> lines = {
      {"version", std::string(version())},
      {"simd", message(to_string(context.simd()), " (this processor has:", supported, ")")},
      {"threads", message(context.threads())},
      {"memory budget", describe_bytes(static_cast<double>(context.memory_budget(Memory::host)))},
  };
  for (const DeviceInfo& device : list.devices) {
    lines.push_back({message("device ", device.index),
                     message(device.name, ", compute capability ", compute_capability(device), ", ",
                             counted(device.multiprocessors, "multiprocessor"), ", ",
                             describe_bytes(static_cast<double>(device.memory_bytes)))});
  }
  if (list.devices.empty()) lines.push_back({"devices", "none: " + list.why_none});
  print_columns(lines);
}

void run_info(Invocation& invocation) {
  const Context& context = invocation.context();
  Run run(context);
  const DeviceList list = list_devices();
  if (!invocation.wants_json()) return print_for_person(context, list);
  invocation.print_json(run.report(), [&](JsonWriter& json) { write_fields(json, context, list); });
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .summary = "Show the version, the vector instructions, the threads and the GPUs.",
          .example = "reckon info --json",
          .run = run_info};
}

}  // namespace reckon::cli
