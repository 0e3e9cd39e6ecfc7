#include <exception>
#include <new>
#include <string_view>

#include "host/cli/command.hpp"
#include "host/cli/interrupts.hpp"
#include "host/cli/parser.hpp"
#include "host/cli/printing.hpp"
#include "reckon/io/reading.hpp"

namespace reckon::cli {
namespace {

constexpr int kInternalError = 1;
constexpr int kBadInput = 2;
constexpr int kNoAnswer = 3;
constexpr int kNoResources = 4;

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

int fail(int status, std::string_view cause) {
  print_message(cause);
  return status;
}

}  // namespace
}  // namespace reckon::cli

int main(int argc, char** argv) {
  using namespace reckon;
  using namespace reckon::cli;
  try {
    run(argc, argv);
    return 0;
  } catch (const io::Cancelled&) {
    exit_as_interrupted();
  } catch (const InvalidInput& error) {
    return fail(kBadInput, error.what());
  } catch (const FileError& error) {
    return fail(kBadInput, error.what());
  } catch (const NoAnswer& error) {
    return fail(kNoAnswer, error.what());
  } catch (const BackendError& error) {
    return fail(kNoResources, error.what());
  } catch (const OutOfMemory& error) {
    return fail(kNoResources, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kNoResources, "out of memory");
  } catch (const std::exception& error) {
    return fail(kInternalError, error.what());
  }
}
