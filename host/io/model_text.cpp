#include "host/io/model_text.hpp"

#include <array>
#include <cmath>

namespace reckon::io {
namespace {

constexpr int kVersion = 1;

// A name is one word in quotes, with spaces, control characters and % as %XX.
std::string escape(std::string_view name) {
  constexpr std::string_view kHexDigits = "0123456789ABCDEF";
  std::string word = "\"";
  for (const unsigned char byte : name) {
    if (byte > ' ' && byte != '%') {
      word += static_cast<char>(byte);
    } else {
      word += {'%', kHexDigits[byte / 16], kHexDigits[byte % 16]};
    }
  }
  return word + '"';
}

std::optional<std::string> unescape(std::string_view word) {
  if (word.size() < 2 || word.front() != '"' || word.back() != '"') return std::nullopt;
  std::string name;
  const char* end = &word.back();
  for (const char* at = word.data() + 1; at < end; ++at) {
    auto byte = static_cast<unsigned char>(*at);
    if (byte == '%') {
      if (end - at < 3 || std::from_chars(at + 1, at + 3, byte, 16).ptr != at + 3)
        return std::nullopt;
      at += 2;
    }
    name += static_cast<char>(byte);
  }
  return name;
}

// LIBSVM reads counts and labels as integers, so whole numbers never get an exponent.
void append_number(std::string& text, double value) {
  std::array<char, 32> digits;
  char* end = digits.data() + digits.size();
  end = value == std::floor(value) && std::abs(value) < 1e15
            ? std::to_chars(digits.data(), end, static_cast<Index>(value)).ptr
            : std::to_chars(digits.data(), end, value).ptr;
  text.append(digits.data(), end);
}

}  // namespace

bool ModelReader::next_line() {
  throw_if_cancelled(text_.context());
  while (!rest_.empty()) {
    ++line_;
    words_ = trim(take_line(rest_));
    if (!words_.empty()) return true;
  }
  return false;
}

void ModelReader::require_line(std::string_view missing) {
  if (!next_line()) fail("the file ends before ", missing);
}

double ModelReader::number() {
  const std::string_view text = word();
  if (text.empty()) fail("a number is missing");
  const std::optional<double> value = parse_number(text);
  if (!value) fail(quote(text), " is not a finite number");
  return *value;
}

Index ModelReader::whole_number(Index least, Index most) {
  const double value = number();
  if (value != std::floor(value) || value < static_cast<double>(least) ||
      value > static_cast<double>(most)) {
    fail(value, " is not a whole number from ", least, " to ", most);
  }
  return static_cast<Index>(value);
}

std::vector<double> ModelReader::numbers() {
  std::vector<double> values;
  while (!words_.empty()) values.push_back(number());
  return values;
}

void ModelReader::end_line() {
  if (!words_.empty()) fail(quote(word()), " is one word too many");
}

std::vector<std::string> ModelReader::names() {
  std::vector<std::string> names;
  while (!words_.empty()) {
    const std::string_view text = word();
    const std::optional<std::string> name = unescape(text);
    if (!name) fail(quote(text), " is not a name in quotes, with %XX for a space");
    names.push_back(*name);
  }
  return names;
}

Schema ModelReader::read_opening(std::string_view method) {
  next_line();
  word();
  if (const Index version = whole_number(1); version > kVersion) {
    fail("the file has format version ", version, ", but this reckon reads up to ", kVersion);
  }
  require_line("its method");
  if (word() != "method") fail("the line 'method' must follow the version");
  if (const std::string_view found = word(); found != method) {
    fail("the model's method is ", quote(found), ", not ", method);
  }
  Schema schema;
  for (;; end_line()) {
    require_line("the model");
    const std::string_view key = word();
    if (key == "model") break;
    if (key == "columns") {
      schema.columns = whole_number();
    } else if (key == "first_index") {
      schema.first_index = static_cast<int>(whole_number(0, 1));
    } else if (key == "column_names" || key == "label_names") {
      (key == "column_names" ? schema.column_names : schema.label_names) = names();
    } else if (key == "offsets" || key == "scales") {
      (key == "offsets" ? schema.offsets : schema.scales) = numbers();
    } else {
      fail("there is no key ", quote(key));
    }
  }
  const auto fits = [&](const auto& list) {
    return list.empty() || std::ssize(list) == schema.columns;
  };
  if (!fits(schema.column_names) || !fits(schema.scales) ||
      schema.offsets.size() != schema.scales.size()) {
    fail("the names, offsets and scales must each cover all ", schema.columns, " columns");
  }
  if (std::ranges::any_of(schema.scales, [](double scale) { return scale <= 0; })) {
    fail("the scales must be above 0");
  }
  return schema;
}

void ModelReader::read_closing(Schema& schema) {
  if (is_ours()) {
    require_line("the line 'end'");
    if (word() != "end") fail("the model is complete, so this line must be 'end'");
  } else if (!is_line_end(text_.chars().back())) {
    fail("the last line has no end, so the file may be cut short; if it is whole, add one");
  }
  if (!next_line()) return;
  if (!is_ours() && word() == "column_names") {
    schema.column_names = names();
    schema.columns = std::ssize(schema.column_names);
    if (!next_line()) return;
  }
  fail("the model is complete, but the file goes on");
}

ModelWriter& ModelWriter::word(std::string_view text) {
  line_ += text;
  line_ += ' ';
  return *this;
}

ModelWriter& ModelWriter::number(double value) {
  append_number(line_, value);
  line_ += ' ';
  return *this;
}

ModelWriter& ModelWriter::entry(Index index, double value) {
  append_number(line_, static_cast<double>(index));
  line_ += ':';
  return number(value);
}

void ModelWriter::end_line() {
  line_.back() = '\n';
  file_.write(line_);
  line_.clear();
}

void ModelWriter::write_names(std::string_view key, std::span<const std::string> names) {
  if (names.empty()) return;
  word(key);
  for (const std::string& name : names) word(escape(name));
  end_line();
}

void ModelWriter::write_opening(std::string_view method, const Schema& schema) {
  is_ours_ = true;
  word("reckon_model").number(kVersion).end_line();
  word("method").word(method).end_line();
  word("columns").number(static_cast<double>(schema.columns)).end_line();
  word("first_index").number(schema.first_index).end_line();
  write_names("column_names", schema.column_names);
  write_names("label_names", schema.label_names);
  if (!schema.scales.empty()) {
    word("offsets").numbers(schema.offsets).end_line();
    word("scales").numbers(schema.scales).end_line();
  }
  word("model").end_line();
}

void ModelWriter::commit(const Schema& schema) {
  is_ours_ ? word("end").end_line() : write_names("column_names", schema.column_names);
  file_.commit();
}

}  // namespace reckon::io
