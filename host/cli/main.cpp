#include "host/cli/command.hpp"
#include "host/cli/exit_status.hpp"
#include "host/cli/parser.hpp"

namespace reckon::cli {
namespace {

void run(int argc, const char* const* argv) {
  const Command program = {
      .name = "reckon",
      .summary = "Classical AI on vectorized CPU threads and CUDA.",
      .example = "reckon kmeans datasets/blobs.csv -k 3",
      .subcommands =
          {
              info_command(),
              bayes_command(),
              kmeans_command(),
              mdp_command(),
              svm_command(),
              game_command(),
              search_command(),
              csp_command(),
              bench_command(),
              generate_command(),
          },
  };
  CommonSettings settings;
  const std::vector<Option> options = common_options(settings);
  const Command* command = parse_arguments(program, options, argc, argv);
  if (command == nullptr) return;
  Invocation invocation(settings);
  command->run(invocation);
}

}  // namespace
}  // namespace reckon::cli

int main(int argc, char** argv) {
  return reckon::cli::exit_status_of([&] { reckon::cli::run(argc, argv); });
}
