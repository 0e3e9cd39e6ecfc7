// Kernel matrices and decision sums on the CPU.
#include "kernels/svm/cpu_strips.hpp"
#include "kernels/svm/steps.hpp"

namespace reckon::svm {
namespace {

template <class T>
class CpuEvaluator final : public Evaluator {
 public:
  CpuEvaluator(const Points& sources, const Expansion& expansion)
      : sources_(sources), expansion_(expansion), source_rows_(count_rows(sources.count)) {}

  void values(Run& run, const Points& targets, double* out) override {
    evaluate(run.context(), targets, [&](const Strip<T>& strip) {
      const Index length =
          std::min<Index>(strips_.lanes().width, targets.count - strip.first_target);
      for (int s = 0; s < strip.sources; ++s) {
        std::copy_n(strip.values[s], length,
                    out + (strip.first_source + s) * targets.count + strip.first_target);
      }
    });
  }

  void sums(Run& run, const Points& targets, double* out) override {
    const Index width = lane_kernels<T>(run.context().simd()).width;
    const Index sums = expansion_.sums();
    const auto starts = expansion_.group_starts;
    const MatrixView<const double> coefficients = expansion_.coefficients;
    // Each panel's sums lie together, so that they stay in cache while the sources pass.
    panel_sums_.assign(round_up(targets.count, width) * sums, 0);
    evaluate(run.context(), targets, [&](const Strip<T>& strip) {
      const Index end = strip.first_source + strip.sources;
      for (Index first = strip.first_source; first < end;) {
        const Index group = std::ranges::upper_bound(starts, first) - starts.begin() - 1;
        const int count = static_cast<int>(std::min(end, starts[group + 1]) - first);
        for (Index o = 0; o < coefficients.columns; ++o) {
          strips_.lanes().weigh(
              strip.values + (first - strip.first_source), 0, &coefficients(first, o),
              coefficients.row_stride, count, width,
              &panel_sums_[strip.first_target * sums + (group * coefficients.columns + o) * width]);
        }
        first += count;
      }
    });
    for (Index first = 0; first < targets.count; first += width) {
      for (Index sum = 0; sum < sums; ++sum) {
        std::copy_n(&panel_sums_[first * sums + sum * width],
                    std::min(width, targets.count - first), out + sum * targets.count + first);
      }
    }
  }

 private:
  template <class Use>
  void evaluate(const Context& context, const Points& targets, const Use& use) {
    if (std::ssize(target_rows_) < targets.count) target_rows_ = count_rows(targets.count);
    strips_.set_targets(context, targets, std::span(target_rows_).first(targets.count));
    strips_.evaluate(context, sources_, source_rows_, {}, use);
  }

  const Points& sources_;
  Expansion expansion_;
  std::vector<Row> source_rows_;
  std::vector<Row> target_rows_;
  Strips<T> strips_;
  std::vector<double> panel_sums_;
};

}  // namespace

std::unique_ptr<Evaluator> make_cpu_evaluator(const Points& sources, const Expansion& expansion) {
  if (sources.encoding == Encoding::doubles) {
    return std::make_unique<CpuEvaluator<double>>(sources, expansion);
  }
  return std::make_unique<CpuEvaluator<float>>(sources, expansion);
}

}  // namespace reckon::svm
