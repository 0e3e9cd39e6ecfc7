#include <fstream>

#include "tests/games/support.hpp"
#include "tests/support/data.hpp"

namespace reckon::test {
namespace {

using namespace games;
using testing::ElementsAre;
using testing::IsEmpty;
using Flaw = Broken::Flaw;

constexpr std::array kExactMethods = {SearchMethod::minimax, SearchMethod::alpha_beta};

const Context& cpu() {
  static const Context context({.threads = 2});
  return context;
}

GameTree example(const char* name) {
  std::ostringstream text;
  text << std::ifstream(dataset(name)).rdbuf();
  return GameTree(text.str());
}

// Notes the leaves that are read, and promises bounds on them.
struct Watched : TreePosition {
  static constexpr double kLeastReturn = -10;
  static constexpr double kMostReturn = 10;

  std::vector<double>* read = nullptr;

  double returns(int player) const {
    if (player == 0) read->push_back(TreePosition::returns(0));
    return TreePosition::returns(player);
  }
};

struct Large : Broken {
  std::array<char, 20'000> board = {};
};

TEST(TreeSearch, WorkedExamples) {
  for (const SearchMethod method : kExactMethods) {
    EXPECT_EQ(search(cpu(), example("one_player.tree").root(), method).value, 8);
    const SearchResult two = search(cpu(), example("minimax.tree").root(), method);
    EXPECT_EQ(two.value, 4);
    EXPECT_THAT(two.principal_variation, ElementsAre(1, 0, 1));
    EXPECT_TRUE(two.exact);
    const SearchResult gamble = search(cpu(), example("expectimax.tree").root(), method);
    EXPECT_DOUBLE_EQ(gamble.value, 10);
    EXPECT_THAT(gamble.principal_variation, ElementsAre(1));
  }
}

TEST(TreeSearch, AlphaBetaReadsOnlyTheLeavesThatItMust) {
  const GameTree tree = example("alpha_beta.tree");
  std::vector<double> read;
  EXPECT_EQ(alpha_beta(cpu(), Watched{tree.root(), &read}).value, 6);
  EXPECT_THAT(read, ElementsAre(5, 6, 7, 2, 3));
}

TEST(TreeSearch, ChanceIsPrunedOnlyUnderKnownBounds) {
  const GameTree tree("max(5, chance(-10, 10, 10, 9), chance(-10, -10, 7, 8))");
  std::vector<double> read;
  EXPECT_EQ(alpha_beta(cpu(), Watched{tree.root(), &read}).value, 5);
  EXPECT_THAT(read, ElementsAre(5, -10, 10, 10, 9, -10, -10));
  EXPECT_EQ(alpha_beta(cpu(), tree.root()).nodes, minimax(cpu(), tree.root()).nodes);
}

TEST(TreeSearch, ExpectimaxKeepsItsMoveWhenUtilitiesAreRescaled) {
  for (const char* text : {"max(min(0, 40), min(20, 30), min(1, 60))",
                           "max(min(-7, 113), min(53, 83), min(-4, 173))"}) {  // 3 U - 7.
    const GameTree tree(text);
    EXPECT_EQ(expectimax(cpu(), tree.root()).move, 2);
    EXPECT_EQ(minimax(cpu(), tree.root()).move, 1);
  }
}

TEST(TreeSearch, RandomTreesWithRepeatedTurnsAndChance) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    RandomStream random(seed, 0);
    const RandomTree expected = random_tree(random, 5, seed % 2 == 0);
    std::vector<Move> best;
    for (Move move = 0; move < std::ssize(expected.children); ++move) {
      if (std::abs(expected.children[move] - expected.value) < 1e-9) best.push_back(move);
    }
    const GameTree tree(expected.text);
    std::vector<double> read;
    for (const SearchResult& result : {minimax(cpu(), tree.root()), alpha_beta(cpu(), tree.root()),
                                       alpha_beta(cpu(), Watched{tree.root(), &read})}) {
      ASSERT_NEAR(result.value, expected.value, 1e-12) << expected.text;
      ASSERT_EQ(result.best_moves, best) << expected.text;
      TreePosition end = tree.root();
      for (const Move move : result.principal_variation) end.apply(move);
      ASSERT_TRUE(end.is_over() || end.to_move() == kChance) << expected.text;
      ASSERT_NEAR(minimax(cpu(), end).value, expected.value, 1e-12) << expected.text;
    }
    if (seed % 2 == 1) {
      const SolveResult solved = solve(Context({.threads = 1}), tree.root());
      ASSERT_EQ(solved.score, expected.value) << expected.text;
      ASSERT_THAT(best, testing::Contains(solved.move)) << expected.text;
    }
  }
}

TEST(TreeSearch, MaxNLetsEachOfThreePlayersChoose) {
  const GameTree tree(
      "player1(player2(player3([1,2,6], [4,2,3]), player3([6,1,2], [7,4,1])),"
      "        player2(player3([5,1,1], [2,5,2]), player3([7,7,1], [5,4,5])))");
  const SearchResult result = max_n(cpu(), tree.root());
  EXPECT_EQ(result.value, 2);
  EXPECT_THAT(result.principal_variation, ElementsAre(1, 0, 1));
  EXPECT_THAT([&] { (void)alpha_beta(cpu(), tree.root()); }, refuses<InvalidInput>("max-n"));
  const GameTree general("max(min([1, 1], [5, 2]), min([3, 3], [0, 0]))");
  EXPECT_EQ(max_n(cpu(), general.root()).value, 5);
  EXPECT_THAT([&] { (void)alpha_beta(cpu(), general.root()); }, refuses<InvalidInput>("max-n"));
  EXPECT_THAT([&] { (void)solve(cpu(), general.root()); }, refuses<InvalidInput>("max-n"));
}

TEST(TreeSearch, EmptyTicTacToeIsADrawByAllNineMoves) {
  for (const SearchMethod method : kExactMethods) {
    const SearchResult result = search(cpu(), TicTacToe(), method);
    EXPECT_EQ(result.value, 0);
    EXPECT_THAT(result.best_moves, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8));
    EXPECT_EQ(result.principal_variation.size(), 9);
    EXPECT_NEAR(search(cpu(), TicTacToe(), method, {.random_players = {1}}).value, 191.0 / 192,
                1e-12);
    const SearchResult random = search(cpu(), TicTacToe(), method, {.random_players = {0, 1}});
    EXPECT_NEAR(random.value, 737.0 / 1260 - 121.0 / 420, 1e-12);
    EXPECT_EQ(random.move, kNoMove);
  }
  EXPECT_NEAR(expectimax(cpu(), TicTacToe()).value, 191.0 / 192, 1e-12);
  EXPECT_EQ(solve(cpu(), TicTacToe()).score, 0);
}

template <class G>
void expect_minimax_values(int most_plies, const SearchOptions& options,
                           Simd simd = Simd::automatic) {
  std::vector<G> positions;
  for (int plies = 0; plies < most_plies; plies += 3)
    positions.push_back(random_position<G>(plies, plies));
  const Context context({.threads = 2, .simd = simd});
  const auto expected = search(context, positions, SearchMethod::minimax, options).choices;
  const auto actual = search(context, positions, SearchMethod::alpha_beta, options).choices;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    EXPECT_NEAR(actual[i].value, expected[i].value, 1e-9) << positions[i].picture();
    EXPECT_EQ(actual[i].best_moves, expected[i].best_moves) << positions[i].picture();
  }
}

TEST(TreeSearch, AlphaBetaGivesMinimaxValuesAtAnyDepth) {
  expect_minimax_values<ConnectFour>(40, {.depth = 6});
  expect_minimax_values<ConnectFour>(40, {.depth = 5, .table_bytes = 1000}, Simd::baseline);
  expect_minimax_values<ConnectFour>(40, {.depth = 5, .random_players = {1}});
  expect_minimax_values<Othello>(64, {.depth = 4});
  expect_minimax_values<Game2048>(60, {.depth = 4});
}

TEST(TreeSearch, TakesTheQuickestWinAndKnowsAFinishedGame) {
  EXPECT_EQ(alpha_beta(cpu(), at<ConnectFour>("334455"), {.depth = 7}).principal_variation.size(),
            1);
  const SearchResult over = alpha_beta(cpu(), at<ConnectFour>("1212121"));
  EXPECT_EQ(over.move, kNoMove);
  EXPECT_EQ(over.value, -1);
  EXPECT_THAT(over.best_moves, IsEmpty());
  EXPECT_EQ(solve(cpu(), at<ConnectFour>("1212121")).score, -18);
}

TEST(TreeSearch, AForcedResultIsExactThoughOtherLinesWereGuessed) {
  const auto open_three = at<ConnectFour>("4433");
  const SearchResult won = alpha_beta(cpu(), open_three, {.depth = 30, .all_best_moves = false});
  EXPECT_EQ(won.value, 1);
  EXPECT_TRUE(won.exact);
  EXPECT_EQ(won.depth, 3);
  EXPECT_TRUE(alpha_beta(cpu(), open_three, {.depth = 4}).exact);
  EXPECT_FALSE(alpha_beta(cpu(), open_three, {.depth = 2}).exact);
}

TEST(TreeSearch, ALimitLeavesTheDeepestFinishedSearch) {
  const SearchResult timed = alpha_beta(cpu(), Othello(), {.seconds = 0.01});
  EXPECT_EQ(timed.stopped, StopReason::time_limit);
  EXPECT_FALSE(timed.exact);
  EXPECT_EQ(timed.value, alpha_beta(cpu(), Othello(), {.depth = timed.depth}).value);
  EXPECT_EQ(minimax(Context({.time_limit = 0}), Othello()).depth, 1);

  std::stop_source source;
  source.request_stop();
  const SolveResult stopped = solve(Context({.stop = source.get_token()}), ConnectFour());
  EXPECT_EQ(stopped.stopped, StopReason::cancelled);
  EXPECT_FALSE(stopped.score);
  EXPECT_LE(stopped.bounds.least, 1);
  EXPECT_GE(stopped.bounds.most, 1);
}

TEST(TreeSearch, RefusesBadOptionsAndBrokenGames) {
  const auto refusal = [](Flaw flaw, const char* cause, const SearchOptions& options = {}) {
    for (const SearchMethod method : kExactMethods) {
      EXPECT_THAT([&] { (void)search(cpu(), Broken{flaw}, method, options); },
                  refuses<InvalidInput>(cause));
    }
  };
  refusal(Flaw::no_moves, "not over, but it has no moves");
  refusal(Flaw::endless, "longer than 1000 plies");
  refusal(Flaw::bad_return, "outside the game's bounds");
  refusal(Flaw::bad_player, "to_move()");
  refusal(Flaw::bad_probabilities, "do not sum to 1");
  refusal(Flaw::endless, "no evaluate()", {.depth = 2});
  refusal(Flaw::endless, "depth must be", {.depth = 0});
  refusal(Flaw::endless, "not one of the game's 2 players", {.random_players = {2}});
  EXPECT_THAT([] { (void)solve(cpu(), Broken{Flaw::no_moves}); },
              refuses<InvalidInput>("no moves"));
  EXPECT_THAT([] { (void)solve(cpu(), Broken{Flaw::endless}); },
              refuses<InvalidInput>("1000 plies"));
  EXPECT_THAT([] { (void)solve(cpu(), Game2048()); }, refuses<InvalidInput>("chance"));
  EXPECT_THAT([] { (void)solve(cpu(), GameTree("max(0.5)").root()); },
              refuses<InvalidInput>("whole"));
}

TEST(TreeSearch, RefusesALineThatWouldOverflowTheStack) {
  const Large endless = {{Flaw::endless}};
  const auto too_deep = refuses<InvalidInput>("MiB of stack");
  for (const SearchMethod method : kExactMethods) {
    EXPECT_THAT([&] { (void)search(cpu(), std::vector(2, endless), method); }, too_deep);
  }
  EXPECT_THAT([&] { (void)solve(cpu(), endless); }, too_deep);
  EXPECT_THAT([&] { (void)perft(cpu(), endless, 1000); }, too_deep);
}

TEST(TreeSearch, TheTableKeepsToTheMemoryBudget) {
  const SearchResult roomy = alpha_beta(cpu(), ConnectFour(), {.depth = 9});
  const SearchResult tight = alpha_beta(Context({.memory_budget = 1}), ConnectFour(), {.depth = 9});
  EXPECT_EQ(tight.value, roomy.value);
  EXPECT_GT(tight.nodes, roomy.nodes);
}

template <class G>
void expect_brute_force_scores(int plies, int count, Simd simd) {
  std::vector<G> positions;
  for (std::uint64_t seed = 0; std::ssize(positions) < count; ++seed) {
    const G position = random_position<G>(seed, plies);
    const std::string picture = position.picture();
    if (std::count(picture.begin(), picture.end(), '.') <= 8) positions.push_back(position);
  }
  const Context context({.threads = 2, .simd = simd});
  const std::vector<Solution> solutions = solve(context, positions).solutions;
  for (int i = 0; i < count; ++i) {
    const int sign = positions[i].to_move() == 0 ? 1 : -1;
    const int score = sign * brute_score(positions[i]);
    EXPECT_EQ(solutions[i].score, score) << positions[i].picture();
    EXPECT_EQ(sign * brute_score(after(positions[i], solutions[i].move)), score);
    EXPECT_EQ(alpha_beta(context, positions[i]).value, std::clamp(score, -1, 1));
  }
}

TEST(Solver, EndgamesMatchBruteForce) {
  expect_brute_force_scores<ConnectFour>(34, 20, Simd::automatic);
  expect_brute_force_scores<ConnectFour>(35, 10, Simd::baseline);
  expect_brute_force_scores<Othello>(54, 10, Simd::automatic);
}

void expect_published_scores(const std::string& set, Index count, const Context& context,
                             const SolveOptions& options = {}) {
  const auto path = public_data("games/connect4/Test_" + set + ".txt");
  RECKON_SKIP_UNLESS_PRESENT(path);
  std::ifstream file(path);
  std::vector<ConnectFour> positions(count);
  std::vector<int> scores(count);
  for (Index i = 0; i < count; ++i) {
    std::string moves;
    file >> moves >> scores[i];
    positions[i] = at<ConnectFour>(moves);
  }
  const std::vector<Solution> solutions = solve(context, positions, options).solutions;
  for (Index i = 0; i < count; ++i)
    ASSERT_EQ(solutions[i].score, scores[i]) << set << " line " << i + 1;
}

TEST(Solver, MatchesThePublishedScores) {
  expect_published_scores("L3_R1", 1000, cpu());
  expect_published_scores("L2_R1", 1000, cpu());
  expect_published_scores("L2_R2", 60, cpu());
  expect_published_scores("L1_R1", 100, cpu());
}

TEST(Solver, ThreadsThatShareOnePositionAndATinyTableAgree) {
  for (const Index count : {1, 2, 12}) {
    expect_published_scores("L2_R2", count, Context({.threads = 4}), {.table_bytes = 0});
  }
}

// `ctest -C full` runs these.
TEST(Solver, DISABLED_MatchesWholeSetsAndTheDeepestCounts) {
  expect_published_scores("L2_R2", 1000, cpu());
  expect_published_scores("L1_R1", 1000, cpu());
  expect_published_scores("L1_R2", 100, cpu());
  expect_published_scores("L1_R3", 10, cpu());
  EXPECT_EQ(perft(cpu(), ConnectFour(), 10).count, 268'031'646);
  EXPECT_EQ(perft(cpu(), ConnectFour(), 11).count, 1'844'590'828);
  EXPECT_EQ(perft(cpu(), Othello(), 11).count, 212'258'216);
  EXPECT_EQ(solve(cpu(), ConnectFour()).score, 1);
}

}  // namespace
}  // namespace reckon::test
