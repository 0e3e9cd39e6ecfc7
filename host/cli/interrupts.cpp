#include "host/cli/interrupts.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "host/cli/printing.hpp"

namespace reckon::cli {
namespace {

constexpr std::chrono::milliseconds kGrace(300);

std::atomic<int> caught_signal = SIGINT;
std::atomic<bool> writing = false;

bool is_pending(int signal) {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, signal) == 1;
}

// A thread, because a signal handler may not ask a std::stop_source to stop.
void watch(sigset_t signals, const std::stop_source& source) {
  int signal = 0;
  if (sigwait(&signals, &signal) != 0) return;
  caught_signal = signal;
  source.request_stop();
  do {
    std::this_thread::sleep_for(kGrace);
  } while (writing && !is_pending(signal));  // A second signal ends even a write.
  exit_as_interrupted();
}

}  // namespace

std::stop_token watch_for_interrupts() {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error like a full disk.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source source;
  std::thread(watch, signals, source).detach();
  return source.get_token();
}

void finish_despite_interrupts(const std::function<void()>& write) {
  struct Mark {
    Mark() { writing = true; }
    ~Mark() { writing = false; }
  };
  const Mark mark;
  write();
}

void exit_as_interrupted() {
  print_message("interrupted");
  std::_Exit(128 + caught_signal);
}

}  // namespace reckon::cli
