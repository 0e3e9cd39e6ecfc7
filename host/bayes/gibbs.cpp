// Gibbs sampling with many independent chains.
//
// Zeros in the tables can cut the states into islands that no single update leaves. So the chains
// start from a guided proposal and keep making Metropolis-Hastings jumps to it, and an answer is
// given only if they agree about every sampled variable, wanted or not.
#include <cmath>
#include <numbers>
#include <ranges>

#include "host/bayes/chain_statistics.hpp"
#include "host/bayes/guide.hpp"
#include "host/bayes/sampler.hpp"
#include "host/core/message.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::bayes {
namespace {

using sampling::kChainMultiple;

constexpr Index kLeastLength = 128;
constexpr Index kUsualLength = 512;
constexpr Index kMostCpuChains = 1024;
constexpr Index kMostDeviceChains = 1 << 16;
constexpr double kMostCountBytes = 256 << 20;
constexpr Index kLeastBurnIn = 32;
constexpr Index kMostBurnIn = 2048;
constexpr double kBurnInShare = 0.15;
constexpr Index kFirstJumps = 16;
constexpr Index kMostFirstJumps = 4096;

// A table whose entries differ by this many powers of 2 can hold a chain as a zero does.
constexpr double kTyingRange = 14;
constexpr Index kJumpEveryIfTied = 2;
constexpr Index kJumpEveryIfLoose = 8;
constexpr double kUpdatesPerGuideCell = 500;
// Chains that fail start again with a guide of this size, at once if they are this far apart.
constexpr double kLargeGuideCells = 0x1p25;
constexpr double kHopelessRHat = 1.3;

constexpr double kMostRHat = 1.05;
constexpr double kMostDrift = 6;
// Chains that disagree go on, counting only every few sweeps, up to these limits.
constexpr Index kMostThinning = 16;
constexpr Index kMostSweepsIfShort = 16384;
// A float cannot choose among states more finely.
constexpr double kResolution = 0x1p-23;

struct Verdict {
  std::vector<ChainSummary> summaries;  // Of each tallied variable.
  std::size_t worst = 0;
  bool drifts = false;

  double r_hat() const { return summaries.empty() ? 1 : summaries[worst].r_hat; }
  bool trusted() const { return r_hat() <= kMostRHat && !drifts; }
};

class Gibbs {
 public:
  Gibbs(Run& run, const Question& question, const InferenceOptions& options)
      : run_(run), question_(question), options_(options) {
    result_.method = InferenceMethod::gibbs;
  }

  InferenceResult sample() {
    prepare(0);
    try {
      return run_until_trusted();
    } catch (const Untrusted&) {
      if (!guide_can_grow_) throw;
    }
    prepare(kLargeGuideCells);
    return run_until_trusted();
  }

 private:
  void prepare(double least_guide_cells) {
    chains_.reset();
    program_ = {};
    program_ = compile(least_guide_cells);
    const bool on_device = place_sampler(run_, program_, static_cast<double>(options_.samples),
                                         static_cast<double>(chain_count(true)));
    result_.chains = chain_count(on_device);
    length_ = std::max(divide_up(options_.samples, result_.chains), kLeastLength);
    if (length_ > UINT32_MAX) {
      throw InvalidInput("each chain can count 2^32 samples; use more chains");
    }
    chains_ = on_device ? make_cuda_chains(run_, program_, options_.seed, result_.chains)
                        : make_cpu_chains(run_, program_, options_.seed, result_.chains);
  }

  InferenceResult run_until_trusted() {
    if (!start()) return stopped_early();
    Index thinning = 1;
    for (double excess = HUGE_VAL;; thinning *= 4) {
      const std::optional<Verdict> verdict = try_run(thinning);
      if (!verdict) return stopped_early();
      if (verdict->trusted()) return answer(*verdict);
      if (run_.interrupted()) return stopped_early();
      // Four times the sweeps take most of the excess away, unless the chains are stuck.
      const double before = std::exchange(excess, verdict->r_hat() * verdict->r_hat() - 1);
      const bool affordable =
          4 * thinning <= kMostThinning || 4 * thinning * length_ <= kMostSweepsIfShort;
      if (!affordable || (verdict->r_hat() > kMostRHat && excess > 0.7 * before)) refuse(*verdict);
      if (guide_can_grow_ && verdict->r_hat() > kHopelessRHat) refuse(*verdict);
      if (!options_.jump_every) jump_every_ = 1;
      chains_->clear_counts(run_);
    }
  }

  sampling::Program compile(double least_guide_cells) {
    const Network& network = question_.network;
    const std::vector<Role> core_roles = relevant_roles(network, question_.observed, {});
    const std::vector<int> core = free_variables(question_, core_roles);
    // What no evidence depends on is drawn forward from the rest, which is exact.
    std::vector<int> barren =
        free_variables(question_, relevant_roles(network, question_.observed, question_.targets));
    std::erase_if(barren, [&](int variable) { return core_roles[variable] != Role::absent; });

    std::vector<LogTable> tables;
    for (const int variable : network.order) {
      if (core_roles[variable] != Role::absent) tables.push_back(log_table(question_, variable));
    }
    const bool tied = std::ranges::any_of(tables, [](const LogTable& table) {
      const auto [least, greatest] = std::ranges::minmax(table.logs);
      return greatest - least > kTyingRange * std::numbers::ln2;
    });
    jump_every_ = options_.jump_every.value_or(tied ? kJumpEveryIfTied : kJumpEveryIfLoose);
    const double worth = static_cast<double>(options_.samples) * core.size() / kUpdatesPerGuideCell;
    const double cells =
        std::max(least_guide_cells, std::clamp(worth, tied ? 0x1p21 : 0x1p14, 0x1p23));
    Guide guide = make_guide(run_, question_, cells, derive_seed(options_.seed, 1), barren);
    guide_can_grow_ = guide.can_grow && cells < kLargeGuideCells && jump_every_ > 0;
    ProgramBuilder& builder = guide.builder;

    tables = absorb_subsets(std::move(tables), network.sizes);
    std::vector<std::vector<const LogTable*>> holding(network.size());
    for (const LogTable& table : tables) {
      for (const int variable : table.scope) holding[variable].push_back(&table);
    }
    for (const int variable : core) builder.add_update(variable, holding[variable]);
    add_own_draws(builder, builder.program.forward, question_, barren);

    tallied_ = core;
    for (const int target : question_.targets) {
      if (question_.is_free(target) && core_roles[target] == Role::absent)
        tallied_.push_back(target);
    }
    for (const int variable : tallied_) builder.add_tally(variable);
    return std::move(builder.program);
  }

  Index chain_count(bool on_device) const {
    if (options_.chains > 0) return round_up(options_.chains, kChainMultiple);
    Index chains = on_device ? std::min(options_.samples / kLeastLength, kMostDeviceChains)
                             : std::min(options_.samples / kUsualLength, kMostCpuChains);
    const double bytes = sizeof(std::uint32_t) * (4.0 + program_.cells + program_.words);
    const std::size_t budget = run_.context().options().memory_budget;
    const double room = budget > 0 ? std::min(budget / 2.0, kMostCountBytes) : kMostCountBytes;
    chains = std::min(chains, static_cast<Index>(room / bytes));
    return std::max(chains / kChainMultiple, Index{1}) * kChainMultiple;
  }

  // Returns false if interrupted.
  bool start() {
    Index jumps = 0;
    do {
      const Index more = std::max(jumps, kFirstJumps);
      const auto step = [&](Index first, Index count) {
        chains_->advance(run_, {.jumps = count, .restart = jumps + first == 0});
      };
      if (run_in_steps(run_, {"starting", jumps}, more, 1, step) < more) return false;
      jumps += more;
      if (chains_->impossible(run_) == 0) return true;
    } while (jumps < kMostFirstJumps);
    throw Untrusted(message("Gibbs sampling cannot start: after ", jumps, " proposals each, ",
                            chains_->impossible(run_), " of ", result_.chains,
                            " chains have no state that agrees with the evidence, which may be "
                            "impossible"));
  }

  // Returns how many times each chain did `thinning` sweeps.
  Index sweep(const Progress& so_far, Index turns, Index thinning, bool counts) {
    return run_in_steps(run_, so_far, turns, 1, [&](Index /*first*/, Index count) {
      chains_->advance(run_, {.first_sweep = sweeps_,
                              .sweeps = count * thinning,
                              .jump_every = jump_every_,
                              .tally_every = counts ? thinning : 0});
      sweeps_ += count * thinning;
      const Index each =
          thinning * std::ssize(program_.updates) + (counts ? program_.forward.size() : 0);
      result_.updates += count * each * result_.chains;
    });
  }

  // Nothing, if interrupted before there is anything to judge.
  std::optional<Verdict> try_run(Index thinning) {
    sweeps_ = 0;
    // Under a time limit, most of the time is kept for counting. The test for drift still guards.
    const double burn_until = kBurnInShare * run_.context().options().time_limit;
    const Index burn_in = std::clamp<Index>(length_ / 4, kLeastBurnIn, kMostBurnIn);
    for (Index done = 0; done < burn_in && (done == 0 || run_.seconds() < burn_until);) {
      const Index more = std::min(std::max(done, kLeastBurnIn), burn_in - done);
      if (sweep({"burn-in", done, burn_in}, more, thinning, false) < more) return std::nullopt;
      done += more;
    }

    // The counts are read at each doubling, so a run that is stopped has earlier ones to go by.
    ChainCounts early;
    ChainCounts all;
    Index length = 0;
    for (auto halvings = static_cast<int>(std::log2(2 * length_ / kLeastLength));
         halvings >= 0 && !run_.interrupted(); --halvings) {
      length += sweep({"sweeps", length, length_}, (length_ >> halvings) - length, thinning, true);
      if (2 * length >= 3 * all.length) early = std::move(all);
      all = {chains_->moments(run_), static_cast<double>(result_.chains),
             static_cast<double>(length)};
    }
    if (early.length == 0) return std::nullopt;
    result_.samples = length * result_.chains;
    if (length < length_) result_.stopped = *run_.interrupted();

    Verdict verdict;
    for (const sampling::Tallied& each : program_.tallied) {
      verdict.summaries.push_back(summarize_chains(all, early, each.first_cell, each.states));
      const ChainSummary& summary = verdict.summaries.back();
      if (summary.r_hat > verdict.r_hat()) verdict.worst = verdict.summaries.size() - 1;
      verdict.drifts = verdict.drifts || summary.drift > kMostDrift;
    }
    return verdict;
  }

  InferenceResult answer(const Verdict& verdict) {
    result_.r_hat = verdict.r_hat();
    result_.effective_samples = static_cast<double>(result_.samples);
    std::vector<const ChainSummary*> summary_of(question_.network.size());
    for (std::size_t i = 0; i < tallied_.size(); ++i) {
      summary_of[tallied_[i]] = &verdict.summaries[i];
      result_.effective_samples =
          std::min(result_.effective_samples, verdict.summaries[i].effective_samples);
    }
    for (const int target : question_.targets) {
      Posterior& posterior = result_.posteriors.emplace_back(question_.blank_posterior(target));
      posterior.standard_errors.resize(posterior.probabilities.size());
      if (summary_of[target] == nullptr) continue;
      posterior.probabilities = summary_of[target]->probabilities;
      posterior.standard_errors = summary_of[target]->standard_errors;
      for (auto [p, error] : std::views::zip(posterior.probabilities, posterior.standard_errors)) {
        error = std::hypot(error, small_count_error(p, 1 / result_.effective_samples), kResolution);
      }
    }
    return result_;
  }

  InferenceResult stopped_early() {
    result_.stopped = *run_.interrupted();
    return result_;
  }

  [[noreturn]] void refuse(const Verdict& verdict) const {
    const std::string& name = question_.net.variable(tallied_[verdict.worst]).name;
    const std::string sign = verdict.r_hat() > kMostRHat
                                 ? message("they disagree about '", name, "' (R-hat ",
                                           std::round(100 * verdict.r_hat()) / 100, ")")
                                 : "their estimates are still drifting";
    throw Untrusted(message("the Gibbs chains do not mix: after ", sweeps_, " sweeps each, ", sign,
                            "; zeros or near-zeros in the tables keep them apart"));
  }

  Run& run_;
  const Question& question_;
  const InferenceOptions& options_;
  std::vector<int> tallied_;
  Index jump_every_ = 0;
  bool guide_can_grow_ = false;
  sampling::Program program_;
  std::unique_ptr<sampling::Chains> chains_;
  Index length_ = 0;  // The sweeps that each chain counts.
  Index sweeps_ = 0;
  InferenceResult result_;
};

}  // namespace

InferenceResult run_chains(Run& run, const Question& question, const InferenceOptions& options) {
  return Gibbs(run, question, options).sample();
}

}  // namespace reckon::bayes
