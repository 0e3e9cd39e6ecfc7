#include <gmock/gmock.h>

#include "tests/csp/brute_force.hpp"

namespace reckon::test {
namespace {

using namespace csp;

enum Color : Value { red, green, blue };

class CspConsistency : public ::testing::Test {
 protected:
  const Context context;
  Model model;
};

TEST_F(CspConsistency, ArcsHaveADirection) {
  const Var wa = model.variable(red, red);
  const Var nt = model.variable(red, blue);
  model.add(wa != nt);
  Domains domains = initial_domains(context, model);
  EXPECT_FALSE(revise(context, model, domains, wa, nt));
  EXPECT_TRUE(revise(context, model, domains, nt, wa));
  EXPECT_EQ(domains, (Domains{{red}, {green, blue}}));
}

TEST_F(CspConsistency, AChainFollowsItsFirstValue) {
  const std::vector<Var> v = model.variables(3, red, green);
  model.add(v[0] != v[1]);
  model.add(v[1] != v[2]);
  Domains domains = initial_domains(context, model);
  EXPECT_TRUE(ac3(context, model, domains));
  EXPECT_EQ(domains, Domains(3, {red, green}));
  domains[0] = {red};
  EXPECT_TRUE(ac3(context, model, domains));
  EXPECT_EQ(domains, (Domains{{red}, {green}, {red}}));
}

TEST_F(CspConsistency, ForwardCheckingIsWeakerThanAc3) {
  const std::vector<Var> v = model.variables(3, red, blue);
  model.add(all_different(v));
  model.add(v[1] != green);
  model.add(v[2] == blue);
  Domains domains = initial_domains(context, model);
  EXPECT_TRUE(forward_check(context, model, domains, v[0], red));
  EXPECT_EQ(domains, (Domains{{red}, {blue}, {blue}}));
  EXPECT_FALSE(ac3(context, model, domains));
}

TEST_F(CspConsistency, ATriangleIsArcConsistentAndUnsolvable) {
  model = coloring({3, {{0, 1}, {1, 2}, {2, 0}}}, 2);
  Domains domains = initial_domains(context, model);
  EXPECT_TRUE(ac3(context, model, domains));
  EXPECT_EQ(domains, Domains(3, {0, 1}));
  EXPECT_TRUE(is_k_consistent(context, model, domains, 2));
  EXPECT_FALSE(is_k_consistent(context, model, domains, 3));
  EXPECT_EQ(solve(context, model).status, Status::unsatisfiable);
}

TEST_F(CspConsistency, Ac3KeepsEverySolutionAndReachesAFixedPoint) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const RandomModel random(seed, static_cast<int>(seed % RandomModel::kKinds), 0);
    Domains domains = initial_domains(context, random.model);
    const bool is_alive = ac3(context, random.model, domains);
    for (const Values& solution : random.solutions()) {
      ASSERT_TRUE(is_alive) << seed;
      for (const auto& [domain, value] : std::views::zip(domains, solution))
        ASSERT_TRUE(std::ranges::contains(domain, value)) << seed;
    }
    if (is_alive) {
      EXPECT_TRUE(is_k_consistent(context, random.model, domains, 2)) << seed;
    }
  }
}

TEST_F(CspConsistency, RefusesWhatItCannotList) {
  model.variable();
  EXPECT_THROW((void)initial_domains(context, model), OutOfMemory);
  Domains none;
  EXPECT_THROW(ac3(context, model, none), InvalidInput);
}

}  // namespace
}  // namespace reckon::test
