// Newton steps on the free rows of a dual, between a backend's steps.
#include <algorithm>
#include <cmath>

#include "host/learn/svm.hpp"
#include "host/learn/svm_active_set.hpp"
#include "host/learn/svm_exact_rows.hpp"

namespace reckon::svm {

void take_newton_steps(const Context& context, const Frame& frame, SamplesView rows,
                       Problem& problem) {
  constexpr Index kMostRows = 256;  // The work grows with the cube of this.
  constexpr double kRidge = 1e-12;
  std::vector<Row> members = count_rows(problem.size());
  std::erase_if(members, [&](Row i) {
    return problem.beta[i] == problem.lower[i] || problem.beta[i] == problem.upper[i];
  });
  if (std::ssize(members) > kMostRows) {  // Those farthest from optimal.
    const double bias = summarize(problem).bias;
    std::ranges::stable_sort(members, std::greater(),
                             [&](Row i) { return std::abs(problem.residual[i] - bias); });
    members.resize(kMostRows);
  }
  const Index count = std::ssize(members);
  if (count < 2) return;

  ExactRows exact(context, frame, rows, problem, members);
  std::vector<std::vector<Extended>> kernel(count, std::vector<Extended>(count));
  exact.visit(members, [&](Index s, Index t, double value) { kernel[s][t] = extend(value); });
  ActiveBlock block = {.members = members,
                       .kernel_row = [&](Index s, auto& row) { row = std::move(kernel[s]); },
                       .ridge = kRidge};
  for (Index s = 0; s < count; ++s) {
    block.beta.push_back(extend(problem.beta[members[s]]));
    block.residual.push_back(extend(problem.residual[members[s]]));
    block.largest_diagonal = std::max(block.largest_diagonal, kernel[s][s].high);
  }
  solve_active_set(context, problem, block, kInfinity);  // No row comes back from a bound.
  std::vector<double> changes(count);
  for (Index s = 0; s < count; ++s) {
    changes[s] = block.beta[s].high - problem.beta[members[s]];
    problem.beta[members[s]] = block.beta[s].high;
  }
  exact.visit(count_rows(problem.size()),
              [&](Index s, Index t, double value) { problem.residual[t] -= changes[s] * value; });
}

}  // namespace reckon::svm
