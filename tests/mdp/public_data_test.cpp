// Every answer in the public data's expected.json.
#include <fstream>
#include <nlohmann/json.hpp>

#include "reckon/io.hpp"
#include "tests/mdp/reference.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/data.hpp"

namespace reckon::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

class MdpPublicData : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    RECKON_SKIP_UNLESS_PRESENT(public_data("mdp/expected.json"));
    expected = nlohmann::json::parse(std::ifstream(public_data("mdp/expected.json")));
  }

  // The policy must earn the values too, which at a discount of 1 means that it must not idle.
  void expect_values(const Mdp& mdp, double discount, const nlohmann::json& listed) const {
    const auto values = listed.get<std::vector<double>>();
    for (const MdpMethod method : std::span(kMethods).first(sized(4, 1))) {
      const MdpSolution solution =
          solve_mdp(context(), mdp, {.discount = discount, .method = method});
      EXPECT_LE(solution.error_bound, 1e-6);
      EXPECT_THAT(solution.values, Pointwise(DoubleNear(solution.error_bound + 1e-10), values));
      EXPECT_THAT(evaluate_policy(context(), mdp, solution.policy, {discount}).values,
                  Pointwise(DoubleNear(3e-6), values));
    }
  }

  nlohmann::json expected;
};

TEST_P(MdpPublicData, Gymnasium) {
  ASSERT_EQ(expected["gymnasium"].size(), 4);
  for (const auto& [name, entry] : expected["gymnasium"].items()) {
    const io::MdpFile file = io::read_mdp(context(), public_data("mdp/gymnasium") / name);
    EXPECT_EQ(file.terminal_states, entry["terminal_states"].get<std::vector<std::int32_t>>());
    for (const auto& [discount, values] : entry["values"].items()) {
      SCOPED_TRACE(testing::Message() << name << " at " << discount);
      expect_values(file.model, std::stod(discount), values);
    }
  }
}

TEST_P(MdpPublicData, Cassandra) {
  ASSERT_EQ(expected["cassandra"].size(), 4);
  for (const auto& [name, entry] : expected["cassandra"].items()) {
    SCOPED_TRACE(name);
    const io::MdpFile file = io::read_mdp(context(), public_data("mdp/cassandra") / name);
    EXPECT_EQ(file.model.actions(), entry["actions"]);
    EXPECT_EQ(file.discount, entry["discount"].get<double>());
    expect_values(file.model, entry["discount"], entry["values"]);
  }
}

// A query reads like: min expected reward until "a" or "b".
double ask(const Context& context, const io::MdpFile& file, const std::string& query) {
  std::vector<std::int32_t> goals;
  for (const auto& [label, states] : file.labels) {
    if (!query.contains('"' + label + '"')) continue;
    goals.insert(goals.end(), states.begin(), states.end());
  }
  const auto solve = query.contains("probability") ? reach_probability : reward_to_goal;
  return solve(context, file.model, goals, {.minimize = query.starts_with("min")}).values[0];
}

TEST_P(MdpPublicData, PrismAndStorm) {
  int asked = 0;
  for (const char* tool : {"prism", "storm"}) {
    for (const auto& [name, entry] : expected[tool].items()) {
      const std::filesystem::path path = public_data("mdp") / tool / name;
      for (const nlohmann::json& query : entry["queries"]) {
        io::MdpFileOptions options = {.labels =
                                          std::filesystem::path(path).replace_extension(".lab")};
        if (query.contains("rewards")) {
          options.rewards = {path.parent_path() / query["rewards"].get<std::string>()};
        }
        const io::MdpFile file = io::read_mdp(context(), path, options);
        EXPECT_EQ(file.model.transitions(), entry["transitions"]);
        EXPECT_EQ(file.find_states("init"), std::vector{entry["initial_state"].get<int>()});
        const double value = query["value"].is_null() ? INFINITY : query["value"].get<double>();
        EXPECT_THAT(ask(context(), file, query["query"]), DoubleNear(value, 1e-6)) << query;
        ++asked;
      }
    }
  }
  EXPECT_EQ(asked, 12);
}

RECKON_ON_EVERY_BACKEND(MdpPublicData);

}  // namespace
}  // namespace reckon::test
