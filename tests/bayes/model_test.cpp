#include "tests/bayes/networks.hpp"
#include "tests/support/backends.hpp"

namespace reckon::test {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

auto near(const std::vector<double>& expected) { return Pointwise(DoubleNear(1e-12), expected); }

const Variable kTemperature = {"T", {"hot", "cold"}};
const Variable kWeather = {"W", {"sun", "rain"}};

TEST(Factors, MarginalsAndConditionsOfAJointTable) {
  const Factor joint({kTemperature, kWeather}, {0.4, 0.1, 0.2, 0.3});
  EXPECT_THAT(joint.marginal({"T"}).values(), near({0.5, 0.5}));
  EXPECT_THAT(joint.sum_out({"T"}).values(), near({0.6, 0.4}));
  EXPECT_THAT(joint.marginal({"W", "T"}).values(), near({0.4, 0.2, 0.1, 0.3}));
  EXPECT_THAT(joint.condition({{"T", "cold"}}).values(), near({0.4, 0.6}));
  EXPECT_EQ(joint.at({{"W", "sun"}, {"T", "cold"}}), 0.2);
  EXPECT_FALSE(joint.independent({"T"}, {"W"}));
  const Factor product = joint.marginal({"T"}) * joint.marginal({"W"});
  EXPECT_THAT(product.values(), near({0.3, 0.2, 0.3, 0.2}));
  EXPECT_TRUE(product.independent({"T"}, {"W"}));
}

TEST(Factors, TheProbabilityOfAnEvent) {
  const Factor joint({boolean("X"), boolean("Y")}, {0.2, 0.3, 0.4, 0.1});
  const auto event = [](const Factor::Cell& cell) {
    return cell.is("Y", "f") || cell.is("X", "t");
  };
  EXPECT_NEAR(joint.probability(event), 0.6, 1e-15);
}

TEST(Factors, Normalizing) {
  const std::vector<Variable> scope = {kTemperature, kWeather};
  EXPECT_THAT(Factor(scope, {20, 5, 10, 15}).normalized().values(), near({0.4, 0.1, 0.2, 0.3}));
  EXPECT_THAT([&] { Factor(scope, {0, 0, 0, 0}).normalized(); },
              refuses<NoAnswer>("every value is 0"));
}

TEST(Factors, EliminatingAlongAChain) {
  const Factor rain({boolean("R")}, {0.1, 0.9});
  const Factor traffic({boolean("R"), boolean("T")}, {0.8, 0.2, 0.1, 0.9});
  const Factor late({boolean("T"), boolean("L")}, {0.3, 0.7, 0.1, 0.9});
  EXPECT_THAT((rain * traffic).sum_out({"R"}).values(), near({0.17, 0.83}));
  const Factor joint = late * rain * traffic;
  EXPECT_NEAR(joint.marginal({"L"}).at({{"L", "t"}}), 0.134, 1e-15);
  EXPECT_FALSE(joint.independent({"R"}, {"L"}));
  EXPECT_TRUE(joint.independent({"R"}, {"L"}, {"T"}));
}

TEST(Factors, BadInputIsNamed) {
  const Factor factor({kWeather}, {0.5, 0.5});
  EXPECT_THAT([] { Factor({kWeather}, {1}); }, refuses<InvalidInput>("needs 2 values"));
  EXPECT_THAT([] { Factor({kWeather}, {1, -1}); }, refuses<InvalidInput>("value 1"));
  EXPECT_THAT([&] { factor.marginal({"T"}); }, refuses<InvalidInput>("no variable 'T'"));
  EXPECT_THAT(([&] { factor.slice({{"W", "0"}}); }), refuses<InvalidInput>("no state '0'"));
  EXPECT_THAT([&] { factor* Factor({boolean("W")}, {1, 1}); },
              refuses<InvalidInput>("different states"));
}

TEST(Networks, RowsAreRescaledOrRefused) {
  const BayesNet thirds =
      BayesNetBuilder().add({"A", {"x", "y", "z"}}, {}, {0.3333333, 0.3333333, 0.3333333}).build();
  EXPECT_DOUBLE_EQ(thirds.table(0)[2], 1.0 / 3);
  BayesNetBuilder builder;
  builder.add(boolean("A"), {}, {0.2, 0.8});
  const auto bad_row = [&] { builder.add(boolean("B"), {"A"}, {0.9, 0.1, 0.9, 0.3}); };
  EXPECT_THAT(bad_row, refuses<InvalidInput>("(A=f) of 'B'", "1.2"));
  builder.add_variable(boolean("B"));  // The refusal left none behind.
  EXPECT_THAT([&] { (void)builder.build(); }, refuses<InvalidInput>("'B' has no table"));
}

TEST(Networks, ACycleIsNamed) {
  BayesNetBuilder builder;
  for (const char* name : {"tail", "A", "B"}) builder.add_variable(boolean(name));
  for (const auto& [child, parent] : {std::pair(0, 1), {1, 2}, {2, 1}}) {
    builder.set_table(child, {parent}, {1, 0, 0, 1});
  }
  EXPECT_THAT([&] { (void)builder.build(); }, refuses<InvalidInput>("cycle through", "A", "B"));
}

TEST(Networks, TheMarkovBlanket) {
  const BayesNet net = asia();
  EXPECT_EQ(net.markov_blanket(net.find("lung")), net.find_all({"tub", "smoke", "either"}));
}

TEST(Networks, SeparationOfTheWorkedExample) {
  const std::vector<double> rows = {0.5, 0.5, 0.5, 0.5};
  const BayesNet net = BayesNetBuilder()
                           .add(boolean("L"), {}, {0.5, 0.5})
                           .add(boolean("B"), {}, {0.5, 0.5})
                           .add(boolean("R"), {"L"}, rows)
                           .add(boolean("D"), {"R"}, rows)
                           .add(boolean("T"), {"R", "B"}, std::vector(8, 0.5))
                           .add(boolean("U"), {"T"}, rows)
                           .build();
  const auto separated = [&](const Names& x, const Names& y, const Names& given) {
    return net.d_separated(net.find_all(x), net.find_all(y), net.find_all(given));
  };
  EXPECT_TRUE(separated({"L"}, {"B"}, {}));
  EXPECT_TRUE(separated({"L"}, {"U"}, {"T"}));
  EXPECT_TRUE(separated({"L"}, {"B"}, {"T", "R"}));
  EXPECT_TRUE(separated({"R", "D"}, {"B"}, {}));
  EXPECT_FALSE(separated({"L"}, {"B"}, {"T"}));
  EXPECT_FALSE(separated({"R"}, {"B"}, {"T"}));
  EXPECT_FALSE(separated({"R"}, {"B"}, {"U"}));
}

// Random tables have no independence beyond the graph's.
TEST(Networks, SeparationIsIndependenceInTheJoint) {
  for (int seed = 0; seed < 30; ++seed) {
    const BayesNet net = generate(Context(), datasets::RandomNetwork{7, 2, 2, 7}, seed);
    Factor joint;
    for (int v = 0; v < net.size(); ++v) joint = joint * net.factor(v);
    Names names;
    for (const Observation& each : datasets::random_evidence(net, 2 + seed % 4, seed)) {
      names.push_back(net.variable(each.variable).name);
    }
    const Names given(names.begin() + 2, names.end());
    EXPECT_EQ(net.d_separated({net.find(names[0])}, {net.find(names[1])}, net.find_all(given)),
              joint.independent({names[0]}, {names[1]}, given, 1e-13))
        << seed;
  }
}

}  // namespace
}  // namespace reckon::test
