#include "host/cli/printing.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <format>
#include <system_error>

#include "host/cli/progress_line.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::cli {
namespace {

// Text from a file must not steer the terminal.
std::string printable(std::string_view text) {
  std::string shown(text);
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return shown;
}

std::size_t count_characters(std::string_view utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

void print(std::string_view text) {
  clear_progress_line();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw FileError("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

void print_message(std::string_view text) {
  clear_progress_line();
  std::fputs(("reckon: " + printable(text) + "\n").c_str(), stderr);
}

std::string rounded(double value, int digits) { return std::format("{:.{}g}", value, digits); }

std::string counted(Index count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_seconds(double seconds) {
  return seconds < 0.9995 ? rounded(seconds * 1e3, 3) + " ms" : std::format("{:.2f} s", seconds);
}

std::string abridged(Index count, const std::function<std::string(Index)>& item) {
  constexpr Index kShown = 60;
  std::string text;
  for (Index i = 0; i < std::min(count, kShown); ++i)
    text.append(i > 0 ? ", " : "").append(item(i));
  if (count > kShown) text += std::format(", and {} more; --json gives all", count - kShown);
  return count == 0 ? "none" : text;
}

void print_columns(const std::vector<Line>& lines, const std::vector<Align>& alignment) {
  std::vector<std::size_t> widths;
  for (const Line& line : lines) {
    widths.resize(std::max(widths.size(), line.size()));
    for (std::size_t i = 0; i < line.size(); ++i)
      widths[i] = std::max(widths[i], count_characters(line[i]));
  }
  std::string text;
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      const std::size_t padding = widths[i] - count_characters(line[i]);
      const bool right = alignment[std::min(i, alignment.size() - 1)] == Align::right;
      text.append(right ? padding : 0, ' ')
          .append(printable(line[i]))
          .append(right ? 2 : padding + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  print(text);
}

}  // namespace reckon::cli
