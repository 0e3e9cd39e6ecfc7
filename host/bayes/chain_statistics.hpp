// What the counts of many independent chains say about one variable.
#pragma once

#include <span>
#include <vector>

#include "kernels/sampling/steps.hpp"

namespace reckon::bayes {

struct ChainCounts {
  std::vector<sampling::Moments> cells;
  double chains = 0;
  double length = 0;  // The sweeps that each chain counted.
};

struct ChainSummary {
  std::vector<double> probabilities;
  /// From the spread between the chains, so they hold whatever the correlation within one.
  std::vector<double> standard_errors;
  double effective_samples = 0;
  double r_hat = 1;  // Gelman and Rubin's, with the variances summed over the states.
  double drift = 0;  // The largest change since the early counts, in standard errors.
};

/// `early` holds the counts of the first part of the same run.
ChainSummary summarize_chains(const ChainCounts& all, const ChainCounts& early, Index first_cell,
                              int states);

}  // namespace reckon::bayes
