#include <format>

#include "reckon/core/random.hpp"
#include "tests/cli/fixture.hpp"

namespace reckon::test {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

class CspCommand : public CommandTest {};

TEST_F(CspCommand, SolvesSudokusAsPeopleSaveThem) {
  std::ifstream file(dataset("sudoku.txt"));
  std::string puzzle;
  std::string solution;
  file >> puzzle >> solution;
  std::string zeros = puzzle;
  std::ranges::replace(zeros, '.', '0');
  for (const std::string& text :
       {puzzle, std::format("quizzes,solutions\r\n\r\n{},{}\r\n", zeros, solution),
        "\"" + puzzle + "\";easy\n;\n"}) {
    write("a.txt", text);
    const json results = answer("csp sudoku a.txt")["results"];
    ASSERT_EQ(results.size(), 1);
    EXPECT_EQ(results[0]["solution"], solution);
  }
  write("a.txt", "11" + std::string(79, '.') + "\n1.3..4.2.1.3.32.\n");
  const json results = answer("csp sudoku a.txt")["results"];
  EXPECT_EQ(results[0]["solution"], nullptr);
  EXPECT_EQ(results[0]["status"], "unsatisfiable");
  EXPECT_EQ(results[1]["solution"], "1234341221434321");
  write("a.txt", puzzle + "\n" + puzzle.substr(1));
  expect_failure("csp sudoku a.txt", 2, "line 2");
  write("a.txt", puzzle.substr(1) + "\n" + puzzle);
  expect_failure("csp sudoku a.txt", 2, "not 80");
}

TEST_F(CspCommand, ColorsAGraph) {
  const std::string australia = "csp color " + in_quotes(dataset("australia.col"));
  const json fewest = answer(australia);
  EXPECT_EQ(fewest["colors"], 3);
  EXPECT_EQ(fewest["optimal"], true);
  EXPECT_EQ(fewest["assignment"].size(), 7);
  EXPECT_EQ(answer(australia + " --colors 2")["assignment"], nullptr);
  EXPECT_THAT(run(australia).out, HasSubstr("3 (the fewest)"));
  write("a.col", "c-----\r\nP EDGE 2 2\r\n\r\nE 1 2\r\nE\t2\t1\r\n");
  EXPECT_EQ(answer("csp color a.col")["colors"], 2);
  write("a.col", "p edge 2 1\ne 1 3\n");
  expect_failure("csp color a.col", 2, "line 2");
  write("a.col", "p edge 4 5\ne 1 3\n");
  expect_failure("csp color a.col", 2, "5");
}

TEST_F(CspCommand, KeepsTheBestColoringAtTheDefaultTimeLimit) {
  RandomStream random(1, 0);
  std::string text = "p edge 300 25000\n";
  for (int i = 0; i < 25'000; ++i) {
    const auto a = random.below(300);
    text += std::format("e {} {}\n", a + 1, (a + 1 + random.below(299)) % 300 + 1);
  }
  write("a.col", text);
  const json result = answer("csp color a.col --threads 1");
  EXPECT_EQ(result["assignment"].size(), 300);
  EXPECT_EQ(result["optimal"], false);
  EXPECT_EQ(result["stopped"], "time limit");
}

TEST_F(CspCommand, PlacesAndCountsQueens) {
  EXPECT_EQ(answer("csp queens 8 --count")["count"], 92);
  EXPECT_EQ(answer("csp queens 3")["assignment"], nullptr);
  for (const char* arguments :
       {"30", "30 --method min-conflicts", "200 --method backtrack", "5000"}) {
    const std::vector<int> columns = answer(std::string("csp queens ") + arguments)["assignment"];
    std::set<std::pair<int, int>> lines;
    for (int row = 0; const int column : columns) {
      lines.insert({{0, column}, {1, column + row}, {2, column - row}});
      ++row;
    }
    EXPECT_EQ(lines.size(), 3 * std::stoul(arguments));
  }
  expect_failure("csp queens 3 --method min-conflicts", 3, "cannot tell");
  expect_failure("csp queens 0", 2, "queens");
}

}  // namespace
}  // namespace reckon::test
