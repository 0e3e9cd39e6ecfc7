// Likelihood weighting and rejection sampling, with their standard errors.
//
// The spread of the weights that were drawn says nothing of heavier ones that were not: a rare
// cause of the evidence can hold most of the posterior while every sample looks alike. So unless
// the tables rule that out, a guided sampler measures the posterior beyond the largest weight
// drawn.
#include <cmath>
#include <numbers>
#include <numeric>

#include "host/bayes/guide.hpp"
#include "host/bayes/sampler.hpp"
#include "host/core/message.hpp"
#include "kernels/sampling/steps.hpp"
#include "reckon/kernel/scalar.hpp"

namespace reckon::bayes {
namespace {

using sampling::TallyRow;

constexpr double kLeastEffectiveSamples = 50;
constexpr double kMostUnseenShare = 0.1;
// Of float weights and their sums, for each table that is read.
constexpr double kRounding = 0x1p-22;
// The audit's tables get a cell for this many of the run's table reads.
constexpr double kReadsPerGuideCell = 4000;

LogTable row_sums(const Question& question, int variable) {
  auto [scope, rows] = slice_table(question, variable);
  scope.pop_back();
  std::vector<double> logs;
  const int states = question.network.sizes[variable];
  for (auto row = rows.begin(); row != rows.end(); row += states) {
    logs.push_back(std::log(std::accumulate(row, row + states, 0.0)));
  }
  return {std::move(scope), std::move(logs)};
}

std::vector<LogTable> likelihood_tables(const Question& question, const std::vector<Role>& roles) {
  std::vector<LogTable> tables;
  for (const int variable : question.network.order) {
    if (roles[variable] == Role::observed) {
      tables.push_back(log_table(question, variable));
    } else if (!question.network.nodes[variable].normalized) {
      tables.push_back(row_sums(question, variable));
    }
  }
  return absorb_subsets(std::move(tables), question.network.sizes);
}

// 1 where a drawn variable agrees with the evidence, and 0 elsewhere.
std::vector<LogTable> agreement_tables(const Question& question) {
  std::vector<LogTable> tables;
  for (const int variable : question.observed) {
    if (question.network.sizes[variable] == 1) continue;
    tables.push_back({{variable}, std::vector(question.network.sizes[variable], -kInfinity)});
    tables.back().logs[question.states[variable]] = 0;
  }
  return tables;
}

class Estimator {
 public:
  Estimator(Run& run, const Question& question, const InferenceOptions& options, bool rejects)
      : run_(run), question_(question), options_(options), rejects_(rejects) {}

  InferenceResult estimate() {
    const sampling::Program program = compile();
    const auto passes = static_cast<double>(options_.samples);
    const auto sampler = place_sampler(run_, program, passes, passes)
                             ? make_cuda_weighting(run_, program, options_.seed, options_.samples)
                             : make_cpu_weighting(run_, program, options_.seed, options_.samples);
    InferenceResult result;
    result.method = rejects_ ? InferenceMethod::rejection : InferenceMethod::weighting;
    result.samples = samples_ =
        run_in_steps(run_, {"samples", 0, options_.samples}, options_.samples, sampler->step_unit(),
                     [&](Index first, Index count) { sampler->weigh(run_, first, count); });
    if (samples_ < options_.samples) result.stopped = *run_.interrupted();
    row_ = sampler->total(run_);
    reads_ = reads_of(program);
    rounding_ = kRounding * std::sqrt(1.0 + program.weight.size());
    try {
      summarize(result);
    } catch (const Untrusted&) {
      if (result.stopped == StopReason::converged) throw;
    }
    return result;
  }

 private:
  double sum(Index cell = 0) const { return row_[TallyRow::sum(cell)]; }
  double squares(Index cell = 0) const { return row_[TallyRow::squares(cell)]; }
  double log2_unit() const { return row_[TallyRow::kExponent] - sampling::kExponentBias; }
  double log_mean_weight() const {
    return std::log(sum() / static_cast<double>(samples_)) + log2_unit() * std::numbers::ln2;
  }

  sampling::Program compile() {
    const Network& network = question_.network;
    if (rejects_) require_normalized(network, "rejection sampling");
    // Rejection draws the observed variables like any other.
    const Question unobserved(question_.net, {});
    const Question& drawn = rejects_ ? unobserved : question_;
    std::vector<int> needed = question_.targets;
    needed.insert(needed.end(), question_.observed.begin(), question_.observed.end());
    const std::vector<Role> roles = relevant_roles(network, drawn.observed, needed);
    const std::vector<int> variables = free_variables(drawn, roles);

    ProgramBuilder builder(run_.context(), network, variables);
    add_own_draws(builder, builder.program.proposal, drawn, variables);
    tables_ = rejects_ ? agreement_tables(question_) : likelihood_tables(question_, roles);
    log_constant_ = builder.add_product(builder.program.weight, tables_);
    if (log_constant_ == -kInfinity) question_.refuse_as_impossible();
    builder.add_total();
    for (const int target : question_.targets) {
      if (question_.is_free(target)) builder.add_tally(target);
    }
    return std::move(builder.program);
  }

  Guide guide(double least_cells) const {
    const double cells = reads_ * static_cast<double>(samples_) / kReadsPerGuideCell;
    return make_guide(run_, question_, std::clamp(cells, least_cells, 0x1p22),
                      derive_seed(options_.seed, 1));
  }

  // The share of the posterior where the likelihood is above any that was drawn.
  double unseen_share(double effective) const {
    // No weight passes 1, and a region that was never drawn has a prior of about 1 / samples.
    const double at_most = std::exp2(-log2_unit()) / sum();
    if (rejects_ || at_most < 0.3 / std::sqrt(effective)) return at_most;

    Guide audit = guide(0x1p14);
    audit.builder.add_product(audit.builder.program.likelihood, tables_);
    const std::vector<sampling::Audited> samples =
        sampling::audit(run_.context(), audit.builder.program, derive_seed(options_.seed, 2),
                        std::clamp<Index>(samples_ / 256, 1024, 1 << 16));
    const double largest = std::log2(row_[TallyRow::kLargest]) + log2_unit() + 1e-4;
    const double log_scale = audit.log_constant - log_constant_ - log_mean_weight();
    double odds = 0;
    for (const sampling::Audited& each : samples) {
      if (each.likelihood > largest) odds += std::exp(each.weight * std::numbers::ln2 + log_scale);
    }
    return 1 - 1 / (1 + odds / static_cast<double>(samples.size()));
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    throw Untrusted(message(
        rejects_ ? "rejection sampling kept too few samples: " : "the weights have collapsed: ",
        cause..., " (try elimination, gibbs, or more samples)"));
  }

  void summarize(InferenceResult& result) const {
    if (sum() == 0) {
      guide(0x1p20);  // It refuses evidence that it can prove impossible.
      refuse("none of ", samples_, " samples agrees with the evidence, which may be impossible");
    }
    const double effective = sum() * sum() / squares();
    if (effective < std::min(kLeastEffectiveSamples, 0.99 * static_cast<double>(samples_))) {
      refuse(samples_, " samples have an effective size of ", std::round(10 * effective) / 10);
    }
    const double unseen = unseen_share(effective);
    if (unseen > kMostUnseenShare && !rejects_ && unseen * effective > 2) {
      refuse("about ", std::round(100 * unseen), "% of the posterior lies in states too rare for ",
             samples_, " samples to draw");
    }

    const double largest_share = row_[TallyRow::kLargest] / sum();
    const double doubt = std::hypot(unseen, rounding_);
    Index cell = 1;
    for (const int target : question_.targets) {
      Posterior& posterior = result.posteriors.emplace_back(question_.blank_posterior(target));
      const int states = question_.network.sizes[target];
      posterior.standard_errors.resize(states);
      if (!question_.is_free(target)) continue;
      double total = 0;
      for (int state = 0; state < states; ++state) total += sum(cell + state);
      for (int state = 0; state < states; ++state, ++cell) {
        const double p = posterior.probabilities[state] = sum(cell) / total;
        const double spread =
            squares(cell) * (1 - p) * (1 - p) + std::max(squares() - squares(cell), 0.0) * p * p;
        posterior.standard_errors[state] =
            std::hypot(std::sqrt(spread) / sum(), small_count_error(p, largest_share), doubt);
      }
    }
    result.effective_samples = std::min<double>(effective, samples_);
    result.log_evidence = log_constant_ + log_mean_weight();
    const double variance = std::max(1 / effective - 1 / static_cast<double>(samples_), 0.0);
    result.log_evidence_error = std::hypot(std::sqrt(variance), largest_share, doubt);
  }

  Run& run_;
  const Question& question_;
  const InferenceOptions& options_;
  bool rejects_;
  std::vector<LogTable> tables_;
  double log_constant_ = 0;
  double reads_ = 0;
  double rounding_ = 0;
  Index samples_ = 0;
  std::vector<double> row_;
};

}  // namespace

InferenceResult weigh(Run& run, const Question& question, const InferenceOptions& options,
                      InferenceMethod method) {
  return Estimator(run, question, options, method == InferenceMethod::rejection).estimate();
}

}  // namespace reckon::bayes
