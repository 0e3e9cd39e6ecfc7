// An MDP as a table with the columns state, action, next_state, probability and reward.
// States and actions are numbers from 0, or names. A state with no rows is terminal.
#include <algorithm>
#include <array>

#include "host/io/column_plan.hpp"
#include "host/io/delimited_text.hpp"
#include "host/io/mdp_formats.hpp"
#include "host/io/names.hpp"
#include "reckon/io/csv_writer.hpp"
#include "reckon/io/table.hpp"

namespace reckon::io {
namespace {

enum class Field { state, action, next_state, probability, reward, other };
constexpr std::array kFieldNames = {"state", "action", "next_state", "probability", "reward"};
constexpr std::string_view kNeededColumns =
    "an MDP needs the columns state, action, next_state, probability and reward";

std::vector<Field> find_fields(const Layout& layout, std::vector<std::string>& notes) {
  if (layout.names.empty()) {
    if (layout.columns != std::ssize(kFieldNames)) {
      throw InvalidInput(message("line ", layout.data_line, ": the table's width is ",
                                 layout.columns, ", but ", kNeededColumns));
    }
    return {Field::state, Field::action, Field::next_state, Field::probability, Field::reward};
  }
  const Header header(layout.names);
  std::vector<Field> fields(layout.columns, Field::other);
  for (std::size_t field = 0; field < kFieldNames.size(); ++field) {
    const std::optional<Index> column = header.find(kFieldNames[field]);
    if (!column) {
      throw InvalidInput(message("line ", layout.header_line, ": the header has no '",
                                 kFieldNames[field], "', and ", kNeededColumns));
    }
    fields[*column] = static_cast<Field>(field);
  }
  for (Index column = 0; column < layout.columns; ++column) {
    if (fields[column] != Field::other || names_row_index(layout.names[column])) continue;
    notes.push_back(
        message(layout.file, ": the column ", quote(layout.names[column]), " is not used"));
  }
  return fields;
}

// What is known of the states, or of the actions.
struct Numbering {
  struct alignas(64) Highest {
    std::int32_t number = -1;
    Index line = 0;
  };

  std::string first_name;        // Where a cell is not a whole number; empty while all are.
  std::vector<Highest> highest;  // For each piece of the text.
  NameIndex names;

  bool is_named() const { return !first_name.empty(); }
};

// Ends a pass that took the cells of a column for numbers.
struct NameFound {
  Numbering* numbering;
  std::string where;
};

class TransitionReader {
 public:
  TransitionReader(DelimitedText& text, std::vector<Field> fields)
      : text_(text), fields_(std::move(fields)) {
    text.context().require_memory(Memory::host,
                                  static_cast<double>(text.slots()) * sizeof(Transition),
                                  "reading " + text.layout().file);
    transitions_ = Buffer<Transition>(text.slots());
    // Numbers are much quicker than names, and a name nearly always shows in the first row.
    while (true) {
      try {
        read_all();
        break;
      } catch (NameFound& found) {
        found.numbering->first_name = std::move(found.where);
      }
    }
    text.close_gaps(transitions_.data());
    check_states_are_not_bad_numbers();
    state_count_ = count(states_, "state");
    count(actions_, "action");
  }

  std::span<const Transition> transitions() const {
    return {transitions_.data(), transitions_.data() + rows_};
  }
  std::int32_t state_count() const { return state_count_; }
  std::vector<std::string> state_names() const { return states_.names.names(); }
  std::vector<std::string> action_names() const { return actions_.names.names(); }

 private:
  void read_all() {
    states_.highest.assign(text_.slot_runs().size(), {});
    actions_.highest = states_.highest;
    NameColumn state_column(text_);
    NameColumn action_column(text_);
    NameColumn next_column(text_);
    rows_ = text_.read_rows([&](RowCursor& cursor, Index slot, Index piece) {
      Transition& row = transitions_[slot];
      for (const Field field : fields_) {
        switch (field) {
          case Field::state:
            row.state = read_id(cursor, piece, states_, state_column);
            break;
          case Field::action:
            row.action = read_id(cursor, piece, actions_, action_column);
            break;
          case Field::next_state:
            row.next_state = read_id(cursor, piece, states_, next_column);
            break;
          case Field::probability:
            row.probability = read_probability(cursor);
            break;
          case Field::reward:
            row.reward = cursor.number();
            break;
          case Field::other:
            cursor.text();
            break;
        }
      }
    });
    merge_names(states_, state_column, &Transition::state);
    merge_names(states_, next_column, &Transition::next_state);
    merge_names(actions_, action_column, &Transition::action);
  }

  static std::int32_t read_id(RowCursor& cursor, Index piece, Numbering& numbering,
                              NameColumn& column) {
    if (numbering.is_named()) return column.read(cursor, piece);
    const std::int32_t number = cursor.whole_number();
    if (number < 0) throw NameFound{&numbering, cursor.where()};
    if (number > numbering.highest[piece].number)
      numbering.highest[piece] = {number, cursor.line()};
    return number;
  }

  static double read_probability(RowCursor& cursor) {
    const double probability = cursor.number();
    if (probability < 0 || probability > 1 + MdpOptions().sum_tolerance) {
      cursor.fail(message("a probability must be between 0 and 1, not ", probability));
    }
    return probability;
  }

  void merge_names(Numbering& numbering, NameColumn& column, std::int32_t Transition::* member) {
    if (!numbering.is_named()) return;
    column.merge_into(numbering.names,
                      [&](Index slot) -> std::int32_t& { return transitions_[slot].*member; });
  }

  // A stray -1 or 2.5 among numbers is a mistake, and no reason to call them all names.
  void check_states_are_not_bad_numbers() const {
    if (!states_.is_named()) return;
    for (std::int32_t state = 0; state < states_.names.size(); ++state) {
      if (!parse_number(states_.names[state])) return;
    }
    throw InvalidInput(states_.first_name +
                       ": a state must be a whole number from 0 to 2^31 - 2, or a name");
  }

  std::int32_t count(const Numbering& numbering, std::string_view what) const {
    if (numbering.is_named()) return numbering.names.size();
    const auto highest = std::ranges::max_element(
        numbering.highest, [](auto& a, auto& b) { return a.number < b.number; });
    if (highest->number >= most_numbers_for(rows_)) {
      throw InvalidInput(message(text_.layout().file, ": line ", highest->line, ": ", what, " ",
                                 highest->number,
                                 " is too high for a file of so few rows; number the ", what,
                                 "s from 0 without large gaps, or give them names"));
    }
    return highest->number + 1;
  }

  DelimitedText& text_;
  std::vector<Field> fields_;
  Buffer<Transition> transitions_;
  Index rows_ = 0;
  Numbering states_;
  Numbering actions_;
  std::int32_t state_count_ = 0;
};

}  // namespace

MdpFile read_mdp_table(InputFile& file, const MdpFileOptions& options) {
  DelimitedText text(file, options.text);
  std::vector<std::string> notes = text.layout().notes;
  const TransitionReader reader(text,
                                file.blame([&] { return find_fields(text.layout(), notes); }));
  MdpDescription description = {.states = reader.state_count(),
                                .state_names = reader.state_names(),
                                .action_names = reader.action_names(),
                                .notes = std::move(notes)};
  return finish_mdp(file, std::move(description), options, [&](const MdpOptions& building) {
    return Mdp::from_transitions(file.context(), reader.transitions(), building);
  });
}

std::vector<NamedTerminal> write_mdp(const std::filesystem::path& path, const Mdp& mdp) {
  if (has_npy_extension(path)) {
    throw InvalidInput(path.string() + ": an MDP is written as CSV or TSV, not as .npy");
  }
  CsvWriter csv(path, std::vector<std::string>(kFieldNames.begin(), kFieldNames.end()));
  const std::vector<double> values = mdp.initial_values();
  std::vector<NamedTerminal> terminals;
  for (std::int32_t state = 0; state < mdp.states(); ++state) {
    if (values[state] != 0) terminals.push_back({std::to_string(state), values[state]});
    for (const Transition& row : mdp.transitions_from(state)) {
      csv.integer(row.state).integer(row.action).integer(row.next_state);
      csv.number(row.probability).number(row.reward).end_row();
    }
  }
  csv.commit();
  return terminals;
}

}  // namespace reckon::io
