#include "host/bayes/chain_statistics.hpp"

#include <algorithm>
#include <cmath>

namespace reckon::bayes {
namespace {

struct Share {
  double mean;
  double variance;  // Between the chains.
};

Share share_of(const ChainCounts& counts, Index cell) {
  const auto [sum, squares] = counts.cells[cell];
  const double spread = std::max(squares - sum * sum / counts.chains, 0.0) / (counts.chains - 1);
  return {sum / (counts.chains * counts.length), spread / (counts.length * counts.length)};
}

}  // namespace

ChainSummary summarize_chains(const ChainCounts& all, const ChainCounts& early, Index first_cell,
                              int states) {
  const double samples = all.chains * all.length;
  ChainSummary summary;
  double overall = 0;
  double between = 0;
  for (Index cell = first_cell; cell < first_cell + states; ++cell) {
    const Share share = share_of(all, cell);
    const Share before = share_of(early, cell);
    summary.probabilities.push_back(share.mean);
    summary.standard_errors.push_back(std::sqrt(share.variance / all.chains));
    overall += share.mean * (1 - share.mean);
    between += share.variance;
    const double noise = std::sqrt(std::max(share.variance, before.variance) / all.chains);
    summary.drift =
        std::max(summary.drift, std::abs(share.mean - before.mean) / (noise + 4 / samples));
  }
  // The extra term forgives one chain's short stay in a rare state, but not its staying for good.
  const double within = std::max(overall - between, 0.0) + 1 / all.chains;
  summary.r_hat = std::sqrt(std::max(1 - 1 / all.length + between / within, 1.0));
  summary.effective_samples =
      between > 0 ? std::min(samples, all.chains * overall / between) : samples;
  return summary;
}

}  // namespace reckon::bayes
