#include "host/core/message.hpp"

#include <array>
#include <cmath>

namespace reckon {

std::string describe_bytes(double bytes) {
  constexpr std::array kUnits = {" bytes", " KiB", " MiB", " GiB", " TiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return message(std::round(bytes * 10) / 10, kUnits[unit]);
}

}  // namespace reckon
