// Solves a two-state MDP, and clusters the table that is named on the command line.
#include <iostream>
#include <reckon/io.hpp>
#include <reckon/reckon.hpp>

int main(int argc, char** argv) try {
  const reckon::Context context;  // All threads, and a GPU when that pays.

  // state, action, next state, probability, reward
  const std::vector<reckon::Transition> transitions = {
      {0, 0, 1, 0.8, 5}, {0, 0, 0, 0.2, 1}, {1, 0, 1, 1, 1}};
  const auto mdp = reckon::Mdp::from_transitions(context, transitions);
  const auto solution = reckon::solve_mdp(context, mdp, {.discount = 0.9});
  std::cout << "V(0) = " << solution.values[0] << " within " << solution.error_bound << "\n";

  const auto table = reckon::io::read_table(context, argc > 1 ? argv[1] : "blobs.csv");
  const auto clusters = reckon::kmeans(context, table.rows(), {.clusters = 3});
  std::cout << "inertia " << clusters.inertia << " on " << to_string(clusters.report.backend)
            << "\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
