// Decision values and votes. Rows pass through the backend in parts, in the cheapest encoding that
// is accurate enough; those that it leaves in doubt pass again in double, and then, for a
// polynomial kernel, in extended precision.
#include <algorithm>
#include <array>
#include <cmath>

#include "host/core/staging.hpp"
#include "host/learn/svm.hpp"
#include "kernels/svm/extended_rows.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon {
namespace svm {

class Predictor {
 public:
  Predictor(Run& run, const SvmModel& model, Index expected_rows, Memory input)
      : model_(checked(model)),
        classes_(static_cast<int>(model.classes.size())),
        pairs_(count_pairs(classes_)),
        starts_(class_starts(model)),
        frame_(run.context(), model.kernel, model.support_vectors) {
    const Index sources = is_linear() ? pairs_ : starts_.back();
    placement_ = place(run, model.support_vectors, 1.0 * sources * expected_rows, 0, input);
    if (is_linear()) {
      w_ = linear_weights(run.context(), model);
      return;
    }
    cheapest_ = frame_.cheapest(run.context(), placement_.backend);
    if (!prepare(run, cheapest_)) prepare(run, cheapest_ = Encoding::floats);
  }

  const Placement& placement() const { return placement_; }

  SvmPredictSummary predict(Run& run, SamplesView given, VectorView<double> labels,
                            MatrixView<double> decisions, const SvmPredictOptions& options) {
    check_rows(given, options);
    if (!labels.empty()) require_size(labels, given.rows(), "labels");
    if (!decisions.empty()) require_shape(decisions, given.rows(), pairs_, "decisions");
    const bool in_place = given.memory() == Memory::device && placement_.backend == Backend::cuda &&
                          given.columns() == frame_.columns &&
                          (frame_.layout != Layout::sparse || is_linear());
    if (in_place && !reader_) reader_ = make_cuda_reader(run, frame_, w_);
    SamplesView rows = in_place ? given : on_host(run, given, spare_);
    const double values_each = placement_.backend == Backend::cuda ? starts_.back() : 0;
    const Index at_once = targets_at_once(run, 8 * (frame_.row_cells + values_each + 5.0 * pairs_));
    SvmPredictSummary summary;
    for (Index& first = summary.rows_done; first < rows.rows();) {
      if (const auto reason = run.interrupted()) {
        summary.stopped = *reason;
        break;
      }
      const Index count = std::min(at_once, rows.rows() - first);
      decide(run, rows, first, count, options.tolerance);
      if (!decisions.empty()) {
        run.transfer(MatrixView<const double>(decisions_.data(), count, pairs_),
                     decisions.slice(first, count));
      }
      if (!labels.empty()) {
        vote(run.context(), count);
        run.transfer(VectorView<const double>(labels_), labels.slice(first, count));
      }
      first += count;
      run.progress({"rows", first, rows.rows()});
    }
    summary.report = run.report();
    return summary;
  }

 private:
  // The support vectors in one encoding.
  struct Sources {
    Points points;
    std::unique_ptr<Evaluator> evaluator;
    std::vector<double> roundings;  // Of each pair's sum, over a target's rounding_root().
  };

  // A row whose decision values may be too far off.
  struct Doubt {
    Row row;
    double error;
    bool of_sign;
  };

  static constexpr Index kRowsInChunk = 256;

  static const SvmModel& checked(const SvmModel& model) {
    check_model(model);
    return model;  // NOLINT(bugprone-return-const-ref-from-parameter): the caller keeps it.
  }
  bool is_linear() const { return model_.kernel.type == KernelType::linear; }

  // A kernel value's rounding is the product of its two rows' roots.
  double rounding_root(Encoding encoding, double squared_norm) const {
    return std::sqrt(frame_.rounding(encoding, placement_.backend, squared_norm));
  }

  void check_rows(SamplesView rows, const SvmPredictOptions& options) const {
    check_samples(rows, "the rows");
    if (!(options.tolerance >= 0)) {
      throw InvalidInput(message("tolerance must be 0 or more, not ", options.tolerance));
    }
    const SamplesView vectors = model_.support_vectors;
    const bool too_narrow = rows.columns() < frame_.columns && frame_.layout == Layout::precomputed;
    if (too_narrow ||
        (rows.columns() != frame_.columns && !rows.is_sparse() && !vectors.is_sparse())) {
      throw InvalidInput(message("the rows have ", rows.columns(), " columns, but the model has ",
                                 frame_.columns));
    }
  }

  // Returns false if the support vectors do not fit the encoding.
  bool prepare(Run& run, Encoding encoding) {
    Sources& sources = sources_[static_cast<int>(encoding)];
    if (sources.evaluator) return true;
    if (frame_.layout == Layout::precomputed) {
      sources.points.assign_numbers(model_.support_rows);
    } else if (!sources.points.assign(run.context(), frame_, encoding, model_.support_vectors,
                                      count_rows(starts_.back()))) {
      return false;
    }
    std::vector<double> roots;
    roots.reserve(sources.points.squared_norms.size());
    for (const double norm : sources.points.squared_norms)
      roots.push_back(rounding_root(encoding, norm));
    // As in training, doubles are held to the worst case, and floats to the likely one.
    for_each_pair(classes_, [&](Index, int first, int second) {
      double sum = 0;
      double squares = 0;
      for_each_term(model_, starts_, first, second, [&](Index s, Extended weight) {
        const double term = std::abs(weight.high) * roots[s];
        sum += term;
        squares += term * term;
      });
      sources.roundings.push_back(encoding == Encoding::doubles ? sum : std::sqrt(squares));
    });
    sources.evaluator = make_evaluator(run, sources.points, {starts_, model_.coefficients});
    return true;
  }

  // Device rows come to the host only to name a bad cell, or for extended precision.
  void encode(Run& run, Encoding encoding, SamplesView& rows, std::span<const Row> picks) {
    if (rows.memory() == Memory::device) {
      reader_->encode(run, encoding, rows.dense(), picks, targets_);
      const auto is_finite = [](double norm) { return std::isfinite(norm); };
      if (std::ranges::all_of(targets_.squared_norms, is_finite)) return;
      rows = on_host(run, rows, spare_);
    }
    if (!targets_.assign(run.context(), frame_, encoding, rows, picks)) {
      targets_.assign(run.context(), frame_, Encoding::floats, rows, picks);
    }
  }

  void decide(Run& run, SamplesView& rows, Index first, Index count, double tolerance) {
    decisions_.resize(count * pairs_);
    if (is_linear()) {
      decide_by_w(run, rows, first, count);
    } else {
      decide_by_kernel(run, rows, first, count, tolerance);
    }
    const auto bad = std::ranges::find_if(decisions_, [](double x) { return !std::isfinite(x); });
    if (bad == decisions_.end()) return;
    const Index row = first + (bad - decisions_.begin()) / pairs_;
    require_finite(on_host(run, rows, spare_), row);
    throw NoAnswer(message("the decision value of row ", row, " overflows; scale the features"));
  }

  void decide_by_kernel(Run& run, SamplesView& rows, Index first, Index count, double tolerance) {
    std::vector<Row> picks = count_rows(count, first);
    for (Encoding encoding = cheapest_;; encoding = Encoding::doubles) {
      encode(run, encoding, rows, picks);
      evaluate(run, first);
      std::vector<Doubt> doubts = find_doubts(first, tolerance);
      if (encoding != Encoding::doubles) audit(run, rows, first, tolerance, doubts);
      picks.resize(doubts.size());
      std::ranges::transform(doubts, picks.begin(), &Doubt::row);
      if (picks.empty()) return;
      if (encoding == Encoding::doubles) break;
    }
    if (!is_extensible(model_.kernel.type)) return;
    rows = on_host(run, rows, spare_);
    encode(run, Encoding::doubles, rows, picks);
    evaluate_extended(run.context(), first);
  }

  // One pass over the rows where they lie, which costs less than moving them would.
  void decide_by_w(Run& run, SamplesView rows, Index first, Index count) {
    const bool on_device = rows.memory() == Memory::device;
    if (on_device) reader_->multiply(run, rows.dense(), first, count, decisions_.data());
    const auto product = [&](Index row, Index pair) {
      double sum = 0;
      rows.for_each_cell(
          row, [&](Index j, double cell) { sum += (j < w_.columns() ? w_(pair, j) : 0) * cell; });
      return sum;
    };
    parallel_for(run.context(), count, kRowsInChunk, [&](const Chunk& chunk) {
      for (Index i = chunk.begin; i < chunk.end; ++i) {
        for (Index pair = 0; pair < pairs_; ++pair) {
          double& value = decisions_[i * pairs_ + pair];
          value = (on_device ? value : product(first + i, pair)) + model_.biases[pair];
        }
      }
    });
  }

  // Sets the decision values of `targets_`, in the part that starts at row `first`.
  void evaluate(Run& run, Index first) {
    prepare(run, targets_.encoding);
    const Index count = targets_.count;
    sums_.ensure(run.context(), Memory::host, 2 * pairs_ * count);
    sources_[static_cast<int>(targets_.encoding)].evaluator->sums(run, targets_, sums_.data());
    parallel_for(run.context(), count, kRowsInChunk, [&](const Chunk& chunk) {
      for_each_pair(classes_, [&](Index pair, int a, int b) {
        const double* of_first = &sums_[(a * Index{classes_ - 1} + b - 1) * count];
        const double* of_second = &sums_[(b * Index{classes_ - 1} + a) * count];
        for (Index t = chunk.begin; t < chunk.end; ++t) {
          decisions_[(targets_.numbers[t] - first) * pairs_ + pair] =
              of_first[t] + of_second[t] + model_.biases[pair];
        }
      });
    });
  }

  void evaluate_extended(const Context& context, Index first) {
    const std::vector<Row> targets = count_rows(targets_.count);
    ExtendedRows extended;
    extended.set_targets(context, targets_, targets);
    for_each_pair(classes_, [&](Index pair, int a, int b) {
      std::vector<Row> sources;
      std::vector<Extended> weights;
      for_each_term(model_, starts_, a, b, [&](Index s, Extended weight) {
        sources.push_back(static_cast<Row>(s));
        weights.push_back(weight);
      });
      std::vector<Extended> sums(targets.size(), extend(model_.biases[pair]));
      extended.add(context, sources_[static_cast<int>(Encoding::doubles)].points, sources, weights,
                   sums);
      for (const Row t : targets) {
        decisions_[(targets_.numbers[t] - first) * pairs_ + pair] = sums[t].high;
      }
    });
  }

  std::vector<Doubt> find_doubts(Index first, double tolerance) const {
    std::vector<Doubt> doubts;
    const std::vector<double>& roundings = sources_[static_cast<int>(targets_.encoding)].roundings;
    for (Index t = 0; t < targets_.count; ++t) {
      const double root = rounding_root(targets_.encoding, targets_.squared_norms[t]);
      Doubt doubt = {targets_.numbers[t], 0, false};
      for (Index pair = 0; pair < pairs_; ++pair) {
        const double error = root * roundings[pair];
        doubt.error = std::max(doubt.error, error);
        doubt.of_sign |= !(error < std::abs(decisions_[(doubt.row - first) * pairs_ + pair]));
      }
      if (doubt.of_sign || doubt.error > tolerance) doubts.push_back(doubt);
    }
    return doubts;
  }

  // The estimate takes every kernel value at its largest. If it doubts many rows, a sample in
  // double shows what part of it is real. A doubt about a sign always stands.
  void audit(Run& run, SamplesView& rows, Index first, double tolerance,
             std::vector<Doubt>& doubts) {
    constexpr Index kSample = 64;
    constexpr double kAllowance = 4;
    constexpr double kLeastRealPart = 0.02;  // The sample may all lie where the kernel vanishes.
    if (tolerance == 0 || std::ranges::count(doubts, false, &Doubt::of_sign) < 4 * kSample) return;
    const auto sampled = [&](Index i) -> const Doubt& {
      return doubts[i * doubts.size() / kSample];
    };
    const auto values = [&](Index i) { return &decisions_[(sampled(i).row - first) * pairs_]; };
    std::vector<Row> picks;
    std::vector<double> before;
    for (Index i = 0; i < kSample; ++i) {
      picks.push_back(sampled(i).row);
      before.insert(before.end(), values(i), values(i) + pairs_);
    }
    encode(run, Encoding::doubles, rows, picks);
    evaluate(run, first);
    double part = 0;
    for (Index at = 0; at < std::ssize(before); ++at) {
      const double error = std::abs(values(at / pairs_)[at % pairs_] - before[at]);
      part = std::max(part, error / sampled(at / pairs_).error);
    }
    part = std::max(kAllowance * part, kLeastRealPart);
    std::erase_if(doubts, [&](const Doubt& doubt) {
      return !doubt.of_sign && part * doubt.error <= tolerance;
    });
  }

  void vote(const Context& context, Index count) {
    labels_.resize(count);
    parallel_for(context, count, kRowsInChunk, [&](const Chunk& chunk) {
      std::vector<int> votes(classes_);
      for (Index i = chunk.begin; i < chunk.end; ++i) {
        std::ranges::fill(votes, 0);
        for_each_pair(classes_, [&](Index pair, int first, int second) {
          ++votes[decisions_[i * pairs_ + pair] > 0 ? first : second];
        });
        labels_[i] = model_.classes[std::ranges::max_element(votes) - votes.begin()];
      }
    });
  }

  const SvmModel& model_;
  int classes_;
  Index pairs_;
  std::vector<Index> starts_;
  Frame frame_;
  Placement placement_;
  Matrix<double> w_;
  Encoding cheapest_ = Encoding::doubles;
  std::array<Sources, 3> sources_;  // By encoding; each is made when it is first needed.

  std::unique_ptr<DeviceReader> reader_;
  Samples spare_;
  Points targets_;
  Buffer<double> sums_;
  std::vector<double> decisions_;
  std::vector<double> labels_;
};

}  // namespace svm

SvmPrediction svm_predict(const Context& context, const SvmModel& model, SamplesView rows,
                          const SvmPredictOptions& options) {
  Run run(context);
  svm::check_samples(rows, "the rows");
  svm::Predictor predictor(run, model, rows.rows(), rows.memory());
  const Index pairs = std::ssize(model.biases);
  context.require_memory(Memory::host, 8.0 * rows.rows() * (pairs + 1), "the decision values");
  SvmPrediction result;
  result.labels = make_vector<double>(rows.rows());
  result.decisions = Matrix<double>(rows.rows(), pairs);
  const SvmPredictSummary summary =
      predictor.predict(run, rows, result.labels, result.decisions.view(), options);
  for (Index i = summary.rows_done; i < rows.rows(); ++i) {
    result.labels[i] = std::nan("");
    std::fill_n(&result.decisions(i, 0), pairs, std::nan(""));
  }
  result.stopped = summary.stopped;
  result.report = summary.report;
  return result;
}

PreparedSvm::PreparedSvm(const Context& context, const SvmModel& model, Index expected_rows) {
  Run run(context);
  predictor_ = std::make_unique<svm::Predictor>(run, model, expected_rows, Memory::host);
}

PreparedSvm::PreparedSvm(PreparedSvm&&) noexcept = default;
PreparedSvm& PreparedSvm::operator=(PreparedSvm&&) noexcept = default;
PreparedSvm::~PreparedSvm() = default;

SvmPredictSummary svm_predict_into(const Context& context, PreparedSvm& model, SamplesView rows,
                                   VectorView<double> labels, MatrixView<double> decisions,
                                   const SvmPredictOptions& options) {
  Run run(context);
  run.resume(model.predictor().placement());
  return model.predictor().predict(run, rows, labels, decisions, options);
}

}  // namespace reckon
