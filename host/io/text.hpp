#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/input_file.hpp"

namespace reckon::io {

/// Whole lines of a text, about a megabyte of them. LF, CRLF and CR each end a line.
struct Piece {
  std::string_view chars;
  Index first_line = 1;
  Index lines = 0;
  bool odd_quotes = false;  ///< Whether it has an odd number of double quotes.
};

Index count_line_ends(std::string_view chars);
/// Takes the first line off `chars`, and returns it without its line end.
std::string_view take_line(std::string_view& chars);

/// A whole file as valid UTF-8 with no byte-order mark, cut into pieces for threads. A plain UTF-8
/// file is mapped, and its pages are let go after use; any other is held in memory.
class Text {
 public:
  Text(InputFile& file, const std::string& encoding);

  const Context& context() const { return context_; }
  const std::string& name() const { return name_; }
  std::string_view chars() const { return chars_; }
  const std::vector<Piece>& pieces() const { return pieces_; }

  /// Calls `function` with the index of each of `pieces`, in parallel, until the context is
  /// stopped.
  void visit(std::span<const Piece> pieces, const std::function<void(Index)>& function) const;

  template <class... Parts>
  [[noreturn]] void fail(Index line, const Parts&... cause) const {
    throw InvalidInput(message(name_, ": line ", line, ": ", cause...));
  }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(char* data) const;
  };

  void load(InputFile& file);
  void reserve(std::vector<char>& bytes, std::size_t size) const;
  void append(std::vector<char>& bytes, std::string_view more) const;
  void decode(const std::string& encoding);
  void cut_into_pieces();
  void release_pages(std::string_view chars) const;
  [[noreturn]] void fail_to_decode(std::string_view valid, const std::string& encoding) const;

  const Context& context_;
  std::string name_;
  std::unique_ptr<char, Unmap> mapped_ = {nullptr, Unmap{0}};
  std::vector<char> held_;
  std::string_view chars_;
  std::vector<Piece> pieces_;
};

}  // namespace reckon::io
