#include "host/io/flatzinc_syntax.hpp"

#include <charconv>

#include "host/io/cells.hpp"

namespace reckon::io::flatzinc {
namespace {

using Kind = Expression::Kind;

constexpr int kMostNesting = 100;

class Parser {
 public:
  explicit Parser(Scanner& scanner) : scanner_(scanner) {}

  Program parse(const Context& context) {
    Program program;
    while (true) {
      throw_if_cancelled(context);
      const std::size_t place = scanner_.place();
      if (scanner_.at_end()) scanner_.fail_expecting("a solve item");
      if (take_word("solve")) {
        program.search = annotations();
        program.goal = {place, {.kind = Kind::name, .name = word("satisfy, minimize or maximize")}};
        if (program.goal.expression.name != "satisfy")
          program.goal.expression.items.push_back(expression());
        scanner_.expect(';');
        if (!scanner_.at_end()) scanner_.fail_expecting("the end of the file");
        return program;
      }
      if (take_word("predicate")) {
        scanner_.take_chars(scanner_.rest().find(';'));
      } else if (take_word("constraint")) {
        program.constraints.push_back({place, expression()});
        annotations();
      } else {
        program.declarations.push_back(declaration());
      }
      scanner_.expect(';');
    }
  }

 private:
  bool take_word(std::string_view keyword) {
    return scanner_.peek_word() == keyword && !scanner_.take_chars(keyword.size()).empty();
  }
  bool take_marks(std::string_view marks) {
    return scanner_.rest().starts_with(marks) && !scanner_.take_chars(marks.size()).empty();
  }
  std::string_view word(std::string_view what) {
    if (scanner_.peek_word().empty()) scanner_.fail_expecting(what);
    return scanner_.take_chars(scanner_.peek_word().size());
  }

  std::vector<Expression> list(char closing, int depth) {
    std::vector<Expression> items;
    while (!scanner_.take(closing)) {
      items.push_back(expression(depth + 1));
      if (!scanner_.at(closing)) scanner_.expect(',');
    }
    return items;
  }

  Expression number() {
    const std::size_t place = scanner_.place();
    const std::string_view text = word("a number");
    const std::string_view after = scanner_.rest();
    if (after.size() > 1 && after[0] == '.' && is_digit(after[1])) {
      scanner_.expect('.');
      word("a fraction");
      return {};
    }
    const bool is_negative = text.starts_with('-');
    std::string_view digits = text.substr(is_negative || text.starts_with('+') ? 1 : 0);
    const int base = digits.starts_with("0x") ? 16 : digits.starts_with("0o") ? 8 : 10;
    if (base != 10) digits.remove_prefix(2);
    csp::Value value = 0;
    const auto [stop, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
    if (error == std::errc() && stop == digits.data() + digits.size() && value >= 0) {
      return {Kind::number, is_negative ? -value : value};
    }
    if (base == 10 && text.find_first_of("eE") != text.npos && parse_number(text)) return {};
    scanner_.fail_at(place, quote(text), " is not a whole number of 64 bits");
  }

  Expression expression(int depth = 0) {
    if (depth > kMostNesting) scanner_.fail("this is nested more than ", kMostNesting, " deep");
    if (scanner_.take('[')) return {.kind = Kind::array, .items = list(']', depth)};
    if (scanner_.take('{')) return {.kind = Kind::set, .items = list('}', depth)};
    if (scanner_.at('"')) {
      scanner_.name("a string");
      return {};
    }
    if (const std::string_view rest = scanner_.rest();
        !rest.empty() && (is_digit(rest[0]) || rest[0] == '-' || rest[0] == '+')) {
      Expression first = number();
      if (!take_marks("..")) return first;
      return {.kind = Kind::range, .items = {std::move(first), number()}};
    }
    const std::string_view name = word("a value");
    if (name == "true" || name == "false") return {Kind::number, name == "true" ? 1 : 0};
    if (scanner_.take('(')) return {.kind = Kind::name, .name = name, .items = list(')', depth)};
    if (!scanner_.take('[')) return {.kind = Kind::name, .name = name};
    const Expression entry = {Kind::entry, scanner_.count("an index"), name};
    scanner_.expect(']');
    return entry;
  }

  std::vector<Expression> annotations() {
    std::vector<Expression> all;
    while (take_marks("::")) all.push_back(expression());
    return all;
  }

  Declaration declaration() {
    Declaration declared;
    declared.place = scanner_.place();
    declared.is_array = take_word("array");
    if (declared.is_array) {
      expression();
      if (!take_word("of")) scanner_.fail_expecting("'of'");
    }
    declared.is_variable = take_word("var");
    const bool is_set = take_word("set");
    if (is_set && !take_word("of")) scanner_.fail_expecting("'of'");
    Expression type = expression();
    const bool is_float =
        type.name == "float" || (!type.items.empty() && type.items[0].kind == Kind::other);
    declared.is_boolean = type.name == "bool";
    if (type.kind == Kind::range || type.kind == Kind::set) {
      declared.domain = std::move(type);
    } else if (!is_float && !declared.is_boolean && type.name != "int") {
      scanner_.fail_at(declared.place, "expected a declaration, a constraint or the solve item");
    }
    scanner_.expect(':');
    declared.name = word("a name");
    if (declared.is_variable && (is_float || is_set)) {
      scanner_.fail_at(
          declared.place, quote(declared.name), " is a ", is_set ? "set" : "float",
          " variable, and reckon has only integers and Booleans",
          is_set ? "; compile the model with --solver reckon, which removes sets" : "");
    }
    declared.annotations = annotations();
    if (scanner_.take('=')) declared.value = expression();
    return declared;
  }

  Scanner& scanner_;
};

}  // namespace

Program parse(const Context& context, Scanner& scanner) { return Parser(scanner).parse(context); }

}  // namespace reckon::io::flatzinc
