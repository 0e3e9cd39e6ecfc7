// From labeled rows to one dual for each pair of classes, and from their solutions to a model.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/staging.hpp"
#include "host/learn/svm.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon {
namespace svm {
namespace {

struct Classes {
  std::vector<double> labels;
  std::vector<std::vector<Row>> members;  // Without the rows of no weight.
  std::vector<double> limits;             // Each row's C.
};

void check(const SvmInput& input, const SvmOptions& options) {
  const SamplesView rows = input.rows;
  check_samples(rows, "the rows");
  check_kernel(options.kernel);
  if (rows.rows() == 0 || rows.columns() == 0) {
    throw InvalidInput(message("cannot train on ", rows.rows(), " x ", rows.columns(), " cells"));
  }
  require_size(input.labels, rows.rows(), "labels");
  if (!input.weights.empty()) require_size(input.weights, rows.rows(), "weights");
  if (options.kernel.type == KernelType::precomputed && rows.rows() != rows.columns()) {
    throw InvalidInput(
        message("a precomputed kernel must be square, not ", rows.rows(), " x ", rows.columns()));
  }
  if (!(options.c > 0)) throw InvalidInput(message("C must be above 0, not ", options.c));
  if (!(options.tolerance > 0 && std::isfinite(options.tolerance))) {
    throw InvalidInput(message("tolerance must be finite and above 0, not ", options.tolerance));
  }
  if (options.max_iterations < 1) {
    throw InvalidInput(message("max_iterations must be 1 or more, not ", options.max_iterations));
  }
}

// The steps assume it, and without it they can go round in circles.
void require_symmetric(SamplesView kernel) {
  if (kernel.is_sparse()) return;
  kernel.dense().visit([](auto cells) {
    for (Index i = 0; i < cells.rows; ++i) {
      // A wrong matrix shows in any stripe; reading whole columns would cost more than training.
      const Index stride = 1 + cells.rows / 1024;
      for (Index j = i / 2 % stride; j < i; j += stride) {
        const double scale = std::abs(cells(i, i)) + std::abs(cells(j, j)) + std::abs(cells(i, j));
        if (!(std::abs(cells(i, j) - cells(j, i)) > 1e-4 * scale)) continue;
        throw InvalidInput(message("a precomputed kernel must be symmetric, but row ", i,
                                   ", column ", j, " is ", cells(i, j), " and its mirror is ",
                                   cells(j, i)));
      }
    }
  });
}

void require_weight(double weight, const char* owner, double which) {
  if (weight >= 0 && std::isfinite(weight)) return;
  throw InvalidInput(
      message("the weight of ", owner, " ", which, " must be finite and 0 or more, not ", weight));
}

Classes find_classes(const std::vector<double>& labels, const std::vector<double>& weights,
                     const SvmOptions& options) {
  for (const auto& [label, weight] : options.class_weights) {
    require_weight(weight, "class", label);
    if (!std::ranges::contains(labels, label)) {
      throw InvalidInput(
          message("there is a weight for class ", label, ", but no row has that label"));
    }
  }
  Classes classes;
  classes.limits.resize(labels.size());
  std::map<double, std::size_t> numbers;
  for (Row i = 0; i < std::ssize(labels); ++i) {
    if (!std::isfinite(labels[i]))
      throw InvalidInput(message("the label of row ", i, " is ", labels[i]));
    double weight = weights.empty() ? 1 : weights[i];
    require_weight(weight, "row", i);
    const auto of_class = options.class_weights.find(labels[i]);
    if (of_class != options.class_weights.end()) weight *= of_class->second;
    if (weight == 0) continue;
    classes.limits[i] = options.c * weight;
    if (classes.limits[i] == 0 || (std::isinf(classes.limits[i]) && options.c != kHardMargin)) {
      throw InvalidInput(message("C times the weight of row ", i, " is out of range"));
    }
    const auto [entry, is_new] = numbers.try_emplace(labels[i], numbers.size());
    if (is_new) {
      classes.labels.push_back(labels[i]);
      classes.members.emplace_back();
    }
    classes.members[entry->second].push_back(i);
  }
  if (classes.labels.size() < 2) {
    throw InvalidInput(message("training needs rows of two classes or more with weight, not ",
                               classes.labels.size()));
  }
  if (classes.labels == std::vector<double>{-1, 1}) {
    std::ranges::reverse(classes.labels);
    std::ranges::reverse(classes.members);
  }
  return classes;
}

Problem make_problem(const Classes& classes, const SvmPair& pair) {
  Problem problem;
  for (const int side : {pair.first, pair.second}) {
    for (const Row row : classes.members[side]) {
      problem.rows.push_back(row);
      problem.lower.push_back(side == pair.first ? 0 : -classes.limits[row]);
      problem.upper.push_back(side == pair.first ? classes.limits[row] : 0);
      problem.residual.push_back(side == pair.first ? 1 : -1);
    }
  }
  problem.beta.resize(problem.rows.size());
  return problem;
}

// Returns the bias.
double record(const Problem& problem, Encoding encoding, SvmPair& pair) {
  const Summary summary = summarize(problem);
  for (Index i = 0; i < problem.size(); ++i) {
    if (problem.beta[i] == 0) continue;
    pair.rows.push_back(problem.rows[i]);
    pair.alpha.push_back(std::abs(problem.beta[i]));
    if (problem.beta_tails.empty()) continue;
    pair.alpha_tails.push_back(problem.label(i) * problem.beta_tails[i]);
  }
  pair.objective = summary.objective;
  pair.gap = summary.gap;
  pair.margin = 2 / std::sqrt(std::max(summary.squared_w, 0.0));
  pair.iterations = problem.standing.iterations;
  pair.used_double = encoding == Encoding::doubles;
  return summary.bias + problem.level;
}

void gather_support(const Context& context, SamplesView rows, const Classes& classes,
                    SvmResult& result) {
  SvmModel& model = result.model;
  std::vector<Index> places(rows.rows(), -1);
  for (const SvmPair& pair : result.pairs) {
    for (const Index row : pair.rows) places[row] = 0;
  }
  for (const std::vector<Row>& members : classes.members) {
    Index& count = model.support_counts.emplace_back();
    for (const Row row : members) {
      if (places[row] < 0) continue;
      places[row] = std::ssize(model.support_rows);
      model.support_rows.push_back(row);
      ++count;
    }
  }
  const std::vector<Index> starts = class_starts(model);
  model.coefficients = Matrix<double>(starts.back(), std::ssize(classes.labels) - 1);
  for (const SvmPair& pair : result.pairs) {
    const auto enter = [&](const std::vector<double>& alpha, Matrix<double>& to) {
      for (std::size_t i = 0; i < alpha.size(); ++i) {
        const Index place = places[pair.rows[i]];
        const bool is_first = place < starts[pair.first + 1];
        to(place, is_first ? pair.second - 1 : pair.first) = is_first ? alpha[i] : -alpha[i];
      }
    };
    if (!pair.alpha_tails.empty() && model.coefficient_tails.rows() == 0) {
      model.coefficient_tails = Matrix<double>(starts.back(), model.coefficients.columns());
    }
    enter(pair.alpha, model.coefficients);
    enter(pair.alpha_tails, model.coefficient_tails);
  }
  const bool precomputed = model.kernel.type == KernelType::precomputed;
  model.support_vectors =
      pick_rows(context, rows, precomputed ? std::span<const Index>() : model.support_rows);
}

}  // namespace

Samples pick_rows(const Context& context, SamplesView rows, std::span<const Index> picks) {
  if (rows.is_sparse()) {
    SparseMatrix picked = {.columns = rows.columns()};
    const SparseView& from = rows.sparse();
    for (const Index row : picks) {
      const Index begin = from.offsets[row];
      const Index end = from.offsets[row + 1];
      picked.indices.insert(picked.indices.end(), from.indices.begin() + begin,
                            from.indices.begin() + end);
      picked.values.insert(picked.values.end(), from.values.begin() + begin,
                           from.values.begin() + end);
      picked.offsets.push_back(std::ssize(picked.values));
    }
    return picked;
  }
  return rows.dense().visit([&]<class T>(MatrixView<const T> cells) -> Samples {
    Matrix<T> picked(std::ssize(picks), cells.columns);
    parallel_for(context, picked.rows(), 1 + (1 << 18) / cells.columns, [&](const Chunk& chunk) {
      for (Index i = chunk.begin; i < chunk.end; ++i) {
        for (Index j = 0; j < cells.columns; ++j) picked(i, j) = cells(picks[i], j);
      }
    });
    return picked;
  });
}

Matrix<double> linear_weights(const Context& context, const SvmModel& model) {
  const SamplesView vectors = model.support_vectors;
  const std::vector<Index> starts = class_starts(model);
  context.require_memory(Memory::host, 8.0 * std::ssize(model.biases) * vectors.columns(),
                         "the weights of the linear model");
  Matrix<double> w(std::ssize(model.biases), vectors.columns());
  std::vector<Extended> sums(vectors.columns());
  for_each_pair(static_cast<int>(model.classes.size()), [&](Index pair, int first, int second) {
    std::ranges::fill(sums, Extended{});
    Extended total = {};
    double size = 0;
    std::pair<double, Index> heaviest;
    const auto add = [&](Index s, Extended weight) {
      vectors.for_each_cell(s, [&](Index j, double cell) {
        if (cell != 0) sums[j] = sums[j] + weight * extend(cell);
      });
    };
    for_each_term(model, starts, first, second, [&](Index s, Extended weight) {
      total = total + weight;
      size += std::abs(weight.high);
      heaviest = std::max(heaviest, {std::abs(weight.high), s});
      add(s, weight);
    });
    // A trained total is 0 but for rounding, which a far offset would magnify.
    if (std::abs(total.high) < 1e-10 * size) add(heaviest.second, -total);
    for (Index j = 0; j < w.columns(); ++j) w(pair, j) = sums[j].high;
  });
  return w;
}

}  // namespace svm

SvmResult svm_train(const Context& context, const SvmInput& input, const SvmOptions& options) {
  using namespace svm;
  Run run(context);
  check(input, options);
  const Classes classes =
      find_classes(on_host(run, input.labels), on_host(run, input.weights), options);
  const Index class_count = std::ssize(classes.labels);
  context.require_memory(Memory::host,
                         300.0 * count_pairs(class_count) + 24.0 * class_count * input.rows.rows(),
                         message("a model of ", class_count, " classes"));

  SvmResult result;
  std::vector<Index> sizes;
  double squares = 0;
  for_each_pair(static_cast<int>(class_count), [&](Index, int first, int second) {
    result.pairs.push_back({first, second, {}, {}});
    sizes.push_back(std::ssize(classes.members[first]) + std::ssize(classes.members[second]));
    squares += static_cast<double>(sizes.back()) * sizes.back();
  });
  // A third of the rows become support vectors, and a dual takes a step or two for each row.
  place(run, input.rows, squares / 3, 2.0 * std::ranges::max(sizes), input.rows.memory());
  Samples spare;
  const SamplesView rows = on_host(run, input.rows, spare);
  if (options.kernel.type == KernelType::precomputed) require_symmetric(rows);
  const Frame frame(context, options.kernel, rows);

  SvmModel& model = result.model;
  model.kernel = frame.kernel;
  model.classes = classes.labels;
  model.biases.resize(sizes.size());
  result.stopped =
      solve_duals(run, frame, rows, options,
                  {.sizes = sizes,
                   .make = [&](Index i) { return make_problem(classes, result.pairs[i]); },
                   .accept =
                       [&](Index i, const Problem& problem, Encoding encoding) {
                         model.biases[i] = record(problem, encoding, result.pairs[i]);
                       },
                   .name =
                       [&](Index i) {
                         return message("classes ", classes.labels[result.pairs[i].first], " and ",
                                        classes.labels[result.pairs[i].second]);
                       }});
  gather_support(context, rows, classes, result);
  for (const SvmPair& pair : result.pairs) {
    result.objective += pair.objective;
    result.gap = std::max(result.gap, pair.gap);
    result.iterations += pair.iterations;
  }
  if (model.kernel.type == KernelType::linear) {
    result.w = linear_weights(context, model);
    for (Index pair = 0; pair < result.w.rows(); ++pair) {  // The duals saw centered rows.
      model.biases[pair] -=
          std::inner_product(frame.center.begin(), frame.center.end(), &result.w(pair, 0), 0.0);
    }
  }
  result.report = run.report();
  return result;
}

}  // namespace reckon
