#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>
#include <vector>

#include "host/core/message.hpp"
#include "tests/cli/fixture.hpp"

namespace reckon::test {
namespace {

using nlohmann::json;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using ::testing::UnorderedElementsAre;
using Numbers = std::vector<double>;

class Cli : public CommandTest {
 protected:
  const std::string cluster_blobs = "kmeans " + in_quotes(dataset("blobs.csv")) + " ";
  const std::string solve_three_states =
      "mdp solve " + in_quotes(dataset("three_states.csv")) + " --discount 0.9 ";
};

TEST_F(Cli, BenchComparesThreadsAndSaysWhenNoGpuRan) {
  const std::string arguments =
      "bench grid narrow --size small --set side=20 --threads 2 --backend cpu";
  const json rows = answer(arguments).at("rows");
  ASSERT_EQ(rows.size(), 4);
  EXPECT_EQ(rows[0].at("family"), "bellman");
  EXPECT_EQ(rows[0].at("settings").at("side"), 20);
  EXPECT_EQ(rows[3].at("workload"), "narrow");
  for (std::size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(rows[i].at("threads"), 1 + i % 2);
    EXPECT_EQ(rows[i].at("agrees"), true);
    EXPECT_GT(rows[i].at("throughput"), 0);
  }
  EXPECT_THAT(run(arguments).out, HasSubstr("No GPU was measured"));
  expect_failure("bench nothing", 2, "bellman");
  expect_failure("bench grid --set points=3", 2, "side");
  expect_failure("bench grid --backend cuda --device 999", 4, "not available");
}

TEST_F(Cli, GenerateWritesSeededFilesThatTheOtherCommandsRead) {
  answer("generate grid --set side=3 --set slip=0 --output grid.csv");
  EXPECT_NEAR(answer("mdp solve grid.csv --discount 0.5").at("values")[0], -1.875, 1e-6);
  const std::string duplicates = "generate duplicates --set points=500 --set centers=4 ";
  answer(duplicates + "--output a.npy --threads 1");
  answer(duplicates + "--output b.npy --threads 3");
  answer(duplicates + "--output c.npy --seed 1");
  EXPECT_EQ(contents("a.npy"), contents("b.npy"));
  EXPECT_NE(contents("a.npy"), contents("c.npy"));
  EXPECT_EQ(answer("kmeans a.npy -k 4").at("inertia"), 0);
  expect_failure("generate kmeans --output d.npy", 2, "one workload");
  expect_failure("generate grid --set side=40000 --memory 1G --output d.csv", 4, "budget");
}

TEST_F(Cli, InfoDescribesTheMachine) {
  const json info = answer("info --threads 3 --simd baseline --memory 1.5K");
  EXPECT_EQ(info.at("threads"), 3);
  EXPECT_EQ(info.at("simd"), "baseline");
  EXPECT_EQ(info.at("memory_budget"), 1536);
  EXPECT_TRUE(info.at("devices").is_array());
  EXPECT_THAT(run("--version").out, HasSubstr(info.at("version").get<std::string>()));
}

TEST_F(Cli, EveryHelpHasAnExample) {
  for (const std::string command : {"", "info", "kmeans", "mdp", "mdp solve"}) {
    const Outcome outcome = run(command + " --help");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.out, HasSubstr("Example:\n  reckon " + command));
  }
}

TEST_F(Cli, EachKindOfFailureHasItsStatusAndOneMessage) {
  write("bad.csv", "x,y\n1,2\n3,nan\n");
  write("large.csv", "0,0,0,.3,1e7\n0,0,1,.7,1e7\n1,0,0,1,3e7\n");
  expect_failure("", 2, "info bayes kmeans mdp");
  expect_failure("cluster", 2, "cluster");
  expect_failure("mdp solve large.csv", 2, "--discount");
  expect_failure("mdp solve large.csv --discount 1.5", 2, "discount");
  expect_failure(solve_three_states + "--terminal s3", 2, "STATE=VALUE");
  expect_failure(cluster_blobs, 2, "-k is required");
  expect_failure(cluster_blobs + "-k 2.5", 2, "-k: '2.5' is not a whole number");
  expect_failure(cluster_blobs + "-k 2 --seed -1", 2, "--seed");
  expect_failure(cluster_blobs + "-k 2 --backend gpu", 2, "auto|cpu|cuda");
  expect_failure(cluster_blobs + "-k 2 --output absent/out.csv", 2, "absent/out.csv");
  expect_failure("kmeans absent.csv -k 2", 2, "absent.csv");
  expect_failure("kmeans bad.csv -k 1", 2, "bad.csv: line 3, column 2");
  expect_failure("mdp solve large.csv --discount 0.999 --tolerance 1e-12", 3, "tolerance");
  expect_failure(cluster_blobs + "-k 2 --backend cuda --device 99", 4, "cuda");
  expect_failure(cluster_blobs + "-k 2 --memory 100", 4, "memory budget");
}

TEST_F(Cli, SolvesTheWorkedExamples) {
  const json solved = answer(solve_three_states + "--tolerance 1e-9 --method value --output v.csv");
  EXPECT_EQ(solved.at("states"), json({"s1", "s2", "s3"}));
  EXPECT_EQ(solved.at("policy"), json({"R", "R", nullptr}));
  EXPECT_EQ(solved.at("terminal_states"), json({"s3"}));
  EXPECT_THAT(solved.at("values").get<Numbers>(),
              Pointwise(DoubleNear(1e-8), Numbers{0.85805085, 0.97722458, 0}));
  EXPECT_EQ(solved.at("converged"), true);
  for (const char* field : {"backend", "reason", "threads", "seconds", "startup_seconds",
                            "transfer_seconds", "compute_seconds", "load_seconds"}) {
    EXPECT_TRUE(solved.at("report").contains(field)) << field;
  }
  EXPECT_THAT(contents("v.csv"),
              ::testing::MatchesRegex("state,value,action\ns1,0.858.*,R\ns3,0,\n"));

  const auto values = [&](const char* name, const std::string& options) {
    return answer("mdp solve --discount 0.9 " + options + " " + in_quotes(dataset(name)))
        .at("values")
        .get<Numbers>();
  };
  EXPECT_THAT(values("three_states_unpaid.csv", "--terminal s3=1"),
              Pointwise(DoubleNear(2e-6), Numbers{0.77224576, 0.87950212, 1}));
  EXPECT_THAT(values("absorbing_state.csv", ""),
              Pointwise(DoubleNear(2e-6), Numbers{11.4 / 0.82, 10}));
}

TEST_F(Cli, ARunThatALimitStoppedIsFlaggedWithATrueBound) {
  const json solved = answer(solve_three_states + "--max-iterations 2");
  EXPECT_EQ(solved.at("converged"), false);
  EXPECT_EQ(solved.at("stopped"), "iteration limit");
  EXPECT_NEAR(solved.at("values")[0], 0.85805085, solved.at("error_bound"));
  EXPECT_THAT(run(solve_three_states + "--max-iterations 2").out, HasSubstr("NOT converged"));
}

TEST_F(Cli, NamesSurviveJsonAndStayTextInCsv) {
  write("m.csv", "=cmd(),\"say \"\"hi\"\"\\\",a=b,1,1\n");
  const json solved = answer("mdp solve m.csv --discount 0 --terminal a=b=0 --output v.csv");
  EXPECT_EQ(solved.at("policy")[0], "say \"hi\"\\");
  EXPECT_THAT(contents("v.csv"), HasSubstr("\n'=cmd(),"));
}

TEST_F(Cli, OutputForAPersonStaysShort) {
  write("m.csv", "0,0,99999,1,1\n");
  const Outcome outcome = run("mdp solve m.csv --discount 0.5");
  EXPECT_THAT(outcome.out, HasSubstr("100000 states"));
  EXPECT_LT(outcome.out.size(), 2000);
  EXPECT_EQ(outcome.error, "");
}

TEST_F(Cli, SolvesTheGymnasiumModels) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("mdp/expected.json"));
  const json expected =
      json::parse(std::ifstream(public_data("mdp/expected.json"))).at("gymnasium");
  for (const auto& [name, model] : expected.items()) {
    const json solved =
        answer("mdp solve --discount 0.99 " + in_quotes(public_data("mdp/gymnasium") / name));
    EXPECT_THAT(solved.at("values").get<Numbers>(),
                Pointwise(DoubleNear(1.1e-6), model.at("values").at("0.99").get<Numbers>()))
        << name;
    EXPECT_EQ(solved.at("terminal_states"), model.at("terminal_states")) << name;
  }
}

TEST_F(Cli, ClustersAndThenAssignsOneNewPoint) {
  const json fitted = answer(cluster_blobs + "-k 3 --restarts 3 --output centroids.csv");
  const auto centroids = fitted.at("centroids").get<std::vector<Numbers>>();
  EXPECT_THAT(centroids, UnorderedElementsAre(Numbers{1, 2}, Numbers{8, 3}, Numbers{4, 9}));
  EXPECT_EQ(fitted.at("sizes"), json({5, 5, 5}));
  EXPECT_EQ(fitted.at("inertia"), 9.75);

  write("new.csv", "Y,X\n3,9\n");
  const json assigned =
      answer("kmeans new.csv --init centroids.csv --max-iterations 0 --assignments out.csv");
  const auto nearest = std::ranges::find(centroids, Numbers{8, 3}) - centroids.begin();
  EXPECT_EQ(contents("out.csv"), "cluster\n" + std::to_string(nearest) + "\n");
  EXPECT_EQ(assigned.at("inertia"), 1);

  write("other.csv", "x,z\n3,9\n");
  expect_failure("kmeans other.csv --init centroids.csv --max-iterations 0", 2,
                 "lacks the column 'z'");
  expect_failure(cluster_blobs + "--init centroids.csv -k 2", 2, "has 3 rows");
}

TEST_F(Cli, WeightsComeFromAColumnOrAFile) {
  write("t.csv", "x,w,kind\n0,3,a\n4,1,b\n");
  write("weights.csv", "3\n1\n");
  for (const std::string weights : {"--weights w", "--weights weights.csv --ignore w"}) {
    EXPECT_EQ(answer("kmeans t.csv -k 1 --label kind " + weights).at("centroids")[0],
              json::array({1}));
  }
  expect_failure(cluster_blobs + "-k 1 --weights weights.csv", 2, "one column of 15 rows");
}

TEST_F(Cli, ClustersIrisAsTheReferenceDoes) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("learn/iris.csv"));
  write("start.csv", "5.1,3.5,1.4,0.2\n7,3.2,4.7,1.4\n6.3,3.3,6,2.5\n");
  const json fitted =
      answer("kmeans --label label --init start.csv " + in_quotes(public_data("learn/iris.csv")));
  EXPECT_NEAR(fitted.at("inertia"), 78.8514414261, 1e-9);
  EXPECT_EQ(fitted.at("sizes"), json({50, 62, 38}));
}

TEST_F(Cli, NotesGoToStandardErrorAndOutputMayBeStandardOutput) {
  write("t.csv", "My table\n\nx,y\n1,2\n");
  const Outcome outcome = run("kmeans /dev/stdin -k 1 --output /dev/stdout <t.csv");
  EXPECT_TRUE(outcome.out.starts_with("x,y\n1,2\ndata")) << outcome.out;
  EXPECT_THAT(outcome.error, HasSubstr("'My table'"));
}

TEST_F(Cli, AnInterruptEndsAWaitOrAComputationAndWritesNothing) {
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  const std::string endless = "0,0,1,1,1\n1,0,0,1,0\n";
  for (const bool finish_input : {false, true}) {
    write("out.csv", "earlier");
    const pid_t child = start("mdp solve pipe --horizon 1000000000000 --output out.csv");
    const int pipe = open(path("pipe").c_str(), O_WRONLY);  // Returns once the command is reading.
    ASSERT_EQ(::write(pipe, endless.data(), endless.size()), std::ssize(endless));
    if (finish_input) close(pipe);
    usleep(50'000);
    kill(child, SIGINT);
    const Outcome outcome = finish(child);
    if (!finish_input) close(pipe);
    EXPECT_EQ(outcome.status, 130) << outcome.error;
    EXPECT_EQ(outcome.out, "");
    EXPECT_EQ(contents("out.csv"), "earlier");
    EXPECT_THAT(file_names(), ElementsAre(".error", ".out", "out.csv", "pipe"));
  }
}

TEST_F(Cli, SvmKeepsTextLabelsAndColumnNames) {
  const std::string rings = in_quotes(dataset("rings.csv")) + " --label ring ";
  const json fit =
      answer("svm train " + rings + "-C 10 --standardize --class-weight core=2 --model m");
  EXPECT_EQ(fit["classes"], json({"core", "inner", "outer"}));
  EXPECT_EQ(answer("svm predict " + rings + "--model m --decisions d.csv")["accuracy"], 1);
  write("new.csv", "y,x\n4,0\n0,0\n");
  EXPECT_EQ(answer("svm predict new.csv --model m --output p.csv")["predictions"],
            json({"outer", "core"}));
  EXPECT_EQ(contents("p.csv"), "prediction\nouter\ncore\n");
  write("other.csv", "x,z\n4,0\n");
  expect_failure("svm predict other.csv --model m", 2, "lacks the column 'y'");
  expect_failure("svm train " + rings + "--model m.model", 2, "cannot hold text labels");
  expect_failure("svm train " + rings + "--kernel linear --hard-margin", 3, "no hard margin");
  expect_failure("svm train new.csv", 2, "--label");
}

TEST_F(Cli, SvmMatchesColumnsByNameInLibsvmsFormatToo) {
  write("train.csv", "a,b,y\n0,1,1\n1,0,2\n");
  write("swapped.csv", "b,y,a\n1,1,0\n0,2,1\n");
  answer("svm train train.csv --label y --model m.model");
  EXPECT_EQ(answer("svm predict swapped.csv --label y --model m.model")["accuracy"], 1);
  expect_failure("svm predict swapped.csv --model m.model", 2, "'y'");
}

TEST_F(Cli, SvmScoresTextLabelsThatLookLikeNumbers) {
  write("train.csv", "a,y\n0,01\n5,x\n");
  write("test.csv", "a,y\n0,01\n5,01\n");
  answer("svm train train.csv --label y --model m");
  EXPECT_EQ(answer("svm predict test.csv --label y --model m")["accuracy"], 0.5);
}

TEST_F(Cli, SvmSolvesSparseRowsWithOneFarColumn) {
  // Each row is next to one other, of the other class, so each pair is its own problem.
  write("far.svm", "1 1:1700000000\n-1 1:1700000001\n1 50:1\n-1 50:2\n");
  EXPECT_NEAR(answer("svm train far.svm --gamma 0.6931471805599453 -C 10")["objective"], -4, 1e-3);
}

TEST_F(Cli, SvmWritesFarLinearModelsThatLibsvmCanEvaluate) {
  if (std::system("command -v svm-predict >/dev/null") != 0)
    GTEST_SKIP() << "libsvm-tools is not installed";
  std::string rows = "a,y\n";
  std::string sparse;
  std::string labels;
  for (int i = 0; i < 9; ++i) {
    const std::string cell = std::to_string(1700000000 + i + i / 3);
    rows += cell + "," + std::to_string(i / 3) + "\n";
    sparse += "0 1:" + cell + "\n";
    labels += std::to_string(i / 3) + "\n";
  }
  write("far.csv", rows);
  write("far.svm", sparse);
  answer("svm train far.csv --label y --kernel linear --model m.model");
  EXPECT_EQ(answer("svm predict far.csv --label y --model m.model")["accuracy"], 1);
  ASSERT_EQ(std::system(
                ("cd " + in_quotes(path(".")) + " && svm-predict -q far.svm m.model out").c_str()),
            0);
  EXPECT_EQ(contents("out"), labels);
}

TEST_F(Cli, SvmRemembersWhereIndicesStart) {
  write("train.svm", "1 0:1\n-1 1:1\n");
  write("test.svm", "-1 1:1\n");
  for (const std::string model : {"m.model", "m.reckon"}) {
    EXPECT_NEAR(answer("svm train train.svm --kernel linear --model " + model)["objective"], -1,
                1e-9);
    EXPECT_EQ(answer("svm predict test.svm --model " + model)["accuracy"], 1);
  }
}

TEST_F(Cli, SvmModelsPassToAndFromLibsvm) {
  const auto shell = [&](const std::string& line) {
    return std::system(("cd " + in_quotes(path(".")) + " && " + line + " >/dev/null").c_str());
  };
  if (shell("command -v svm-train") != 0) GTEST_SKIP() << "libsvm-tools is not installed";
  std::string rows;
  std::string gram;
  for (int i = 0; i < 60; ++i) {
    const std::string label = std::to_string(i % 7 % 3 * 100000);
    rows +=
        label + " 1:" + std::to_string(i % 7 * 0.5) + " 3:" + std::to_string(i % 11 * 0.1) + "\n";
    gram += label + " 0:" + std::to_string(i + 1);
    for (int j = 0; j < 60; ++j)
      gram += " " + std::to_string(j + 1) + ":" + (i % 7 == j % 7 ? "1" : "0.1");
    gram += "\n";
  }
  write("rows.svm", rows);
  write("gram.svm", gram);
  int type = 0;
  for (const std::string kernel : {"linear", "poly", "rbf", "sigmoid", "precomputed"}) {
    const std::string data = kernel == "precomputed" ? " gram.svm " : " rows.svm ";
    answer(
        message("svm train", data, "--gamma 0.3 --coef0 0.5 --model ours.model --kernel ", kernel));
    ASSERT_EQ(shell(message("svm-train -g 0.3 -r 0.5 -t ", type++, data, "theirs.model")), 0);
    for (const std::string model : {"ours.model", "theirs.model"}) {
      ASSERT_EQ(shell(message("svm-predict", data, model, " labels.txt")), 0);
      EXPECT_EQ(
          answer(message("svm predict", data, "--labels labels.txt --model ", model))["accuracy"],
          1)
          << kernel << ", " << model;
    }
  }
}

TEST_F(Cli, SvmReadsLibsvmsOwnExample) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("learn/heart_scale_rbf.model"));
  const json result = answer("svm predict " + in_quotes(public_data("learn/heart_scale.svm")) +
                             " --model " + in_quotes(public_data("learn/heart_scale_rbf.model")));
  EXPECT_EQ(result["accuracy"], 234.0 / 270);
}

}  // namespace
}  // namespace reckon::test
