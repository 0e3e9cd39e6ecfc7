#include "host/io/input_file.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "host/io/file_name.hpp"

namespace reckon::io {
namespace {

constexpr Index kStepBytes = 1 << 20;     // Between looks at the stop token.
constexpr Index kMostCompression = 1032;  // Deflate's limit.

}  // namespace

InputFile::InputFile(const Context& context, const std::filesystem::path& path)
    : context_(context),
      name_(path.string()),
      descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status = {};
  if (!descriptor_.is_open() || fstat(descriptor_.get(), &status) != 0) {
    throw_file_error("read", path);
  }
  if (S_ISDIR(status.st_mode)) throw_file_error("read", path, EISDIR);
  if (S_ISREG(status.st_mode)) size_on_disk_ = status.st_size;
  stream_ = open_gzip_stream(descriptor_, "r");
  if (!stream_) throw_file_error("read", path);
  gzipped_ = gzdirect(stream_.get()) == 0;
}

std::string_view InputFile::peek(Index count) {
  if (const Index held = std::ssize(peeked_); held < count) {
    peeked_.resize(count);
    peeked_.resize(held + read_stream(peeked_.data() + held, count - held));
  }
  return std::string_view(peeked_).substr(0, count);
}

Index InputFile::read(char* to, Index count) {
  auto done = static_cast<Index>(peeked_.copy(to, count));
  peeked_.erase(0, done);
  done += read_stream(to + done, count - done);
  position_ += done;
  return done;
}

std::string InputFile::read_header(Index count) {
  std::string bytes(count, '\0');
  if (read(bytes.data(), count) < count) fail("the file ends inside its header");
  return bytes;
}

Index InputFile::read_stream(char* to, Index count) {
  Index done = 0;
  while (done < count) {
    throw_if_cancelled(context_);
    const int got = gzread(stream_.get(), to + done, std::min(count - done, kStepBytes));
    int status = Z_OK;
    gzerror(stream_.get(), &status);
    if (status == Z_ERRNO) throw_file_error("read", name_);
    if (got < 0) fail("the gzip data is damaged");
    if (got == 0 && status == Z_BUF_ERROR) fail("the gzip data is cut short");
    if (got == 0) break;
    done += got;
  }
  return done;
}

// The size of the last gzip member, modulo 2^32.
std::uint32_t InputFile::size_in_trailer() const {
  std::array<unsigned char, 4> bytes = {};
  if (pread(descriptor_.get(), bytes.data(), bytes.size(), size_on_disk_ - 4) != 4) return 0;
  return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | std::uint32_t{bytes[3]} << 24;
}

Index InputFile::likely_size() const {
  if (!gzipped_) return size_on_disk_;
  return std::min<Index>(size_in_trailer(), size_on_disk_ * kMostCompression);
}

bool InputFile::may_hold(double count) const {
  if (size_on_disk_ == 0) return true;
  const double total = static_cast<double>(position_) + count;
  if (total > static_cast<double>(size_on_disk_ * (gzipped_ ? kMostCompression : 1))) return false;
  auto wanted = static_cast<Index>(total);
  if (!gzipped_ || static_cast<std::uint32_t>(wanted) == size_in_trailer()) return true;

  // The file is short, or has several members. Only decompressing it tells which.
  InputFile again(context_, name_);
  std::string scratch(kStepBytes, '\0');
  while (wanted > 0) {
    const Index got = again.read(scratch.data(), kStepBytes);
    if (got == 0) return false;
    wanted -= got;
  }
  return true;
}

}  // namespace reckon::io
