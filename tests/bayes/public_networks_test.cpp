#include <fstream>
#include <nlohmann/json.hpp>

#include "reckon/io.hpp"
#include "tests/bayes/networks.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/data.hpp"

namespace reckon::test {
namespace {

using nlohmann::json;

const json& expected() {
  static const json all =
      json::parse(std::ifstream(public_data("bayes/expected.json")))["networks"];
  return all;
}

BayesNet load(const std::string& name) {
  return io::read_network(Context(), public_data("bayes") / name);
}

Evidence evidence_of(const BayesNet& net, const json& facts) {
  Evidence evidence;
  for (const auto& [name, state] : facts.items()) {
    evidence.push_back(net.observe({{name, state.get<std::string>()}}).front());
  }
  return evidence;
}

Query query_of(const BayesNet& net, const json& entry) {
  Query query = {.evidence = evidence_of(net, entry["evidence"])};
  for (const auto& item : entry["posteriors"].items())
    query.targets.push_back(net.find(item.key()));
  return query;
}

void expect_answer(const BayesNet& net, const json& entry, const InferenceResult& result) {
  std::size_t checked = 0;
  for (const Posterior& each : result.posteriors) {
    const Variable& variable = net.variable(each.variable);
    if (!entry["posteriors"].contains(variable.name)) continue;
    ++checked;
    for (int state = 0; state < variable.size(); ++state) {
      const double error = each.standard_errors.empty() ? 0 : each.standard_errors[state];
      EXPECT_NEAR(each.probabilities[state],
                  entry["posteriors"][variable.name][variable.states[state]], 1e-9 + 5 * error)
          << variable.name << " by " << to_string(result.method);
    }
  }
  EXPECT_EQ(checked, entry["posteriors"].size());
  if (result.log_evidence) {
    EXPECT_NEAR(*result.log_evidence, entry["log_p_evidence"],
                1e-9 + 5 * result.log_evidence_error);
  }
}

TEST(PublicNetworks, ExactAnswers) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("bayes/expected.json"));
  const Context context({.memory_budget = std::size_t{2} << 30});
  for (const auto& item : expected().items()) {
    SCOPED_TRACE(item.key());
    const json& facts = item.value();
    const BayesNet net = load(item.key());
    EXPECT_EQ(net.size(), facts["variables"]);
    for (const json& entry : facts["cases"]) {
      Query query = query_of(net, entry);
      if (entry.contains("evidence_file")) {
        query.evidence = io::read_evidence(
            context, public_data("bayes") / entry["evidence_file"].get<std::string>(), net);
      }
      expect_answer(net, entry, infer(context, net, query, {InferenceMethod::elimination}));
      expect_answer(net, entry, infer(context, net, {.evidence = query.evidence}));
    }
    for (const json& entry : facts.value("d_separation", json::array())) {
      EXPECT_EQ(
          net.d_separated({net.find(entry["x"].get<std::string>())},
                          {net.find(entry["y"].get<std::string>())}, net.find_all(entry["given"])),
          entry["separated"]);
    }
    for (const json& entry : facts.value("impossible_evidence", json::array())) {
      EXPECT_THAT([&] { (void)infer(context, net, {.evidence = evidence_of(net, entry)}); },
                  refuses<NoAnswer>("impossible evidence"));
    }
  }
}

using PublicSampling = BackendTest;

// Weighting may refuse the cases with much evidence, but is never wrong. Gibbs answers them all.
TEST_P(PublicSampling, SampledAnswersAreWithinTheirErrors) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("bayes/expected.json"));
  const bool takes_all =
      GetParam().simd == supported_simd().back() || (on_cuda() && sized(1, 0) == 1);
  for (const auto& item : expected().items()) {
    if (!takes_all && item.value()["variables"] > 60) continue;
    SCOPED_TRACE(item.key());
    const BayesNet net = load(item.key());
    for (const json& entry : item.value()["cases"]) {
      const Query query = query_of(net, entry);
      expect_answer(net, entry, infer(context(), net, query, {InferenceMethod::gibbs, {}, 1}));
      try {
        expect_answer(net, entry,
                      infer(context(), net, query, {InferenceMethod::weighting, {}, 10'000}));
      } catch (const NoAnswer& refusal) {
        EXPECT_THAT(refusal.what(), testing::HasSubstr("collapsed"));
        EXPECT_LT(entry["log_p_evidence"], -3);
      }
    }
  }
}

RECKON_ON_EVERY_BACKEND(PublicSampling);

Evidence sampled_leaves(const BayesNet& net, std::uint64_t seed) {
  Evidence evidence = datasets::random_evidence(net, net.size(), seed);
  std::erase_if(evidence,
                [&](const Observation& each) { return !net.children(each.variable).empty(); });
  return evidence;
}

TEST(PublicNetworks, ChainsThatDoNotMixStartAgainWithALargerGuide) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("bayes/expected.json"));
  const BayesNet net = load("link.bif.gz");
  Query query = {.evidence = sampled_leaves(net, 4)};
  query.evidence.resize(40);
  query.targets = {net.parents(query.evidence[0].variable).front()};
  const auto answer = [&](InferenceMethod method, std::size_t budget) {
    const Context context({.backend = Backend::cpu, .memory_budget = budget});
    return infer(context, net, query, {method, {}, 1}).posteriors.at(0);
  };
  constexpr std::size_t kAmple = std::size_t{2} << 30;
  const Posterior sampled = answer(InferenceMethod::gibbs, kAmple);
  EXPECT_NEAR(sampled.probabilities[0],
              answer(InferenceMethod::elimination, kAmple).probabilities[0],
              5 * sampled.standard_errors[0]);
  EXPECT_THAT([&] { answer(InferenceMethod::gibbs, 128 << 20); }, refuses<NoAnswer>("do not mix"));
}

TEST(PublicNetworks, WeightsCollapseWithEveryLeafObserved) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("bayes/expected.json"));
  for (const char* name : {"pigs.bif.gz", "munin.bif.gz"}) {
    const BayesNet net = load(name);
    const Query query = {.evidence = sampled_leaves(net, 0)};
    const InferenceOptions options = {InferenceMethod::weighting, {}, 20'000};
    EXPECT_THAT([&] { (void)infer(Context(), net, query, options); },
                refuses<NoAnswer>("weights have collapsed"));
  }
}

}  // namespace
}  // namespace reckon::test
