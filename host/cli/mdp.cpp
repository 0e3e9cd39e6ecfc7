// reckon mdp: solves a model, and evaluates or simulates a policy.
#include <memory>

#include "host/cli/mdp_input.hpp"
#include "host/core/message.hpp"
#include "reckon/reckon.hpp"

namespace reckon::cli {
namespace {

struct SolveSettings {
  ModelSettings model;
  MdpSolveOptions solving;
  std::optional<Index> horizon;
  std::vector<std::string> reach;
  std::vector<std::string> until;
  std::vector<std::string> outputs;
  std::string policy_output;

  const std::vector<std::string>& goals() const { return reach.empty() ? until : reach; }
};

struct PolicySettings {
  ModelSettings model;
  std::string policy;
  MdpSolveOptions solving;
  std::vector<std::string> outputs;
  SimulationOptions simulating;
  std::string start;
};

io::MdpFormat format_of(const ModelSettings& model) {
  return model.reading.format == io::MdpFormat::automatic ? io::mdp_format_of(model.path)
                                                          : model.reading.format;
}

io::MdpFile load_table(Invocation& invocation, const ModelSettings& model, bool wants_labels) {
  io::MdpFileOptions reading = model.reading;
  if (wants_labels && reading.labels.empty() && format_of(model) == io::MdpFormat::prism) {
    std::filesystem::path beside = model.path;
    if (beside.extension() == ".gz") beside.replace_extension();
    for (const char* extension : {".lab.gz", ".lab"}) {
      const auto labels = std::filesystem::path(beside).replace_extension(extension);
      if (std::error_code unused; exists(labels, unused)) reading.labels = labels;
    }
  }
  return invocation.load([&] { return io::read_mdp(invocation.context(), model.path, reading); });
}

MdpSolveOptions options_for(const io::MdpDescription& file, MdpSolveOptions options,
                            double discount) {
  options.discount = discount;
  options.minimize = options.minimize || file.minimize;
  options.state_names = file.state_names;
  return options;
}

template <class Model>
HorizonSolution solve_model(const Context& context, const Model& model,
                            const MdpSolveOptions& options, const SolveSettings& settings) {
  if (!settings.horizon) return {solve_mdp(context, model, options), {}};
  return solve_horizon(context, model,
                       {.horizon = *settings.horizon,
                        .discount = options.discount,
                        .minimize = options.minimize,
                        .keep_policies = !settings.policy_output.empty()});
}

HorizonSolution solve_for_goals(const Context& context, const io::MdpFile& file,
                                const SolveSettings& settings) {
  std::vector<std::int32_t> goals;
  for (const std::string& name : settings.goals()) {
    const std::vector<std::int32_t> states = file.find_states(name);
    goals.insert(goals.end(), states.begin(), states.end());
  }
  MdpSolveOptions options =
      options_for(file, settings.solving, settings.model.discount.value_or(1));
  const bool asks_probability = !settings.reach.empty();
  if (asks_probability) options.minimize = settings.solving.minimize;
  if (options.discount == 1 && !settings.horizon) {
    return {(asks_probability ? reach_probability : reward_to_goal)(context, file.model, goals,
                                                                    options),
            {}};
  }
  const GoalMeasure measure = asks_probability ? GoalMeasure::probability : GoalMeasure::reward;
  return solve_model(context, with_goals(context, file.model, goals, measure), options, settings);
}

template <class Model>
void answer(const Invocation& invocation, const SolveSettings& settings,
            const io::MdpDescription& file, const Model& model, const GridWorld* grid,
            const HorizonSolution& solution) {
  const ShownValues shown = {
      file, grid, model.actions(), model.transitions(), solution, solution.values, solution.policy};
  shown.save(invocation, settings.outputs);
  invocation.save(settings.policy_output, [&] {
    if (settings.horizon) return io::write_policy(settings.policy_output, file, solution.policies);
    io::write_policy(settings.policy_output, file, solution.policy);
  });
  shown.print(invocation);
}

void solve(Invocation& invocation, const SolveSettings& settings) {
  if (!settings.reach.empty() && !settings.until.empty()) {
    throw InvalidInput("--reach and --until ask different questions; give one of them");
  }
  const Context& context = invocation.context();
  const ModelSettings& input = settings.model;
  const bool is_grid = format_of(input) == io::MdpFormat::grid;
  require_drawable(settings.outputs, is_grid);
  const auto solve_all = [&](const io::MdpDescription& file, const auto& model) {
    const double discount =
        input.discount_for(file, settings.horizon ? std::optional(1.0) : std::nullopt);
    return solve_model(context, model, options_for(file, settings.solving, discount), settings);
  };

  const io::MdpFileOptions& reading = input.reading;
  if (is_grid && settings.goals().empty() && reading.terminals.empty() && reading.rewards.empty() &&
      reading.labels.empty()) {
    const io::GridFile file =
        invocation.load([&] { return io::read_grid_world(context, input.path, reading.text); });
    const FunctionMdp& model = file.grid.model();
    return answer(invocation, settings, file, model, &file.grid, solve_all(file, model));
  }
  const io::MdpFile file = load_table(invocation, input, !settings.goals().empty());
  answer(invocation, settings, file, file.model, file.grid ? &*file.grid : nullptr,
         settings.goals().empty() ? solve_all(file, file.model)
                                  : solve_for_goals(context, file, settings));
}

io::PolicyFile load_policy(Invocation& invocation, const PolicySettings& settings,
                           const io::MdpFile& file) {
  const io::TextOptions text = {.encoding = settings.model.reading.text.encoding};
  return invocation.load(
      [&] { return io::read_policy(invocation.context(), settings.policy, file, text); });
}

void evaluate(Invocation& invocation, const PolicySettings& settings) {
  require_drawable(settings.outputs, format_of(settings.model) == io::MdpFormat::grid);
  const io::MdpFile file = load_table(invocation, settings.model, false);
  const io::PolicyFile policy = load_policy(invocation, settings, file);
  const PolicyValues result =
      evaluate_policy(invocation.context(), file.model, policy.view(),
                      options_for(file, settings.solving, settings.model.discount_for(file)));
  const ShownValues shown = {file,
                             file.grid ? &*file.grid : nullptr,
                             file.model.actions(),
                             file.model.transitions(),
                             result,
                             result.values};
  shown.save(invocation, settings.outputs);
  shown.print(invocation);
}

std::int32_t find_start(const io::MdpFile& file, const std::string& name) {
  if (name.empty() && !file.labels.contains("init")) return 0;
  const std::vector<std::int32_t> states = file.find_states(name.empty() ? "init" : name);
  if (states.size() == 1) return states.front();
  throw InvalidInput(
      message("the start could be any of ", states.size(), " states; give --start STATE"));
}

void simulate(Invocation& invocation, const PolicySettings& settings) {
  const io::MdpFile file = load_table(invocation, settings.model, true);
  const io::PolicyFile policy = load_policy(invocation, settings, file);
  SimulationOptions options = settings.simulating;
  options.discount = settings.model.discount_for(file);
  options.start = find_start(file, settings.start);
  options.seed = invocation.seed();
  options.state_names = file.state_names;
  const SimulationResult result =
      simulate_policy(invocation.context(), file.model, policy.view(), options);
  for (const std::string& path : settings.outputs) {
    invocation.save(path, [&] { io::write_column(path, result.returns, "return"); });
  }
  if (invocation.wants_json()) {
    return invocation.print_json(result.report, [&](JsonWriter& json) {
      json.field("mean", result.mean);
      json.field("standard_error", result.standard_error);
      json.field("episodes", result.returns.size());
      json.field("mean_steps", result.mean_steps);
      json.field("truncated", result.truncated);
      json.field("stopped", to_string(result.stopped));
    });
  }
  invocation.print_summary(
      result.report,
      {{"mean return", message(rounded(result.mean), ", with a standard error of ",
                               rounded(result.standard_error, 3))},
       {"episodes", message(result.returns.size(), ", of ", rounded(result.mean_steps, 4),
                            " steps on average; ", result.truncated, " cut off by --max-steps")}});
}

Command solve_command() {
  const auto settings = std::make_shared<SolveSettings>();
  std::vector<Option> own = accuracy_options(settings->solving);
  own.insert(
      own.end(),
      {flag("--minimize", settings->solving.minimize, "The rewards are costs"),
       option("--horizon", "T", settings->horizon,
              "End after this many steps, and give the first one's values (default discount: 1)"),
       repeated("--reach", "GOAL", settings->reach,
                "Find the probability of reaching this state or label; may be repeated"),
       repeated("--until", "GOAL", settings->until,
                "Find the expected reward until this state or label; may be repeated"),
       outputs_option(settings->outputs),
       output_option("--policy-output", settings->policy_output,
                     "Write the policy as CSV or .npy; with --horizon, every step's")});
  return {.name = "solve",
          .summary = "Find the optimal values and policy, with a bound on the error.",
          .example = "reckon mdp solve datasets/three_states.csv --discount 0.9",
          .options = settings->model.options(own),
          .run = [settings](Invocation& invocation) { solve(invocation, *settings); }};
}

Option policy_option(PolicySettings& settings) {
  return required(option("--policy", "FILE", settings.policy,
                         "A table of state,action and perhaps probability, or a .npy"));
}

Command evaluate_command() {
  const auto settings = std::make_shared<PolicySettings>();
  std::vector<Option> own = accuracy_options(settings->solving);
  own.insert(own.begin(), policy_option(*settings));
  own.push_back(outputs_option(settings->outputs));
  return {.name = "evaluate",
          .summary = "Find what a given policy is worth, with a bound on the error.",
          .example =
              "reckon mdp evaluate datasets/three_states.csv --discount 0.9 --policy "
              "datasets/three_states_policy.csv",
          .options = settings->model.options(own),
          .run = [settings](Invocation& invocation) { evaluate(invocation, *settings); }};
}

Command simulate_command() {
  const auto settings = std::make_shared<PolicySettings>();
  SimulationOptions& simulating = settings->simulating;
  const std::vector<Option> own = {
      policy_option(*settings),
      option("--start", "STATE", settings->start, "Default: the file's start, or its first state"),
      option("--episodes", "N", simulating.episodes, message("Default: ", simulating.episodes)),
      option("--max-steps", "N", simulating.max_steps,
             message("Cut an episode off here (default: ", simulating.max_steps, ")")),
      output_option("--output", settings->outputs.emplace_back(),
                    "Write each episode's return as CSV or .npy")};
  return {.name = "simulate",
          .summary = "Play a policy, and give its mean return.",
          .example =
              "reckon mdp simulate datasets/three_states.csv --discount 0.9 --policy "
              "datasets/three_states_policy.csv",
          .options = settings->model.options(own),
          .run = [settings](Invocation& invocation) { simulate(invocation, *settings); }};
}

}  // namespace

Command mdp_command() {
  const Command solve = solve_command();
  return {.name = "mdp",
          .summary = "Markov decision processes.",
          .example = solve.example,
          .subcommands = {solve, evaluate_command(), simulate_command()}};
}

}  // namespace reckon::cli
