#include "datasets/networks.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/core/random.hpp"

namespace reckon::datasets {
namespace {

int pick(std::span<const double> row, double fraction) {
  int state = 0;
  for (int next = 0; next < std::ssize(row) && fraction >= 0; ++next) {
    if (row[next] > 0) state = next;
    fraction -= row[next];
  }
  return state;
}

}  // namespace

BayesNet generate(const Context& context, const RandomNetwork& shape, std::uint64_t seed) {
  if (shape.variables < 1 || shape.states < 2 || shape.parents < 1 || shape.window < 1 ||
      !(shape.zeros >= 0 && shape.zeros <= 1)) {
    throw InvalidInput(
        "a network needs a variable, 2 states, a parent, a window of 1 or more, and zeros from 0 "
        "to 1");
  }
  const double cells =
      std::pow((shape.states + 2) / 2.0, std::min(shape.parents, shape.window) + 1);
  context.require_memory(Memory::host, shape.variables * (8 * cells + 400), "the network");
  BayesNetBuilder builder("random", RowSums::counts);
  for (int variable = 0; variable < shape.variables; ++variable) {
    RandomStream random(seed, variable);
    Names states(2 + random.below(shape.states - 1));
    for (std::size_t i = 0; i < states.size(); ++i) states[i] = 's' + std::to_string(i);
    const Index width = std::ssize(states);
    builder.add_variable({'v' + std::to_string(variable), std::move(states)});

    const int window = std::min(shape.window, variable);
    const Index count = std::min<Index>(1 + random.below(shape.parents), window);
    std::vector<int> parents;
    while (std::ssize(parents) < count) {
      const int parent = variable - 1 - static_cast<int>(random.below(window));
      if (std::ranges::count(parents, parent) == 0) parents.push_back(parent);
    }
    // Exponential entries make each row uniform over all distributions.
    std::vector<double> rows(builder.table_cells(variable, parents));
    for (Index first = 0; first < std::ssize(rows); first += width) {
      const Index spared = random.below(width);
      for (Index i = 0; i < width; ++i) {
        const bool zero = random.uniform() < shape.zeros && i != spared;
        rows[first + i] = zero ? 0 : 0.01 - std::log1p(-random.uniform());
      }
    }
    builder.set_table(variable, std::move(parents), std::move(rows));
  }
  return builder.build();
}

Evidence random_evidence(const BayesNet& net, int count, std::uint64_t seed) {
  if (count < 0 || count > net.size()) {
    throw InvalidInput(message("cannot observe ", count, " of ", net.size(), " variables"));
  }
  // Drawn here, since the library's samples differ between instruction sets.
  RandomStream random(seed, UINT64_MAX);
  Evidence evidence(net.size());
  for (const int variable : net.order()) {
    std::size_t row = 0;
    for (const int parent : net.parents(variable)) {
      row = row * net.variable(parent).size() + evidence[parent].state;
    }
    const std::size_t width = net.variable(variable).size();
    evidence[variable] = {variable,
                          pick(net.table(variable).subspan(row * width, width), random.uniform())};
  }
  for (int i = 0; i < count; ++i)
    std::swap(evidence[i], evidence[i + random.below(net.size() - i)]);
  evidence.resize(count);
  return evidence;
}

}  // namespace reckon::datasets
