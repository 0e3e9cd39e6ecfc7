// The explicit files of PRISM and Storm. Both list "state choice next_state probability", without
// the choice for a Markov chain. PRISM's files start with their counts, and Storm's with a word.
#include <algorithm>
#include <tuple>

#include "host/io/cells.hpp"
#include "host/io/mdp_formats.hpp"
#include "host/io/names.hpp"

namespace reckon::io {
namespace {

// Calls `function(words)` for each line that is neither blank nor a comment, while it returns true.
template <class Function>
void for_each_line(const Text& text, const Piece& piece, const Function& function) {
  Index number = piece.first_line;
  for (std::string_view rest = piece.chars; !rest.empty(); ++number) {
    const std::string_view line = trim(take_line(rest));
    if (line.empty() || line.starts_with('#') || line.starts_with("//")) continue;
    if (!function(Words(text, number, line))) return;
  }
}

Piece whole(const Text& text) { return {.chars = text.chars()}; }

auto key_of(const Transition& t) { return std::tie(t.state, t.action, t.next_state); }

class ExplicitModel {
 public:
  ExplicitModel(InputFile& file, const std::string& encoding) : text_(file, encoding) {
    for_each_line(text_, whole(text_), [&](const Words& words) { return !read_header(words); });
    if (header_line_ == 0) file.fail("the file is empty");
    read_rows();
    if (rows_.empty()) file.fail("the file has no transitions");
    const auto before = [](const Row& a, const Row& b) { return key_of(a) < key_of(b); };
    if (!std::ranges::is_sorted(rows_, before)) {
      std::ranges::sort(rows_, before);
    }
    check_counts(file);
  }

  std::int32_t states() const { return static_cast<std::int32_t>(states_); }

  // A line of two words is a state's reward, and a longer one a transition's.
  void add_rewards(InputFile& file, const std::string& encoding) {
    const Text text(file, encoding);
    std::optional<Index> promised;
    Index count = 0;
    for_each_line(text, whole(text), [&](Words words) {
      if (is_prism_ && !promised) {
        promised = read_reward_header(words);
      } else {
        add_reward(words);
        ++count;
      }
      return true;
    });
    if (!promised && count == 0) file.fail("the file has no rewards");
    if (promised && *promised != count) {
      file.fail("the header promises ", *promised, " rewards, but the file has ", count);
    }
  }

  // Actions go by their names if each choice of a state has its own, and else by their numbers.
  std::vector<Transition> transitions(std::vector<std::string>& action_names) const {
    std::vector<Transition> result(rows_.begin(), rows_.end());
    NameIndex names;
    std::vector<const Row*> last_use;
    for (const Row& row : rows_) {
      if (row.name.empty()) return {rows_.begin(), rows_.end()};
      const std::int32_t action = result[&row - rows_.data()].action = names.add(row.name);
      last_use.resize(names.size());
      const Row* last = std::exchange(last_use[action], &row);
      if (last != nullptr && last->state == row.state && last->action != row.action) {
        return {rows_.begin(), rows_.end()};
      }
    }
    action_names = names.names();
    return result;
  }

 private:
  struct Row : Transition {
    std::string_view name;
  };

  bool read_header(Words words) {
    header_line_ = words.line();
    const Index count = words.count();
    is_prism_ = count > 1;
    if (is_prism_ && count <= 3) {
      has_choices_ = count == 3;
      states_ = words.index("the number of states");
      if (has_choices_) choices_ = words.index("the number of choices");
      transitions_ = words.index("the number of transitions");
      return true;
    }
    const std::string kind = lower_case(words.word());
    has_choices_ = kind == "mdp";
    if (is_prism_ || (!has_choices_ && kind != "dtmc")) {
      words.fail(
          "the first line must be 'mdp' or 'dtmc', as in Storm, or the numbers of states, "
          "choices and transitions, as in PRISM");
    }
    return true;
  }

  Transition read_place(Words& words) const {
    const Index limit = states_ > 0 ? states_ : INT32_MAX - 1;
    Transition place = {words.index("the state", limit)};
    if (has_choices_) place.action = words.index("the choice");
    place.next_state = words.index("the next state", limit);
    return place;
  }

  // Each line has a slot, so threads share nothing.
  void read_rows() {
    const Index lines = text_.pieces().back().first_line + text_.pieces().back().lines;
    text_.context().require_memory(Memory::host, 2.0 * sizeof(Row) * lines,
                                   "reading " + text_.name());
    rows_ = make_vector<Row>(lines);
    for (Row& row : rows_) row.state = -1;
    text_.visit(text_.pieces(), [&](Index piece) {
      for_each_line(text_, text_.pieces()[piece], [&](Words words) {
        if (words.line() == header_line_) return true;
        Row& row = rows_[words.line()] = {read_place(words), {}};
        row.probability = words.number("the probability");
        row.name = words.word();
        words.end();
        return true;
      });
    });
    std::erase_if(rows_, [](const Row& row) { return row.state < 0; });
  }

  void check_counts(const InputFile& file) {
    Index choices = 0;
    Index highest_choice = 0;
    Index mentioned = 0;
    for (const Row& row : rows_) {
      const Row* last = &row == rows_.data() ? nullptr : &row - 1;
      choices += last == nullptr || last->state != row.state || last->action != row.action;
      highest_choice = std::max<Index>(highest_choice, row.action);
      mentioned = std::max<Index>({mentioned, row.state + 1, row.next_state + 1});
    }
    const auto require = [&](Index promised, Index found, std::string_view what) {
      if (promised < 0 || promised == found) return;
      text_.fail(header_line_, "the header promises ", promised, what, ", but the file has ",
                 found);
    };
    require(transitions_, std::ssize(rows_), " transitions");
    require(choices_, choices, " choices");
    states_ = std::max(states_, mentioned);
    if (std::max(states_, highest_choice) > most_numbers_for(std::ssize(rows_))) {
      file.fail("its states or choices are numbered too high for a file of so few lines");
    }
  }

  Index read_reward_header(Words& words) const {
    const Index count = words.count();
    const Index states = words.index("the number of states");
    if (states != states_) {
      words.fail("the header must start with the model's number of states, ", states_, ", not ",
                 states);
    }
    if (count == 3) words.index("the number of choices");
    const Index rewards = words.index("the number of rewards");
    words.end();
    return rewards;
  }

  void add_reward(Words& words) {
    const bool of_state = words.count() == 2;
    const Transition place =
        of_state ? Transition{words.index("the state", states_)} : read_place(words);
    const double reward = words.number("the reward");
    words.end();
    const auto [first, last] =
        std::ranges::equal_range(rows_, place, [&](const Transition& a, const Transition& b) {
          return of_state ? a.state < b.state : key_of(a) < key_of(b);
        });
    if (first == last && !of_state) words.fail("the model has no such transition");
    std::for_each(first, last, [&](Row& row) { row.reward += reward; });
  }

  Text text_;
  Index header_line_ = 0;
  bool is_prism_ = false;
  bool has_choices_ = true;
  Index states_ = 0;
  Index choices_ = -1;
  Index transitions_ = -1;
  std::vector<Row> rows_;
};

using Labels = decltype(MdpDescription::labels);

// 0="init" 1="deadlock", and then lines such as "3: 0 1".
void read_prism_labels(const Text& text, std::int32_t states, Labels& labels) {
  std::map<Index, std::string> names;
  for_each_line(text, whole(text), [&](Words words) {
    if (names.empty()) {
      for (std::string_view pair; !(pair = words.word()).empty();) {
        const std::size_t equals = pair.find("=\"");
        const std::optional<Index> number = parse_digits(pair.substr(0, equals));
        if (!number || equals == pair.npos || pair.size() < equals + 4 || pair.back() != '"') {
          words.fail("a label is declared like 0=\"init\", not ", quote(pair));
        }
        labels[names[*number] = pair.substr(equals + 2, pair.size() - equals - 3)];
      }
      return true;
    }
    const std::string_view first = words.word();
    const std::optional<Index> state = parse_digits(first.substr(0, first.size() - 1));
    if (!first.ends_with(':') || !state || *state >= states) {
      words.fail("the line must start with a state below ", states, " and a colon, not ",
                 quote(first));
    }
    while (!words.empty()) {
      const auto name = names.find(words.index("the label"));
      if (name == names.end()) words.fail("a label's number was not declared");
      labels[name->second].push_back(static_cast<std::int32_t>(*state));
    }
    return true;
  });
}

// #DECLARATION, the names, #END, and then lines such as "3 init done".
void read_storm_labels(const Text& text, std::int32_t states, Labels& labels) {
  bool is_declaring = true;
  Index line = 1;
  for (std::string_view rest = text.chars(); !rest.empty(); ++line) {
    const std::string_view chars = trim(take_line(rest));
    if (lower_case(chars) == "#end") is_declaring = false;
    if (chars.empty() || chars.starts_with('#')) continue;
    Words words(text, line, chars);
    const std::int32_t state = is_declaring ? 0 : words.index("the state", states);
    for (std::string name; !(name = words.word()).empty();) {
      if (!is_declaring && !labels.contains(name)) words.fail(quote(name), " was not declared");
      std::vector<std::int32_t>& members = labels[name];
      if (!is_declaring) members.push_back(state);
    }
  }
  if (is_declaring) text.fail(line - 1, "#DECLARATION has no #END");
}

}  // namespace

MdpFile read_prism(InputFile& file, const MdpFileOptions& options) {
  const std::string& encoding = options.text.encoding;
  ExplicitModel model(file, encoding);
  for (const std::filesystem::path& path : options.rewards) {
    InputFile rewards(file.context(), path);
    model.add_rewards(rewards, encoding);
  }
  MdpDescription description = {model.states()};
  if (!options.labels.empty()) {
    InputFile labels(file.context(), options.labels);
    const Text text(labels, encoding);
    const bool is_storm = lower_case(text.chars()).contains("#declaration");
    (is_storm ? read_storm_labels : read_prism_labels)(text, model.states(), description.labels);
  }
  const std::vector<Transition> transitions = model.transitions(description.action_names);
  return finish_mdp(file, std::move(description), options, [&](const MdpOptions& building) {
    return Mdp::from_transitions(file.context(), transitions, building);
  });
}

}  // namespace reckon::io
