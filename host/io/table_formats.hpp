// The formats behind read_table and write_table.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "host/io/input_file.hpp"
#include "reckon/io/table.hpp"

namespace reckon::io {

Table read_csv_table(InputFile& file, const TableOptions& options);
Table read_libsvm(InputFile& file, const TableOptions& options);

bool starts_like_idx(InputFile& file);
Table read_idx(InputFile& file, const TableOptions& options);

bool starts_like_npy(InputFile& file);
Table read_npy(InputFile& file, const TableOptions& options);
void write_npy(const std::filesystem::path& path, RowsView rows);
void write_npy(const std::filesystem::path& path, std::span<const double> values);
void write_npy(const std::filesystem::path& path, std::span<const std::int32_t> values);

}  // namespace reckon::io
