#include "reckon/csp/local_search.hpp"

#include <gmock/gmock.h>

#include <array>

namespace reckon::test {
namespace {

using namespace csp;

struct EightQueens {
  using State = std::array<Index, 8>;

  static State random_state(RandomStream& random) {
    State state;
    for (Index& column : state) column = random.below(8);
    return state;
  }
  static int cost(const State& state) {
    int attacks = 0;
    for (int a = 0; a < 8; ++a) {
      for (int b = 0; b < a; ++b)
        attacks += state[a] == state[b] || std::abs(state[a] - state[b]) == a - b ? 1 : 0;
    }
    return attacks;
  }
  static void neighbors(const State& state, const auto& visit) {
    for (int move = 0; move < 64; ++move) {
      State next = state;
      next[move / 8] = move % 8;
      if (next != state) visit(next);
    }
  }
  static State random_neighbor(State state, RandomStream& random) {
    const Index row = random.below(8);
    state[row] = random.below(8);
    return state;
  }
  static State cross(State mother, const State& father, RandomStream& random) {
    std::copy_n(father.begin(), random.below(8), mother.begin());
    return mother;
  }
};

template <class Method>
void expect_one_solution_at_any_thread_count(const Method& method) {
  const auto alone = method(Context({.threads = 1}));
  EXPECT_EQ(EightQueens::cost(alone.state), 0);
  EXPECT_EQ(alone.cost, 0);
  EXPECT_EQ(alone.stopped, StopReason::converged);
  EXPECT_EQ(method(Context({.threads = 3})).state, alone.state);
}

TEST(LocalSearch, EachMethodPlacesEightQueens) {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    expect_one_solution_at_any_thread_count([&](const Context& context) {
      return hill_climb(context, EightQueens(), {.target = 0, .seed = seed});
    });
    expect_one_solution_at_any_thread_count([&](const Context& context) {
      return anneal(context, EightQueens(), {.steps = 10'000, .target = 0, .seed = seed});
    });
    expect_one_solution_at_any_thread_count([&](const Context& context) {
      return evolve(context, EightQueens(), {.mutation = 0.9, .target = 0, .seed = seed});
    });
  }
}

// Russell and Norvig give 14% without sideways moves, and 94% with up to 100.
TEST(LocalSearch, OneClimbSucceedsAsOftenAsPublished) {
  const Context context({.threads = 1});
  const auto successes = [&](Index sideways) {
    int count = 0;
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
      count += hill_climb(context, EightQueens(),
                          {.restarts = 1, .sideways = sideways, .target = 0, .seed = seed})
                           .cost == 0
                   ? 1
                   : 0;
    }
    return count / 200.0;
  };
  EXPECT_NEAR(successes(0), 0.14, 0.07);
  EXPECT_NEAR(successes(100), 0.94, 0.06);
}

TEST(LocalSearch, StopsAtLimitsAndRefusesBadOptions) {
  const Context hurried({.time_limit = 0.01});
  EXPECT_EQ(anneal(hurried, EightQueens(), {.steps = INT64_MAX}).stopped, StopReason::time_limit);
  EXPECT_EQ(hill_climb(hurried, EightQueens(), {.restarts = INT64_MAX}).stopped,
            StopReason::time_limit);
  EXPECT_EQ(evolve(Context(), EightQueens(), {.generations = 2}).stopped,
            StopReason::iteration_limit);
  EXPECT_THROW((void)hill_climb(Context(), EightQueens(), {.restarts = 0}), InvalidInput);
  EXPECT_THROW((void)anneal(Context(), EightQueens(), {.first_temperature = -1}), InvalidInput);
  EXPECT_THROW((void)evolve(Context(), EightQueens(), {.mutation = 2}), InvalidInput);
}

}  // namespace
}  // namespace reckon::test
