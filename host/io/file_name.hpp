#pragma once

#include <cerrno>
#include <filesystem>
#include <string>
#include <string_view>

namespace reckon::io {

bool has_gzip_extension(const std::filesystem::path& path);

/// The extension that names the format, in lower case: ".csv" for "DATA.CSV.gz".
std::string format_extension(const std::filesystem::path& path);

/// Throws FileError: "cannot <verb> <path>: <what the system says of `code`>".
[[noreturn]] void throw_file_error(std::string_view verb, const std::filesystem::path& path,
                                   int code = errno);

}  // namespace reckon::io
