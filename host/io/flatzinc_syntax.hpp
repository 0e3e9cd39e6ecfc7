// A FlatZinc file as it is written. Names point into the text.
#pragma once

#include "host/io/scanner.hpp"
#include "reckon/csp/constraint.hpp"

namespace reckon::io::flatzinc {

struct Expression {
  enum class Kind {
    number,
    range,  // Of two items.
    set,
    array,
    name,   // With any arguments as its items.
    entry,  // name[number]
    other,  // A float or a string, which only annotations may have.
  };

  Kind kind = Kind::other;
  csp::Value number = 0;
  std::string_view name = {};
  std::vector<Expression> items = {};
};

struct Declaration {
  std::size_t place = 0;
  std::string_view name;
  bool is_variable = false;
  bool is_array = false;
  bool is_boolean = false;
  std::optional<Expression> domain;
  std::optional<Expression> value;
  std::vector<Expression> annotations;
};

struct Call {
  std::size_t place;
  Expression expression;
};

struct Program {
  std::vector<Declaration> declarations;
  std::vector<Call> constraints;
  Call goal;  // satisfy, minimize(x) or maximize(x).
  std::vector<Expression> search;
};

inline constexpr Syntax kSyntax = {"()[]{},;:=.\"%", "%", true};

Program parse(const Context& context, Scanner& scanner);

/// Turns a constraint's arguments into what its builtin takes. Each throws InvalidInput.
class Arguments {
 public:
  virtual ~Arguments() = default;
  virtual csp::Var variable(std::size_t i) const = 0;
  virtual std::vector<csp::Var> variables(std::size_t i) const = 0;
  virtual std::vector<csp::Value> numbers(std::size_t i) const = 0;
  virtual std::vector<csp::Range> set(std::size_t i) const = 0;
};

/// Throws InvalidInput if there is no such builtin with `count` arguments.
csp::Constraint make_builtin(std::string_view name, std::size_t count, const Arguments& arguments);

}  // namespace reckon::io::flatzinc
