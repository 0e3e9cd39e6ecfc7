#pragma once

#include <fcntl.h>
#include <zlib.h>

#include <memory>

#include "host/io/descriptor.hpp"

namespace reckon::io {

struct CloseGzipStream {
  void operator()(gzFile stream) const { gzclose(stream); }
};
using GzipStream = std::unique_ptr<gzFile_s, CloseGzipStream>;

/// A buffered stream on a copy of the descriptor; null, with errno set, on failure. It reads bytes
/// that are not gzipped as they are, and writes them so if `mode` has a T.
inline GzipStream open_gzip_stream(const Descriptor& file, const char* mode) {
  constexpr unsigned kBufferBytes = 64 << 10;
  Descriptor copy(fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
  GzipStream stream(copy.is_open() ? gzdopen(copy.get(), mode) : nullptr);
  if (stream) {
    copy.release();
    gzbuffer(stream.get(), kBufferBytes);
  }
  return stream;
}

}  // namespace reckon::io
