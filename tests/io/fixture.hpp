#pragma once

#include <gmock/gmock.h>
#include <zlib.h>

#include <string>
#include <vector>

#include "reckon/io.hpp"
#include "tests/support/data.hpp"
#include "tests/support/scratch_folder.hpp"

namespace reckon::test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Rows = std::vector<std::vector<double>>;

inline Rows rows_of(const io::Table& table) {
  Rows rows(table.row_count);
  table.rows().visit([&](auto cells) {
    for (Index i = 0; i < cells.rows; ++i)
      rows[i].assign(&cells(i, 0), &cells(i, 0) + cells.columns);
  });
  return rows;
}

/// The message of the `Expected` that `function` throws.
template <class Expected = InvalidInput, class Function>
std::string error_of(const Function& function) {
  try {
    function();
  } catch (const Expected& error) {
    return error.what();
  }
  return "nothing was thrown";
}

class FileTest : public ScratchFolder {
 protected:
  /// Adds a gzip member to the file.
  std::string append_gzipped(const std::string& name, std::string_view bytes) const {
    gzFile file = gzopen(path(name).c_str(), "a");
    gzfwrite(bytes.data(), 1, bytes.size(), file);
    gzclose(file);
    return path(name);
  }

  io::Table load(const std::string& file, const io::TableOptions& options = {}) const {
    return io::read_table(context, file, options);
  }
  io::Table read(std::string_view bytes, const io::TableOptions& options = {}) const {
    return load(write("table", bytes), options);
  }
  std::string refusal(std::string_view bytes, const io::TableOptions& options = {}) const {
    return error_of([&] { read(bytes, options); });
  }

  Context context = Context({.threads = 3});
};

}  // namespace reckon::test
