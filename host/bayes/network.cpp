#include "host/bayes/network.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon {

int Variable::state(std::string_view state_name) const {
  const auto found = std::ranges::find(states, state_name);
  if (found != states.end()) return static_cast<int>(found - states.begin());
  throw InvalidInput(message("'", name, "' has no state '", state_name, "'; its states are ",
                             bayes::list_names(states)));
}

namespace bayes {

std::string list_names(const Names& names) {
  constexpr std::size_t kShown = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), kShown); ++i) {
    text.append(i == 0 ? "" : ", ").append(names[i]);
  }
  return names.size() > kShown ? message(text, " and ", names.size() - kShown, " more") : text;
}

void check_variable(const Variable& variable) {
  const auto refuse = [&](const auto&... cause) {
    throw InvalidInput(message("the variable '", variable.name, "' ", cause...));
  };
  if (variable.name.empty()) throw InvalidInput("a variable has no name");
  if (variable.states.empty()) refuse("has no states");
  std::vector<std::string_view> sorted(variable.states.begin(), variable.states.end());
  std::ranges::sort(sorted);
  if (sorted.front().empty()) refuse("has a state with no name");
  const auto twice = std::ranges::adjacent_find(sorted);
  if (twice != sorted.end()) refuse("has the state '", *twice, "' twice");
}

const Node& Network::at(int variable) const {
  if (variable >= 0 && variable < size()) return nodes[variable];
  throw InvalidInput(message("there is no variable ", variable, "; the network has ", size()));
}

int Network::find(std::string_view variable_name) const {
  const auto found = numbers.find(std::string(variable_name));
  if (found != numbers.end()) return found->second;
  Names names;
  for (const Node& node : nodes) names.push_back(node.variable.name);
  throw InvalidInput(message("there is no variable '", variable_name, "'",
                             names.empty() ? "" : "; there are ", list_names(names)));
}

void Network::require_state(int variable, int state) const {
  const Variable& named = at(variable).variable;
  if (state >= 0 && state < named.size()) return;
  throw InvalidInput(message("'", named.name, "' has no state ", state, "; it has ", named.size()));
}

std::vector<std::int32_t> Network::states_of(const Evidence& evidence) const {
  std::vector<std::int32_t> states(nodes.size(), kUnobserved);
  for (const auto [variable, state] : evidence) {
    require_state(variable, state);
    if (states[variable] != kUnobserved && states[variable] != state) {
      const Variable& named = nodes[variable].variable;
      throw InvalidInput(message("'", named.name, "' is given both as '",
                                 named.states[states[variable]], "' and as '", named.states[state],
                                 "'"));
    }
    states[variable] = state;
  }
  return states;
}

std::vector<char> Network::with_ancestors(std::vector<int> variables) const {
  std::vector<char> flags(nodes.size());
  while (!variables.empty()) {
    const int variable = variables.back();
    variables.pop_back();
    const Node& node = at(variable);
    if (std::exchange(flags[variable], 1)) continue;
    variables.insert(variables.end(), node.parents().begin(), node.parents().end());
  }
  return flags;
}

}  // namespace bayes

const std::string& BayesNet::name() const { return network_->name; }
int BayesNet::size() const { return network_->size(); }
const Variable& BayesNet::variable(int variable) const { return network_->at(variable).variable; }
int BayesNet::find(std::string_view variable_name) const { return network_->find(variable_name); }
std::span<const int> BayesNet::order() const { return network_->order; }
std::span<const double> BayesNet::table(int variable) const { return network_->at(variable).table; }
bool BayesNet::normalized() const { return network_->unnormalized.empty(); }

std::span<const int> BayesNet::parents(int variable) const {
  return network_->at(variable).parents();
}

std::span<const int> BayesNet::children(int variable) const {
  return network_->at(variable).children;
}

std::vector<int> BayesNet::find_all(const Names& variable_names) const {
  std::vector<int> found;
  for (const std::string& each : variable_names) found.push_back(find(each));
  return found;
}

Evidence BayesNet::observe(const NamedStates& assignment) const {
  Evidence evidence;
  for (const NamedState& named : assignment) {
    const int found = find(named.variable);
    evidence.push_back({found, variable(found).state(named.state)});
  }
  return evidence;
}

Factor BayesNet::factor(int variable) const {
  const bayes::Node& node = network_->at(variable);
  std::vector<Variable> scope;
  scope.reserve(node.family.size());
  for (const int member : node.family) scope.push_back(network_->nodes[member].variable);
  return {std::move(scope), node.table};
}

double BayesNet::joint_probability(const Evidence& states) const {
  return std::exp(log_joint_probability(states));
}

double BayesNet::log_joint_probability(const Evidence& states) const {
  const std::vector<std::int32_t> state_of = network_->states_of(states);
  double sum = 0;
  for (const int each : order()) {
    if (state_of[each] == kUnobserved) {
      throw InvalidInput(message("no state is given for '", variable(each).name, "'"));
    }
    sum += std::log(network_->entry(each, state_of));
  }
  return sum;
}

std::vector<int> BayesNet::markov_blanket(int variable) const {
  std::vector<int> blanket = network_->at(variable).family;
  for (const int child : children(variable)) {
    const std::vector<int>& family = network_->nodes[child].family;
    blanket.insert(blanket.end(), family.begin(), family.end());
  }
  std::erase(blanket, variable);
  std::ranges::sort(blanket);
  blanket.erase(std::ranges::unique(blanket).begin(), blanket.end());
  return blanket;
}

// Shachter's Bayes ball. Each variable sends it up at most once, and down at most once.
bool BayesNet::d_separated(const std::vector<int>& x, const std::vector<int>& y,
                           const std::vector<int>& given) const {
  enum Mark { observed = 1, goal = 2, sent_up = 4, sent_down = 8 };
  std::vector<int> marks(size());
  const auto marks_of = [&](int each) -> int& {
    network_->at(each);
    return marks[each];
  };
  for (const int each : given) marks_of(each) |= observed;
  for (const int each : y) marks_of(each) |= goal;

  struct Ball {
    int variable;
    bool from_child;
  };
  std::vector<Ball> balls;
  for (const int each : x) {
    if ((marks_of(each) & observed) == 0) balls.push_back({each, true});
  }
  while (!balls.empty()) {
    const Ball ball = balls.back();
    balls.pop_back();
    int& mark = marks[ball.variable];
    const bool open = (mark & observed) == 0;
    if (open && (mark & goal) != 0) return false;
    if (open == ball.from_child && (mark & sent_up) == 0) {
      mark |= sent_up;
      for (const int parent : parents(ball.variable)) balls.push_back({parent, true});
    }
    if (open && (mark & sent_down) == 0) {
      mark |= sent_down;
      for (const int child : children(ball.variable)) balls.push_back({child, false});
    }
  }
  return true;
}

}  // namespace reckon
