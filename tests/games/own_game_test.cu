// A user's game on the device, by one instantiation.
#include "reckon/cuda/games.cuh"
#include "tests/games/support.hpp"

namespace reckon::test {

struct BrokenOnCuda : Broken {
  static constexpr bool kCuda = true;
};

}  // namespace reckon::test

template struct reckon::games::CudaKernels<reckon::test::BrokenOnCuda>;

namespace reckon::test {
namespace {

using Flaw = Broken::Flaw;

class OwnGame : public BackendTest {};

TEST_P(OwnGame, FaultsInKernelsBecomeErrors) {
  const auto play = [](Flaw flaw) {
    return [=] { (void)games::rollouts(context(), std::vector{BrokenOnCuda{{flaw}}}); };
  };
  const auto search = [](Flaw flaw) {
    return [=] { (void)games::mcts(context(), BrokenOnCuda{{flaw}}, {.simulations = 200}); };
  };
  EXPECT_THAT(play(Flaw::no_moves), refuses<InvalidInput>("not over, but it has no moves"));
  EXPECT_THAT(play(Flaw::endless), refuses<InvalidInput>("did not end"));
  EXPECT_THAT(search(Flaw::no_moves), refuses<InvalidInput>("not over, but it has no moves"));
  EXPECT_THAT(search(Flaw::bad_return), refuses<InvalidInput>("bounds"));
  EXPECT_THAT(search(Flaw::bad_move), refuses<InvalidInput>("65535"));
}

TEST_P(OwnGame, AutomaticDispatchPassesItsCheckOfTheDevice) {
  const Context automatic;
  const Buffer<games::TicTacToe> position(automatic, Memory::device, 1);
  const std::vector<games::TicTacToe> start(1);
  copy(automatic, start, position.view());
  Matrix<double> returns(1, 2);
  EXPECT_EQ(games::rollouts_into<games::TicTacToe>(automatic, position.view(), returns.view())
                .report.backend,
            Backend::cuda);
}

INSTANTIATE_TEST_SUITE_P(Backends, OwnGame, testing::Values(Target{Backend::cuda}),
                         [](const auto& each) { return each.param.name(); });

}  // namespace
}  // namespace reckon::test
