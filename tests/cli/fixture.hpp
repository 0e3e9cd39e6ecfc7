// Runs the real command, as a script would.
#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tests/support/data.hpp"
#include "tests/support/scratch_folder.hpp"

namespace reckon::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string error;
};

inline std::string in_quotes(const std::filesystem::path& path) {
  return "'" + path.string() + "'";
}

class CommandTest : public ScratchFolder {
 protected:
  static std::filesystem::path command() { return folder_from("RECKON_COMMAND", RECKON_COMMAND); }

  // A shell splits the arguments, in the scratch folder.
  pid_t start(const std::string& arguments) const {
    const std::string line =
        "cd " + in_quotes(path(".")) + " && exec >.out 2>.error " + program + " " + arguments;
    const pid_t child = fork();
    if (child == 0) {
      execl("/bin/sh", "sh", "-c", line.c_str(), nullptr);
      _exit(127);
    }
    return child;
  }

  Outcome finish(pid_t child) const {
    int status = 0;
    waitpid(child, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, contents(".out"), contents(".error")};
  }

  Outcome run(const std::string& arguments) const { return finish(start(arguments)); }

  nlohmann::json answer(const std::string& arguments) const {
    const Outcome outcome = run(arguments + " --json");
    EXPECT_EQ(outcome.status, 0) << outcome.error;
    return nlohmann::json::parse(outcome.out);
  }

  void expect_failure(const std::string& arguments, int status, const std::string& cause) const {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, status) << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
    EXPECT_THAT(outcome.error, ::testing::HasSubstr(cause)) << arguments;
    EXPECT_EQ(std::count(outcome.error.begin(), outcome.error.end(), '\n'), 1) << outcome.error;
  }

  std::string program = in_quotes(command());
};

}  // namespace reckon::test
