// Many small problems. Each CPU thread solves whole ones. On the GPU each block iterates one, and
// the few that plain sweeps do not finish are solved one by one.
#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "host/core/message.hpp"
#include "host/core/time_left.hpp"
#include "host/mdp/solver.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon {
namespace {

using bellman::BatchItem;
using bellman::ModelView;
using bellman::PackedModel;
using bellman::StopTest;
using bellman::Verdict;

constexpr Index kMostBlockTransitions = 1 << 18;
constexpr Index kMostBlockSweeps = 1 << 14;

template <class Function>
void blame(Index problem, const Function& function) {
  try {
    function();
  } catch (const InvalidInput& error) {
    throw InvalidInput(message("problem ", problem, ": ", error.what()));
  } catch (const NoAnswer& error) {
    throw NoAnswer(message("problem ", problem, ": ", error.what()));
  }
}

bool suits_a_block(const MdpProblem& problem) {
  const MdpSolveOptions& options = problem.options;
  return options.discount < 1 && options.initial_values.empty() &&
         (options.method == MdpMethod::automatic || options.method == MdpMethod::value) &&
         problem.model.transitions() <= kMostBlockTransitions;
}

WorkEstimate estimate(std::span<const MdpProblem> problems) {
  constexpr double kBlocksAtOnce = 256;
  constexpr double kBlockSlowdown = 2;  // Against one CPU thread, which has the quicker methods.
  WorkEstimate total;
  for (const MdpProblem& problem : problems) {
    const WorkEstimate one =
        estimate_sweeps(problem.model.packed(), bellman::likely_sweeps(problem.options));
    total.cpu_seconds += one.cpu_seconds;
    total.device_seconds +=
        suits_a_block(problem)
            ? kBlockSlowdown * one.cpu_seconds / std::min<double>(kBlocksAtOnce, problems.size())
            : one.device_seconds;
    total.transfer_bytes += one.transfer_bytes;
    total.device_bytes += one.device_bytes;
  }
  return total;
}

// Every distinct model, in one allocation and one copy.
class DeviceModels {
 public:
  DeviceModels(Run& run, std::span<const MdpProblem> problems, const std::vector<Index>& chosen) {
    Index bytes = 0;
    for (const Index i : chosen) {
      const PackedModel& model = problems[i].model.packed();
      if (!views_.emplace(&model, model.view()).second) continue;
      for_each_array(model, model, [&](const auto& array, const auto&) { bytes += room(array); });
    }
    std::vector<char> staging = make_vector<char>(bytes);
    arena_ = Buffer<char>(run.context(), Memory::device, bytes);
    Index used = 0;
    for (auto& [model, view] : views_) {
      for_each_array(*model, view, [&]<class T>(const Buffer<T>& array, const T*& pointer) {
        if (array.empty()) return;
        std::memcpy(staging.data() + used, array.data(), array.size() * sizeof(T));
        pointer = reinterpret_cast<const T*>(arena_.data() + used);
        used += room(array);
      });
    }
    run.transfer(VectorView<const char>(staging), arena_.view());
  }

  const ModelView& view(const Mdp& mdp) const { return views_.at(&mdp.packed()); }

 private:
  template <class T>
  static Index room(const Buffer<T>& array) {
    return round_up(array.size() * Index{sizeof(T)}, 16);
  }

  std::unordered_map<const PackedModel*, ModelView> views_;
  Buffer<char> arena_;
};

template <class T>
Buffer<T> upload(Run& run, const std::vector<T>& values) {
  Buffer<T> buffer(run.context(), Memory::device, std::ssize(values));
  run.transfer(VectorView<const T>(values), buffer.view());
  return buffer;
}

template <class T>
std::vector<T> download(Run& run, const Buffer<T>& buffer) {
  std::vector<T> values = make_vector<T>(buffer.size());
  run.transfer(buffer.view(), VectorView<T>(values));
  return values;
}

// Leaves the solutions that it could not finish empty.
void solve_in_blocks(Run& run, std::span<const MdpProblem> problems,
                     std::vector<MdpSolution>& solutions) {
  std::vector<Index> chosen;
  std::vector<Index> first_state = {0};
  for (Index i = 0; i < std::ssize(problems); ++i) {
    if (!suits_a_block(problems[i])) continue;
    chosen.push_back(i);
    first_state.push_back(first_state.back() + problems[i].model.states());
  }
  if (chosen.empty()) return;
  const Index count = std::ssize(chosen);
  const DeviceModels models(run, problems, chosen);
  const Buffer<double> values(run.context(), Memory::device, first_state.back());
  const Buffer<double> swept(run.context(), Memory::device, 2 * first_state.back());
  const Buffer<std::int32_t> policies(run.context(), Memory::device, first_state.back());
  std::vector<BatchItem> items;
  std::vector<StopTest> tests;
  for (Index i = 0; i < count; ++i) {
    const auto& [model, options] = problems[chosen[i]];
    items.push_back({models.view(model),
                     {options.discount, options.minimize ? -1.0 : 1.0},
                     std::min(options.max_iterations, kMostBlockSweeps),
                     values.data() + first_state[i],
                     swept.data() + 2 * first_state[i],
                     policies.data() + first_state[i]});
    tests.emplace_back(model.packed(), options.discount, options.tolerance);
  }

  const Buffer<BatchItem> device_items = upload(run, items);
  const Buffer<StopTest> device_tests = upload(run, tests);
  std::optional<StopReason> interruption;
  for (Index at_once = 16, done = 0; done < count && !interruption;) {
    const double started = run.seconds();
    cuda_sweep_batch(run.context(), device_items.data(), device_tests.data(), count, at_once);
    tests = download(run, device_tests);
    done = 0;
    for (Index i = 0; i < count; ++i) {
      done += tests[i].verdict() != Verdict::go_on || tests[i].sweeps() == items[i].max_sweeps;
    }
    run.progress({.stage = "problems", .done = done, .total = std::ssize(problems)});
    if (done < count) interruption = run.interrupted();
    if (run.seconds() - started < bellman::kShortStepSeconds) at_once *= 4;
  }

  const std::vector<double> all_values = download(run, values);
  const std::vector<std::int32_t> all_policies = download(run, policies);
  for (Index i = 0; i < count; ++i) {
    const StopTest& test = tests[i];
    std::optional<StopReason> stopped = interruption;
    if (test.sweeps() == problems[chosen[i]].options.max_iterations) {
      stopped = StopReason::iteration_limit;
    }
    if (test.verdict() == Verdict::certified) stopped = StopReason::converged;
    if (!stopped || test.verdict() == Verdict::not_finite) continue;
    solutions[chosen[i]] = {
        {test.error_bound(), test.sweeps(), *stopped, {}},
        {all_values.begin() + first_state[i], all_values.begin() + first_state[i + 1]},
        {all_policies.begin() + first_state[i], all_policies.begin() + first_state[i + 1]}};
  }
}

// A context for one problem, with what is left of the batch's time.
Context share_of(const Run& run, int threads, std::size_t memory_budget) {
  ContextOptions options = options_with_time_left(run);
  options.backend = run.placement().backend;
  options.threads = threads;
  options.memory_budget = memory_budget;
  options.progress = {};
  return Context(options);
}

}  // namespace

MdpBatchResult solve_mdp_batch(const Context& context, std::span<const MdpProblem> problems) {
  Run run(context);
  const Index count = std::ssize(problems);
  double states = 0;
  for (Index i = 0; i < count; ++i) {
    blame(i, [&] { bellman::check(problems[i].options, problems[i].model.states()); });
    states += problems[i].model.states();
  }
  context.require_memory(Memory::host, 12 * states, "the batch's solutions");
  const bool on_device = bellman::place(run, estimate(problems)).backend == Backend::cuda;
  MdpBatchResult result = {std::vector<MdpSolution>(count), {}};
  if (on_device) solve_in_blocks(run, problems, result.solutions);

  const bool side_by_side = !on_device && count >= context.threads();
  const std::size_t budget =
      on_device ? context.options().memory_budget
                : context.memory_budget(Memory::host) / (side_by_side ? context.threads() : 1);
  const Index grain = side_by_side ? divide_up(count, 256 * Index{context.threads()}) : count;
  parallel_for(context, count, grain, [&](const Chunk& chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      if (!result.solutions[i].values.empty()) continue;
      const Context share = share_of(run, side_by_side ? 1 : context.threads(), budget);
      blame(i, [&] {
        result.solutions[i] = solve_mdp(share, problems[i].model, problems[i].options);
      });
    }
    if (chunk.worker == 0) run.progress({.stage = "problems", .done = chunk.end, .total = count});
  });
  result.report = run.report();
  for (MdpSolution& solution : result.solutions) solution.report = result.report;
  return result;
}

MdpBatchResult solve_mdp_batch(const Context& context, const Mdp& mdp,
                               std::span<const double> discounts, const MdpSolveOptions& options) {
  std::vector<MdpProblem> problems(discounts.size(), {mdp, options});
  for (std::size_t i = 0; i < discounts.size(); ++i) problems[i].options.discount = discounts[i];
  return solve_mdp_batch(context, problems);
}

}  // namespace reckon
