// K-means by the definitions, with no filter and nothing kept between passes.
#pragma once

#include <cmath>
#include <vector>

#include "reckon/reckon.hpp"

namespace reckon::test {

template <class To, class From>
Matrix<To> converted(const Matrix<From>& from) {
  return {from.rows(), from.columns(), {from.cells().begin(), from.cells().end()}};
}

template <class T>
Matrix<double> rows_of(const Matrix<T>& points, const std::vector<Index>& rows) {
  Matrix<double> chosen(std::ssize(rows), points.columns());
  for (Index i = 0; i < chosen.rows(); ++i) {
    std::copy_n(&points(rows[i], 0), points.columns(), &chosen(i, 0));
  }
  return chosen;
}

/// These loops are the tests' own cost, so they are compiled apart, with optimization.
Assignment assign_by_brute_force(const Matrix<double>& centroids, const Matrix<double>& points);

/// Plain Lloyd, in which an empty cluster stays where it is. `sizes` is left empty if one ever is.
KMeansResult lloyd_by_brute_force(const Matrix<double>& points, Matrix<double> centroids,
                                  int max_iterations, const std::vector<double>& weights = {});

/// Greedy k-means++, from the random numbers that the library draws for `seed`.
Matrix<double> seed_by_brute_force(const Matrix<double>& points, int clusters, std::uint64_t seed);

/// Data on which low precision goes wrong in different ways.
enum class Terrain {
  noise,
  blobs,
  far_apart_groups,
  offset,
  uneven_scales,
  outliers,
  lattice,
  tiny,
  huge
};
inline constexpr int kTerrains = 9;
Matrix<double> random_points(Terrain terrain, Index rows, Index columns, std::uint64_t seed);

}  // namespace reckon::test
