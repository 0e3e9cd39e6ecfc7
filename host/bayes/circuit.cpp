#include "host/bayes/circuit.hpp"

#include <algorithm>
#include <limits>

namespace reckon::bayes {
namespace {

constexpr int kNone = -1;
constexpr int kOne = Circuit::kOne;
// Past this many tables in a bucket, trying every pair costs more than it saves.
constexpr std::size_t kMostForPairing = 8;

// Calls `visit(rank, tables)` for each rank in either list, with the number of lists that have it.
template <class Visit>
void for_each_rank(std::span<const int> a, std::span<const int> b, const Visit& visit) {
  std::size_t i = 0;
  std::size_t j = 0;
  while (i < a.size() || j < b.size()) {
    const bool in_a = j == b.size() || (i < a.size() && a[i] <= b[j]);
    const bool in_b = i == a.size() || (j < b.size() && b[j] <= a[i]);
    visit(in_a ? a[i] : b[j], int{in_a} + int{in_b});
    i += in_a;
    j += in_b;
  }
}

class Compiler {
 public:
  Compiler(const Network& network, const std::vector<Role>& roles, const Ordering& ordering)
      : network_(network),
        summed_(static_cast<int>(ordering.variables.size())),
        rank_of_(roles.size(), kNone),
        bucket_tops_(summed_ + 1, kNone) {
    circuit_.variable_of = ordering.variables;
    std::size_t tables = 0;
    for (int variable = 0; variable < network.size(); ++variable) {
      if (roles[variable] == Role::kept) circuit_.variable_of.push_back(variable);
      tables += roles[variable] != Role::absent;
    }
    for (const int variable : circuit_.variable_of) {
      rank_of_[variable] = static_cast<int>(sizes_.size());
      sizes_.push_back(network.sizes[variable]);
    }
    holders_.resize(sizes_.size());
    circuit_.leaves.reserve(tables);
    circuit_.tensors.reserve(5 * tables);
    circuit_.steps.reserve(4 * tables);
    circuit_.ranks.reserve(8 * tables);
    links_.reserve(5 * tables);
    add_tensor();
    for (int variable = 0; variable < network.size(); ++variable) {
      if (roles[variable] != Role::absent) add_leaf(variable);
    }
  }

  Circuit compile(const CircuitOptions& options) {
    for (int rank = 0; rank < summed_; ++rank) {
      if (bucket_tops_[rank] != kNone) file(multiply_bucket(rank));
    }
    if (bucket_tops_[summed_] != kNone) {
      circuit_.joint = multiply_bucket(summed_);
      scope_.clear();
      circuit_.roots.push_back(add_step(add_tensor(), circuit_.joint, kOne));
    }
    circuit_.forward_steps = std::ssize(circuit_.steps);
    if (!options.marginals.empty()) add_backward_steps(options.marginals);
    lay_out(circuit_, sizes_, options.keep_all);
    return std::move(circuit_);
  }

 private:
  struct Links {
    int next_in_bucket = kNone;
    int consumer = kNone;  // A step.
    int derivative = kNone;
    bool needs_derivative = false;
  };

  std::span<const int> scope(int tensor) const {
    return circuit_.tensors[tensor].scope.of(circuit_.ranks);
  }
  Index cells(int tensor) const { return circuit_.tensors[tensor].cells; }

  double product_cells(int a, int b) const {
    double count = 1;
    for_each_rank(scope(a), scope(b), [&](int rank, int) { count *= sizes_[rank]; });
    return count;
  }

  // Over scope_.
  int add_tensor() {
    const Slice place = {std::ssize(circuit_.ranks), static_cast<int>(scope_.size())};
    circuit_.ranks.insert(circuit_.ranks.end(), scope_.begin(), scope_.end());
    const double count = std::min<double>(count_cells(scope_, sizes_), kMostArenaCells);
    return add_tensor({place, static_cast<Index>(count)});
  }

  int add_tensor(Tensor tensor) {
    circuit_.tensors.push_back(tensor);
    links_.emplace_back();
    return static_cast<int>(links_.size()) - 1;
  }

  int add_step(int out, int a, int b) {
    circuit_.steps.push_back({out, a, b});
    return out;
  }

  void add_leaf(int variable) {
    const std::vector<int>& family = network_.nodes[variable].family;
    Leaf leaf = {0, variable, {std::ssize(circuit_.axes)}, {std::ssize(circuit_.observed)}};
    scope_.clear();
    for (const int member : family) {
      if (rank_of_[member] != kNone) {
        scope_.push_back(rank_of_[member]);
      } else if (network_.sizes[member] > 1) {
        circuit_.observed.push_back({member, stride_in(family, member, network_.sizes)});
        ++leaf.observed.count;
      }
    }
    std::ranges::sort(scope_);
    for (const int rank : scope_) {
      const int member = circuit_.variable_of[rank];
      circuit_.axes.push_back({sizes_[rank], stride_in(family, member, network_.sizes)});
      ++leaf.axes.count;
      ++holders_[rank];
    }
    leaf.state_stride = stride_in(scope_, rank_of_[variable], sizes_);
    leaf.tensor = add_tensor();
    circuit_.leaves.push_back(leaf);
    file(leaf.tensor);
  }

  // Puts a tensor in the bucket of its first variable. The kept variables share the last bucket.
  void file(int tensor) {
    if (scope(tensor).empty()) return circuit_.roots.push_back(tensor);
    int& top = bucket_tops_[std::min(scope(tensor).front(), summed_)];
    links_[tensor].next_in_bucket = std::exchange(top, tensor);
  }

  // A variable is summed out as soon as no other table holds it.
  int multiply(int a, int b) {
    scope_.clear();
    for_each_rank(scope(a), scope(b), [&](int rank, int tables) {
      holders_[rank] -= tables;
      if (holders_[rank] == 0 && rank < summed_) return;
      ++holders_[rank];
      scope_.push_back(rank);
    });
    links_[a].consumer = links_[b].consumer = static_cast<int>(circuit_.steps.size());
    return add_step(add_tensor(), a, b);
  }

  int multiply_bucket(int rank) {
    bucket_.clear();
    for (int each = bucket_tops_[rank]; each != kNone; each = links_[each].next_in_bucket) {
      bucket_.push_back(each);
    }
    if (bucket_.size() == 1) return multiply(bucket_.front(), kOne);
    if (bucket_.size() > kMostForPairing) {
      std::ranges::stable_sort(bucket_, [&](int a, int b) { return cells(a) > cells(b); });
    }
    while (bucket_.size() > 1) {
      if (bucket_.size() > 2) move_best_pair_last();
      const int last = bucket_.back();
      bucket_.pop_back();
      bucket_.back() = multiply(bucket_.back(), last);
    }
    return bucket_.front();
  }

  void move_best_pair_last() {
    const std::size_t count = bucket_.size();
    std::pair<std::size_t, std::size_t> best = {count - 2, count - 1};
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t i = count - std::min(count, kMostForPairing); i < count; ++i) {
      for (std::size_t j = i + 1; j < count; ++j) {
        const double product = product_cells(bucket_[i], bucket_[j]);
        if (product >= least) continue;
        least = product;
        best = {i, j};
      }
    }
    std::swap(bucket_[best.second], bucket_[count - 1]);
    std::swap(bucket_[best.first], bucket_[count - 2]);
  }

  // For each rank, the tensor from which its posterior is cheapest to take. A product's derivative
  // is mostly needed anyway, and a leaf's is not.
  std::vector<int> cheapest_holders() const {
    std::vector<int> best(sizes_.size(), kNone);
    std::vector<double> least(sizes_.size(), std::numeric_limits<double>::infinity());
    for (int tensor = 1; tensor < std::ssize(links_); ++tensor) {
      if (scope(tensor).empty()) continue;
      const Step& step = circuit_.steps[links_[tensor].consumer];
      const bool is_leaf = tensor <= std::ssize(circuit_.leaves);
      const double cost = cells(tensor) + (is_leaf ? product_cells(step.a, step.b) : 0);
      for (const int rank : scope(tensor)) {
        if (cost >= least[rank]) continue;
        least[rank] = cost;
        best[rank] = tensor;
      }
    }
    return best;
  }

  void add_backward_steps(std::span<const int> marginals) {
    const std::vector<int> holder = cheapest_holders();
    std::vector<char> wanted(sizes_.size());
    for (const int variable : marginals) {
      wanted[rank_of_[variable]] = 1;
      for (int tensor = holder[rank_of_[variable]];
           !std::exchange(links_[tensor].needs_derivative, true) && !scope(tensor).empty();) {
        tensor = circuit_.steps[links_[tensor].consumer].out;
      }
    }
    for (const int root : circuit_.roots) links_[root].derivative = kOne;
    for (Index i = circuit_.forward_steps - 1; i >= 0; --i) {
      const Step step = circuit_.steps[i];
      for (const auto& [tensor, other] : {std::pair(step.a, step.b), std::pair(step.b, step.a)}) {
        if (!links_[tensor].needs_derivative) continue;
        const int derivative =
            add_step(add_tensor(circuit_.tensors[tensor]), links_[step.out].derivative, other);
        links_[tensor].derivative = derivative;
        for (std::size_t axis = 0; axis < scope(tensor).size(); ++axis) {
          const int rank = scope(tensor)[axis];
          if (!wanted[rank] || holder[rank] != tensor) continue;
          scope_.assign(1, rank);
          circuit_.outputs.push_back(
              {circuit_.variable_of[rank], add_step(add_tensor(), tensor, derivative)});
        }
      }
    }
  }

  const Network& network_;
  int summed_;  // The ranks below this are summed out.
  std::vector<int> rank_of_;
  std::vector<int> sizes_;    // Of each rank.
  std::vector<int> holders_;  // How many tables that wait to be multiplied hold each rank.
  std::vector<int> bucket_tops_;
  std::vector<Links> links_;  // Of each tensor.
  std::vector<int> scope_;
  std::vector<int> bucket_;
  Circuit circuit_;
};

}  // namespace

Circuit compile_circuit(const Network& network, const std::vector<Role>& roles,
                        const Ordering& ordering, const CircuitOptions& options) {
  return Compiler(network, roles, ordering).compile(options);
}

}  // namespace reckon::bayes
