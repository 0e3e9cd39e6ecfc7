// The parts of MCTS that do not depend on the game.
#include "reckon/games/mcts.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::games::detail {
namespace {

constexpr Index kDefaultSimulations = 10'000;
constexpr Index kMostSimulations = 2'000'000'000;
constexpr double kMostNodes = 4e9;
constexpr double kNodeSeconds = 60e-9;  // The tree's part of a simulation, for planning.
constexpr double kDeviceSpeedUp = 100;
constexpr double kDeviceRoundsSeconds = 0.02;
constexpr double kLeastArenaInBatch = 64 << 20;

// A CPU round should stay in the caches. A block's keeps its threads busy, and a grid's all.
constexpr double kLargestCpuRound = 1 << 15;
constexpr double kLargestBlockRound = 1 << 11;
constexpr double kLargestGridRound = 1 << 18;
constexpr Index kMostDeviceTrees = 2048;
// A kept tree may hold the nodes of this many searches.
constexpr double kSearchesKept = 8;

Index simulation_budget(const MctsOptions& options) {
  return options.simulations.value_or(options.seconds ? kMostSimulations : kDefaultSimulations);
}

void check(const MctsOptions& options) {
  const auto require = [](bool holds, const auto&... parts) {
    if (!holds) throw InvalidInput(message(parts...));
  };
  const Index budget = simulation_budget(options);
  require(budget >= 1 && budget <= kMostSimulations, "simulations must be from 1 to ",
          kMostSimulations, ", not ", budget);
  const double seconds = options.seconds.value_or(1);
  require(seconds > 0 && std::isfinite(seconds), "seconds must be finite and above 0, not ",
          seconds);
  require(options.exploration >= 0 && options.exploration <= 1e6,
          "exploration must be from 0 to 1000000, not ", options.exploration);
  require(options.expand_after >= 1, "expand_after must be 1 or more, not ", options.expand_after);
  require(options.round_fraction >= 0 && options.round_fraction <= 1,
          "round_fraction must be from 0 to 1, not ", options.round_fraction);
}

WorkEstimate estimate(const MctsOptions& options, const GameShape& game, Index positions) {
  double each =
      static_cast<double>(simulation_budget(options)) * (game.playout_seconds + kNodeSeconds);
  if (options.seconds) each = std::min(each, *options.seconds);
  const double seconds = each * static_cast<double>(positions);
  return {.cpu_seconds = seconds,
          .device_seconds = options.round_fraction > 0
                                ? kDeviceRoundsSeconds + seconds / kDeviceSpeedUp
                                : std::numeric_limits<double>::infinity()};
}

double memory_for_trees(const Context& context, Memory memory, double wanted) {
  return context.fits(memory, wanted) ? wanted : static_cast<double>(context.memory_budget(memory));
}

}  // namespace

ForestPlan plan_forest(Run& run, const MctsOptions& options, const GameShape& game, Index positions,
                       bool kept, const char* why_not_cuda) {
  if (options.policy) check_policy(*options.policy, game.has_policy);
  check(options);
  const Context& context = run.context();
  ForestPlan plan;
  plan.placement = place_playouts(run, estimate(options, game, positions), why_not_cuda);
  const bool on_device = plan.placement.backend == Backend::cuda;

  const double visits =
      static_cast<double>(simulation_budget(options)) * (kept ? kSearchesKept : 1);
  const double largest_round =
      std::min(!on_device      ? kLargestCpuRound
               : positions > 1 ? kLargestBlockRound
                               : kLargestGridRound,
               std::max<double>(game.max_moves, 1 + options.round_fraction * visits));
  const double scratch_bytes =
      on_device
          ? largest_round * static_cast<double>(kDeviceVisitsPerSimulation * game.visit_bytes +
                                                game.position_bytes + 8 * (1 + game.players))
          : 0;
  const double node_bytes = (kept ? 2.0 : 1.0) * sizeof(Node);
  const double least_nodes = 1 + game.max_moves;
  if (static_cast<double>(options.tree_bytes) < least_nodes * node_bytes) {
    throw InvalidInput(message("tree_bytes must be ", least_nodes * node_bytes,
                               " or more for this game, not ", options.tree_bytes));
  }
  double nodes =
      std::min({least_nodes + game.max_moves * (largest_round + visits / options.expand_after),
                static_cast<double>(options.tree_bytes) / node_bytes, kMostNodes});

  // Fewer positions than threads are searched in turn, each by all of them.
  if (!on_device && positions >= context.threads()) plan.forests = context.threads();
  if (!on_device && plan.forests == 1) plan.threads = context.threads();
  if (on_device) plan.trees = std::clamp<Index>(positions, 1, kMostDeviceTrees);
  const auto slabs =
      static_cast<double>(on_device ? 0 : plan.threads * kExpansionsInSlab * game.max_moves);
  const double slack = on_device ? 1 : kExpansionsInSlab / (kExpansionsInSlab - 1.0);
  const auto tree_bytes = [&](double count) {
    return (count * slack + slabs + 1) * node_bytes + scratch_bytes;
  };
  const Memory memory = plan.placement.memory();
  context.require_memory(memory, plan.forests * tree_bytes(least_nodes), "the search tree");
  const double room =
      memory_for_trees(context, memory, plan.forests * plan.trees * tree_bytes(nodes));
  const double fitting = room / tree_bytes(std::min(nodes, kLeastArenaInBatch / node_bytes));
  plan.trees = std::clamp<Index>(std::llround(std::floor(fitting + 1e-6)), 1, plan.trees);
  const double room_for_nodes = room / (plan.forests * plan.trees) - tree_bytes(0);
  nodes = std::clamp(std::round(room_for_nodes / (slack * node_bytes)), least_nodes, nodes);

  plan.arena_size = static_cast<Index>(nodes * slack + slabs + 1) + (kept ? game.max_moves : 0);
  plan.rules = {.exploration = options.exploration,
                .round_fraction = options.round_fraction,
                .largest_round = static_cast<std::uint32_t>(largest_round),
                .most_nodes = static_cast<std::uint32_t>(nodes),
                .expand_after = static_cast<std::uint32_t>(options.expand_after),
                .prove = options.prove,
                .heavy = game.has_policy && options.policy != Playouts::light};
  return plan;
}

SearchClock::SearchClock(const Run& run, const MctsOptions& options)
    : run_(run),
      budget_(simulation_budget(options)),
      deadline_(run.seconds() + options.seconds.value_or(kUnbounded)),
      step_start_(run.seconds()) {}

std::optional<StepBudget> SearchClock::next(std::uint32_t done) {
  constexpr std::uint32_t kFirstStep = 16;
  const auto budget = static_cast<std::uint32_t>(budget_);
  if (done == 0) return StepBudget{std::min(kFirstStep, budget), budget};  // Any move beats none.
  const double now = run_.seconds();
  if (done >= budget || now >= deadline_) return std::nullopt;
  if (const auto reason = run_.interrupted()) {
    stopped_ = *reason;
    return std::nullopt;
  }
  const double work = done - std::exchange(done_before_, done);
  const double seconds = now - std::exchange(step_start_, now);
  // Only a deadline may cut a round short, so that other searches do not depend on the clock.
  const double in_time = std::isfinite(deadline_) ? 1 + work / seconds * (deadline_ - now) : budget;
  const double limit = std::min<double>(budget, done + in_time);
  return StepBudget{static_cast<std::uint32_t>(std::min(limit, done + next_step(work, seconds))),
                    static_cast<std::uint32_t>(limit)};
}

MctsChoice choose_move(std::span<const Node> top, bool chance_moves, double least_return) {
  const Node& root = top.front();
  MctsChoice choice;
  double total = 0;
  for (const Node& child : top.subspan(1, root.children)) {
    if (!std::isfinite(child.value)) {
      throw InvalidInput("a return is beyond 3e38, and MCTS keeps its values as floats");
    }
    const double value = child.visits > 0 ? child.value : std::numeric_limits<double>::quiet_NaN();
    choice.moves.push_back({child.move, child.visits, value, child.proven != 0});
    total += static_cast<double>(child.value) * child.visits;
  }
  if (chance_moves) {
    choice.value = total / root.visits;
    return choice;
  }

  const MoveStatistics* open = nullptr;
  const MoveStatistics* proven = nullptr;
  for (const MoveStatistics& move : choice.moves) {
    if (!move.proven) {
      if (open == nullptr ||
          std::pair(move.visits, move.value) > std::pair(open->visits, open->value)) {
        open = &move;
      }
      continue;
    }
    // Of equal values: the plainest win, or the loss that was hardest to see.
    const auto rank = [&](const MoveStatistics& each) {
      return std::pair(each.value, (each.value <= least_return ? 1 : -1) * Index{each.visits});
    };
    if (proven == nullptr || rank(move) > rank(*proven)) proven = &move;
  }
  choice.proven = root.proven != 0;
  const bool take_proven =
      choice.proven || open == nullptr ||
      (proven != nullptr && proven->value > least_return && !(open->value > proven->value));
  const MoveStatistics* best = take_proven ? proven : open;
  choice.move = best->move;
  choice.value = best->value;
  return choice;
}

}  // namespace reckon::games::detail
