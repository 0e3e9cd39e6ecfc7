#include "host/cli/exit_status.hpp"

#include <new>

#include "host/cli/interrupts.hpp"
#include "host/cli/printing.hpp"
#include "reckon/io/reading.hpp"

namespace reckon::cli {
namespace {

constexpr int kInternalError = 1;
constexpr int kBadInput = 2;
constexpr int kNoAnswer = 3;
constexpr int kNoResources = 4;

int fail(int status, std::string_view cause) {
  print_message(cause);
  return status;
}

}  // namespace

int exit_status_of(const std::function<void()>& program) {
  try {
    program();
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

}  // namespace reckon::cli
