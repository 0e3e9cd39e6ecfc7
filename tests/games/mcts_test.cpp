#include <format>
#include <fstream>

#include "tests/games/support.hpp"
#include "tests/support/data.hpp"

namespace reckon::test {
namespace {

using namespace games;
using Flaw = Broken::Flaw;

Index total_visits(const MctsChoice& choice) {
  Index visits = 0;
  for (const MoveStatistics& move : choice.moves) visits += move.visits;
  return visits;
}

class Mcts : public BackendTest {
 protected:
  static MctsResult search_tree(const std::string& text, const MctsOptions& options) {
    GameTree tree(text);
    if (on_cuda()) tree.upload(context());
    return mcts(context(), tree.root(), options);
  }
};

TEST_P(Mcts, FindsTheWinAndLeavesNoVirtualLoss) {
  for (const int threads : {1, 2, 5}) {
    for (const bool prove : {true, false}) {
      const MctsResult result = mcts(context({.threads = threads}), at<ConnectFour>("112233"),
                                     {.simulations = sized(10'000, 600), .prove = prove});
      EXPECT_EQ(result.move, 3);
      EXPECT_EQ(result.value, 1);
      EXPECT_EQ(result.proven, prove);
      EXPECT_EQ(result.moves.size(), 7);
      EXPECT_EQ(total_visits(result), result.simulations);
      EXPECT_EQ(result.simulations, prove ? 7 : sized(10'000, 600));
      EXPECT_EQ(result.report.backend, GetParam().backend);
    }
  }
}

TEST_P(Mcts, AFinishedGameHasNoMove) {
  const MctsResult result = mcts(context(), at<ConnectFour>("1212121"));
  EXPECT_EQ(result.move, kNoMove);
  EXPECT_EQ(result.value, -1);
  EXPECT_EQ(result.simulations, 0);
}

// One simulation a round is the textbook's UCT, which fixed returns make easy to follow.
TEST_P(Mcts, SelectsByTheFormula) {
  const auto position = at<TicTacToe>("a1 a2 b1 b2 a3 c1 b3");  // O wins at c2, and draws by c3.
  const std::array<double, 2> returns = {1, 0};
  ASSERT_EQ(minimax(Context(), after(position, 8)).value, -returns[1]);
  std::array<Index, 2> visits = {1, 1};
  for (int total = 2; total < 200; ++total) {
    const auto urgency = [&](int i) {
      return returns[i] + 2 * std::sqrt(std::log(total) / visits[i]);
    };
    ++visits[urgency(1) > urgency(0) ? 1 : 0];
  }
  const MctsResult result =
      mcts(context(), position,
           {.simulations = 200, .exploration = 2, .prove = false, .round_fraction = 0});
  EXPECT_THAT(result.moves, testing::ElementsAre(MoveStatistics{5, visits[0], 1, false},
                                                 MoveStatistics{8, visits[1], 0, false}));
}

TEST_P(Mcts, ProvesTreesInWhichPlayersMoveInAnyOrder) {
  for (std::uint64_t seed = 0; seed < static_cast<std::uint64_t>(sized(40, 8)); ++seed) {
    RandomStream random(seed, 0);
    const RandomTree expected = random_tree(random, 3, false);
    const MctsResult result = search_tree(expected.text, {.simulations = 3000, .exploration = 20});
    EXPECT_TRUE(result.proven) << expected.text;
    EXPECT_EQ(result.value, expected.value) << expected.text;
    EXPECT_EQ(expected.children[result.move], expected.value) << expected.text;
  }
}

TEST_P(Mcts, EachOfThreePlayersSeeksTheirOwnReturn) {
  const MctsResult result = search_tree(
      "player1(player2(player3([1,2,6], [4,2,3]), player3([6,1,2], [7,4,1])),"
      "        player2(player3([5,1,1], [2,5,2]), player3([7,7,1], [5,4,5])))",
      {.exploration = 20});
  EXPECT_THAT(result.moves, testing::ElementsAre(testing::Field(&MoveStatistics::value, 1),
                                                 testing::Field(&MoveStatistics::value, 2)));
  EXPECT_EQ(result.move, 1);
}

TEST_P(Mcts, ChanceIsWorthItsMeanAtAnyScale) {
  for (const std::string unit : {"", "e6", "e-6"}) {
    const MctsResult result = search_tree(
        std::format("max(chance(0.9: 0, 0.1: 50{0}), chance(chance(0, max(0, 16{0})), 8{0}))",
                    unit),
        {.simulations = sized(20'000, 5000)});
    EXPECT_EQ(result.move, 1);
    EXPECT_NEAR(result.value / std::stod("1" + unit), 8, 0.3);
    EXPECT_FALSE(result.proven);
  }
  const MctsResult at_chance = search_tree("chance(0.25: 4, 0.75: 8)", {.simulations = 2000});
  EXPECT_EQ(at_chance.move, kNoMove);
  EXPECT_NEAR(at_chance.value, 7, 0.1);
}

TEST_P(Mcts, ProofsAgreeWithTheSolver) {
  const auto check = [&](const auto& positions, Playouts policy) {
    const auto choices =
        mcts(context(), positions, {.simulations = sized(3000, 300), .policy = policy}).choices;
    Index proofs = 0;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      for (const MoveStatistics& move : choices[i].moves) {
        if (!move.proven) continue;
        const auto next = after(positions[i], move.move);
        EXPECT_EQ(move.value, -alpha_beta(Context({.threads = 1}), next).value) << next.picture();
        ++proofs;
      }
    }
    EXPECT_GE(proofs, std::ssize(positions));
  };
  std::vector<ConnectFour> connect_four;
  std::vector<Othello> othello;
  for (int seed = 0; seed < sized(30, 9); ++seed) {
    connect_four.push_back(random_position<ConnectFour>(seed, 26));
    othello.push_back(random_position<Othello>(seed, 55));
  }
  check(connect_four, Playouts::light);
  check(othello, Playouts::heavy);
}

TEST_P(Mcts, ASeedGivesOneResultOnAnyThreadsAndInABatch) {
  const MctsOptions options = {.simulations = sized(30'000, 1500), .seed = 7};
  const MctsResult alone = mcts(context({.threads = 1}), ConnectFour(), options);
  EXPECT_EQ(mcts(context({.threads = 3}), ConnectFour(), options).moves, alone.moves);
  const MctsBatchResult batch = mcts(context({.threads = 2}), std::vector<ConnectFour>(5), options);
  EXPECT_EQ(batch.choices[0].moves, alone.moves);
  EXPECT_NE(batch.choices[4].moves, alone.moves);
  EXPECT_EQ(batch.simulations, 5 * alone.simulations);
}

// On a device, rounds this large make the whole grid work on the tree.
TEST_P(Mcts, LargeRoundsAgreeWithOneCpuThread) {
  const MctsOptions options = {.simulations = 4000, .round_fraction = 0.25};
  const auto position = at<ConnectFour>("4444");
  const MctsResult expected = mcts(
      Context({.backend = Backend::cpu, .threads = 1, .simd = Simd::baseline}), position, options);
  const MctsResult actual = mcts(context(), position, options);
  EXPECT_EQ(total_visits(actual), 4000);
  EXPECT_NEAR(actual.value, expected.value, 0.2);
  const bool rounds_as_the_cpu_does = !on_cuda() || sized(0, 1) == 1;
  if (rounds_as_the_cpu_does) {
    EXPECT_EQ(actual.moves, expected.moves);
    EXPECT_EQ(actual.nodes, expected.nodes);
  }
}

TEST_P(Mcts, AFullArenaStopsTheTreeAndNotTheSearch) {
  for (const std::size_t bytes : {128, 4096}) {
    const MctsResult result =
        mcts(context({.threads = 3}), at<ConnectFour>("17171"),
             {.simulations = sized(20'000, 2000), .prove = false, .tree_bytes = bytes});
    EXPECT_LE(result.nodes * 16, bytes);
    EXPECT_GE(result.nodes * 16 + 7 * 16, bytes);
    EXPECT_EQ(total_visits(result), sized(20'000, 2000));
    EXPECT_EQ(result.move, 0);
  }
  const MctsResult tight = mcts(context({.threads = 1, .memory_budget = 1 << 18}), ConnectFour(),
                                {.simulations = sized(100'000, 2000)});
  EXPECT_LE(tight.nodes * 16, 1 << 18);
  EXPECT_THAT([] { (void)mcts(context({.memory_budget = 100}), Othello()); },
              refuses<OutOfMemory>("search tree"));
}

TEST_P(Mcts, APlayerKeepsTheSubtreeOfTheMovesMade) {
  const Context kept = context({.threads = 2});
  const Index budget = sized(3000, 400);
  MctsPlayer player(kept, Othello(), {.simulations = budget});
  const MctsResult first = player.search();
  const MctsResult again = player.search();
  EXPECT_EQ(total_visits(again), 2 * budget);
  EXPECT_GT(again.nodes, first.nodes);

  player.play(again.move);
  const MctsResult next = player.search();
  const auto chosen = std::ranges::find_if(
      again.moves, [&](const MoveStatistics& move) { return move.move == again.move; });
  EXPECT_EQ(next.simulations, budget);
  EXPECT_NEAR(total_visits(next), budget + chosen->visits, 10);  // Less those before it grew.
  EXPECT_THAT([&] { player.play(0); }, refuses<InvalidInput>("move 0 is not legal"));
  player.restart(Othello());
  EXPECT_EQ(total_visits(player.search()), budget);
}

TEST_P(Mcts, AKeptTreeStillListsEveryLegalMove) {
  const Context kept = context();
  MctsPlayer player(kept, at<ConnectFour>("1717"), {.simulations = 500});
  (void)player.search();
  player.play(0);  // Below the root, the tree holds only the forced reply.
  const MctsResult result = player.search();
  EXPECT_EQ(result.moves.size(), 7);
  EXPECT_EQ(result.move, 0);
}

TEST_P(Mcts, LimitsLeaveTheBestMoveSoFar) {
  const MctsResult timed = mcts(context(), ConnectFour(), {.seconds = 0.01, .tree_bytes = 1 << 20});
  EXPECT_EQ(timed.stopped, StopReason::converged);
  EXPECT_GE(timed.report.seconds, 0.01);
  EXPECT_EQ(total_visits(timed), timed.simulations);

  std::stop_source source;
  const auto stop_soon = [&](const Progress& progress) {
    if (progress.done > 0) source.request_stop();
  };
  const MctsResult stopped = mcts(context({.progress = stop_soon, .stop = source.get_token()}),
                                  ConnectFour(), {.simulations = 100'000});
  EXPECT_EQ(stopped.stopped, StopReason::cancelled);
  EXPECT_NE(stopped.move, kNoMove);
  EXPECT_EQ(total_visits(stopped), stopped.simulations);
  EXPECT_EQ(mcts(context({.time_limit = 0}), Othello()).stopped, StopReason::time_limit);
  EXPECT_EQ(mcts(context(), Othello(), {.simulations = 1}).simulations, 1);
}

TEST_P(Mcts, RefusesBadOptionsAndBrokenGames) {
  const auto with = [](const MctsOptions& options) {
    return [=] { (void)mcts(context(), Game2048(), options); };
  };
  EXPECT_THAT(with({.simulations = 0}), refuses<InvalidInput>("simulations"));
  EXPECT_THAT(with({.seconds = -1}), refuses<InvalidInput>("seconds"));
  EXPECT_THAT(with({.exploration = NAN}), refuses<InvalidInput>("exploration"));
  EXPECT_THAT(with({.policy = Playouts::heavy}), refuses<InvalidInput>("rollout policy"));
  EXPECT_THAT(with({.expand_after = 0}), refuses<InvalidInput>("expand_after"));
  EXPECT_THAT(with({.round_fraction = 2}), refuses<InvalidInput>("round_fraction"));
  EXPECT_THAT(with({.tree_bytes = 16}), refuses<InvalidInput>("tree_bytes"));
  EXPECT_THAT([] { (void)search_tree("max(1e39, 2e39)", {}); }, refuses<InvalidInput>("floats"));
  if (on_cuda()) return;
  const auto search = [](Flaw flaw, int plies = 0) {
    return [=] { (void)mcts(context(), Broken{flaw, plies}); };
  };
  EXPECT_THAT(search(Flaw::no_moves), refuses<InvalidInput>("not over, but it has no moves"));
  EXPECT_THAT(search(Flaw::no_moves, 2), refuses<InvalidInput>("not over, but it has no moves"));
  EXPECT_THAT(search(Flaw::bad_return), refuses<InvalidInput>("bounds"));
  EXPECT_THAT(search(Flaw::bad_player), refuses<InvalidInput>("to_move()"));
  EXPECT_THAT(search(Flaw::bad_move), refuses<InvalidInput>("65535"));
}

RECKON_ON_EVERY_BACKEND(Mcts);

// A forced move, then a position with one candidate among its eight moves, and then eight of eight.
struct Funnel {
  static constexpr int kPlayers = 1;
  static constexpr int kMaxMoves = 8;

  int plies = 0;

  static int list(int count, Move* moves) {
    for (Move move = 0; move < count; ++move) moves[move] = move;
    return count;
  }
  static int to_move() { return 0; }
  int legal_moves(Move* moves) const { return list(plies == 0 ? 1 : 8, moves); }
  int candidate_moves(Move* moves) const { return list(plies <= 1 ? 1 : 8, moves); }
  void apply(Move /*move*/) { ++plies; }
  bool is_over() const { return plies == 10; }
  static double returns(int /*player*/) { return 0; }
};

TEST(MctsMemory, AFullTreeStaysFullWhenItsNewRootGainsMoves) {
  constexpr Index kNodes = 3 + 4 * Funnel::kMaxMoves;
  const Context context;
  MctsPlayer player(context, Funnel(), {.simulations = 2000, .tree_bytes = kNodes * 2 * 16});
  ASSERT_EQ(player.search().nodes, kNodes);
  player.play(0);
  EXPECT_LT(player.search().nodes, kNodes + Funnel::kMaxMoves);
}

TEST(MctsThreads, PauseAfterAStallAndForLongerIfItRecurs) {
  games::detail::ThreadPause pause(0);
  EXPECT_FALSE(pause.is_over(0.001));
  pause.record(1, 1.25, 0.125);  // A long round, but the caller had its share of it.
  EXPECT_TRUE(pause.is_over(1.25));
  pause.record(2, 2.25, 0);
  EXPECT_FALSE(pause.is_over(2.4));
  EXPECT_TRUE(pause.is_over(2.5));
  pause.record(2.5, 2.75, 0);
  EXPECT_FALSE(pause.is_over(3.2));
  pause.record(10, 10.25, 0);
  EXPECT_TRUE(pause.is_over(10.5));
}

TEST(MctsStrength, KeepsTheOutcomeOfDecisivePositions) {
  const auto path = public_data("games/connect4/Test_L2_R2_moves.csv");
  RECKON_SKIP_UNLESS_PRESENT(path);
  std::ifstream file(path);
  std::vector<ConnectFour> positions;
  std::vector<std::array<bool, 7>> keeps;
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    std::istringstream stream(line);
    std::array<std::string, 9> cells;
    for (std::string& cell : cells) std::getline(stream, cell, ',');
    const auto outcome = [](const std::string& score) {
      return std::clamp(std::stoi(score), -1, 1);
    };
    std::array<bool, 7> kept = {};
    for (int i = 0; i < 7; ++i)
      kept[i] = !cells[i + 2].empty() && outcome(cells[i + 2]) == outcome(cells[1]);
    const auto position = at<ConnectFour>(cells[0]);
    if (std::count(kept.begin(), kept.end(), true) == std::ssize(moves_of(position))) continue;
    positions.push_back(position);
    keeps.push_back(kept);
  }
  ASSERT_EQ(positions.size(), 581);
  const auto choices =
      mcts(Context({.backend = Backend::cpu}), positions, {.simulations = 10'000}).choices;
  int kept = 0;
  for (std::size_t i = 0; i < positions.size(); ++i) kept += keeps[i].at(choices[i].move);
  EXPECT_GE(kept, 522);
}

template <class G>
MatchResult against_random(const MctsOptions& engine, const MatchOptions& match) {
  const Context context({.backend = Backend::cpu, .threads = 1});
  const Engine<G> random = [stream = RandomStream(1, 0)](const G& position,
                                                         std::span<const Move>) mutable {
    return random_move(position, stream);
  };
  return play_match(context, G(), {mcts_engine(context, G(), engine), random}, match);
}

TEST(MctsStrength, BeatsRandomPlayFromEitherSide) {
  const MatchResult othello = against_random<Othello>({.simulations = 100}, {.games = 6});
  EXPECT_EQ(othello.wins, 6);
  EXPECT_THAT(othello.mean_returns, testing::ElementsAre(1, -1));
  const MatchResult noughts =
      against_random<TicTacToe>({.simulations = 3000}, {.games = 30, .opening_plies = 0});
  EXPECT_EQ(noughts.losses, 0);
  EXPECT_EQ(noughts.games(), 30);
  const MatchResult tiles = against_random<Game2048>({.simulations = 20}, {.games = 2});
  EXPECT_GT(tiles.mean_returns[0], 2 * tiles.mean_returns[1]);
}

TEST(Match, ScoresAndRefusesAnIllegalMove) {
  const MatchResult result = {.wins = 5, .draws = 2, .losses = 3, .report = {}};
  EXPECT_DOUBLE_EQ(result.score(), 0.6);
  EXPECT_DOUBLE_EQ(result.standard_error(), std::sqrt(1.9 / 9 / 10));
  const Engine<TicTacToe> corner = [](const TicTacToe&, std::span<const Move>) { return 0; };
  EXPECT_THAT([&] { (void)play_match(Context(), TicTacToe(), {corner, corner}); },
              refuses<InvalidInput>("not legal"));
}

}  // namespace
}  // namespace reckon::test
