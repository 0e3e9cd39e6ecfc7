// Command-line options as plain data, so that only parser.cpp needs the parsing library.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace reckon::cli {

struct Option {
  std::string names;       ///< "-k,--clusters", or "TABLE" for a positional argument.
  std::string value_name;  ///< Empty for a flag.
  std::string help;
  /// Gets each value. Throws InvalidInput, to which the parser adds the option's name.
  std::function<void(const std::string&)> set;
  bool is_required = false;
  bool repeats = false;
  std::string group = "Options";  ///< Its heading in the help.
};

// Strict: the whole text must be a decimal number that fits. These throw InvalidInput.
void parse_value(const std::string& text, int& value);
void parse_value(const std::string& text, std::int64_t& value);
void parse_value(const std::string& text, std::uint64_t& value);
void parse_value(const std::string& text, double& value);
void parse_value(const std::string& text, std::string& value);
/// A size such as 512M, 1.5GiB or 4096, in powers of 1024.
std::size_t parse_bytes(const std::string& text);

template <class T>
void parse_value(const std::string& text, std::optional<T>& value) {
  parse_value(text, value.emplace());
}

/// An option that sets `target`, which must outlive the parsing.
template <class T>
Option option(std::string names, std::string value_name, T& target, std::string help) {
  return {std::move(names), std::move(value_name), std::move(help),
          [&target](const std::string& text) { parse_value(text, target); }};
}

Option flag(std::string names, bool& target, std::string help);
/// May be given many times, or as a positional argument takes all that are left.
Option repeated(std::string names, std::string value_name, std::vector<std::string>& target,
                std::string help);
Option required(Option option);

/// `set` gets the index of the word that was given.
Option one_of(std::string names, std::vector<std::string> words,
              std::function<void(std::size_t)> set, std::string help);

/// An option that sets `target` to what its word stands for.
template <class T>
Option choice(std::string names, T& target, const std::vector<std::pair<std::string, T>>& choices,
              std::string help) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& [word, value] : choices) words.push_back(word);
  const auto set = [&target, choices](std::size_t index) { target = choices[index].second; };
  return one_of(std::move(names), std::move(words), set, std::move(help));
}

/// Each value of the enumeration up to `last`, under the name that the library gives it.
template <class Enum>
std::vector<std::pair<std::string, Enum>> choices_up_to(Enum last) {
  std::vector<std::pair<std::string, Enum>> choices;
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    choices.emplace_back(to_string(static_cast<Enum>(i)), static_cast<Enum>(i));
  }
  return choices;
}

/// Appends `more` to `options`, under the heading `group`.
void add_group(std::vector<Option>& options, const std::string& group, std::vector<Option> more);

}  // namespace reckon::cli
