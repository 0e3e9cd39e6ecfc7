#include "tests/cli/fixture.hpp"

namespace reckon::test {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

using MdpCommand = CommandTest;

TEST_F(MdpCommand, EveryMethodSolvesADiscountOfOne) {
  write("m.csv", "0,0,0,1,0\n0,1,1,.5,1\n0,1,2,.5,0\n");
  for (const std::string method : {"auto", "value", "policy", "modified"}) {
    const json solved = answer("mdp solve m.csv --discount 1 --method " + method);
    EXPECT_NEAR(solved.at("values")[0], 0.5, 1e-6);
    EXPECT_EQ(solved.at("policy"), json({1, nullptr, nullptr}));
  }
  EXPECT_EQ(answer("mdp solve m.csv --discount 1 --minimize").at("policy")[0], 0);
}

TEST_F(MdpCommand, UnboundedValuesAreAFailureUnlessAskedFor) {
  write("m.csv", "home,stay,home,1,1\n");
  expect_failure("mdp solve m.csv --discount 1", 3, "state home is unbounded");
  const json solved = answer("mdp solve m.csv --discount 1 --allow-infinite");
  EXPECT_TRUE(solved.at("values")[0].is_null());
  EXPECT_EQ(solved.at("unbounded_above"), json({"home"}));
}

TEST_F(MdpCommand, AGapInAPolicyIsNamed) {
  write("m.csv", "home,go,work,1,1\nwork,go,home,1,1\n");
  write("p.csv", "home,go\n");
  for (const std::string command : {"evaluate", "simulate"}) {
    expect_failure("mdp " + command + " m.csv --discount 0.5 --policy p.csv", 2, "state work");
  }
}

TEST_F(MdpCommand, AHorizonWritesEveryStepsPolicy) {
  write("m.csv", "a,wait,a,1,1\na,leave,b,1,3\n");
  const json solved = answer("mdp solve m.csv --horizon 2 --policy-output p.csv");
  EXPECT_EQ(solved.at("values"), json({4, 0}));
  EXPECT_EQ(contents("p.csv"), "step,state,action\n0,a,wait\n1,a,leave\n");
  expect_failure("mdp solve m.csv --horizon 0", 2, "horizon");
}

TEST_F(MdpCommand, GoalsComeFromTheLabelsBesideTheModel) {
  write("m.tra", "mdp\n0 0 0 0.5\n0 0 1 0.5\n0 1 2 1\n1 0 1 1\n2 0 2 1\n");
  write("m.lab", "#DECLARATION\ninit done\n#END\n0 init\n1 done\n");
  write("m.rew", "0 3\n");
  const auto first = [&](const std::string& options) {
    return answer("mdp solve m.tra " + options).at("values")[0];
  };
  EXPECT_EQ(first("--discount 0.9"), 0);
  EXPECT_EQ(first("--reach done"), 1);
  EXPECT_EQ(first("--reach done --minimize"), 0);
  EXPECT_EQ(first("--reach done --horizon 2"), 0.75);
  EXPECT_NEAR(first("--until done --minimize --rewards m.rew"), 6, 1e-6);
  EXPECT_NEAR(first("--until done --until 2 --minimize --rewards m.rew"), 3, 1e-6);
  expect_failure("mdp solve m.tra --reach finished", 2, "'done'");
}

TEST_F(MdpCommand, ACassandraFileGivesItsDiscountAndItsCosts) {
  write("m.mdp",
        "discount: 0.5\nvalues: cost\nstates: 1\nactions: dear cheap\nT: * identity\n"
        "R: dear : * : * 5\nR: cheap : * : * 1\n");
  const json solved = answer("mdp solve m.mdp");
  EXPECT_NEAR(solved.at("values")[0], 2, 1e-6);
  EXPECT_EQ(solved.at("policy")[0], "cheap");
  EXPECT_NEAR(answer("mdp solve m.mdp --discount 0.75").at("values")[0], 4, 1e-6);
  expect_failure("mdp solve m.mdp --output m.svg", 2, "grid world");
}

TEST_F(MdpCommand, ASolvedGridCanBeDrawnEvaluatedAndPlayed) {
  const std::string grid = in_quotes(dataset("four_by_three.grid"));
  const double best =
      answer("mdp solve " + grid + " --output v.csv --output v.svg").at("values")[8];
  EXPECT_NEAR(best, 0.705, 1e-3);
  EXPECT_THAT(contents("v.svg"), HasSubstr(">0.705<"));
  EXPECT_NEAR(answer("mdp evaluate " + grid + " --policy v.csv").at("values")[8], best, 4e-6);
  const json played = answer("mdp simulate " + grid + " --policy v.csv --episodes 4000");
  EXPECT_NEAR(played.at("mean"), best, 4 * played.at("standard_error").get<double>());
  EXPECT_EQ(answer("mdp solve " + grid + " --reach G").at("values")[8], 1);
}

}  // namespace
}  // namespace reckon::test
