#include "tests/cli/fixture.hpp"

namespace reckon::test {
namespace {

using SvmCommand = CommandTest;

TEST_F(SvmCommand, ATableWiderThanALibsvmModelIsRefusedUnlessThatIsHarmless) {
  write("train.svm", "1 1:1 2:0.5\n-1 1:-1 2:0.5\n");
  answer("svm train train.svm --kernel linear --model m.model");
  write("labeled.csv", "1,-2,3\n-1,2,3\n");  // Read as features, its labels would decide.
  expect_failure("svm predict labeled.csv --model m.model", 2, "--label or --ignore");
  const nlohmann::json flipped = {-1, 1};
  EXPECT_EQ(answer("svm predict labeled.csv --label 1 --model m.model")["predictions"], flipped);
  write("padded.csv", "-2,3,0\n2,3,0\n");
  EXPECT_EQ(answer("svm predict padded.csv --model m.model")["predictions"], flipped);
  write("unseen.csv", "-2,3,7\n2,3,7\n");
  EXPECT_EQ(answer("svm predict unseen.csv --extra-features --model m.model")["predictions"],
            flipped);
}

TEST_F(SvmCommand, AWeightedTableIsPredictedWithTheOptionsThatTrainedIt) {
  write("named.csv", "x,w,y\n0,1,0\n1,2,0\n5,1,1\n6,3,1\n");
  write("bare.csv", "0,1,0\n1,2,0\n5,1,1\n6,3,1\n");
  for (const auto& [table, weights] :
       {std::pair("named.csv --label y", " --weights w"), {"bare.csv --label 3", " --weights 2"}}) {
    for (const std::string model : {" --model m", " --model m.model"}) {
      answer("svm train " + (table + model) + weights);
      EXPECT_EQ(answer("svm predict " + (table + model) + weights)["accuracy"], 1);
      expect_failure("svm predict " + (table + model), 2, "--weights");
    }
  }
}

TEST_F(SvmCommand, ModelsOfUnscaledDataKeepTheirDigits) {
  // The classes alternate along a timestamp, and the second column tells them apart.
  std::string stamps;
  std::string far;
  for (int i = 0; i < 40; ++i) {
    const std::string rest = std::to_string(i % 2 + i % 7 * 0.1) + "," + std::to_string(i % 2);
    stamps += std::to_string(1.7e12 + i * 7.77e8) + "," + rest + "\n";
    far += std::to_string(3000 + i % 5) + ",300" + rest + "\n";
  }
  write("stamps.csv", stamps);
  write("far.csv", far + "3001,3000.8,0\n3001,3000.8,1\n");  // One of these twins must be wrong.
  for (const std::string model : {"m", "m.model"}) {
    const std::string rest = " --label 3 --model " + model;
    answer("svm train stamps.csv --kernel linear" + rest);
    EXPECT_EQ(answer("svm predict stamps.csv" + rest)["accuracy"], 1);
    const Outcome outcome = run("svm train far.csv --kernel poly" + rest);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.error.contains("svm-predict"), model == "m.model");
    EXPECT_EQ(answer("svm predict far.csv" + rest)["accuracy"], 41.0 / 42);
  }
}

}  // namespace
}  // namespace reckon::test
