// Cassandra's format, read as the fully observable MDP. An entry may cover many cells with '*', and
// a later one replaces an earlier one, so entries are kept as written and replayed for each row.
#include <algorithm>
#include <numeric>
#include <ranges>
#include <unordered_map>

#include "host/io/cells.hpp"
#include "host/io/mdp_formats.hpp"
#include "host/io/names.hpp"

namespace reckon::io {
namespace {

constexpr std::int32_t kAll = -1;
constexpr std::int32_t kSameState = -2;

class Tokens {
 public:
  explicit Tokens(const Text& text) : text_(&text), rest_(text.chars()) { take(); }

  // Empty at the end.
  std::string_view peek() const { return next_; }

  std::string_view take() {
    taken_line_ = line_;
    while (!rest_.empty() && (is_space(rest_.front()) || rest_.front() == '#')) {
      if (is_padding(rest_.front())) {
        rest_.remove_prefix(1);
      } else {
        take_line(rest_);
        ++line_;
      }
    }
    const auto end =
        std::ranges::find_if(rest_, [](char c) { return is_space(c) || c == ':' || c == '#'; });
    const std::size_t size = rest_.starts_with(':') ? 1 : end - rest_.begin();
    const std::string_view taken = std::exchange(next_, rest_.substr(0, size));
    rest_.remove_prefix(size);
    return taken;
  }

  bool take_if(std::string_view word) {
    if (next_.size() != word.size() || lower_case(next_) != word) return false;
    take();
    return true;
  }

  // Whether a list goes on, which it does until the next statement.
  bool in_list() const {
    Tokens ahead = *this;
    if (ahead.take_if("start"))
      return ahead.peek() != ":" && !ahead.take_if("include") && !ahead.take_if("exclude");
    return !ahead.take().empty() && ahead.peek() != ":";
  }

  double number() {
    const std::string_view word = take();
    if (const std::optional<double> value = parse_number(word)) return *value;
    fail("a number is needed here, not ", word.empty() ? "the end of the file" : quote(word));
  }

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... cause) const {
    text_->fail(taken_line_, cause...);
  }

 private:
  static bool is_space(char c) { return is_padding(c) || is_line_end(c); }

  const Text* text_;
  std::string_view rest_;
  std::string_view next_;
  Index line_ = 1;
  Index taken_line_ = 1;
};

// The states, the actions or the observations.
struct Axis {
  std::string_view what;
  std::int32_t size = 0;
  NameIndex names = {};

  void declare(Tokens& tokens, Index most) {
    if (size > 0) tokens.fail("the ", what, "s are declared twice");
    std::vector<std::string_view> words;
    while (tokens.in_list()) words.push_back(tokens.take());
    const std::optional<Index> count = words.size() == 1 ? parse_digits(words[0]) : std::nullopt;
    if (count.value_or(std::ssize(words)) == 0) tokens.fail("there are no ", what, "s");
    if (count > most) tokens.fail(*count, " ", what, "s are too many for a file of this size");
    for (std::int32_t i = 0; !count && i < std::ssize(words); ++i) {
      if (names.add(words[i]) != i) tokens.fail("the ", what, " ", quote(words[i]), " is repeated");
    }
    size = static_cast<std::int32_t>(count.value_or(names.size()));
  }

  std::int32_t read(Tokens& tokens) const {
    const std::string_view word = tokens.take();
    if (word == "*") return kAll;
    if (const std::optional<std::int32_t> named = names.find(word)) return *named;
    const std::optional<Index> number = parse_digits(word);
    if (!number || *number >= size) tokens.fail("there is no ", what, " ", quote(word));
    return static_cast<std::int32_t>(*number);
  }
};

struct Cell {
  std::int32_t column;
  double value;
};

// What the file writes to the rows [action, state] of one of its tables.
class Writes {
 public:
  struct Write {
    Index order;
    std::int32_t column;  // The next state; in O, the observation.
    std::int32_t observation;
    double value;
  };

  void add(std::int32_t action, std::int32_t state, std::int32_t column, double value,
           std::int32_t observation = kAll) {
    rows_[key(action, state)].push_back({count_++, column, observation, value});
  }

  // In the file's order, from the last that covers the whole row.
  std::vector<Write> of(std::int32_t action, std::int32_t state) const {
    std::vector<Write> writes;
    for (const Index row :
         {key(action, state), key(action, kAll), key(kAll, state), key(kAll, kAll)}) {
      const auto found = rows_.find(row);
      if (found == rows_.end()) continue;
      const auto added = writes.insert(writes.end(), found->second.begin(), found->second.end());
      std::ranges::inplace_merge(writes, added,
                                 [](const Write& a, const Write& b) { return a.order < b.order; });
    }
    const auto last = std::ranges::find_if(std::views::reverse(writes), [](const Write& write) {
      return write.column == kAll && write.observation == kAll;
    });
    if (last != writes.rend()) writes.erase(writes.begin(), last.base() - 1);
    return writes;
  }

  // The cells that are not 0, by column.
  std::vector<Cell> distribution(std::int32_t action, std::int32_t state, std::int32_t size) const {
    std::vector<Cell> cells;
    for (const Write& write : of(action, state)) {
      if (write.column != kAll) {
        cells.push_back({write.column == kSameState ? state : write.column, write.value});
      } else if (write.value != 0) {
        for (std::int32_t column = 0; column < size; ++column)
          cells.push_back({column, write.value});
      }
    }
    std::ranges::stable_sort(cells,
                             [](const Cell& a, const Cell& b) { return a.column < b.column; });
    const auto latest =
        std::ranges::unique(std::views::reverse(cells),
                            [](const Cell& a, const Cell& b) { return a.column == b.column; });
    cells.erase(cells.begin(), latest.begin().base());
    std::erase_if(cells, [](const Cell& cell) { return cell.value == 0; });
    return cells;
  }

 private:
  static Index key(Index action, Index state) { return (action + 1) << 32 | (state + 1); }

  std::unordered_map<Index, std::vector<Write>> rows_;
  Index count_ = 0;
};

class CassandraModel {
 public:
  explicit CassandraModel(const Text& text)
      : context_(text.context()),
        tokens_(text),
        most_(std::min<Index>(most_numbers_for(std::ssize(text.chars())), INT32_MAX - 1)) {
    while (!tokens_.peek().empty()) read_statement();
    require_sizes();
    const double rows = static_cast<double>(states_.size) * actions_.size;
    const double cells = rows + std::min(spread_cells_, rows * states_.size);
    context_.require_memory(Memory::host, 22 * cells * (observed_ ? observations_.size : 1),
                            "the model in " + text.name());
    description.states = states_.size;
    description.state_names = states_.names.names();
    description.action_names = actions_.names.names();
    for (const Cell& cell : start_) description.labels["init"].push_back(cell.column);
  }

  void append(std::int32_t state, std::vector<Transition>& to) const {
    for (std::int32_t action = 0; action < actions_.size; ++action) {
      const std::vector<Cell> cells = transitions_.distribution(action, state, states_.size);
      const std::vector<double> rewards = rewards_of(action, state, cells);
      // Every action is available everywhere, so a row with no entries is a mistake.
      if (cells.empty()) to.push_back({state, action, state, 0, 0});
      for (std::size_t i = 0; i < cells.size(); ++i) {
        to.push_back({state, action, cells[i].column, cells[i].value, rewards[i]});
      }
    }
  }

  MdpDescription description;

 private:
  void read_statement() {
    throw_if_cancelled(context_);
    const std::string_view word = tokens_.take();
    const std::string key = lower_case(word);
    const bool includes = key == "start" && tokens_.take_if("include");
    const bool excludes = key == "start" && tokens_.take_if("exclude");
    if (!tokens_.take_if(":")) {
      tokens_.fail(quote(word), is_number(word) ? " is one number too many"
                                                : " does not start a statement such as 'T:'");
    }
    if (key == "discount") {
      description.discount = tokens_.number();
    } else if (key == "values") {
      read_sense();
    } else if (key == "states" || key == "actions" || key == "observations") {
      (key == "states"    ? states_
       : key == "actions" ? actions_
                          : observations_)
          .declare(tokens_, most_);
    } else if (key == "start") {
      read_start(includes || excludes, excludes);
    } else if (key == "t" || key == "o") {
      read_probabilities(key == "t" ? transitions_ : sightings_,
                         key == "t" ? states_ : observations_);
    } else if (key == "r") {
      read_rewards();
    } else {
      tokens_.fail(quote(word), " is not a keyword of Cassandra's format");
    }
  }

  void require_sizes() const {
    if (states_.size == 0 || actions_.size == 0) {
      tokens_.fail("'states:' and 'actions:' must be declared first");
    }
  }

  void read_sense() {
    const std::string sense = lower_case(tokens_.take());
    description.minimize = sense == "cost" || sense == "costs";
    if (!description.minimize && sense != "reward" && sense != "rewards") {
      tokens_.fail("'values:' must be reward or cost, not ", quote(sense));
    }
  }

  void read_start(bool lists_states, bool excludes) {
    if (states_.size == 0) tokens_.fail("'states:' must come before 'start:'");
    Index count = 0;
    bool all_numbers = true;
    for (Tokens ahead = tokens_; ahead.in_list(); ++count) all_numbers &= is_number(ahead.take());
    std::vector<double> weights(states_.size, excludes ? 1 : 0);
    if (!lists_states && all_numbers && count == states_.size && count > 1) {
      for (double& weight : weights) weight = read_probability();
    } else if (states_.size == 1 || tokens_.take_if("uniform")) {
      while (tokens_.in_list()) tokens_.take();
      weights.assign(states_.size, 1);
    }
    while (tokens_.in_list()) {
      const std::int32_t state = states_.read(tokens_);
      if (state == kAll) tokens_.fail("'*' cannot stand for the start");
      weights[state] = excludes ? 0 : 1;
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    start_.clear();
    for (std::int32_t state = 0; state < states_.size; ++state) {
      if (weights[state] > 0) start_.push_back({state, weights[state] / total});
    }
  }

  double read_probability() {
    const double value = tokens_.number();
    if (value < 0 || value > 1 + MdpOptions().sum_tolerance) {
      tokens_.fail("a probability must be between 0 and 1, not ", value);
    }
    return value;
  }

  void read_probabilities(Writes& table, const Axis& columns) {
    require_sizes();
    if (columns.size == 0) tokens_.fail("'O:' needs 'observations:' before it");
    const std::int32_t action = actions_.read(tokens_);
    const bool is_matrix = !tokens_.take_if(":");
    const std::int32_t state = is_matrix ? kAll : states_.read(tokens_);
    const auto write = [&](std::int32_t row, std::int32_t column, double value) {
      table.add(action, row, column, value);
      if (value == 0 || &table != &transitions_) return;
      spread_cells_ += 1.0 * (action == kAll ? actions_.size : 1) *
                       (row == kAll ? states_.size : 1) * (column == kAll ? states_.size : 1);
    };
    const auto read_row = [&](std::int32_t row) {
      write(row, kAll, 0);
      for (std::int32_t column = 0; column < columns.size; ++column) {
        if (const double value = read_probability(); value != 0) write(row, column, value);
      }
    };

    if (!is_matrix && tokens_.take_if(":")) {
      const std::int32_t column = columns.read(tokens_);
      write(state, column, read_probability());
    } else if (tokens_.take_if("uniform") || (start_.empty() && tokens_.take_if("reset"))) {
      write(state, kAll, 1.0 / columns.size);
    } else if (columns.size == states_.size && tokens_.take_if("identity")) {
      write(state, kAll, 0);
      write(state, kSameState, 1);
    } else if (&columns == &states_ && tokens_.take_if("reset")) {
      write(state, kAll, 0);
      for (const Cell& cell : start_) write(state, cell.column, cell.value);
    } else if (is_matrix) {
      for (std::int32_t row = 0; row < states_.size; ++row) read_row(row);
    } else {
      read_row(state);
    }
  }

  // The fields are action, state, next state and observation. Those left out are listed in full.
  void read_rewards() {
    require_sizes();
    struct Range {
      std::int32_t begin;
      std::int32_t end;
    };
    bool has_more = true;
    const auto read_field = [&](const Axis& axis) -> Range {
      has_more = has_more && tokens_.take_if(":");
      if (!has_more) return axis.size > 0 ? Range{0, axis.size} : Range{kAll, kAll + 1};
      const std::int32_t given = axis.read(tokens_);
      return {given, given + 1};
    };
    const std::int32_t action = actions_.read(tokens_);
    const Range states = read_field(states_);
    const Range nexts = read_field(states_);
    const Range sights = read_field(observations_);
    observed_ = observed_ || sights.begin != kAll;
    for (std::int32_t state = states.begin; state < states.end; ++state) {
      for (std::int32_t next = nexts.begin; next < nexts.end; ++next) {
        for (std::int32_t sight = sights.begin; sight < sights.end; ++sight) {
          rewards_.add(action, state, next, tokens_.number(), sight);
        }
      }
    }
  }

  // For each of the row's cells, the mean over what may be observed there.
  std::vector<double> rewards_of(std::int32_t action, std::int32_t state,
                                 const std::vector<Cell>& cells) const {
    const Index sights = observed_ ? observations_.size : 1;
    std::vector<double> table(cells.size() * sights);
    for (const Writes::Write& write : rewards_.of(action, state)) {
      const auto [first, last] =
          std::ranges::equal_range(cells, Cell{write.column, 0}, [&](const Cell& a, const Cell& b) {
            return write.column != kAll && a.column < b.column;
          });
      for (auto cell = first; cell != last; ++cell) {
        double* row = table.data() + (cell - cells.begin()) * sights;
        const bool covers = write.observation == kAll;
        std::fill_n(covers ? row : row + write.observation, covers ? sights : 1, write.value);
      }
    }
    if (sights == 1) return table;

    std::vector<double> means(cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      double total = 0;
      for (const Cell& sight :
           sightings_.distribution(action, cells[i].column, observations_.size)) {
        means[i] += sight.value * table[i * sights + sight.column];
        total += sight.value;
      }
      if (std::abs(total - 1) > MdpOptions().sum_tolerance) {
        throw InvalidInput(message("action ", action, ", next state ", cells[i].column,
                                   ": the observations' probabilities sum to ", total, ", not 1"));
      }
      means[i] /= total;
    }
    return means;
  }

  const Context& context_;
  Tokens tokens_;
  Index most_;
  Axis states_ = {"state"};
  Axis actions_ = {"action"};
  Axis observations_ = {"observation"};
  std::vector<Cell> start_;
  Writes transitions_;
  Writes sightings_;
  Writes rewards_;
  double spread_cells_ = 0;  // At least the transitions that the entries stand for.
  bool observed_ = false;    // Whether any reward depends on the observation.
};

}  // namespace

MdpFile read_cassandra(InputFile& file, const MdpFileOptions& options) {
  const Text text(file, options.text.encoding);
  const CassandraModel model(text);
  const auto append = [&](std::int32_t state, std::vector<Transition>& to) {
    throw_if_cancelled(file.context());
    model.append(state, to);
  };
  return finish_mdp(file, model.description, options, [&](const MdpOptions& building) {
    return Mdp::from_function(file.context(), model.description.states, append, building);
  });
}

}  // namespace reckon::io
