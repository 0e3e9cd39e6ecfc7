// Kernel values in double on the host, whatever the backend and encoding that a dual is solved in.
#pragma once

#include <algorithm>

#include "kernels/svm/steps.hpp"

namespace reckon::svm {

/// A few rows of a problem's kernel matrix. Rows are given by their places in the problem.
class ExactRows {
 public:
  ExactRows(const Context& context, const Frame& frame, SamplesView rows, const Problem& problem,
            std::span<const Row> sources)
      : run_(context), frame_(frame), rows_(rows), problem_(problem) {
    encode(sources, sources_);
    evaluator_ = make_cpu_evaluator(sources_, {});
  }

  /// Calls `function(s, t, value)` for source s and `targets[t]`. Each source meets the targets in
  /// order, and each target the sources.
  template <class Function>
  void visit(std::span<const Row> targets, const Function& function) {
    constexpr Index kAtOnce = 128;
    std::vector<double> values(kAtOnce * sources_.count);
    for (Index first = 0; first < std::ssize(targets); first += kAtOnce) {
      const Index count = std::min(kAtOnce, std::ssize(targets) - first);
      encode(targets.subspan(first, count), targets_);
      evaluator_->values(run_, targets_, values.data());
      for (Index s = 0; s < sources_.count; ++s) {
        for (Index t = 0; t < count; ++t) function(s, first + t, values[s * count + t]);
      }
    }
  }

 private:
  void encode(std::span<const Row> members, Points& points) const {
    std::vector<Row> picks(members.size());
    std::ranges::transform(members, picks.begin(), [&](Row i) { return problem_.rows[i]; });
    points.assign(run_.context(), frame_, Encoding::doubles, rows_, picks);
  }

  Run run_;
  const Frame& frame_;
  SamplesView rows_;
  const Problem& problem_;
  Points sources_;
  Points targets_;
  std::unique_ptr<Evaluator> evaluator_;
};

}  // namespace reckon::svm
