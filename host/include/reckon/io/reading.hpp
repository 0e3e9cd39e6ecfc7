// What all readers share. Each takes a plain or gzipped file, or a pipe. It throws FileError if the
// bytes cannot be had, InvalidInput naming the file, line and cause if they make no sense, and
// OutOfMemory past the context's budget.
#pragma once

#include <optional>
#include <string>

#include "reckon/core/errors.hpp"

namespace reckon::io {

/// How delimited text is written. What is not given is worked out from the first rows.
struct TextOptions {
  std::string encoding = "UTF-8";      ///< Any name that iconv knows.
  std::optional<char> separator = {};  ///< A space stands for any run of spaces and tabs.
  std::optional<char> decimal = {};    ///< '.' or ','.
  std::optional<bool> header = {};     ///< Whether the first row holds the columns' names.
};

/// The context was asked to stop. Unlike an algorithm, a reader has nothing of use to return then.
class Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

}  // namespace reckon::io
