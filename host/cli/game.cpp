// reckon game best, solve and perft: answers about given positions.
#include <algorithm>
#include <cmath>
#include <memory>

#include "host/cli/game_choice.hpp"
#include "host/core/message.hpp"

namespace reckon::cli {
namespace {

using games::kNoMove;
using games::Move;

constexpr Index kPositionsShown = 20;

struct Settings {
  GameSettings game;
  EngineSettings engine;
  int depth = 0;
};

void append_word(std::string& text, const std::string& word) {
  if (!text.empty()) text += ' ';
  text += word;
}

// A position without its type, so that the printing is compiled once.
struct Subject {
  std::string text;
  /// The name of the last of some moves from here.
  std::function<std::string(std::span<const Move>)> name_last;
  std::function<std::string()> picture;

  std::string name(Move move) const { return move == kNoMove ? "none" : name_last({&move, 1}); }
};

template <class G>
std::vector<Subject> subjects_of(const io::PositionFile<G>& file) {
  std::vector<Subject> subjects;
  for (const G& position : file.positions) {
    const auto name_last = [&position](std::span<const Move> line) {
      G before = position;
      for (const Move move : line.first(line.size() - 1)) before.apply(move);
      return before.move_name(line.back());
    };
    subjects.push_back(
        {file.texts[subjects.size()], name_last, [&] { return position.picture(); }});
  }
  return subjects;
}

template <class G>
io::PositionFile<G> load_positions(Invocation& invocation, const GameSettings& settings,
                                   const G& opening) {
  if (settings.positions.empty()) {
    io::PositionFile<G> file;
    file.positions.push_back(given_position(settings, opening));
    file.texts.push_back(settings.moves.value_or(""));
    return file;
  }
  if (settings.moves) throw InvalidInput("give --moves or --positions, not both");
  return invocation.load([&] {
    return io::read_positions(invocation.context(), settings.positions, opening, settings.encoding);
  });
}

// In 2048 a move is wanted even before the tiles have come.
void draw_due_tiles(io::PositionFile<games::Game2048>& file, std::uint64_t seed) {
  for (std::size_t i = 0; i < file.positions.size(); ++i) {
    RandomStream random(seed, i);
    for (games::Game2048& position = file.positions[i]; position.to_move() == games::kChance;) {
      const Move tile = games::random_move(position, random);
      append_word(file.texts[i], position.move_name(tile));
      position.apply(tile);
    }
  }
}

// How one kind of answer is printed. Each function takes the index of a position.
struct Answers {
  RunReport report;
  std::string work_name;
  Index work = 0;
  std::function<Move(Index)> move;
  std::function<StopReason(Index)> stopped;
  std::function<void(JsonWriter&, Index)> write_fields;
  std::function<std::vector<Line>(Index)> facts;  ///< Pairs of a name and a value.
  std::function<std::vector<Line>(Index)> table = {};
};

void write_answers(JsonWriter& json, const std::vector<Subject>& subjects, const Answers& answers) {
  json.key("results").array(std::ssize(subjects), [&](Index i) {
    json.object([&] {
      json.field("position", subjects[i].text);
      json.key("move");
      answers.move(i) == kNoMove ? json.null() : json.value(subjects[i].name(answers.move(i)));
      answers.write_fields(json, i);
      json.field("stopped", to_string(answers.stopped(i)));
    });
  });
  json.field(answers.work_name, answers.work);
  if (answers.work_name != "simulations") json.field("simulations", 0);
}

void print_answers(const Invocation& invocation, const std::vector<Subject>& subjects,
                   const Answers& answers) {
  if (invocation.wants_json()) {
    return invocation.print_json(answers.report,
                                 [&](JsonWriter& json) { write_answers(json, subjects, answers); });
  }
  invocation.throw_if_interrupted();
  const Index count = std::ssize(subjects);
  std::vector<Line> summary;
  std::vector<Line> table;
  if (count == 1) {
    print(subjects[0].picture() + "\n");
    summary = answers.facts(0);
    summary.insert(summary.begin(), {"move", subjects[0].name(answers.move(0))});
    if (answers.table) table = answers.table(0);
  } else {
    summary = {{"positions", std::to_string(count)}};
    table = {{"position", "move", answers.facts(0)[0][0]}};
    for (Index i = 0; i < std::min(count, kPositionsShown); ++i) {
      table.push_back(
          {subjects[i].text, subjects[i].name(answers.move(i)), answers.facts(i)[0][1]});
    }
  }
  Index cut_short = 0;
  for (Index i = 0; i < count; ++i) cut_short += answers.stopped(i) != StopReason::converged;
  if (cut_short > 0)
    summary.push_back({"stopped", "time ran out on " + counted(cut_short, "position")});
  summary.push_back({answers.work_name, std::to_string(answers.work)});
  invocation.print_summary(answers.report, summary);
  if (table.size() > 1) {
    print("\n");
    print_columns(table, {Align::left, Align::right});
  }
  if (count > kPositionsShown) {
    print(message("... and ", count - kPositionsShown, " more; --json gives all\n"));
  }
}

std::string describe_value(double value, bool certain) {
  return std::isnan(value) ? "unknown"
                           : rounded(value, certain ? 7 : 4) + (certain ? " (exact)" : "");
}

void print_mcts(const Invocation& invocation, const std::vector<Subject>& subjects,
                const games::MctsBatchResult& result) {
  const auto& choices = result.choices;
  const auto write_fields = [&](JsonWriter& json, Index i) {
    json.field("value", choices[i].value);
    json.field("exact", choices[i].proven);
    json.field("simulations", choices[i].simulations);
    json.key("moves").array(std::ssize(choices[i].moves), [&](Index m) {
      const games::MoveStatistics& move = choices[i].moves[m];
      json.object([&] {
        json.field("move", subjects[i].name(move.move));
        json.field("visits", move.visits);
        json.field("value", move.value);
        json.field("exact", move.proven);
      });
    });
  };
  const auto table = [&](Index i) {
    std::vector<games::MoveStatistics> moves = choices[i].moves;
    std::ranges::stable_sort(moves, std::greater(), &games::MoveStatistics::visits);
    std::vector<Line> lines = {{"move", "visits", "value"}};
    for (const games::MoveStatistics& move : moves) {
      lines.push_back({subjects[i].name(move.move), std::to_string(move.visits),
                       describe_value(move.value, move.proven)});
    }
    return lines;
  };
  const auto facts = [&](Index i) -> std::vector<Line> {
    return {{"value", describe_value(choices[i].value, choices[i].proven)}};
  };
  print_answers(
      invocation, subjects,
      {result.report, "simulations", result.simulations, [&](Index i) { return choices[i].move; },
       [&](Index i) { return choices[i].stopped; }, write_fields, facts, table});
}

void print_search(const Invocation& invocation, const std::vector<Subject>& subjects,
                  const games::SearchBatchResult& result) {
  const auto& choices = result.choices;
  const auto best_moves = [&](Index i) {
    std::vector<std::string> names;
    for (const Move move : choices[i].best_moves) names.push_back(subjects[i].name(move));
    return names;
  };
  const auto best_line = [&](Index i) {
    const std::span<const Move> line = choices[i].principal_variation;
    std::vector<std::string> names;
    while (names.size() < line.size())
      names.push_back(subjects[i].name_last(line.first(names.size() + 1)));
    return names;
  };
  const auto write_fields = [&](JsonWriter& json, Index i) {
    json.field("value", choices[i].value);
    json.field("exact", choices[i].exact);
    json.key("depth");
    choices[i].depth == 0 ? json.null() : json.value(choices[i].depth);
    json.key("best_moves").array(best_moves(i));
    json.key("principal_variation").array(best_line(i));
    json.field("nodes", choices[i].nodes);
  };
  const auto facts = [&](Index i) {
    const auto joined = [](const std::vector<std::string>& names) {
      std::string text;
      for (const std::string& name : names) append_word(text, name);
      return text.empty() ? "none" : text;
    };
    std::vector<Line> lines = {{"value", describe_value(choices[i].value, choices[i].exact)},
                               {"best moves", joined(best_moves(i))},
                               {"best line", joined(best_line(i))}};
    if (choices[i].depth > 0) lines.push_back({"depth", std::to_string(choices[i].depth)});
    return lines;
  };
  Index nodes = 0;
  for (const games::SearchChoice& choice : choices) nodes += choice.nodes;
  print_answers(invocation, subjects,
                {result.report, "nodes", nodes, [&](Index i) { return choices[i].move; },
                 [&](Index i) { return choices[i].stopped; }, write_fields, facts});
}

void print_solutions(const Invocation& invocation, const std::vector<Subject>& subjects,
                     const games::SolveBatchResult& result) {
  const auto& solutions = result.solutions;
  const auto write_fields = [&](JsonWriter& json, Index i) {
    const games::Solution& solution = solutions[i];
    json.key("score");
    solution.score ? json.value(*solution.score) : json.null();
    json.key("bounds").array(std::array{solution.bounds.least, solution.bounds.most});
  };
  const auto facts = [&](Index i) -> std::vector<Line> {
    const games::Solution& solution = solutions[i];
    return {{"score", solution.score
                          ? std::to_string(*solution.score)
                          : message("from ", solution.bounds.least, " to ", solution.bounds.most)}};
  };
  print_answers(invocation, subjects,
                {result.report, "nodes", result.nodes, [&](Index i) { return solutions[i].move; },
                 [&](Index i) { return solutions[i].stopped; }, write_fields, facts});
}

// With no budget of its own, an engine uses --time-limit, shared among the positions.
EngineSettings with_budget(EngineSettings engine, const Invocation& invocation, Index positions) {
  const Context& context = invocation.context();
  const double limit = context.options().time_limit;
  engine.mcts.seed = invocation.seed();
  if (limit > 0 && std::isfinite(limit) && !engine.mcts.seconds && !engine.mcts.simulations &&
      !engine.search.depth) {
    const bool side_by_side = positions >= context.threads() || engine.method != EngineMethod::mcts;
    const Index turns = side_by_side ? divide_up(positions, context.threads()) : positions;
    engine.mcts.seconds = engine.search.seconds = 0.97 * limit / static_cast<double>(turns);
  }
  return engine;
}

void run_best(Invocation& invocation, const Settings& settings) {
  settings.engine.check();
  if (settings.engine.method == EngineMethod::random) {
    throw InvalidInput("--method random is only for play and match");
  }
  with_game(invocation, settings.game, [&]<class G>(const G& opening) {
    io::PositionFile<G> file = load_positions(invocation, settings.game, opening);
    if constexpr (std::same_as<G, games::Game2048>) draw_due_tiles(file, invocation.seed());
    const EngineSettings engine =
        with_budget(settings.engine, invocation, std::ssize(file.positions));
    const Context& context = invocation.context();
    if (engine.method == EngineMethod::mcts) {
      return print_mcts(invocation, subjects_of(file),
                        games::mcts(context, file.positions, engine.mcts));
    }
    print_search(invocation, subjects_of(file),
                 games::search(context, file.positions, engine.search_method(),
                               engine.bounded_search(settings.game.name)));
  });
}

void run_solve(Invocation& invocation, const Settings& settings) {
  with_game(invocation, settings.game, [&](const auto& opening) {
    const auto file = load_positions(invocation, settings.game, opening);
    print_solutions(invocation, subjects_of(file),
                    games::solve(invocation.context(), file.positions));
  });
}

void run_perft(Invocation& invocation, const Settings& settings) {
  games::PerftResult result;
  with_game(invocation, settings.game, [&](const auto& opening) {
    result =
        games::perft(invocation.context(), given_position(settings.game, opening), settings.depth);
  });
  const bool whole = result.stopped == StopReason::converged;
  if (!invocation.wants_json()) {
    const std::string count = whole ? std::to_string(result.count) : "unknown: time ran out";
    return invocation.print_summary(result.report, {{"count", count}});
  }
  invocation.print_json(result.report, [&](JsonWriter& json) {
    json.key("count");
    whole ? json.value(result.count) : json.null();
    json.field("stopped", to_string(result.stopped));
  });
}

Command best_command() {
  const auto settings = std::make_shared<Settings>();
  std::vector<Option> options = game_options(settings->game, true);
  for (Option& option : engine_options(settings->engine)) options.push_back(std::move(option));
  return {.name = "best",
          .summary = "Choose a move, by MCTS or by a search of the game tree.",
          .example = "reckon game best connect4 --moves 4453 --simulations 1000000",
          .options = std::move(options),
          .run = [settings](Invocation& invocation) { run_best(invocation, *settings); }};
}

Command solve_command() {
  const auto settings = std::make_shared<Settings>();
  return {.name = "solve",
          .summary = "Find the exact score under perfect play.",
          .example = "reckon game solve connect4 --positions datasets/connect4_positions.txt",
          .options = game_options(settings->game, true),
          .run = [settings](Invocation& invocation) { run_solve(invocation, *settings); }};
}

Command perft_command() {
  const auto settings = std::make_shared<Settings>();
  std::vector<Option> options = game_options(settings->game, false);
  options.push_back(required(option("--depth", "D", settings->depth, "In plies (required)")));
  return {.name = "perft",
          .summary = "Count the move sequences of one length.",
          .example = "reckon game perft othello --depth 9",
          .options = std::move(options),
          .run = [settings](Invocation& invocation) { run_perft(invocation, *settings); }};
}

}  // namespace

Command game_command() {
  const Command best = best_command();
  return {.name = "game",
          .summary = "Tic-tac-toe, Connect Four, Othello, 2048 and explicit trees.",
          .example = best.example,
          .subcommands = {best, solve_command(), perft_command(), game_play_command(),
                          game_match_command()}};
}

}  // namespace reckon::cli
