#include "host/cli/json_writer.hpp"

#include "host/cli/printing.hpp"

namespace reckon::cli {

void JsonWriter::value(std::string_view text) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  token("\"");
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ') {
      pending_ += {'\\', 'u', '0', '0', kHexDigits[c / 16], kHexDigits[c % 16]};
    } else {
      if (c == '"' || c == '\\') pending_ += '\\';
      pending_ += c;
    }
  }
  pending_ += '"';
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  pending_ += ':';
  needs_comma_ = false;
  return *this;
}

void JsonWriter::finish() {
  print(pending_ += '\n');
  pending_.clear();
}

void JsonWriter::token(std::string_view chars) {
  constexpr std::size_t kBatchBytes = 64 << 10;
  if (pending_.size() >= kBatchBytes) {
    print(pending_);
    pending_.clear();
  }
  if (needs_comma_) pending_ += ',';
  pending_ += chars;
  needs_comma_ = true;
}

void JsonWriter::open(char bracket) {
  token({&bracket, 1});
  needs_comma_ = false;
}

void JsonWriter::close(char bracket) {
  pending_ += bracket;
  needs_comma_ = true;
}

}  // namespace reckon::cli
