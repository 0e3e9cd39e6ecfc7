// Works out from its first rows how a delimited text is written, and where its data starts.
// It refuses what could be read in two ways, and leaves a note of whatever it passes over.
#pragma once

#include <string>
#include <vector>

#include "host/io/text.hpp"

namespace reckon::io {

struct Layout {
  std::string file;
  char separator = ',';  ///< A space stands for any run of spaces and tabs.
  char decimal = '.';
  Index columns = 0;
  std::vector<std::string> names;  ///< One for each column, or none.
  Index header_line = 0;
  const char* data = nullptr;  ///< The start of the first row of data.
  Index data_line = 0;
  std::vector<std::string> notes;
};

/// Throws InvalidInput if the text has no row of data.
Layout find_layout(const Text& text, const TextOptions& options);

}  // namespace reckon::io
