#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace reckon::io {

/// A file that appears whole or not at all: the bytes go to a temporary file beside the target, and
/// commit() renames it. Until then an earlier file of that name is untouched.
///
/// A symbolic link is followed and kept. Devices, pipes and open descriptors such as /dev/stdout
/// are written in place. A name that ends in .gz is compressed. Failures throw FileError.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(OutputFile&&) noexcept;
  OutputFile& operator=(OutputFile&&) noexcept;
  ~OutputFile();

  /// Buffered, so small pieces are cheap.
  void write(std::string_view bytes);
  /// Must be the last call.
  void commit();

  /// Throws if `path` plainly cannot be written, so that a long job can fail before it starts.
  static void require_writable(const std::filesystem::path& path);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace reckon::io
