#include "host/io/text.hpp"

#include <iconv.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

#include "host/io/cells.hpp"
#include "reckon/core/memory.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::io {
namespace {

constexpr std::size_t kPieceBytes = 1 << 20;
constexpr std::size_t kBlockBytes = 32 << 10;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct Census {
  Index line_ends = 0;
  bool odd_quotes = false;
  bool ascii = true;
};

// Counts in single bytes and without branches, so that the compiler uses full vectors.
Census take_census(std::string_view chars) {
  constexpr std::size_t kRun = 240;  // Whole vectors, and too few to overflow a byte.
  if (chars.empty()) return {};
  const std::size_t last = chars.size() - 1;
  Index line_ends = is_line_end(chars[last]) ? 1 : 0;
  std::uint8_t quotes = chars[last] == '"' ? 1 : 0;
  std::uint8_t bits = chars[last];
  for (std::size_t first = 0; first < last; first += kRun) {
    const char* run = chars.data() + first;
    const std::size_t count = std::min(kRun, last - first);
    std::uint8_t ends = 0;
    for (std::size_t i = 0; i < count; ++i) {
      ends += (run[i] == '\n') | ((run[i] == '\r') & (run[i + 1] != '\n'));
      quotes += run[i] == '"';
      bits |= run[i];
    }
    line_ends += ends;
  }
  return {line_ends, quotes % 2 == 1, bits < 0x80};
}

// Hands `take` the UTF-8 for `bytes`, a block at a time. Returns false at the first bad byte.
template <class Take>
bool convert_to_utf8(std::string_view bytes, const std::string& encoding, const Take& take) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw InvalidInput(message("the encoding ", quote(encoding), " is not one that iconv knows"));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  char* in = const_cast<char*>(bytes.data());
  std::size_t in_left = bytes.size();
  std::array<char, kBlockBytes> block;
  while (in_left > 0) {
    char* out = block.data();
    std::size_t out_left = block.size();
    const bool stuck = iconv(opened, &in, &in_left, &out, &out_left) == SIZE_MAX && errno != E2BIG;
    take(std::string_view(block.data(), out));
    if (stuck) return false;
  }
  return true;
}

}  // namespace

Index count_line_ends(std::string_view chars) { return take_census(chars).line_ends; }

std::string_view take_line(std::string_view& chars) {
  const std::string_view line(chars.begin(), std::ranges::find_if(chars, is_line_end));
  chars.remove_prefix(line.size());
  if (!chars.empty()) chars.remove_prefix(chars.starts_with("\r\n") ? 2 : 1);
  return line;
}

void Text::Unmap::operator()(char* data) const { munmap(data, bytes); }

Text::Text(InputFile& file, const std::string& encoding)
    : context_(file.context()), name_(file.name()) {
  load(file);
  if (lower_case(encoding) != "utf-8") decode(encoding);
  if (chars_.starts_with(kByteOrderMark)) chars_.remove_prefix(kByteOrderMark.size());
  cut_into_pieces();
}

void Text::load(InputFile& file) {
  const std::size_t size = file.likely_size();
  if (file.is_plain() && size > kBlockBytes) {
    void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor().get(), 0);
    if (data != MAP_FAILED) {
      mapped_ = {static_cast<char*>(data), Unmap{size}};
      chars_ = {mapped_.get(), size};
      return;
    }
  }
  if (context_.fits(Memory::host, static_cast<double>(size))) reserve(held_, size);
  std::array<char, kBlockBytes> block;
  while (const std::size_t got = file.read(block.data(), block.size())) {
    append(held_, {block.data(), got});
  }
  chars_ = {held_.data(), held_.size()};
}

void Text::reserve(std::vector<char>& bytes, std::size_t size) const {
  context_.require_memory(Memory::host, static_cast<double>(size), "the text of " + name_);
  bytes.reserve(size);
  detail::prefer_huge_pages(bytes.data(), size);
}

void Text::append(std::vector<char>& bytes, std::string_view more) const {
  const std::size_t size = bytes.size() + more.size();
  if (size > bytes.capacity()) reserve(bytes, std::max(size, 2 * bytes.size()));
  bytes.insert(bytes.end(), more.begin(), more.end());
}

void Text::decode(const std::string& encoding) {
  std::vector<char> decoded;
  const bool valid = convert_to_utf8(chars_, encoding, [&](std::string_view block) {
    throw_if_cancelled(context_);
    append(decoded, block);
  });
  mapped_.reset();
  held_ = std::move(decoded);
  chars_ = {held_.data(), held_.size()};
  if (!valid) fail_to_decode(chars_, encoding);
}

void Text::cut_into_pieces() {
  for (std::string_view rest = chars_; !rest.empty();) {
    const char* first = rest.data();
    rest.remove_prefix(std::min(kPieceBytes, rest.size()));
    take_line(rest);
    pieces_.push_back({.chars = {first, rest.data()}});
    release_pages(pieces_.back().chars);
  }
  visit(pieces_, [&](Index index) {
    Piece& piece = pieces_[index];
    const Census census = take_census(piece.chars);
    piece.lines = census.line_ends + (is_line_end(piece.chars.back()) ? 0 : 1);
    piece.odd_quotes = census.odd_quotes;
    if (census.ascii) return;
    const char* checked = piece.chars.data();
    const auto advance = [&](std::string_view block) { checked += block.size(); };
    if (!convert_to_utf8(piece.chars, "UTF-8", advance)) {
      fail_to_decode({chars_.data(), checked}, "UTF-8");
    }
  });
  for (std::size_t i = 1; i < pieces_.size(); ++i) {
    pieces_[i].first_line = pieces_[i - 1].first_line + pieces_[i - 1].lines;
  }
}

void Text::visit(std::span<const Piece> pieces, const std::function<void(Index)>& function) const {
  const auto& progress = context_.options().progress;
  parallel_for(context_, std::ssize(pieces), 1, [&](const Chunk& chunk) {
    throw_if_cancelled(context_);
    function(chunk.index);
    release_pages(pieces[chunk.index].chars);
    if (progress && chunk.worker == 0) progress({"reading", chunk.end, std::ssize(pieces)});
  });
}

// The pages stay in the system's cache, and come back if they are touched again.
void Text::release_pages(std::string_view chars) const {
  if (!mapped_) return;
  const std::size_t offset = chars.data() - mapped_.get();
  const std::size_t into_page = offset % sysconf(_SC_PAGESIZE);
  madvise(mapped_.get() + offset - into_page, into_page + chars.size(), MADV_DONTNEED);
}

void Text::fail_to_decode(std::string_view valid, const std::string& encoding) const {
  fail(count_line_ends(valid) + 1, "this is not ", encoding,
       " text; if it is text, give its --encoding, such as windows-1252 or UTF-16");
}

}  // namespace reckon::io
