// NumPy's .npy, versions 1 to 3: a magic string, the version, the header's length, a header such as
//   {'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }
// and the cells.
#include "host/io/npy.hpp"

#include <algorithm>
#include <charconv>
#include <type_traits>
#include <vector>

#include "host/io/array_reader.hpp"
#include "host/io/cells.hpp"
#include "host/io/table_formats.hpp"
#include "reckon/io/output_file.hpp"

namespace reckon::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr Index kMostHeaderBytes = 1 << 20;
constexpr std::size_t kHeaderAlignment = 64;

std::string read_dictionary(InputFile& file) {
  const int version =
      static_cast<unsigned char>(file.read_header(kMagic.size() + 2)[kMagic.size()]);
  if (version < 1 || version > 3) file.fail("the .npy version is ", version, ", not 1, 2 or 3");
  Index length = 0;
  int shift = 0;
  for (const unsigned char byte : file.read_header(version == 1 ? 2 : 4)) {
    length |= Index{byte} << shift;
    shift += 8;
  }
  if (length > kMostHeaderBytes) file.fail("the .npy header claims to be ", length, " bytes long");
  std::string dictionary = file.read_header(length);
  std::erase_if(dictionary, is_padding);
  std::ranges::replace(dictionary, '"', '\'');
  return dictionary;
}

// The dictionary from the key's value on.
std::string_view value_of(const InputFile& file, std::string_view dictionary,
                          std::string_view key) {
  const std::string prefix = message("'", key, "':");
  const std::size_t at = dictionary.find(prefix);
  if (at == std::string_view::npos) file.fail("the .npy header has no '", key, "'");
  return dictionary.substr(at + prefix.size());
}

CellType parse_type(const InputFile& file, std::string_view value) {
  if (!value.starts_with('\''))
    file.fail("the array holds records, but a table holds plain numbers");
  const std::string_view name = value.substr(1, value.find('\'', 1) - 1);
  CellType type;
  std::string_view rest = name;
  if (rest.starts_with('<')) type.order = std::endian::little;
  if (rest.starts_with('>')) type.order = std::endian::big;
  if (rest.find_first_of("<>|=") == 0) rest.remove_prefix(1);
  const char* end = rest.data() + rest.size();
  if (rest.size() < 2 || std::from_chars(rest.data() + 1, end, type.bytes).ptr != end) {
    file.fail("the cells have the type ", quote(name), ", but a table holds plain numbers");
  }
  type.kind = rest[0];
  return type;
}

std::vector<Index> parse_shape(const InputFile& file, std::string_view value) {
  std::vector<Index> shape;
  const char* end = value.data() + value.size();
  const char* at = value.starts_with('(') ? value.data() + 1 : end;
  while (at == end || *at != ')') {
    Index size = -1;
    at = std::from_chars(at, end, size).ptr;
    if (size < 0) file.fail("the shape in the .npy header is not valid");
    shape.push_back(size);
    if (at != end && *at == 'L') ++at;  // Python 2 marks long integers.
    if (at != end && *at == ',') ++at;
  }
  return shape;
}

struct NpyHeader {
  CellType type;
  bool column_major;
  std::vector<Index> shape;
};

NpyHeader read_header(InputFile& file) {
  if (!starts_like_npy(file)) file.fail("this is not a .npy file");
  const std::string dictionary = read_dictionary(file);
  const CellType type = parse_type(file, value_of(file, dictionary, "descr"));
  const std::string_view order = value_of(file, dictionary, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) {
    file.fail("fortran_order in the .npy header is neither True nor False");
  }
  return {type, order.starts_with("True"), parse_shape(file, value_of(file, dictionary, "shape"))};
}

template <class T>
void write_array(const std::filesystem::path& path, MatrixView<const T> cells,
                 const std::string& shape) {
  std::string dictionary =
      message("{'descr': '", std::endian::native == std::endian::little ? '<' : '>',
              std::is_floating_point_v<T> ? 'f' : 'i', sizeof(T),
              "', 'fortran_order': False, 'shape': ", shape, ", }");
  const std::size_t unpadded = kMagic.size() + 4 + dictionary.size() + 1;
  dictionary.append(kHeaderAlignment - unpadded % kHeaderAlignment, ' ') += '\n';

  OutputFile file(path);
  file.write(kMagic);
  file.write(std::string{1, 0, static_cast<char>(dictionary.size() % 256),
                         static_cast<char>(dictionary.size() / 256)});
  file.write(dictionary);
  const Index run = cells.column_stride == 1 ? cells.columns : 1;
  for (Index i = 0; i < cells.rows; ++i) {
    for (Index j = 0; j < cells.columns; j += run) {
      file.write({reinterpret_cast<const char*>(&cells(i, j)), run * sizeof(T)});
    }
  }
  file.commit();
}

template <class T>
void write_vector(const std::filesystem::path& path, std::span<const T> values) {
  write_array<T>(path, {values.data(), 1, std::ssize(values)}, message("(", values.size(), ",)"));
}

}  // namespace

bool starts_like_npy(InputFile& file) { return file.peek(kMagic.size()) == kMagic; }

Table read_npy(InputFile& file, const TableOptions& options) {
  const auto [type, column_major, shape] = read_header(file);
  if (shape.empty() || shape.size() > 2) {
    file.fail("the array has ", shape.size(), " dimensions, but a table has 1 or 2");
  }
  return read_array(file, type, shape, column_major, options);
}

NpyArray read_npy_array(InputFile& file) {
  const auto [type, column_major, shape] = read_header(file);
  if (shape.empty()) file.fail("the file holds one number, and no array");
  NpyArray array = {shape, shape, read_doubles(file, type, shape)};
  Index stride = 1;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::size_t axis = column_major ? i : shape.size() - 1 - i;
    array.strides[axis] = stride;
    stride *= shape[axis];
  }
  return array;
}

std::string NpyArray::describe_shape() const {
  std::string text;
  for (const Index size : shape) text += message(text.empty() ? "(" : ", ", size);
  return text + (shape.size() == 1 ? ",)" : ")");
}

void write_npy(const std::filesystem::path& path, const Matrix<std::int32_t>& rows) {
  write_array(path, rows.view(), message("(", rows.rows(), ", ", rows.columns(), ")"));
}

void write_npy(const std::filesystem::path& path, RowsView rows) {
  const std::string shape = message("(", rows.rows(), ", ", rows.columns(), ")");
  rows.visit([&](auto cells) { write_array(path, cells, shape); });
}

void write_npy(const std::filesystem::path& path, std::span<const double> values) {
  write_vector(path, values);
}

void write_npy(const std::filesystem::path& path, std::span<const std::int32_t> values) {
  write_vector(path, values);
}

}  // namespace reckon::io
