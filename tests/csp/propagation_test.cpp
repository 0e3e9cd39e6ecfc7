// Every constraint and every order of search, against brute force.
#include <gmock/gmock.h>

#include <numeric>

#include "tests/csp/brute_force.hpp"

namespace reckon::test {
namespace {

using namespace csp;

Options options_for(std::uint64_t seed) {
  RandomStream random(seed, 1000);
  return {.filtering = seed % 4 < 2 ? Filtering::arc : static_cast<Filtering>(seed % 2),
          .variable_order = static_cast<VariableOrder>(random.below(10)),
          .value_order = static_cast<ValueOrder>(random.below(9)),
          .seed = seed};
}

std::uint64_t seed_count(std::uint64_t usual) {
  const char* factor = std::getenv("RECKON_TEST_EFFORT");
  return factor != nullptr ? usual * std::stoull(factor) : usual;
}

TEST(CspPropagation, FindsTheSolutionsOfBruteForce) {
  const Context context({.threads = 1});
  for (int kind = 0; kind < RandomModel::kKinds; ++kind) {
    int solvable = 0;
    for (const Value spread : {0, 20, 100, 3000, 3'000'000}) {
      for (std::uint64_t seed = 0; seed < seed_count(spread == 0     ? 80
                                                     : spread < 1000 ? 12
                                                                     : 2);
           ++seed) {
        const RandomModel random(seed, kind, spread);
        const std::vector expected(std::from_range, random.solutions());
        ASSERT_EQ(all_solutions(context, random.model, options_for(seed)), expected)
            << "kind " << kind << ", spread " << spread << ", seed " << seed;
        ASSERT_EQ(count_solutions(context, random.model).count, expected.size())
            << "kind " << kind << ", spread " << spread << ", seed " << seed;
        solvable += expected.empty() ? 0 : 1;
      }
    }
    EXPECT_GT(solvable, 10) << kind;
  }
}

TEST(CspPropagation, FindsTheOptimumOfBruteForce) {
  const Context context({.threads = 1});
  for (std::uint64_t seed = 0; seed < seed_count(600); ++seed) {
    RandomModel random(seed, static_cast<int>(seed % 4), seed % 5 == 0 ? 300 : 0);
    const Value sign = seed % 3 == 0 ? -1 : 1;
    const Var x = random.variable();
    const Var y = random.variable();
    const Value factor = random.number(2);
    sign > 0 ? random.model.minimize(x + factor * y) : random.model.maximize(x + factor * y);
    std::vector<Rule> wishes;
    for (std::uint64_t i = 0; i < seed % 7; ++i) {
      wishes.push_back(random.draw_rule(static_cast<int>((seed + 5 * i) % RandomModel::kKinds)));
      random.model.prefer(wishes.back().constraint, std::ssize(wishes));
    }
    const auto cost_of = [&](const Values& values) {
      const Assignment a = {values};
      Value cost = sign * (a[x] + factor * a[y]);
      for (const auto [i, wish] : std::views::enumerate(wishes)) cost += wish.holds(a) ? 0 : i + 1;
      return cost;
    };
    const std::set<Values> all = random.solutions();
    const Result result =
        solve(context, random.model, seed % 2 == 0 ? Options() : options_for(seed / 2));
    ASSERT_EQ(result.status, all.empty() ? Status::unsatisfiable : Status::optimal) << seed;
    if (!result.solution) continue;
    ASSERT_TRUE(all.contains(result.solution->values)) << seed;
    ASSERT_EQ(cost_of(result.solution->values),
              std::ranges::min(all | std::views::transform(cost_of)))
        << seed;
    ASSERT_EQ(sign * result.objective, cost_of(result.solution->values)) << seed;
  }
}

TEST(CspPropagation, AllDifferentKeepsEverySolutionOfRandomIntervals) {
  const Context context({.threads = 1});
  for (std::uint64_t seed = 0; seed < seed_count(150); ++seed) {
    RandomStream random(seed, 0);
    Model model;
    std::vector<Var> variables;
    for (int i = 0; i < 7; ++i) {
      const Value least = random.below(6);
      const Value most = std::min<Value>(least + random.below(6), 6 + seed % 3);
      const Value offset = random.below(200);
      variables.push_back(model.variable(least - offset, most - offset) + offset);
    }
    Model pairs = model;
    model.add(all_different(variables));
    for (int i = 0; i < 7; ++i) {
      for (int j = 0; j < i; ++j)
        pairs.add(satisfies(variables[i], variables[j], std::not_equal_to()));
    }
    ASSERT_EQ(all_solutions(context, model, options_for(4 * seed)), all_solutions(context, pairs))
        << seed;
  }
}

TEST(CspPropagation, AllDifferentSeesHallIntervalsWithoutSearch) {
  Model model;
  std::vector<Var> pigeons = model.variables(30, 1, 29);
  pigeons.push_back(model.variable(1, 1000));
  model.add(all_different(pigeons));
  const Result result = solve(Context(), model);
  EXPECT_EQ(result.status, Status::unsatisfiable);
  EXPECT_EQ(result.nodes, 0);
}

TEST(CspPropagation, LargeTablesKeepTheRowsThatAgree) {
  for (const Value values : {6, 40, 2000}) {
    RandomStream random(values, 0);
    std::set<Values> rows[2];
    for (auto& each : rows) {
      for (int i = 0; i < 150 + values / 2; ++i)
        each.insert({random.below(values), random.below(values), random.below(values)});
    }
    Model model;
    const std::vector<Var> x = model.variables(5, 0, values);
    model.add(table({x[0], x[1], x[2]}, {std::from_range, rows[0] | std::views::join}));
    model.add(table({x[2], x[3], x[4]}, {std::from_range, rows[1] | std::views::join}));
    std::vector<Values> joined;
    for (const auto& [a, b] : std::views::cartesian_product(rows[0], rows[1])) {
      if (a[2] == b[0]) joined.push_back({a[0], a[1], a[2], b[1], b[2]});
    }
    EXPECT_EQ(all_solutions(Context(), model), joined);
    EXPECT_EQ(count_solutions(Context(), model).failures, 0);
  }
}

TEST(CspPropagation, TablesOfPairsKeepTheirRowsAtEveryWidth) {
  for (const Value values : {5, 64, 65, 128, 200, 257}) {
    RandomStream random(values, 0);
    std::set<Values> rows;
    for (Value i = 0; i < 2 * values; ++i)
      rows.insert({random.below(values + 4) - 2, random.below(values + 4) - 2});
    Model model;
    const std::vector<Var> x = model.variables(3, 7, values + 6);
    for (const int i : {0, 1})
      model.add(table({x[i] - 7, x[i + 1] - 7}, {std::from_range, rows | std::views::join}));
    std::vector<Values> paths;
    for (const auto& [a, b] : std::views::cartesian_product(rows, rows)) {
      const auto [least, most] = std::minmax({a[0], a[1], b[1]});
      if (a[1] == b[0] && least >= 0 && most < values)
        paths.push_back({a[0] + 7, a[1] + 7, b[1] + 7});
    }
    EXPECT_EQ(all_solutions(Context(), model), paths) << values;
  }
}

TEST(CspPropagation, LongSumsAndClausesKeepEverySolution) {
  const Context context({.threads = 1});
  for (std::uint64_t seed = 0; seed < seed_count(12); ++seed) {
    RandomStream random(seed, 0);
    Model model;
    const std::vector<Var> bits = model.variables(14, 0, 1);
    Values factors;
    Linear total;
    for (const Var x : bits)
      total += factors.emplace_back(random.below(2) == 0 ? -3 : 1 + random.below(9)) * x;
    model.add(iff(bits[0], total <= 9));
    model.add(seed % 2 == 0 ? total == 8 + 3 * bits[1] : total != 8 + 3 * bits[1]);
    model.add(any_of(std::span(bits).subspan(2, 3), std::span(bits).subspan(5, 2)));
    std::uint64_t count = 0;
    for (unsigned set = 0; set < 1U << 14; ++set) {
      Value value = 0;
      for (int i = 0; i < 14; ++i) value += factors[i] * (set >> i & 1);
      const bool holds =
          (value <= 9) == (set % 2 == 1) && (value == 8 + 3 * (set >> 1 & 1)) == (seed % 2 == 0);
      count += holds && (set >> 2 & 0b11111) != 0b11000 ? 1 : 0;
    }
    EXPECT_EQ(count_solutions(context, model, options_for(4 * seed)).count, count) << seed;
  }
}

TEST(CspPropagation, SumsDoNotOverflow) {
  Model model;
  const std::vector<Var> v = model.variables(3, 0, 3);
  model.add(1500000000 * v[0] + 1500000001 * v[1] - 1499999999 * v[2] == 3);
  EXPECT_EQ(all_solutions(Context(), model), (std::vector<Values>{{1, 1, 2}, {3, 0, 3}}));

  Model wide;
  const Var x = wide.variable(0);
  const Var y = wide.variable(0);
  wide.add(x + y == 10);
  wide.add(x - y == 4);
  wide.add(kLargestValue * x - (kLargestValue - 1) * y >= 0);
  EXPECT_EQ(all_solutions(Context(), wide), (std::vector<Values>{{7, 3}}));
}

TEST(CspPropagation, DivisionRoundsTowardZero) {
  Model model;
  const Var b = model.variable(-2, 2);
  model.add(quotient(model.variable(), constant(-7), b));
  model.add(csp::remainder(model.variable(), constant(-7), b));
  EXPECT_EQ(all_solutions(Context(), model),
            (std::vector<Values>{{-2, 3, -1}, {-1, 7, 0}, {1, -7, 0}, {2, -3, -1}}));
}

TEST(CspPropagation, ContradictionsAreUnsatisfiable) {
  Model empty;
  empty.variable(2, 1);
  Model repeated;
  const std::vector<Var> v = repeated.variables(2, 0, kLargestValue);
  Model tables = repeated;
  repeated.add(all_different({v[0], v[1], v[0]}));
  tables.add(table(v, {1, 2, 2, 1}));
  tables.add(table(v, {1, 1, 2, 2}));
  for (const Model& model : {empty, repeated, tables})
    EXPECT_EQ(solve(Context(), model).status, Status::unsatisfiable);
  EXPECT_EQ(min_conflicts(Context(), empty).status, Status::unknown);
}

}  // namespace
}  // namespace reckon::test
