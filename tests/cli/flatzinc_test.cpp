#include <format>
#include <ranges>

#include "tests/cli/fixture.hpp"

namespace reckon::test {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

std::ptrdiff_t count_solutions(std::string_view output) {
  return std::ranges::distance(std::views::split(output, std::string_view("----------\n"))) - 1;
}

class FlatZinc : public CommandTest {
 protected:
  FlatZinc() { program = in_quotes(command().parent_path() / "fzn-reckon"); }

  std::string solve(const std::string& model, const std::string& flags = "") const {
    write("a.fzn", model);
    const Outcome outcome = run(flags + " a.fzn");
    EXPECT_EQ(outcome.status, 0) << outcome.error;
    return outcome.out;
  }

  void expect_refusal(const std::string& model, const std::string& cause) const {
    write("a.fzn", model);
    expect_failure("a.fzn", 2, cause);
  }
};

TEST_F(FlatZinc, FollowsTheOutputProtocol) {
  const std::string declarations =
      "var 1..3: x :: output_var; var bool: b;\n"
      "array [1..2] of var bool: a :: output_array([0..0, 1..2]) = [b, true];\n"
      "constraint int_le_reif(x, 1, b);\n";
  const auto solution = [](int x) {
    return std::format("x = {};\na = array2d(0..0, 1..2, [{}, true]);\n----------\n", x, x == 1);
  };
  const std::string downward =
      declarations + "solve :: int_search([x], input_order, indomain_max, complete) ";
  EXPECT_EQ(solve(downward + "satisfy;"), solution(3));
  EXPECT_EQ(solve(downward + "satisfy;", "-n 2"), solution(3) + solution(2));
  EXPECT_EQ(solve(downward + "satisfy;", "-a"),
            solution(3) + solution(2) + solution(1) + "==========\n");
  EXPECT_EQ(solve(downward + "minimize x;", "-a"),
            solution(3) + solution(2) + solution(1) + "==========\n");
  EXPECT_EQ(solve(downward + "minimize x;"), solution(1) + "==========\n");
  EXPECT_THAT(solve(downward + "satisfy;", "-f -p 2 -r 7 -t 60000"),
              ::testing::AnyOf(solution(1), solution(2)));
  EXPECT_THAT(solve(downward + "satisfy;", "-s"),
              ::testing::AllOf(HasSubstr("%%%mzn-stat: solveTime="),
                               HasSubstr("%%%mzn-stat: nodes=1\n"), EndsWith("%%%mzn-stat-end\n")));
  EXPECT_EQ(solve("var 2..1: x; solve satisfy;"), "=====UNSATISFIABLE=====\n");
}

TEST_F(FlatZinc, EachBuiltinHasItsMeaningPlainAndReified) {
  struct Builtin {
    std::string name;
    std::string arguments;
    bool (*holds)(int x, int y, int z, bool p, bool q);
  };
#define RULE(...)                                                            \
  []([[maybe_unused]] int x, [[maybe_unused]] int y, [[maybe_unused]] int z, \
     [[maybe_unused]] bool p, [[maybe_unused]] bool q) -> bool { return __VA_ARGS__; }
  const std::vector<Builtin> builtins = {
      {"int_eq", "x, y", RULE(x == y)},
      {"int_ne", "x, y", RULE(x != y)},
      {"int_le", "x, y", RULE(x <= y)},
      {"int_lt", "x, 1", RULE(x < 1)},
      {"int_lin_eq", "[-1, 1], [x, y], 1", RULE(y - x == 1)},
      {"int_lin_ne", "[2, 1], [x, y], 1", RULE(2 * x + y != 1)},
      {"int_lin_le", "[2, -3, 1], [x, y, z], 1", RULE(2 * x - 3 * y + z <= 1)},
      {"int_plus", "x, y, z", RULE(x + y == z)},
      {"int_times", "x, y, z", RULE(x * y == z)},
      {"int_div", "x, y, z", RULE(y != 0 && x / y == z)},
      {"int_mod", "x, y, z", RULE(y != 0 && x % y == z)},
      {"int_pow", "x, 2, z", RULE(x * x == z)},
      {"int_abs", "x, y", RULE(std::abs(x) == y)},
      {"int_max", "x, y, z", RULE(std::max(x, y) == z)},
      {"int_min", "x, y, z", RULE(std::min(x, y) == z)},
      {"array_int_maximum", "z, [x, y, 1]", RULE(std::max({x, y, 1}) == z)},
      {"array_int_minimum", "z, [x, y, 1]", RULE(std::min({x, y, 1}) == z)},
      {"array_int_element", "x, [2, -1], y", RULE(x >= 1 && y == 5 - 3 * x)},
      {"array_var_int_element", "x, [y, 0], z", RULE(x >= 1 && z == (x == 1 ? y : 0))},
      {"array_bool_element", "x, [false, true], p", RULE(x >= 1 && p == (x == 2))},
      {"array_var_bool_element", "x, [q, true], p", RULE(x >= 1 && p == (x == 2 || q))},
      {"set_in", "x, {-2, 1}", RULE(x == -2 || x == 1)},
      {"set_in", "x, -1..1", RULE(std::abs(x) < 2)},
      {"bool2int", "p, x", RULE(x == (p ? 1 : 0))},
      {"bool_eq", "p, q", RULE(p == q)},
      {"bool_not", "p, q", RULE(p != q)},
      {"bool_xor", "p, q", RULE(p != q)},
      {"bool_le", "p, q", RULE(!p || q)},
      {"bool_lt", "p, q", RULE(!p && q)},
      {"bool_and", "p, q", RULE(p && q)},
      {"bool_or", "p, q", RULE(p || q)},
      {"bool_clause", "[p], [q]", RULE(p || !q)},
      {"bool_lin_eq", "[2, -1], [p, q], x", RULE(x == (p ? 2 : 0) - (q ? 1 : 0))},
      {"bool_lin_le", "[2, -1], [p, q], 0", RULE(!p)},
      {"array_bool_and", "[p, q, true]", RULE(p && q)},
      {"array_bool_or", "[p, q, false]", RULE(p || q)},
      {"array_bool_xor", "[p, q, true]", RULE(p == q)},
      {"fzn_all_different_int", "[x, y, 0]", RULE(x != y && x * y != 0)},
      {"fzn_table_int", "[x, y], [1, 2, 0, 0, 9, 1]", RULE(y == 2 * x && x >= 0)},
  };
#undef RULE
  const auto small = std::views::iota(-2, 3);
  const std::string declarations =
      "var -2..2: x; var -2..2: y; var -2..2: z; var bool: p; var bool: q; var bool: r;\n"
      "array [1..6] of var int: a :: output_array([1..6]) = [x, y, z, p, q, r];\n";
  const std::string search = "solve :: int_search(a, input_order, indomain_min, complete) satisfy;";
  for (const auto& [name, arguments, holds] : builtins) {
    std::string plain;
    std::string reified;
    for (const auto [x, y, z, bits] :
         std::views::cartesian_product(small, small, small, std::views::iota(0, 8))) {
      const bool is_true = holds(x, y, z, (bits & 4) != 0, (bits & 2) != 0);
      const std::string line =
          std::format("a = array1d(1..6, [{}, {}, {}, {}, {}, {}]);\n----------\n", x, y, z,
                      bits / 4, bits / 2 % 2, bits % 2);
      if (is_true) plain += line;
      if (is_true == (bits % 2 == 1)) reified += line;
    }
    EXPECT_TRUE(
        solve(std::format("{}constraint {}({});\n{}", declarations, name, arguments, search),
              "-a") == plain + "==========\n")
        << name;
    EXPECT_TRUE(solve(std::format("{}constraint {}_reif({}, r);\n{}", declarations, name, arguments,
                                  search),
                      "-a") == reified + "==========\n")
        << name;
  }
}

TEST_F(FlatZinc, CountsASolutionOnceWhateverItsIntroducedVariables) {
  const std::string model =
      "var 1..2: x :: output_var; var 1..5: y :: var_is_introduced; constraint int_le(x, y); solve "
      "satisfy;";
  EXPECT_EQ(count_solutions(solve(model, "-a")), 2);
}

TEST_F(FlatZinc, ClaimsAHugeOptimumOnlyIfItIsBounded) {
  EXPECT_THAT(solve("var 0..10000000000000000: x; solve maximize x;"), EndsWith("==========\n"));
  EXPECT_THAT(solve("var int: x; solve maximize x;"), EndsWith("----------\n"));
  EXPECT_THAT(solve("var int: x; solve minimize x;"), EndsWith("----------\n"));
}

TEST_F(FlatZinc, NamesWhatItRefuses) {
  expect_refusal("var 0.5..1.5: f; solve satisfy;", "float variable");
  expect_refusal("var set of 1..3: s; solve satisfy;", "set variable");
  expect_refusal("var 1..3: x;\nconstraint gecode_circuit(x);\nsolve satisfy;", "line 2");
  expect_refusal("var 1..3: x; constraint int_le(x, y); solve satisfy;", "is not declared");
  expect_refusal("var 1..3: x; constraint int_le(x); solve satisfy;", "takes 2 arguments");
  expect_refusal("var 1..3: x;", "a solve item");
  expect_refusal("constraint f(" + std::string(100'000, '['), "nested");
  expect_failure("-q a.fzn", 2, "-q");
}

class MiniZinc : public FlatZinc {
 protected:
  void SetUp() override {
    FlatZinc::SetUp();
    program =
        "env MZN_SOLVER_PATH=" + in_quotes(command().parent_path() / "../share/minizinc/solvers") +
        " minizinc --solver reckon";
    if (run("--version").status == 127) GTEST_SKIP() << "minizinc is absent";
  }
};

TEST_F(MiniZinc, SolvesWithSetsAndGlobalsAndRefusesFloats) {
  write("a.mzn",
        "include \"globals.mzn\"; var set of 1..4: s; array[1..4] of var 1..4: next;\n"
        "constraint card(s) = 2 /\\ next[1] in s /\\ circuit(next);\n"
        "var bool: b; constraint b <-> alldifferent([next[1], next[2] + 1]);");
  EXPECT_EQ(count_solutions(run("-a a.mzn").out), 18);
  write("a.mzn", "array[1..3] of var bool: x; constraint xorall(x) \\/ x[1];");
  EXPECT_EQ(count_solutions(run("-a a.mzn").out), 6);
  write("a.mzn", "var 0.0..1.0: f; constraint f * f > 0.5;");
  EXPECT_THAT(run("a.mzn").error, HasSubstr("only integers and Booleans"));
}

TEST_F(MiniZinc, GivesThePublishedAnswers) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("csp/expected.json"));
  const auto all = nlohmann::json::parse(std::ifstream(public_data("csp/expected.json")));
  for (const auto& [name, expected] : all.items()) {
    if (!name.ends_with(".mzn")) continue;
    const bool counts = expected.contains("solutions_by_n");
    for (const auto& [n, answer] : expected[counts ? "solutions_by_n" : "optimum_by_n"].items()) {
      if (!counts && std::stoi(n) > 9) continue;  // It takes a minute under the sanitizers.
      const std::string output = run(std::format("{} -D n={} {}", counts ? "-a" : "", n,
                                                 in_quotes(public_data("csp") / name)))
                                     .out;
      if (counts) {
        EXPECT_EQ(count_solutions(output), answer.get<int>()) << name << ' ' << n;
      } else {
        EXPECT_THAT(output,
                    EndsWith(std::format(" {}];\n----------\n==========\n", answer.get<int>())));
      }
    }
  }
}

}  // namespace
}  // namespace reckon::test
