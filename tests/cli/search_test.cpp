#include "tests/cli/fixture.hpp"

namespace reckon::test {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

class SearchCommand : public CommandTest {
 protected:
  json first(const std::string& arguments) const {
    return answer("search " + arguments)["results"][0];
  }
  json costs(const std::string& arguments) const {
    json all;
    const json whole = answer("search " + arguments);
    for (const json& result : whole["results"]) all.push_back(result["cost"]);
    return all;
  }
};

TEST_F(SearchCommand, FindsAndDrawsAPathOnAMap) {
  write("a.map", "type octile\r\nheight 2\r\nwidth 5\r\nmap\r\n.T.@.\r\n...@.\r\n");
  const json result = first("grid a.map --from 0,0 --to 2,0 --picture a.svg");
  EXPECT_EQ(result["path"], json::parse("[[0,0],[0,1],[1,1],[2,1],[2,0]]"));
  EXPECT_EQ(result["actions"], json({"south", "east", "east", "north"}));
  EXPECT_THAT(contents("a.svg"), HasSubstr("0.5,0.5 0.5,1.5 1.5,1.5"));
  EXPECT_THAT(contents("a.svg"), HasSubstr("<path d=\"M1 0.5h1M3 0.5h1\"/>"));
  for (const char* text :
       {"version 1\n0\tmy maps/a.map\t5\t2\t0\t0\t2\t0\t4.0\n0\ta.map\t5\t2\t0\t0\t4\t0\t0\n",
        "0;a.map;5;2;0;0;2;0;4,0;\n;;\n0;a.map;5;2;0;0;4;0;0;\n"}) {
    write("a.scen", text);
    EXPECT_EQ(costs("grid a.map --scenarios a.scen"), json({4, nullptr}));
  }
  write("other.scen", "version 1\n0 a.map 2 5 0 0 1 1 2\n");
  expect_failure("search grid a.map --scenarios other.scen", 2,
                 "line 2: the scenario is for a map of 2 x 5");
  expect_failure("search grid a.map --from 0,0 --to 5,0", 2, "outside the map");
  expect_failure("search grid a.map --from 0,0", 2, "--to");
  expect_failure("search grid a.map --from 0,0 --to 1,1 --picture a.png", 2, "is SVG");
  write("b.map", "height 60000\nwidth 2\nmap\n..\n");
  expect_failure("search grid b.map --from 0,0 --to 1,0", 2, "there are 1 rows");
}

TEST_F(SearchCommand, ReadsGraphsAsPeopleSaveThem) {
  write("pairs.csv", "From,To\nNew York,B\nB,New York\n");
  for (const char* text :
       {"from,to,cost\nNew York,A,1.5\nA,B,1\nNew York,B,3\n",
        "New York,A,1.5\nA,B,1\nNew York,B,3\n",
        "Roads\n\nWeight;Target;Source\r\n1,5;A;New York\r\n1;B;A\r\n;;\r\n3;B;New York\r\n"}) {
    write("g.csv", text);
    EXPECT_EQ(first("graph g.csv --from 'New York' --to B")["path"], json({"New York", "A", "B"}));
    EXPECT_EQ(costs("graph g.csv --queries pairs.csv"), json({2.5, nullptr}));
    EXPECT_EQ(costs("graph g.csv --queries pairs.csv --undirected --landmarks 2"),
              json({2.5, 2.5}));
  }
  EXPECT_THAT(run("search graph g.csv --from a --to B").error, HasSubstr("but there is 'A'"));
  write("h.csv", "New York,0\nA,6\nB,0\n");
  EXPECT_EQ(first("graph g.csv --from 'New York' --to B --heuristic h.csv")["cost"], 2.5);
  EXPECT_THAT(
      run("search graph g.csv --from 'New York' --to B --heuristic h.csv --method astar").error,
      HasSubstr("gives 6 for 'A'"));
  write("bad.csv", "from,to,cost\nA,B,-1\n");
  expect_failure("search graph bad.csv --from A --to B", 2, "line 2");
}

TEST_F(SearchCommand, CoordinatesInOtherUnitsKeepItOptimal) {
  write("g.gr", "c roads\np sp 3 3\na 1 2 1\na 2 3 1\na 1 3 3\n");
  write("g.co", "p aux sp co 3\nv 1 0 0\nv 2 0 900000\nv 3 5000 0\n");
  const json result = first("graph g.gr --coordinates g.co --from 1 --to 3");
  EXPECT_EQ(result["method"], "astar");
  EXPECT_EQ(result["path"], json({1, 2, 3}));
  for (const char* text :
       {"1 3\n2 3\n", "p aux sp p2p 2\nq 1 3\nq 2 3\n", "source,target\n1,3\n2,3\n"}) {
    write("q.txt", text);
    EXPECT_EQ(costs("graph g.gr --queries q.txt"), json({2, 1}));
  }
  write("short.gr", "p sp 3 3\na 1 2 1\n");
  expect_failure("search graph short.gr --from 1 --to 2", 2, "promises 3");
  write("blank.gr", "c nothing\n");
  expect_failure("search graph blank.gr --from 1 --to 2", 2, "no line that starts with p");
  write("huge.gr", "p sp 2000000000 1\na 1 2 1\n");
  expect_failure("search graph huge.gr --from 1 --to 2", 2, "too many");
}

TEST_F(SearchCommand, SolvesThePuzzles) {
  EXPECT_EQ(costs("tiles " + in_quotes(dataset("tiles.txt"))), json({26, 31}));
  write("t.txt", "Three puzzles\n1 1 0 2 3 1\n0,2,1,3\n7;2;1;0;3\n");
  EXPECT_EQ(costs("tiles t.txt"), json({1, nullptr, 1}));
  write("wide.txt", "1 2 3 4 0 5\n");
  EXPECT_EQ(first("tiles wide.txt --width 3 --height 2 --goal 1,2,3,4,5,0")["actions"],
            json({"east"}));
  expect_failure("search tiles wide.txt", 2, "line 1");
  EXPECT_EQ(first("pancakes 4 3 2 1")["cost"], 4);
  EXPECT_EQ(first("pancakes 4321 --cost unit")["cost"], 1);
  expect_failure("search pancakes 1,3,3", 2, "pancake 3 is there twice");
  const json cut = first("dots " + in_quotes(dataset("dots.maze")) + " --max-expansions 2");
  EXPECT_EQ(cut["status"], "cut off");
  EXPECT_EQ(cut["limit"], "expansions");
}

TEST_F(SearchCommand, TheFirstQueryIsNotTakenForAHeader) {
  write("g.csv", "from,to,cost\nStart,A,1\nA,Goal,2\n");
  for (const char* text :
       {"Start,Goal\nA,Goal\n", "Start Goal\nA Goal\n", "from,to\nStart,Goal\nA,Goal\n"}) {
    write("q.txt", text);
    EXPECT_EQ(costs("graph g.csv --queries q.txt"), json({3, 2})) << text;
  }
  write("q.txt", "Trips\n\nStart,Goal\nA,Goal\n");
  expect_failure("search graph g.csv --queries q.txt", 2, "line 3 could be a header or a query");
  write("n.csv", "u,v,w\n0,1,1\n1,2,2\n");
  write("q.txt", "u,v\n0,2\n1,2\n");
  EXPECT_EQ(costs("graph n.csv --queries q.txt"), json({3, 2}));
}

TEST_F(SearchCommand, AnOblongPuzzleIsNotTakenForANumberedSquareOne) {
  for (const char* text : {"1 0 2 3 4 5 6 7 8 9\n", "4 1 2 0 3 5\n"}) {
    write("t.txt", text);
    expect_failure("search tiles t.txt", 2, "give --width and --height");
  }
}

TEST_F(SearchCommand, ATimeLimitCutsOffAMazeThatIsStillBeingMeasured) {
  const json result = first("dots " + in_quotes(dataset("dots.maze")) + " --time-limit 1e-9");
  EXPECT_EQ(result["status"], "cut off");
  EXPECT_EQ(result["limit"], "time");
}

}  // namespace
}  // namespace reckon::test
