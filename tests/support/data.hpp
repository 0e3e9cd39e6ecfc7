// Where the tests find their files. The environment variables of the same names override the
// build's paths, so that the programs can move to another machine.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

namespace reckon::test {

inline std::filesystem::path folder_from(const char* variable, const char* fallback) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : fallback;
}

/// A public file with reference answers. It is not part of the repository.
inline std::filesystem::path public_data(const std::filesystem::path& name) {
  return folder_from("RECKON_TEST_DATA", RECKON_TEST_DATA) / name;
}

/// One of our own example files.
inline std::filesystem::path dataset(const std::filesystem::path& name) {
  return folder_from("RECKON_DATASETS", RECKON_DATASETS) / name;
}

}  // namespace reckon::test

#define RECKON_SKIP_UNLESS_PRESENT(path) \
  if (!std::filesystem::exists(path)) GTEST_SKIP() << (path) << " is absent"
