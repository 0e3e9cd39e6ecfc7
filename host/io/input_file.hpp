#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "host/core/message.hpp"
#include "host/io/gzip_stream.hpp"
#include "reckon/core/context.hpp"
#include "reckon/io/reading.hpp"

namespace reckon::io {

inline void throw_if_cancelled(const Context& context) {
  if (context.options().stop.stop_requested()) throw Cancelled();
}

/// The bytes of a file or a pipe, in order, and decompressed if they are gzipped.
class InputFile {
 public:
  InputFile(const Context& context, const std::filesystem::path& path);

  const Context& context() const { return context_; }
  const std::string& name() const { return name_; }

  /// The next `count` bytes, or as many as there are, without taking them.
  std::string_view peek(Index count);
  /// Returns how many bytes were read, which is less than `count` only at the end.
  Index read(char* to, Index count);
  /// The next `count` bytes, which must be there.
  std::string read_header(Index count);

  /// False if fewer than `count` bytes are left. A pipe cannot tell, and says true.
  bool may_hold(double count) const;
  /// A guess at the size after decompression; 0 for a pipe.
  Index likely_size() const;

  /// Whether the bytes lie on disk as they are read, so that they can be mapped.
  bool is_plain() const { return size_on_disk_ > 0 && !gzipped_; }
  const Descriptor& descriptor() const { return descriptor_; }

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... cause) const {
    throw InvalidInput(message(name_, ": ", cause...));
  }

  /// Calls `function`, and puts the file's name before the message of an InvalidInput.
  template <class Function>
  auto blame(const Function& function) const {
    try {
      return function();
    } catch (const InvalidInput& error) {
      fail(error.what());
    }
  }

 private:
  Index read_stream(char* to, Index count);
  std::uint32_t size_in_trailer() const;

  const Context& context_;
  std::string name_;
  Descriptor descriptor_;
  GzipStream stream_;
  Index size_on_disk_ = 0;  // 0 for a pipe.
  bool gzipped_ = false;
  std::string peeked_;
  Index position_ = 0;
};

}  // namespace reckon::io
