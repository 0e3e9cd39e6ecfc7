#include "tests/cli/fixture.hpp"

namespace reckon::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class GameCommand : public CommandTest {
 protected:
  json best(const std::string& arguments) const {
    return answer("game best " + arguments)["results"][0];
  }
};

TEST_F(GameCommand, EveryMethodFindsTheWin) {
  for (const std::string method :
       {"mcts", "minimax --depth 3", "alphabeta --depth 4", "expectimax --depth 2"}) {
    const json result = best("connect4 --moves 112233 --method " + method);
    EXPECT_EQ(result["move"], "4") << method;
    EXPECT_EQ(result["value"], 1) << method;
  }
  EXPECT_TRUE(best("connect4 --moves 1212121")["move"].is_null());
  EXPECT_THAT(run("game best connect4 --moves 112233").out, HasSubstr(" X X X . . . .\n"));
}

TEST_F(GameCommand, SearchesTicTacToeAndTrees) {
  const json draw = best("tictactoe --method alphabeta");
  EXPECT_EQ(draw["value"], 0);
  EXPECT_EQ(draw["best_moves"].size(), 9);
  EXPECT_NEAR(best("tictactoe --method expectimax")["value"], 191.0 / 192, 1e-12);
  EXPECT_NEAR(best("tictactoe --method minimax --random-player 2")["value"], 191.0 / 192, 1e-12);
  const json tree = best("tree --method alphabeta --tree " + in_quotes(dataset("minimax.tree")));
  EXPECT_EQ(tree["value"], 4);
  EXPECT_EQ(tree["principal_variation"], json({"2", "1", "2"}));
}

TEST_F(GameCommand, CountsSimulationsOverAllPositions) {
  write("openings.csv", "moves,note\nd3,a\nf5d6,b\n-,c\n");
  const json all = answer("game best othello --positions openings.csv --simulations 300");
  EXPECT_EQ(all["simulations"], 900);
  EXPECT_EQ(all["results"][2]["moves"].size(), 4);
  answer("generate connect4 --set positions=5 --output made.csv");
  EXPECT_EQ(answer("game best connect4 --positions made.csv --simulations 10")["results"].size(),
            5);
}

TEST_F(GameCommand, GivesAMoveIn2048BeforeTheTilesHaveCome) {
  EXPECT_THAT(best("2048 --simulations 50")["position"], testing::MatchesRegex("..=. ..=."));
  EXPECT_EQ(
      best("2048 --method expectimax --depth 3 --moves '2 4 2 4 4 2 4 2 2 4 2 4 0 0 0 0'")["move"],
      "down");
}

TEST_F(GameCommand, SolvesAndCounts) {
  const json results = answer("game solve connect4 --positions " +
                              in_quotes(dataset("connect4_positions.txt")))["results"];
  std::vector<int> scores;
  for (const json& result : results) scores.push_back(result["score"]);
  EXPECT_THAT(scores, testing::ElementsAre(18, 18, -18, -18));
  EXPECT_EQ(answer("game perft othello --depth 6")["count"], 8200);
  EXPECT_EQ(answer("game perft tictactoe --moves b2 --depth 2")["count"], 56);
}

TEST_F(GameCommand, ATimeLimitIsAFlaggedOutcome) {
  const json unsolved = answer("game solve connect4 --time-limit 0.02")["results"][0];
  EXPECT_TRUE(unsolved["score"].is_null());
  EXPECT_EQ(unsolved["stopped"], "time limit");
  EXPECT_TRUE(answer("game perft connect4 --depth 30 --time-limit 0.02")["count"].is_null());
  EXPECT_TRUE(best("othello --method alphabeta --time-limit 0.02")["move"].is_string());
  const Outcome match = run("game match connect4 --first mcts:seconds=1000 --time-limit 0.02");
  EXPECT_THAT(match.out, HasSubstr("time ran out after 0 games"));
  EXPECT_THAT(match.out, testing::Not(HasSubstr("nan")));
}

TEST_F(GameCommand, PlaysAMatch) {
  const json match = answer(
      "game match connect4 --games 4 --first mcts:simulations=500,threads=1 --second random");
  EXPECT_EQ(match["wins"], 4);
  EXPECT_EQ(match["engines"][0]["backend"], "cpu");
  EXPECT_GE(match["engines"][0]["simulations"], 500);
  EXPECT_EQ(match["engines"][1]["simulations"], 0);
  EXPECT_EQ(
      answer("game match tictactoe --games 2 --opening-plies 0 --first alphabeta --second mcts")
          ["draws"],
      2);
}

TEST_F(GameCommand, PlaysAPerson) {
  write("typed", "z9\nhint\nb2\nundo\na1\na1\nb1\na2\n");
  const Outcome outcome = run("game play tictactoe --method alphabeta <typed");
  EXPECT_THAT(outcome.out, HasSubstr("'z9', is not legal"));
  EXPECT_THAT(outcome.out, HasSubstr("reckon would play"));
  EXPECT_THAT(outcome.out, HasSubstr("reckon wins."));
  write("nothing", "");
  const json left = answer("game play connect4 --as second --simulations 100 <nothing");
  EXPECT_EQ(left["moves"].size(), 1);
  EXPECT_EQ(left["over"], false);
}

TEST_F(GameCommand, RefusesBadInput) {
  write("bad.txt", "44\n1111111\n");
  expect_failure("game best chess", 2, "tictactoe|connect4");
  expect_failure("game best connect4 --moves 48", 2, "--moves: move 2, '8'");
  expect_failure("game solve connect4 --positions bad.txt", 2, "bad.txt: line 2: move 7");
  expect_failure("game solve connect4 --positions bad.txt --moves 4", 2, "not both");
  expect_failure("game best connect4 --depth 3", 2, "--depth is only for");
  expect_failure("game best connect4 --simulations 0", 2, "simulations must be");
  expect_failure("game solve 2048", 2, "chance");
  expect_failure("game best tree", 2, "--tree");
  expect_failure("game match othello --first mcts:speed=3", 2, "'speed=3' is not NAME=VALUE");
}

}  // namespace
}  // namespace reckon::test
