// The SVM's definitions in plain loops, and seeded data, for the tests to hold the library to.
#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "reckon/reckon.hpp"

namespace reckon::test {

struct Labeled {
  Matrix<double> rows;
  std::vector<double> labels;
};

/// Overlapping boxes, with `fill` of the cells not 0.
inline Labeled boxes(Index count, Index features, int classes, std::uint64_t seed,
                     double fill = 1) {
  Labeled data = {Matrix<double>(count, features), std::vector<double>(count)};
  RandomStream random(seed, 0);
  for (Index i = 0; i < count; ++i) {
    const Index label = i < classes ? i : random.below(classes);
    data.labels[i] = static_cast<double>(label);
    for (Index j = 0; j < features; ++j) {
      if (random.uniform() < fill)
        data.rows(i, j) = random.uniform() + (j % classes == label ? 0.4 : 0);
    }
  }
  return data;
}

template <class Function>
Matrix<double> mapped(Matrix<double> rows, const Function& function) {
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index j = 0; j < rows.columns(); ++j) rows(i, j) = function(rows(i, j), i, j);
  }
  return rows;
}

inline SparseMatrix sparse_copy(const Matrix<double>& rows) {
  SparseMatrix sparse = {.columns = rows.columns()};
  for (Index i = 0; i < rows.rows(); ++i) {
    for (std::int32_t j = 0; j < rows.columns(); ++j) {
      if (rows(i, j) == 0) continue;
      sparse.indices.push_back(j);
      sparse.values.push_back(rows(i, j));
    }
    sparse.offsets.push_back(std::ssize(sparse.values));
  }
  return sparse;
}

inline double plain_kernel(const Kernel& kernel, const Matrix<double>& a, Index i,
                           const Matrix<double>& b, Index k) {
  const double* x = &a(i, 0);
  const double* z = &b(k, 0);
  double dot = 0;
  double distance = 0;
  for (Index j = 0, columns = a.columns(); j < columns; ++j) {
    dot += x[j] * z[j];
    distance += (x[j] - z[j]) * (x[j] - z[j]);
  }
  const double gamma = kernel.gamma.value_or(0);
  switch (kernel.type) {
    case KernelType::polynomial:
      return std::pow(gamma * dot + kernel.coef0, kernel.degree);
    case KernelType::rbf:
      return std::exp(-gamma * distance);
    case KernelType::sigmoid:
      return std::tanh(gamma * dot + kernel.coef0);
    default:
      return dot;
  }
}

/// Without the bias.
inline double plain_sum(const Labeled& data, const SvmResult& result, const SvmPair& pair,
                        const Matrix<double>& queries, Index query) {
  double sum = 0;
  for (std::size_t s = 0; s < pair.rows.size(); ++s) {
    const double sign = data.labels[pair.rows[s]] == result.model.classes[pair.first] ? 1 : -1;
    sum += sign * pair.alpha[s] *
           plain_kernel(result.model.kernel, data.rows, pair.rows[s], queries, query);
  }
  return sum;
}

/// The KKT conditions prove a solution optimal, whoever found it.
inline void expect_optimal(const Labeled& data, const SvmOptions& options,
                           const SvmResult& result) {
  EXPECT_EQ(result.stopped, StopReason::converged);
  EXPECT_LT(result.gap, options.tolerance);
  for (const SvmPair& pair : result.pairs) {
    std::vector<double> alpha(data.labels.size());
    for (std::size_t s = 0; s < pair.rows.size(); ++s) alpha[pair.rows[s]] = pair.alpha[s];
    double highest = -HUGE_VAL;
    double lowest = HUGE_VAL;
    double balance = 0;
    double objective = 0;
    for (Index i = 0; i < data.rows.rows(); ++i) {
      const int y = int{data.labels[i] == result.model.classes[pair.first]} -
                    int{data.labels[i] == result.model.classes[pair.second]};
      ASSERT_TRUE(alpha[i] >= 0 && alpha[i] <= (y == 0 ? 0 : options.c)) << "row " << i;
      if (y == 0) continue;
      const double sum = plain_sum(data, result, pair, data.rows, i);
      if (y > 0 ? alpha[i] < options.c : alpha[i] > 0) highest = std::max(highest, y - sum);
      if (y > 0 ? alpha[i] > 0 : alpha[i] < options.c) lowest = std::min(lowest, y - sum);
      balance += y * alpha[i];
      objective += alpha[i] * (y * sum / 2 - 1);
    }
    EXPECT_LT(highest - lowest, 2 * options.tolerance);
    EXPECT_NEAR(balance, 0, 1e-9 * std::abs(objective));
    EXPECT_NEAR(pair.objective, objective, 1e-4 * std::abs(objective));
  }
}

#ifdef __SIZEOF_FLOAT128__
using Quad = __float128;
#else
using Quad = long double;  // As wide on 64-bit Arm.
#endif

/// The decision values of two classes, for a linear or polynomial kernel, in 113 bits.
inline std::vector<double> precise_decisions(const Labeled& data, const SvmResult& result) {
  const Kernel& kernel = result.model.kernel;
  const SvmPair& pair = result.pairs.at(0);
  const Index columns = data.rows.columns();
  std::vector<Quad> sums(data.labels.size(), result.model.biases[0]);
  std::vector<Quad> w(columns);
  for (std::size_t s = 0; s < pair.rows.size(); ++s) {
    Quad beta = Quad{pair.alpha[s]} + (pair.alpha_tails.empty() ? 0 : pair.alpha_tails[s]);
    if (data.labels[pair.rows[s]] != result.model.classes[0]) beta = -beta;
    const double* x = &data.rows(pair.rows[s], 0);
    for (Index j = 0; j < columns; ++j) w[j] += beta * x[j];
    for (Index i = 0; kernel.type == KernelType::polynomial && i < data.rows.rows(); ++i) {
      Quad dot = 0;
      for (Index j = 0; j < columns; ++j) dot += Quad{x[j]} * data.rows(i, j);
      Quad term = beta;
      for (int k = 0; k < kernel.degree; ++k) term *= kernel.gamma.value_or(0) * dot + kernel.coef0;
      sums[i] += term;
    }
  }
  for (Index i = 0; kernel.type == KernelType::linear && i < data.rows.rows(); ++i) {
    for (Index j = 0; j < columns; ++j) sums[i] += w[j] * data.rows(i, j);
  }
  return {sums.begin(), sums.end()};
}

/// The KKT conditions of two classes, given the decision values of the training rows.
inline void expect_margins(const Labeled& data, const SvmOptions& options, const SvmResult& result,
                           const std::vector<double>& decisions) {
  EXPECT_EQ(result.stopped, StopReason::converged);
  const SvmPair& pair = result.pairs.at(0);
  std::vector<double> alpha(data.labels.size());
  for (std::size_t s = 0; s < pair.rows.size(); ++s) alpha[pair.rows[s]] = pair.alpha[s];
  double balance = 0;
  double objective = 0;
  for (std::size_t i = 0; i < alpha.size(); ++i) {
    const double y = data.labels[i] == result.model.classes[0] ? 1 : -1;
    const double excess = y * decisions[i] - 1;
    ASSERT_TRUE(alpha[i] >= 0 && alpha[i] <= options.c) << "row " << i;
    ASSERT_TRUE(alpha[i] == 0 || excess < 2 * options.tolerance) << "row " << i;
    ASSERT_TRUE(alpha[i] == options.c || excess > -2 * options.tolerance) << "row " << i;
    balance += y * alpha[i];
    objective += alpha[i] * (excess - 1) / 2;
  }
  EXPECT_NEAR(balance, 0, 1e-9 * std::abs(objective));
  EXPECT_NEAR(pair.objective, objective, 1e-4 * std::abs(objective));
}

}  // namespace reckon::test
