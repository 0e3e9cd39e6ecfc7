#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>

#include "reckon/core/view.hpp"

namespace reckon::cli {

/// Streams JSON to standard output. It builds no tree, as answers can have millions of entries.
class JsonWriter {
 public:
  void value(std::string_view text);
  void null() { token("null"); }
  void value(std::same_as<bool> auto truth) { token(truth ? "true" : "false"); }

  /// In the fewest digits that read back the same. JSON has only null for NaN and the infinities.
  template <class Number>
    requires(std::is_arithmetic_v<Number> && !std::same_as<Number, bool>)
  void value(Number number) {
    if (!std::isfinite(number)) return null();
    std::array<char, 32> digits;
    token({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr});
  }

  /// An object, whose fields `write_fields()` writes.
  template <class WriteFields>
  void object(const WriteFields& write_fields) {
    open('{');
    write_fields();
    close('}');
  }

  /// An array, whose elements `write_element(i)` writes.
  template <class WriteElement>
  void array(Index size, const WriteElement& write_element) {
    open('[');
    for (Index i = 0; i < size; ++i) write_element(i);
    close(']');
  }

  template <class Container>
  void array(const Container& values) {
    array(std::ssize(values), [&](Index i) { value(values[i]); });
  }

  /// Starts a field. A value, an array or an object must follow.
  JsonWriter& key(std::string_view name);

  template <class T>
  void field(std::string_view name, const T& content) {
    key(name).value(content);
  }

  /// Ends the line, and prints what is left.
  void finish();

 private:
  void token(std::string_view chars);
  void open(char bracket);
  void close(char bracket);

  std::string pending_;
  bool needs_comma_ = false;
};

}  // namespace reckon::cli
