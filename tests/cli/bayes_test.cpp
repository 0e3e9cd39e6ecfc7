#include "tests/cli/fixture.hpp"

namespace reckon::test {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

class BayesCommand : public CommandTest {
 protected:
  const std::string burglary = in_quotes(dataset("burglary.bif")) + " ";
  const std::string both_call = "bayes query " + burglary + "-e JohnCalls=yes -e MaryCalls=yes ";
};

TEST_F(BayesCommand, QueryIsExactByDefault) {
  const json result = answer(both_call);
  EXPECT_EQ(result["method"], "elimination");
  EXPECT_EQ(result["posteriors"].size(), 3);
  EXPECT_NEAR(result["posteriors"]["Burglary"]["yes"], 0.28417184, 1e-8);
  EXPECT_NEAR(result["log_evidence"], std::log(0.0020841), 1e-6);
  EXPECT_THAT(run(both_call + "-q Burglary").out, HasSubstr("0.284172"));
}

TEST_F(BayesCommand, SampledAnswersCarryTheirErrors) {
  for (const std::string method : {"rejection", "weighting", "gibbs"}) {
    const json result = answer(both_call + "-q Burglary --samples 200000 --method " += method);
    EXPECT_EQ(result["method"], method);
    const double error = result["standard_errors"]["Burglary"]["yes"];
    EXPECT_NEAR(result["posteriors"]["Burglary"]["yes"], 0.28417184, 5 * error);
    EXPECT_GT(result["effective_samples"], 100);
    EXPECT_EQ(result.contains("log_evidence"), method != "gibbs");
    EXPECT_EQ(result.value("updates", 0) > 3 * 200000, method == "gibbs");
  }
}

TEST_F(BayesCommand, JointsAndExplanations) {
  const json joint = answer(both_call + "-q Alarm -q Burglary --joint")["joint"];
  EXPECT_EQ(joint[2]["states"], json::array({"no", "yes"}));
  EXPECT_NEAR(joint[0]["probability"].get<double>() + joint[2]["probability"].get<double>(),
              0.28417184, 1e-8);
  const json best = answer(both_call + "--explain");
  EXPECT_EQ(best["explanation"]["Alarm"], "yes");
  EXPECT_NEAR(best["log_probability"], std::log(0.999 * 0.998 * 0.001 * 0.9 * 0.7), 1e-12);
}

TEST_F(BayesCommand, FailuresHaveTheirStatus) {
  write("sure.bif",
        "variable A { type discrete [ 2 ] { >=1, <1 }; } probability ( A ) { table 0, 1; }");
  expect_failure("bayes query sure.bif -e 'A=>=1'", 3, "impossible evidence");
  expect_failure(both_call + "-e Alarm=0", 2, "its states are yes, no");
  expect_failure(both_call + "-e JohnCalls=no", 2, "both as 'yes' and as 'no'");
  expect_failure(both_call + "-q alarm", 2, "no variable 'alarm'");
  expect_failure(both_call + "--method rejection --samples 1000", 3, "too few samples");
  answer("generate gibbs-loose --output wide.bif");
  expect_failure("bayes query wide.bif --method elimination --memory 4M", 4,
                 "exact inference needs");
}

TEST_F(BayesCommand, Separated) {
  const std::string causes = "bayes separated " + burglary + "Burglary Earthquake";
  EXPECT_EQ(answer(causes)["separated"], true);
  EXPECT_EQ(answer(causes + " --given MaryCalls")["separated"], false);
}

TEST_F(BayesCommand, SamplesAreWrittenByNameAndStayText) {
  write("sure.bif",
        "variable A { type discrete [ 2 ] { no, \"=1,2\" }; } probability ( A ) { table 0, 1; }");
  answer("bayes sample sure.bif --samples 2 --output a.csv");
  EXPECT_EQ(contents("a.csv"), "A\n\"'=1,2\"\n\"'=1,2\"\n");
  EXPECT_EQ(answer("bayes sample sure.bif --samples 3")["rows"][2][0], "=1,2");
}

TEST_F(BayesCommand, GeneratedNetworksConvertAndBench) {
  answer("generate gibbs-tied --set variables=30 --output a.bif");
  answer("bayes convert a.bif --output a.xmlbif");
  EXPECT_EQ(answer("bayes query a.bif")["posteriors"],
            answer("bayes query a.xmlbif")["posteriors"]);
  const json rows =
      answer("bench weighting-small gibbs-tied --size small --rounds 1 --backend cpu")["rows"];
  EXPECT_EQ(rows.front()["unit"], "samples/s");
  EXPECT_EQ(rows.back()["family"], "gibbs");
  EXPECT_EQ(rows.back()["agrees"], true);
}

}  // namespace
}  // namespace reckon::test
