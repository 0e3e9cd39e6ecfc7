// Tables in .npy and IDX files.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <numeric>

#include "tests/io/fixture.hpp"

namespace reckon::test {
namespace {

using Npy = FileTest;
using Idx = FileTest;
using namespace std::string_literals;

template <class T>
std::string bytes_of(const std::vector<T>& cells, std::endian order = std::endian::little) {
  std::string bytes;
  for (const T& cell : cells) {
    bytes.append(reinterpret_cast<const char*>(&cell), sizeof(T));
    if (order != std::endian::native) std::reverse(bytes.end() - sizeof(T), bytes.end());
  }
  return bytes;
}

std::string npy_header(const std::string& type, const std::string& shape,
                       const std::string& fortran = "False", char version = 1) {
  const std::string text =
      "{'descr': '" + type + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
  const std::string length = bytes_of<std::uint32_t>({static_cast<std::uint32_t>(text.size())});
  return "\x93NUMPY"s + version + '\0' + length.substr(0, version == 1 ? 2 : 4) + text;
}

TEST_F(Npy, ReadsEveryPlainTypeInEitherByteOrder) {
  const auto check = [&]<class T>(const std::string& type, Index cell_bytes, T extreme) {
    for (const auto& [mark, order] :
         {std::pair("<", std::endian::little), {">", std::endian::big}}) {
      const io::Table table =
          read(npy_header(mark + type, "(2, 2)") + bytes_of<T>({1, 2, 3, extreme}, order));
      EXPECT_EQ(rows_of(table), (Rows{{1, 2}, {3, static_cast<double>(extreme)}})) << mark << type;
      EXPECT_EQ(table.rows().cell_bytes(), cell_bytes) << type;
    }
  };
  check("i1", 4, std::int8_t{-128});
  check("u1", 4, std::uint8_t{255});
  check("i2", 4, std::int16_t{-32768});
  check("u2", 4, std::uint16_t{65535});
  check("i4", 8, std::int32_t{-1700000001});
  check("u4", 8, std::uint32_t{4000000001});
  check("i8", 8, std::int64_t{-5000000001});
  check("u8", 8, std::uint64_t{1} << 63);
  check("f4", 4, 0.1F);
  check("f8", 8, 0.1);
  EXPECT_EQ(rows_of(read(npy_header("|b1", "(2,)") + "\1\0"s)), (Rows{{1}, {0}}));
  EXPECT_EQ(rows_of(read(npy_header("<f2", "(3,)") + bytes_of<std::uint16_t>({0xC100, 1, 0x7BFF}))),
            (Rows{{-2.5}, {0x1p-24}, {65504}}));
}

TEST_F(Npy, ReadsFortranOrderAndSplitsOffLabelsInEveryVersion) {
  constexpr int kRows = 20'000;  // Columns then straddle the reader's blocks.
  std::vector<std::int32_t> cells(3 * kRows);
  std::ranges::iota(cells, 0);
  for (const char version : {1, 2, 3}) {
    const io::Table table =
        read(npy_header("<i4", "(20000, 3)", "True", version) + bytes_of(cells), {.label = "2"});
    EXPECT_THAT(rows_of(table).back(), ElementsAre(kRows - 1, 3 * kRows - 1));
    EXPECT_EQ(table.labels.back(), 2 * kRows - 1);
  }
}

TEST_F(Npy, RefusesWhatIsNotATableOfFiniteNumbers) {
  const std::string cells = bytes_of<double>({1, 2, std::numeric_limits<double>::infinity(), 4});
  EXPECT_THAT(refusal(npy_header("<f8", "(2, 2)") + cells), HasSubstr("row 2, column 1"));
  EXPECT_THAT(refusal(npy_header("<f8", "(2, 2)", "True") + cells), HasSubstr("row 1, column 2"));
  EXPECT_THAT(refusal(npy_header("<f8", "(2,)") + cells), HasSubstr("more than its header says"));
  EXPECT_THAT(refusal(npy_header("<f8", "(1, 2, 2)") + cells), HasSubstr("3 dimensions"));
  EXPECT_THAT(refusal(npy_header("<f8", "(-2, 2)") + cells), HasSubstr("shape"));
  EXPECT_THAT(refusal(npy_header("<f8", "(0, 2)")), HasSubstr("empty"));
  EXPECT_THAT(refusal(npy_header("<c16", "(2,)") + cells), HasSubstr("c16"));
  EXPECT_THAT(refusal(npy_header("|O", "(2,)") + cells), HasSubstr("'|O'"));
  EXPECT_THAT(refusal(npy_header("<f8", "(2, 2)").substr(0, 20)), HasSubstr("inside its header"));
}

TEST_F(Npy, AHeaderThatPromisesTooMuchIsRefusedBeforeAllocating) {
  context = Context({.memory_budget = 1});  // Any allocation would be OutOfMemory.
  for (const char* shape : {"(100, 2)", "(1000000000, 1000)", "(4611686018427387904, 4)"}) {
    const std::string bytes = npy_header("<f8", shape) + std::string(64, '\0');
    EXPECT_THAT(refusal(bytes), HasSubstr("more than the file holds"));
    EXPECT_THAT(error_of([&] { load(append_gzipped(shape, bytes)); }),
                HasSubstr("more than the file holds"));
  }
}

TEST_F(Npy, GzipMayHaveSeveralMembersButMustBeWhole) {
  append_gzipped("t.gz", npy_header("<f8", "(2,)"));
  EXPECT_EQ(rows_of(load(append_gzipped("t.gz", bytes_of<double>({1, 2})))), (Rows{{1}, {2}}));
  std::string bytes = contents("t.gz");
  EXPECT_THAT(refusal(bytes.substr(0, bytes.size() - 3)), HasSubstr("cut short"));
  bytes[bytes.size() - 6] ^= 1;
  EXPECT_THAT(refusal(bytes), HasSubstr("damaged"));
}

TEST_F(Npy, WritesStridedRowsInTheirOwnPrecision) {
  const std::vector<float> cells = {1, 2, 3, 0.1F};
  for (const char* name : {"t.npy", "t.NPY.gz"}) {
    io::write_table(path(name), MatrixView<const float>(cells.data(), 2, 2, 1, 2));
    const io::Table table = load(path(name));
    EXPECT_EQ(rows_of(table), (Rows{{1, 3}, {2, 0.1F}}));
    EXPECT_EQ(table.rows().cell_bytes(), 4);
  }
  EXPECT_EQ(contents("t.npy").size(), 128 + sizeof(float) * cells.size());
  io::write_column(path("c.npy"), std::vector<std::int32_t>{5, -6}, "cluster");
  EXPECT_THAT(contents("c.npy"), HasSubstr("'shape': (2,)"));
  EXPECT_EQ(rows_of(load(path("c.npy"))), (Rows{{5}, {-6}}));
}

TEST_F(Idx, IsKnownByContentAndFlattensItems) {
  const auto sizes = [](const std::vector<std::int32_t>& list) {
    return bytes_of(list, std::endian::big);
  };
  const std::string images = "\0\0\x08\3"s + sizes({2, 1, 2}) + "\1\2\3\xFF";
  EXPECT_EQ(rows_of(load(append_gzipped("images.csv", images))), (Rows{{1, 2}, {3, 255}}));
  EXPECT_EQ(rows_of(read("\0\0\x0C\1"s + sizes({2, -7, 9}))), (Rows{{-7}, {9}}));
  EXPECT_THAT(refusal("\0\0\x08\3"s + sizes({-1, -1, -1})), HasSubstr("more than the file holds"));
}

}  // namespace
}  // namespace reckon::test
