#include "host/io/file_name.hpp"

#include <system_error>

#include "host/core/message.hpp"
#include "host/io/cells.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::io {

bool has_gzip_extension(const std::filesystem::path& path) {
  return lower_case(path.extension().string()) == ".gz";
}

std::string format_extension(const std::filesystem::path& path) {
  return lower_case((has_gzip_extension(path) ? path.stem() : path).extension().string());
}

void throw_file_error(std::string_view verb, const std::filesystem::path& path, int code) {
  throw FileError(
      message("cannot ", verb, " ", path.string(), ": ", std::generic_category().message(code)));
}

}  // namespace reckon::io
