// Output for a person to read.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "reckon/core/view.hpp"

namespace reckon::cli {

/// To standard output. Throws FileError if that fails.
void print(std::string_view text);
/// An error or a note, to standard error.
void print_message(std::string_view text);

std::string rounded(double value, int digits = 7);
/// Such as "1 state" or "3 states".
std::string counted(Index count, std::string_view noun);
std::string describe_seconds(double seconds);
/// Up to a few dozen of `count` items, on one line.
std::string abridged(Index count, const std::function<std::string(Index)>& item);

enum class Align { left, right };
using Line = std::vector<std::string>;

/// Prints the lines in columns. Those past the end of `alignment` are aligned as its last.
void print_columns(const std::vector<Line>& lines,
                   const std::vector<Align>& alignment = {Align::left});

}  // namespace reckon::cli
