// Policies and solutions, as tables or .npy.
#include <algorithm>
#include <array>

#include "host/io/column_plan.hpp"
#include "host/io/mdp_formats.hpp"
#include "host/io/names.hpp"
#include "host/io/npy.hpp"
#include "host/io/table_formats.hpp"
#include "reckon/io/csv_writer.hpp"

namespace reckon::io {
namespace {

CsvWriter& write_name(CsvWriter& csv, const std::vector<std::string>& names, Index number) {
  if (number == kNoAction) return csv.text("");
  return names.empty() ? csv.integer(number) : csv.text(names.at(number));
}

void require_states(const MdpDescription& model, Index size, std::string_view what) {
  if (size == model.states) return;
  throw InvalidInput(message(what, " must have ", model.states, " entries, not ", size));
}

// The model's states or actions, as a policy's file spells them.
class Spelling {
 public:
  Spelling(const std::vector<std::string>& names, std::int32_t count, std::string_view what)
      : count_(count), what_(what) {
    for (const std::string& name : names) names_.add(name);
  }

  // kNoAction for an empty cell.
  std::int32_t read(RowCursor& cursor) const {
    const std::string_view cell = cursor.text();
    if (cell.empty()) return kNoAction;
    std::optional<std::int32_t> found = names_.find(cell);
    // CsvWriter guards a name that looks like a formula with an apostrophe.
    if (!found && cell.starts_with('\'')) found = names_.find(cell.substr(1));
    if (found) return *found;
    const double number = names_.size() > 0 ? -1 : parse_number(cell).value_or(-1);
    if (number < 0 || number >= count_ || number != std::floor(number)) {
      cursor.fail(message("the model has no ", what_, " ", quote(cell)));
    }
    return static_cast<std::int32_t>(number);
  }

 private:
  NameIndex names_;
  std::int32_t count_;
  std::string_view what_;
};

struct Columns {
  Index state = 0;
  Index action = 1;
  std::optional<Index> probability;
};

Columns find_columns(const InputFile& file, const Layout& layout) {
  if (layout.names.empty() && layout.columns == 2) return {};
  if (layout.names.empty() && layout.columns == 3) return {0, 1, 2};
  const Header header(layout.names);
  const std::optional<Index> state = header.find("state");
  const std::optional<Index> action = header.find("action");
  if (!state || !action)
    file.fail("a policy needs the columns state, action and perhaps probability");
  if (header.find("step")) file.fail("this policy depends on the step, but must be stationary");
  return {*state, *action, header.find("probability")};
}

// A policy of names has no numbers by which to tell its header from its data.
TextOptions with_header_found(InputFile& file, TextOptions options) {
  // As whole words, since the names may well be state1 and action_2.
  const bool has_names = starts_with_word(file, "state") && starts_with_word(file, "action");
  options.header = options.header.value_or(has_names);
  return options;
}

PolicyFile read_policy_table(InputFile& file, const MdpFile& model, const TextOptions& options) {
  DelimitedText text(file, with_header_found(file, options));
  const Columns columns = find_columns(file, text.layout());
  const Spelling states(model.state_names, model.states, "state");
  const Spelling actions(model.action_names, model.model.actions(), "action");
  std::vector<Transition> rows = make_vector<Transition>(text.slots());
  const Index count = text.read_rows([&](RowCursor& cursor, Index slot, Index) {
    for (Index column = 0; column < text.layout().columns; ++column) {
      if (column == columns.state) {
        rows[slot].state = states.read(cursor);
        if (rows[slot].state < 0) cursor.fail("the cell is empty");
      } else if (column == columns.action) {
        rows[slot].action = actions.read(cursor);
      } else if (column == columns.probability) {
        rows[slot].probability = cursor.number();
      } else {
        cursor.text();
      }
    }
  });
  text.close_gaps(rows.data());
  rows.resize(count);

  PolicyFile policy = {{}, {}, text.layout().notes};
  if (columns.probability) {
    file.context().require_memory(Memory::host, 8.0 * model.states * model.model.actions(),
                                  "the policy");
    policy.probabilities = Matrix<double>(model.states, model.model.actions());
  } else {
    policy.actions.assign(model.states, kNoAction);
  }
  for (const Transition& row : rows) {
    if (row.action == kNoAction) continue;
    if (columns.probability) {
      policy.probabilities(row.state, row.action) += row.probability;
    } else if (std::exchange(policy.actions[row.state], row.action) != kNoAction) {
      file.fail("state ",
                model.state_names.empty() ? message(row.state) : model.state_names[row.state],
                " has two rows; to mix actions, add a column of probability");
    }
  }
  return policy;
}

PolicyFile read_policy_array(InputFile& file, const MdpFile& model) {
  const NpyArray array = read_npy_array(file);
  const Index states = model.states;
  const Index actions = model.model.actions();
  PolicyFile policy;
  if (array.shape == std::vector{states, actions}) {
    policy.probabilities = Matrix<double>(states, actions);
    copy(file.context(),
         MatrixView<const double>(array.cells.data(), states, actions, array.strides[0],
                                  array.strides[1]),
         policy.probabilities.view());
    return policy;
  }
  if (array.shape != std::vector{states}) {
    file.fail("the policy has the shape ", array.describe_shape(), ", but must have (", states,
              ",) or (", states, ", ", actions, ")");
  }
  for (Index state = 0; state < states; ++state) {
    const double action = array.cells[state];
    if (!(action >= kNoAction && action < actions) || action != std::floor(action)) {
      file.fail("entry ", state, ": the model has no action ", action);
    }
    policy.actions.push_back(static_cast<std::int32_t>(action));
  }
  return policy;
}

}  // namespace

PolicyFile read_policy(const Context& context, const std::filesystem::path& path,
                       const MdpFile& model, const TextOptions& text) {
  InputFile file(context, path);
  return starts_like_npy(file) ? read_policy_array(file, model)
                               : read_policy_table(file, model, text);
}

void write_solution(const std::filesystem::path& path, const MdpDescription& model,
                    std::span<const double> values, std::span<const std::int32_t> policy) {
  require_states(model, std::ssize(values), "values");
  if (!policy.empty()) require_states(model, std::ssize(policy), "policy");
  if (has_npy_extension(path)) return write_npy(path, values);
  const std::array<std::string, 3> header = {"state", "value", "action"};
  CsvWriter csv(path, std::span(header).first(policy.empty() ? 2 : 3));
  for (Index state = 0; state < model.states; ++state) {
    write_name(csv, model.state_names, state).number(values[state]);
    if (!policy.empty()) write_name(csv, model.action_names, policy[state]);
    csv.end_row();
  }
  csv.commit();
}

void write_policy(const std::filesystem::path& path, const MdpDescription& model,
                  std::span<const std::int32_t> policy) {
  require_states(model, std::ssize(policy), "policy");
  if (has_npy_extension(path)) return write_npy(path, policy);
  CsvWriter csv(path, std::array<std::string, 2>{"state", "action"});
  for (Index state = 0; state < model.states; ++state) {
    if (policy[state] == kNoAction) continue;
    write_name(csv, model.state_names, state);
    write_name(csv, model.action_names, policy[state]).end_row();
  }
  csv.commit();
}

void write_policy(const std::filesystem::path& path, const MdpDescription& model,
                  const Matrix<std::int32_t>& policies) {
  require_states(model, policies.columns(), "each step's policy");
  if (has_npy_extension(path)) return write_npy(path, policies);
  CsvWriter csv(path, std::array<std::string, 3>{"step", "state", "action"});
  for (Index step = 0; step < policies.rows(); ++step) {
    for (Index state = 0; state < model.states; ++state) {
      if (policies(step, state) == kNoAction) continue;
      write_name(csv.integer(step), model.state_names, state);
      write_name(csv, model.action_names, policies(step, state)).end_row();
    }
  }
  csv.commit();
}

}  // namespace reckon::io
