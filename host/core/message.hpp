#pragma once

#include <locale>
#include <sstream>
#include <string>

namespace reckon {

/// Joins the parts of an error message. Unlike std::format, it compiles under nvcc.
template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(9);
  (text << ... << parts);
  return text.str();
}

/// Such as "1.5 GiB".
std::string describe_bytes(double bytes);

}  // namespace reckon
