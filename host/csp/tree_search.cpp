// Each thread has a store of its own. With restarts, each searches the whole tree in its own order,
// and they share the best cost. Without, a thread that runs out is given the highest open branch of
// another, as the decisions that lead to it.
#include "host/csp/tree_search.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <ranges>
#include <thread>

#include "host/csp/branching.hpp"
#include "host/csp/propagators.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::csp {
namespace {

constexpr Index kNodesAlone = 4096;
constexpr Index kNodesBetweenChecks = 64;
constexpr double kFirstFailures = 100;
constexpr double kRestartGrowth = 1.3;

using Branch = std::vector<Decision>;

// 1, 1, 2, 1, 1, 2, 4, ... for n from 1.
Index luby(Bits n) {
  while (!std::has_single_bit(n + 1)) n -= std::bit_floor(n) - 1;
  return static_cast<Index>((n + 1) / 2);
}

// The cost as one variable, which a sum needs a copy of the model for.
struct CostVariable {
  explicit CostVariable(const Task& task) {
    if (task.goal != Goal::least_cost) return;
    leanings.resize(task.model.size() + 1);
    Wide least = 0;
    Wide most = 0;
    for (const auto& [factor, index] : task.cost.terms) {
      leanings[index] -= static_cast<double>(factor);
      const Range range = task.model.range({index});
      least += Wide{factor} * (factor > 0 ? range.least : range.most);
      most += Wide{factor} * (factor > 0 ? range.most : range.least);
    }
    if (task.cost.terms.size() == 1 && std::abs(task.cost.terms[0].factor) == 1) {
      x = {task.cost.terms[0].index};
      sign = task.cost.terms[0].factor;
      for (const Constraint& constraint : task.model.constraints()) lean_by(constraint);
      return;
    }
    if (std::max(-least, most) > kLargestValue) {
      throw InvalidInput("the objective could pass 2^60; give its variables narrower bounds");
    }
    x = extended.emplace(task.model).variable(static_cast<Value>(least), static_cast<Value>(most));
    extended->add(task.cost == x + Linear(task.cost.constant));
    leanings.back() = -1;
  }

  // FlatZinc's objective is always one variable, and an equation tells what it gains from.
  void lean_by(const Constraint& equation) {
    if (equation.kind != Kind::equal || equation.is_reified) return;
    const auto own = std::ranges::find(equation.scope, x.index, &Var::index);
    if (own == equation.scope.end()) return;
    const auto scale = static_cast<double>(sign * equation.numbers[own - equation.scope.begin()]);
    for (const auto [factor, other] : std::views::zip(equation.numbers, equation.scope)) {
      if (other.index != x.index && other.index != Var::kNone)
        leanings[other.index] += static_cast<double>(factor) / scale;
    }
  }

  Decision at_most(Value cost) const {
    return {x, sign > 0 ? Decision::Test::at_most : Decision::Test::at_least, sign * cost};
  }

  std::optional<Model> extended;
  Var x;
  Value sign = 1;
  std::vector<double> leanings;
};

// What the threads share.
struct Team {
  Team(const Run& given_run, const Task& given_task)
      : run(given_run), task(given_task), cost(task) {
    const Options& options = task.options;
    restarts = task.goal == Goal::all ? Restarts::never : options.restarts;
    if (restarts != Restarts::automatic) return;
    const bool is_free =
        options.phases.empty() && options.variable_order == VariableOrder::automatic;
    restarts = is_free ? Restarts::geometric : Restarts::never;
  }

  const Model& model() const { return cost.extended ? *cost.extended : task.model; }

  void end(StopReason reason) {
    const std::scoped_lock lock(mutex);
    if (!is_over.exchange(true)) result.stopped = reason;
    has_news.notify_all();
  }

  std::optional<Branch> wait_for_branch(bool was_working) {
    std::unique_lock lock(mutex);
    working -= was_working ? 1 : 0;
    if (working == 0 && branches.empty()) is_over = true;
    has_news.notify_all();
    ++demand;
    has_news.wait(lock, [&] { return is_over || !branches.empty(); });
    if (is_over) return std::nullopt;
    ++working;
    Branch branch = std::move(branches.back());
    branches.pop_back();
    return branch;
  }

  const Run& run;
  const Task& task;
  double start = run.seconds();
  CostVariable cost;
  Restarts restarts;
  std::thread::id caller = std::this_thread::get_id();

  std::atomic<bool> is_over = false;
  std::atomic<Value> best_cost = kBeyond;
  std::atomic<int> demand = 0;  // Waiting threads, less the branches that wait for them.
  alignas(64) std::atomic<Index> nodes = 0;
  std::mutex mutex;
  std::condition_variable has_news;
  std::vector<Branch> branches;
  int working = 1;
  Result result;
};

class Searcher {
 public:
  Searcher(Team& team, Index number)
      : team_(team),
        store_(team.model()),
        brancher_(team.task.options, team.task.model.size(), team.model().size(),
                  team.cost.leanings, number) {
    for (const Constraint& constraint : team.model().constraints())
      post(store_, constraint, team.task.options.filtering);
    if (number == 0) team.result.setup_seconds = team.run.seconds() - team.start;
    is_alive_ = store_.start(team.run);
    if (number > 0 && team.restarts != Restarts::never) brancher_.break_ties_anew();
    root_ = store_.descend();
  }

  ~Searcher() {
    const std::scoped_lock lock(team_.mutex);
    team_.nodes += nodes_ - reported_nodes_;
    team_.result.failures += failures_;
    team_.result.count += count_;
  }

  // Returns true if it only paused, at `most_nodes`.
  bool search(Index most_nodes) {
    while (true) {
      if (store_.was_interrupted()) next_check_ = nodes_;
      if (nodes_ >= next_check_ && !check_in()) return false;
      if (!is_alive_) {
        if (!turn_back()) return false;
      } else if (nodes_ >= most_nodes) {
        return true;
      } else if (const std::optional<Decision> decision = choose()) {
        frames_.push_back({*decision, store_.descend(), true, is_only_completing()});
        enter(*decision);
      } else if (!record_solution()) {
        return false;
      }
    }
  }

  void take(Branch branch) {
    go_to_root();
    prefix_ = std::move(branch);
    // One at a time, as a value leaves a wide domain only once it is a bound.
    is_alive_ = std::ranges::all_of(
        prefix_, [&](const Decision& each) { return each.apply(store_) && settle(); });
  }

 private:
  struct Frame {
    Decision decision;
    Store::Mark mark;
    bool is_open;       // Its opposite is still to be tried.
    bool is_auxiliary;  // It only completes a solution.
  };

  bool is_only_completing() const {
    return team_.task.goal == Goal::all && brancher_.is_past_the_main_variables();
  }

  bool settle() {
    const Value best = team_.best_cost.load(std::memory_order_relaxed);
    return (best == kBeyond || team_.cost.at_most(best - 1).apply(store_)) &&
           store_.propagate(team_.run);
  }

  void enter(const Decision& decision) {
    ++nodes_;
    is_alive_ = decision.apply(store_) && settle();
    failures_ += is_alive_ ? 0 : 1;
  }

  // After a quick gain it asks for twice as much, so that a wide objective does not creep.
  std::optional<Decision> choose() {
    if (std::exchange(is_ambitious_, false)) {
      const Decision leap = team_.cost.at_most(team_.best_cost - leap_);
      const Var x = leap.x;
      if (leap.value > store_.least(x) && leap.value < store_.most(x)) return leap;
    }
    return brancher_.choose(store_, team_.run);
  }

  void go_to_root() {
    frames_.clear();
    store_.undo(root_);
    root_ = store_.descend();
  }

  bool must_restart() const {
    if (team_.restarts == Restarts::never) return false;
    const double length =
        team_.restarts == Restarts::luby ? static_cast<double>(luby(restart_count_ + 1)) : growth_;
    return static_cast<double>(failures_ - failures_at_restart_) >= kFirstFailures * length;
  }

  void restart() {
    go_to_root();
    brancher_.break_ties_anew();
    failures_at_restart_ = failures_;
    is_alive_ = settle();
  }

  // Returns false if nothing is left to try.
  bool turn_back() {
    while (!frames_.empty() && !frames_.back().is_open) frames_.pop_back();
    if (frames_.empty()) return false;
    if (must_restart()) {
      ++restart_count_;
      growth_ *= kRestartGrowth;
      leap_ = 1;
      restart();
      return true;
    }
    Frame frame = frames_.back();
    frames_.pop_back();
    store_.undo(frame.mark);
    frame.decision = frame.decision.opposite(store_);
    frame.is_open = false;
    // A bound replaces the one before, so that going through many values takes no memory.
    if (!frames_.empty()) {
      const Frame& last = frames_.back();
      if (!last.is_open && last.decision.x.index == frame.decision.x.index &&
          last.decision.test == frame.decision.test &&
          frame.decision.test != Decision::Test::not_equal) {
        frames_.pop_back();
      }
    }
    frames_.push_back(frame);
    enter(frame.decision);
    return true;
  }

  Assignment current() const {
    const auto value_of = [&](Index i) { return store_.least({static_cast<std::int32_t>(i)}); };
    return {{std::from_range, std::views::iota(Index{0}, team_.task.model.size()) |
                                  std::views::transform(value_of)}};
  }

  // Returns whether the search goes on.
  bool record_solution() {
    const Task& task = team_.task;
    is_alive_ = false;
    while (!frames_.empty() && frames_.back().is_auxiliary) frames_.pop_back();
    if (task.goal == Goal::all && !task.on_solution) return ++count_ > 0;

    const Value cost = team_.cost.sign * store_.least(team_.cost.x);
    Assignment solution = current();
    bool goes_on = true;
    {
      const std::scoped_lock lock(team_.mutex);
      if (team_.is_over) return false;
      if (cost >= team_.best_cost) return true;
      ++count_;
      if (task.goal != Goal::all) team_.result.solution = solution;
      if (task.goal == Goal::least_cost) team_.best_cost = cost;
      goes_on = !task.on_solution || task.on_solution(solution);
      if (!goes_on && task.goal != Goal::first) team_.result.stopped = StopReason::cancelled;
      goes_on = goes_on && task.goal != Goal::first;
      if (!goes_on) team_.is_over = true;
    }
    if (goes_on && team_.restarts != Restarts::never) {
      brancher_.favorite = std::move(solution.values);
      brancher_.favorite.resize(team_.model().size(), kBeyond);
      const bool was_quick = failures_ - failures_at_restart_ < kFirstFailures &&
                             !frames_.empty() && frames_.front().is_open;
      leap_ = was_quick ? std::min(2 * leap_, kLargestValue) : 1;
      is_ambitious_ = leap_ > 2;
      restart();
    }
    return goes_on;
  }

  // Returns whether the search goes on.
  bool check_in() {
    const Index total = team_.nodes += nodes_ - std::exchange(reported_nodes_, nodes_);
    const Index left = team_.task.options.max_nodes - total;
    if (const std::optional<StopReason> reason = team_.run.interrupted()) team_.end(*reason);
    const bool is_exhausted =
        !is_alive_ && std::ranges::none_of(frames_ | std::views::reverse, &Frame::is_open);
    if (left <= 0 && !is_exhausted) team_.end(StopReason::iteration_limit);
    if (team_.is_over) return false;
    next_check_ =
        nodes_ + std::clamp<Index>(nodes_ / 4, 1, std::clamp<Index>(left, 1, kNodesBetweenChecks));
    if (team_.demand > 0) give_away_branch();
    if (++checks_ % 1024 == 0 && std::this_thread::get_id() == team_.caller)
      team_.run.progress({"nodes", total});
    return true;
  }

  void give_away_branch() {
    const auto open = std::ranges::find_if(frames_, &Frame::is_open);
    if (open == frames_.end() || open->is_auxiliary) return;
    Branch branch = prefix_;
    for (const Frame& frame : std::ranges::subrange(frames_.begin(), open))
      branch.push_back(frame.decision);
    branch.push_back(open->decision.negated());
    open->is_open = false;
    const std::scoped_lock lock(team_.mutex);
    team_.branches.push_back(std::move(branch));
    --team_.demand;
    team_.has_news.notify_all();
  }

  Team& team_;
  Store store_;
  Brancher brancher_;
  Store::Mark root_;
  Branch prefix_;
  std::vector<Frame> frames_;
  bool is_alive_ = false;

  Index nodes_ = 0;
  Index reported_nodes_ = 0;
  Index next_check_ = 0;
  Index checks_ = 0;
  Index failures_ = 0;
  std::uint64_t count_ = 0;

  Index restart_count_ = 0;
  Index failures_at_restart_ = 0;
  double growth_ = 1;
  Value leap_ = 1;
  bool is_ambitious_ = false;
};

void work(Team& team, Searcher& searcher, bool has_work) {
  if (has_work) searcher.search(INT64_MAX);
  if (team.restarts != Restarts::never) return team.end(StopReason::converged);
  while (std::optional<Branch> branch = team.wait_for_branch(has_work)) {
    searcher.take(*std::move(branch));
    searcher.search(INT64_MAX);
    has_work = true;
  }
}

// Of a store, roughly.
double bytes_for(const Model& model) {
  double bytes = 300.0 * model.size();
  for (const Constraint& constraint : model.constraints()) {
    bytes += 150 + 100.0 * constraint.scope.size() + 16.0 * constraint.numbers.size();
  }
  return bytes;
}

}  // namespace

Result search_tree(const Run& run, const Task& task) {
  const Context& context = run.context();
  const double bytes = bytes_for(task.model);
  context.require_memory(Memory::host, bytes, "the constraint solver");
  Team team(run, task);
  if (Searcher first(team, 0); first.search(context.threads() > 1 ? kNodesAlone : INT64_MAX)) {
    const Index workers =
        context.fits(Memory::host, bytes * context.threads()) ? context.threads() : 1;
    std::atomic<Index> started = 0;
    parallel_tasks(context, workers, [&](Index /*task*/) {
      try {
        const Index number = started++;
        if (number == 0) return work(team, first, true);
        if (team.is_over) return;
        Searcher own(team, number);
        work(team, own, team.restarts != Restarts::never);
      } catch (...) {
        team.end(StopReason::cancelled);
        throw;
      }
    });
  }
  Result result = std::move(team.result);
  result.nodes = team.nodes;
  const bool is_complete = result.stopped == StopReason::converged;
  if (result.count == 0) {
    result.status = is_complete ? Status::unsatisfiable : Status::unknown;
  } else {
    result.status =
        is_complete && task.goal == Goal::least_cost ? Status::optimal : Status::satisfied;
  }
  return result;
}

}  // namespace reckon::csp
