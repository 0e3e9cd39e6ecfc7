#include "tests/games/support.hpp"

namespace reckon::test {
namespace {

using namespace games;
using Flaw = Broken::Flaw;

class Rollouts : public BackendTest {
 protected:
  // `variance` is that of one playout, and `doubt` the error of the expected value itself.
  template <class G>
  void expect_mean(const G& start, Index playouts, double expected, double variance,
                   double doubt = 0) {
    const RolloutResult result = rollouts(context(), std::vector{start}, {.playouts = playouts});
    EXPECT_NEAR(result.returns(0, 0), expected, doubt + 4 * std::sqrt(variance / playouts));
    EXPECT_EQ(result.returns(0, 1), -result.returns(0, 0));
    EXPECT_EQ(result.playouts, playouts);
    EXPECT_EQ(result.report.backend, GetParam().backend);
  }

  // One playout at a time, as the definition of what each backend must give.
  template <class G, bool Heavy = false>
  void expect_the_scalar_playouts(Index count, Index playouts, int most_plies) {
    std::vector<G> positions;
    positions.reserve(count);
    for (Index i = 0; i < count; ++i)
      positions.push_back(random_position<G>(i, i * 7 % most_plies));
    Matrix<double> expected(count, G::kPlayers);
    const std::uint64_t key = games::detail::stream_key(5, 0);
    for (Index i = 0; i < count * playouts; ++i) {
      games::detail::Playout<G, Heavy> playout = {positions[i % count],
                                                  {games::detail::playout_seed(key, i)}};
      for (games::detail::Fault fault = {}; playout.step(fault);) continue;
      ASSERT_TRUE(playout.position.is_over());
      for (int p = 0; p < G::kPlayers; ++p) expected(i % count, p) += playout.position.returns(p);
    }
    for (Index i = 0; i < count * G::kPlayers; ++i) expected.view().data[i] /= playouts;
    const RolloutOptions options = {playouts, Heavy ? Playouts::heavy : Playouts::light, 5};
    for (const int threads : {1, 3}) {
      EXPECT_EQ(rollouts(context({.threads = threads}), positions, options).returns.cells(),
                expected.cells())
          << count << " positions";
    }
  }
};

TEST_P(Rollouts, UniformPlayHasTheKnownMeans) {
  expect_mean(TicTacToe(), sized(200'000, 20'000), 737.0 / 1260 - 121.0 / 420, 0.8);
  expect_mean(ConnectFour(), sized(1'000'003, 270'001), 0.114, 1, 0.001);
  expect_mean(Othello(), sized(40'000, 5000), -0.05, 1, 0.003);
}

TEST_P(Rollouts, ChanceFollowsItsProbabilities) {
  GameTree tree("max(chance(0.1: 10, 0: 99, 0.9: 0), min(1, 3))");
  if (on_cuda()) tree.upload(context());
  expect_mean(tree.root(), 20'000, 1.5, 5.25);
}

TEST_P(Rollouts, LanesAndThreadsPlayTheScalarPlayouts) {
  for (const Index count : {1, 3, 17, 64, 65, 300})
    expect_the_scalar_playouts<ConnectFour>(count, 1, 40);
  expect_the_scalar_playouts<ConnectFour>(5, 70, 40);
  expect_the_scalar_playouts<Othello>(35, 2, 62);
  expect_the_scalar_playouts<Game2048>(10, 2, 50);
  expect_the_scalar_playouts<ConnectFour, true>(40, 2, 40);
  expect_the_scalar_playouts<Othello, true>(10, 2, 62);
}

TEST_P(Rollouts, LaneStepsFollowTheRulesInEndgames) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const auto othello = random_position<Othello>(seed, 55);
    const auto connect_four = random_position<ConnectFour>(seed, 36);
    const auto exact = [](const auto& position, std::optional<int> depth) {
      const double value =
          minimax(Context(), position, {.depth = depth, .random_players = {0, 1}}).value;
      return position.to_move() == 0 ? value : -value;
    };
    const std::string picture = othello.picture() + connect_four.picture();
    if (std::count(picture.begin(), picture.end(), '.') <= 14)
      expect_mean(connect_four, 3000, exact(connect_four, {}), 1);
    expect_mean(othello, 3000, exact(othello, {}), 1);
  }
}

TEST_P(Rollouts, AFinishedGameKeepsItsReturnsAndHeavyPlayTakesAWin) {
  const std::vector positions = {at<ConnectFour>("1212121"), at<ConnectFour>("31212121"),
                                 at<ConnectFour>("112233")};
  EXPECT_EQ(rollouts(context(), positions, {.playouts = 9, .policy = Playouts::heavy}).returns,
            Matrix<double>({{1, -1}, {-1, 1}, {1, -1}}));
  EXPECT_EQ(rollouts(context(), positions, {.playouts = 9}).returns(1, 1), 1);
  EXPECT_EQ(rollouts(context(), std::vector{at<TicTacToe>("a1 a2 b1 b2")},
                     {.playouts = 9, .policy = Playouts::heavy})
                .returns(0, 0),
            1);
  EXPECT_EQ(rollouts(context(), std::vector<Othello>()).returns.rows(), 0);
}

TEST_P(Rollouts, ViewsMayBeStridedOrInTheBackendsMemory) {
  std::vector<ConnectFour> positions;
  positions.reserve(40);
  for (int i = 0; i < 40; ++i) positions.push_back(random_position<ConnectFour>(i / 2, 9));
  const VectorView<const ConnectFour> even(positions.data(), 20, 2);
  const RolloutOptions options = {.playouts = 3};
  Matrix<double> by_player(2, 20);
  rollouts_into(context(), even, {by_player.view().data, 20, 2, 1, 20}, options);

  const Buffer<ConnectFour> resident(context(), memory(), 20);
  const Buffer<double> returns(context(), memory(), 40);
  copy(context(), even, resident.view());
  rollouts_into<ConnectFour>(context(), resident.view(), {returns.data(), 20, 2, memory()},
                             options);
  const std::vector<double> cells = to_vector(context(), returns.view());
  for (int i = 0; i < 40; ++i) EXPECT_EQ(cells[i], by_player(i % 2, i / 2));
}

TEST_P(Rollouts, ATimeLimitLeavesTheMeanOfFewerPlayouts) {
  const RolloutResult result =
      rollouts(context({.time_limit = 0}), std::vector{at<ConnectFour>("1212121")},
               {.playouts = 1'000'000'000'000});
  EXPECT_EQ(result.stopped, StopReason::time_limit);
  EXPECT_THAT(result.playouts, testing::AllOf(testing::Ge(1), testing::Le(1 << 18)));
  EXPECT_EQ(result.returns(0, 0), 1);
}

TEST_P(Rollouts, RefusesBadOptionsAndBrokenGames) {
  const std::vector<Game2048> start(1);
  EXPECT_THAT([&] { (void)rollouts(context(), start, {.playouts = 0}); },
              refuses<InvalidInput>("playouts"));
  EXPECT_THAT([&] { (void)rollouts(context(), start, {.policy = Playouts::heavy}); },
              refuses<InvalidInput>("rollout policy"));
  EXPECT_THAT([&] { rollouts_into<Game2048>(context(), start, {}); },
              refuses<InvalidInput>("1 x 1"));
  const auto play = [](Flaw flaw) {
    return [=] { (void)rollouts(context(), std::vector{Broken{flaw}}); };
  };
  if (on_cuda()) {
    EXPECT_THAT(play(Flaw::no_moves), refuses<BackendError>("no CUDA kernels"));
    EXPECT_THAT([] { (void)rollouts(context(), std::vector{GameTree("max(1)").root()}); },
                refuses<BackendError>("not on the device"));
    return;
  }
  EXPECT_THAT(play(Flaw::no_moves), refuses<InvalidInput>("not over, but it has no moves"));
  EXPECT_THAT(play(Flaw::endless), refuses<InvalidInput>("did not end"));
  EXPECT_THAT(play(Flaw::bad_return), refuses<InvalidInput>("bounds"));
  EXPECT_THAT(play(Flaw::bad_probabilities), refuses<InvalidInput>("sum to 1"));
}

RECKON_ON_EVERY_BACKEND(Rollouts);

}  // namespace
}  // namespace reckon::test
