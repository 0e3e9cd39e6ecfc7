#include "host/cli/option.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <string_view>

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::cli {
namespace {

template <class Number>
void parse_number(const std::string& text, Number& value, std::string_view kind) {
  const char* end = text.data() + text.size();
  const char* first = text.data() + (text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
  const auto [stop, error] = std::from_chars(first, end, value);
  if (error == std::errc::result_out_of_range) throw InvalidInput(text + " is out of range");
  if (error != std::errc() || stop != end || !std::isfinite(value)) {
    throw InvalidInput(message("'", text, "' is not ", kind));
  }
}

}  // namespace

void parse_value(const std::string& text, int& value) {
  parse_number(text, value, "a whole number");
}

void parse_value(const std::string& text, std::int64_t& value) {
  parse_number(text, value, "a whole number");
}

void parse_value(const std::string& text, std::uint64_t& value) {
  parse_number(text, value, "a whole number of 0 or more");
}

void parse_value(const std::string& text, double& value) {
  parse_number(text, value, "a finite number");
}

void parse_value(const std::string& text, std::string& value) {
  if (text.empty()) throw InvalidInput("the value is empty");
  value = text;
}

std::size_t parse_bytes(const std::string& text) {
  constexpr std::string_view kUnits = "KkMmGgTt";
  const char* end = text.data() + text.size();
  double bytes = 0;
  std::string_view unit(std::from_chars(text.data(), end, bytes).ptr, end);
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  if (const std::size_t at = unit.empty() ? kUnits.npos : kUnits.find(unit[0]); at != kUnits.npos) {
    bytes = std::ldexp(bytes, 10 * static_cast<int>(at / 2 + 1));
    unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  }
  const bool in_range =
      bytes >= 1 && bytes < static_cast<double>(std::numeric_limits<std::size_t>::max());
  if (!in_range || !(unit.empty() || unit == "B" || unit == "b")) {
    throw InvalidInput("'" + text + "' is not a size such as 512M or 4G");
  }
  return static_cast<std::size_t>(bytes);
}

Option flag(std::string names, bool& target, std::string help) {
  return {std::move(names), "", std::move(help), [&target](const std::string&) { target = true; }};
}

Option repeated(std::string names, std::string value_name, std::vector<std::string>& target,
                std::string help) {
  return {.names = std::move(names),
          .value_name = std::move(value_name),
          .help = std::move(help),
          .set = [&target](const std::string& text) { parse_value(text, target.emplace_back()); },
          .repeats = true};
}

Option required(Option option) {
  option.is_required = true;
  return option;
}

Option one_of(std::string names, std::vector<std::string> words,
              std::function<void(std::size_t)> set, std::string help) {
  std::string listed;
  for (const std::string& word : words) listed += (listed.empty() ? "" : "|") + word;
  return {std::move(names), listed, std::move(help),
          [listed, words = std::move(words), set = std::move(set)](const std::string& text) {
            const auto found = std::ranges::find(words, text);
            if (found == words.end()) throw InvalidInput("'" + text + "' is not one of " + listed);
            set(found - words.begin());
          }};
}

void add_group(std::vector<Option>& options, const std::string& group, std::vector<Option> more) {
  for (Option& option : more) {
    option.group = group;
    options.push_back(std::move(option));
  }
}

}  // namespace reckon::cli
