// reckon bayes query: posteriors, a joint posterior, or the most probable explanation.

#include <format>
#include <memory>

#include "host/cli/bayes.hpp"
#include "reckon/bayes/inference.hpp"

namespace reckon::cli {
namespace {

struct Settings : NetworkSource {
  Names facts;
  std::string evidence_file;
  Names targets;
  Names order;
  InferenceOptions options;
  bool joint = false;
  bool explain = false;
};

// At the first '=', since a state may hold one.
Evidence parse_facts(const BayesNet& net, const Names& facts) {
  NamedStates assignment;
  for (const std::string_view fact : facts) {
    const std::size_t equals = fact.find('=');
    if (equals == std::string::npos) throw InvalidInput(std::format("'{}' is not VAR=STATE", fact));
    assignment.push_back({fact.substr(0, equals), fact.substr(equals + 1)});
  }
  return net.observe(assignment);
}

void require_answer(const Invocation& invocation, bool answered) {
  invocation.throw_if_interrupted();
  if (!answered) throw NoAnswer("the time limit passed before there was a trustworthy answer");
}

void write_posteriors(JsonWriter& json, const BayesNet& net, const InferenceResult& result,
                      std::vector<double> Posterior::* numbers) {
  json.object([&] {
    for (const Posterior& posterior : result.posteriors) {
      const Variable& variable = net.variable(posterior.variable);
      json.key(variable.name).object([&] {
        for (int i = 0; i < variable.size(); ++i)
          json.field(variable.states[i], (posterior.*numbers)[i]);
      });
    }
  });
}

void write_fields(JsonWriter& json, const BayesNet& net, const InferenceResult& result) {
  write_posteriors(json.key("posteriors"), net, result, &Posterior::probabilities);
  json.field("method", to_string(result.method));
  if (result.log_evidence) json.field("log_evidence", *result.log_evidence);
  if (result.samples == 0) return;
  if (result.log_evidence) json.field("log_evidence_error", result.log_evidence_error);
  write_posteriors(json.key("standard_errors"), net, result, &Posterior::standard_errors);
  json.field("samples", result.samples);
  json.field("effective_samples", result.effective_samples);
  json.field("stopped", to_string(result.stopped));
  if (result.method != InferenceMethod::gibbs) return;
  json.field("chains", result.chains);
  json.field("updates", result.updates);
  json.field("r_hat", result.r_hat);
}

void print_for_person(const Invocation& invocation, const BayesNet& net,
                      const InferenceResult& result) {
  const bool sampled = result.samples > 0;
  std::vector<Line> summary = {{"method", std::string(to_string(result.method))}};
  if (result.log_evidence) {
    summary.push_back({"ln P(evidence)", rounded(*result.log_evidence)});
    if (sampled) summary.back()[1] += " +- " + rounded(result.log_evidence_error, 2);
  }
  if (sampled) {
    summary.push_back(
        {"samples", std::format("{}, worth {:.0f}{}", result.samples, result.effective_samples,
                                result.stopped == StopReason::converged ? "" : " (time limit)")});
  }
  if (result.chains > 0) {
    summary.push_back({"chains", std::format("{}, R-hat {:.3f}", result.chains, result.r_hat)});
  }
  invocation.print_summary(result.report, std::move(summary));

  std::vector<Line> lines = {{}, {"variable", "state", "probability"}};
  if (sampled) lines.back().emplace_back("standard error");
  for (const Posterior& posterior : result.posteriors) {
    const Variable& variable = net.variable(posterior.variable);
    for (int i = 0; i < variable.size(); ++i) {
      lines.push_back({i == 0 ? variable.name : "", variable.states[i],
                       rounded(posterior.probabilities[i], 6)});
      if (sampled) lines.back().push_back(rounded(posterior.standard_errors[i], 2));
    }
  }
  print_columns(lines);
}

void answer_joint(const Invocation& invocation, const BayesNet& net, const Query& query,
                  const std::vector<int>& order) {
  if (query.targets.empty()) throw InvalidInput("--joint needs the variables, each after -q");
  const JointResult result =
      joint_posterior(invocation.context(), net, query.targets, query.evidence, order);
  require_answer(invocation, result.stopped == StopReason::converged);
  const std::vector<Variable>& scope = result.posterior.scope();
  const std::vector<double>& values = result.posterior.values();
  const auto states_at = [&](std::size_t cell) {
    Line states(scope.size());
    for (Index i = std::ssize(scope) - 1; i >= 0; cell /= scope[i--].size()) {
      states[i] = scope[i].states[cell % scope[i].size()];
    }
    return states;
  };
  Line names;
  for (const Variable& variable : scope) names.push_back(variable.name);
  if (invocation.wants_json()) {
    return invocation.print_json(result.report, [&](JsonWriter& json) {
      json.key("variables").array(names);
      json.key("joint").array(std::ssize(values), [&](Index cell) {
        json.object([&] {
          json.key("states").array(states_at(cell));
          json.field("probability", values[cell]);
        });
      });
      json.field("method", to_string(InferenceMethod::elimination));
      json.field("log_evidence", result.log_evidence);
    });
  }
  invocation.print_summary(result.report, {{"ln P(evidence)", rounded(result.log_evidence)}});
  constexpr std::size_t kShown = 200;
  names.emplace_back("probability");
  std::vector<Line> lines = {{}, names};
  for (std::size_t cell = 0; cell < std::min(values.size(), kShown); ++cell) {
    lines.emplace_back(states_at(cell)).push_back(rounded(values[cell], 6));
  }
  print_columns(lines);
  if (values.size() > kShown)
    print(std::format("... and {} more; --json gives all\n", values.size() - kShown));
}

void answer_explanation(const Invocation& invocation, const BayesNet& net, const Query& query,
                        const std::vector<int>& order) {
  if (!query.targets.empty())
    throw InvalidInput("--explain covers every variable, and takes no -q");
  const Explanation result =
      most_probable_explanation(invocation.context(), net, query.evidence, order);
  require_answer(invocation, result.stopped == StopReason::converged);
  std::vector<Line> lines;
  lines.reserve(net.size());
  for (int i = 0; i < net.size(); ++i) {
    lines.push_back({net.variable(i).name, net.variable(i).states[result.states[i]]});
  }
  if (invocation.wants_json()) {
    return invocation.print_json(result.report, [&](JsonWriter& json) {
      json.key("explanation").object([&] {
        for (const Line& line : lines) json.field(line[0], line[1]);
      });
      json.field("log_probability", result.log_probability);
    });
  }
  invocation.print_summary(result.report, {{"ln P(all states)", rounded(result.log_probability)}});
  lines.insert(lines.begin(), {{}, {"variable", "state"}});
  print_columns(lines);
}

void run_query(Invocation& invocation, const Settings& settings) {
  const BayesNet net = settings.load(invocation);
  Query query = {net.find_all(settings.targets), parse_facts(net, settings.facts)};
  if (!settings.evidence_file.empty()) {
    const Evidence more = invocation.load([&] {
      return io::read_evidence(invocation.context(), settings.evidence_file, net,
                               settings.encoding);
    });
    query.evidence.insert(query.evidence.end(), more.begin(), more.end());
  }
  InferenceOptions options = settings.options;
  options.order = net.find_all(settings.order);
  options.seed = invocation.seed();

  if (settings.joint || settings.explain) {
    if (settings.joint && settings.explain)
      throw InvalidInput("give --joint or --explain, not both");
    if (options.method != InferenceMethod::automatic &&
        options.method != InferenceMethod::elimination) {
      throw InvalidInput("--joint and --explain need the method elimination");
    }
    return (settings.joint ? answer_joint : answer_explanation)(invocation, net, query,
                                                                options.order);
  }
  const InferenceResult result = infer(invocation.context(), net, query, options);
  require_answer(invocation, result.stopped == StopReason::converged || !result.posteriors.empty());
  if (!invocation.wants_json()) return print_for_person(invocation, net, result);
  invocation.print_json(result.report, [&](JsonWriter& json) { write_fields(json, net, result); });
}

}  // namespace

Command bayes_query_command() {
  const auto settings = std::make_shared<Settings>();
  InferenceOptions& inference = settings->options;
  std::vector<std::pair<std::string, InferenceMethod>> methods;
  for (int i = 0; i <= static_cast<int>(InferenceMethod::gibbs); ++i) {
    methods.emplace_back(to_string(static_cast<InferenceMethod>(i)),
                         static_cast<InferenceMethod>(i));
  }
  return {
      .name = "query",
      .summary = "Find the posterior of each variable, given evidence.",
      .example =
          "reckon bayes query datasets/burglary.bif -e JohnCalls=yes -e MaryCalls=yes -q Burglary",
      .options = settings->with_source_options({
          repeated("-e,--evidence", "VAR=STATE", settings->facts,
                   "An observation; may be repeated"),
          option("--evidence-file", "FILE", settings->evidence_file,
                 "Observations in UAI's format"),
          repeated("-q,--query", "VAR", settings->targets,
                   "A variable to report; may be repeated (default: all that are unobserved)"),
          choice("--method", inference.method, methods,
                 "auto is exact if that fits the memory, and samples otherwise"),
          option(
              "--samples", "N", inference.samples,
              std::format("Samples, or sweeps over all chains (default: {})", inference.samples)),
          option("--chains", "N", inference.chains, "Gibbs chains (default: suits the backend)"),
          option("--jump-every", "N", inference.jump_every,
                 "Gibbs sweeps between moves of all variables at once; 0 for none"),
          repeated("--order", "VAR", settings->order,
                   "Eliminate this variable next; may be repeated"),
          flag("--joint", settings->joint, "Give the joint posterior of the -q variables"),
          flag("--explain", settings->explain, "Give the most probable state of the whole network"),
      }),
      .run = [settings](Invocation& invocation) { run_query(invocation, *settings); }};
}

}  // namespace reckon::cli
