// reckon game play and match: whole games, against a person or between two engines.
#include <algorithm>
#include <iostream>
#include <memory>
#include <sstream>

#include "host/cli/game_choice.hpp"
#include "host/core/message.hpp"

namespace reckon::cli {
namespace {

using games::Move;

constexpr double kDefaultPlaySeconds = 0.5;

struct Contestant {
  std::string text = "mcts";
  EngineSettings engine;
  std::optional<int> threads;
  std::optional<Backend> backend;
  Backend ran_on = Backend::cpu;
  Index simulations = 0;
};

struct MatchSettings {
  GameSettings game;
  std::array<Contestant, 2> contestants;
  games::MatchOptions match;
};

struct PlaySettings {
  GameSettings game;
  Contestant opponent;
  int person = 0;
};

// METHOD or METHOD:NAME=VALUE,NAME=VALUE, with the names of `game best`'s options.
void parse_contestant(const std::string& text, Contestant& contestant) {
  contestant.text = text;
  std::vector<Option> options = engine_options(contestant.engine);
  options.push_back(option("--threads", "N", contestant.threads, ""));
  options.push_back(
      choice("--backend", contestant.backend,
             {{"auto", Backend::automatic}, {"cpu", Backend::cpu}, {"cuda", Backend::cuda}}, ""));
  std::string pairs = "method=" + text;
  std::ranges::replace(pairs, ':', ',');
  std::istringstream stream(pairs);
  for (std::string pair; std::getline(stream, pair, ',');) {
    const std::size_t equals = pair.find('=');
    const auto named = std::ranges::find(options, "--" + pair.substr(0, equals), &Option::names);
    if (equals == std::string::npos || named == options.end()) {
      std::string names;
      for (const Option& option : std::span(options).subspan(1))
        names += message(" ", option.names.substr(2));
      throw InvalidInput(message("'", pair, "' is not NAME=VALUE with one of the names", names));
    }
    named->set(pair.substr(equals + 1));
  }
  contestant.engine.check();
}

// The progress line is the match's. Its time limit also ends any one search that would outlast it.
Context context_of(const Contestant& contestant, const Context& common) {
  ContextOptions options = common.options();
  options.threads = contestant.threads.value_or(options.threads);
  options.backend = contestant.backend.value_or(options.backend);
  options.progress = {};
  return Context(options);
}

template <class G>
games::Engine<G> make_engine(const Context& context, Contestant& contestant, GameName game,
                             const G& start, std::uint64_t seed) {
  EngineSettings& settings = contestant.engine;
  if (settings.method == EngineMethod::mcts) {
    settings.mcts.seed = seed;
    return games::mcts_engine(context, start, settings.mcts, [&](const games::MctsResult& result) {
      contestant.ran_on = result.report.backend;
      contestant.simulations += result.simulations;
    });
  }
  if (settings.method == EngineMethod::random) {
    return [random = RandomStream(~seed, 0)](const G& position, std::span<const Move>) mutable {
      return games::random_move(position, random);
    };
  }
  games::SearchOptions options = settings.bounded_search(game);
  options.all_best_moves = false;
  return [&context, options, method = settings.search_method()](const G& position,
                                                                std::span<const Move>) {
    const games::SearchResult result = games::search(context, position, method, options);
    if (result.stopped == StopReason::cancelled) throw io::Cancelled();
    if (result.move == games::kNoMove) {
      throw InvalidInput(
          "the engine has no move: it ran out of time, or is itself a random player");
    }
    return result.move;
  };
}

void print_match(const Invocation& invocation, const MatchSettings& settings,
                 const games::MatchResult& result) {
  if (invocation.wants_json()) {
    return invocation.print_json(result.report, [&](JsonWriter& json) {
      json.field("games", result.games());
      json.field("wins", result.wins);
      json.field("draws", result.draws);
      json.field("losses", result.losses);
      json.field("score", result.score());
      json.field("standard_error", result.standard_error());
      json.key("engines").array(2, [&](Index i) {
        json.object([&] {
          json.field("engine", settings.contestants[i].text);
          json.field("backend", to_string(settings.contestants[i].ran_on));
          json.field("simulations", settings.contestants[i].simulations);
          json.field("mean_return", result.mean_returns[i]);
          json.field("seconds", result.seconds[i]);
        });
      });
      json.field("stopped", to_string(result.stopped));
    });
  }
  std::vector<Line> lines;
  for (const int i : {0, 1}) {
    const Contestant& contestant = settings.contestants[i];
    const Index simulations = contestant.simulations;
    lines.push_back({i == 0 ? "first" : "second", contestant.text});
    if (result.games() == 0) continue;
    lines.push_back({"", message(counted(i == 0 ? result.wins : result.losses, "win"),
                                 ", mean return ", rounded(result.mean_returns[i], 5))});
    lines.push_back(
        {"", message(simulations > 0 ? counted(simulations, "simulation") + " in " : "",
                     describe_seconds(result.seconds[i]), " on ", to_string(contestant.ran_on))});
  }
  lines.push_back({"draws", std::to_string(result.draws)});
  if (result.games() > 1) {
    lines.push_back(
        {"score", message(rounded(100 * result.score(), 3), "% for the first, give or take ",
                          rounded(100 * result.standard_error(), 2))});
  }
  if (result.stopped != StopReason::converged) {
    lines.push_back({"stopped", "time ran out after " + counted(result.games(), "game")});
  }
  invocation.print_summary(result.report, lines);
}

void run_match(Invocation& invocation, MatchSettings settings) {
  settings.match.seed = invocation.seed();
  const std::array contexts = {context_of(settings.contestants[0], invocation.context()),
                               context_of(settings.contestants[1], invocation.context())};
  const auto play = [&]<class G>(const G& opening) {
    const G start = given_position(settings.game, opening);
    const auto engine = [&](int i) {
      return make_engine(contexts[i], settings.contestants[i], settings.game.name, start,
                         2 * invocation.seed() + i);
    };
    print_match(
        invocation, settings,
        games::play_match(invocation.context(), start, {engine(0), engine(1)}, settings.match));
  };
  settings.game.on_device = std::ranges::any_of(
      contexts, [](const Context& each) { return each.options().backend == Backend::cuda; });
  with_game(invocation, settings.game, play);
}

// One game at the terminal. With --json, the talk goes to standard error.
template <class G>
class Table {
 public:
  Table(const Invocation& invocation, const G& start, games::Engine<G> engine, int person)
      : invocation_(invocation), engine_(std::move(engine)), person_(person), positions_{start} {}

  void play() {
    Run run(invocation_.context());
    RandomStream random(invocation_.seed(), 0);
    say("Type a move, or hint, undo or quit.\n");
    while (!position().is_over() && !run.interrupted()) {
      if (position().to_move() == games::kChance) {
        make(games::random_move(position(), random));
      } else if (position().to_move() != person_) {
        const Move move = engine_(position(), moves_);
        say("reckon plays " + position().move_name(move) + "\n");
        make(move);
      } else if (!ask()) {
        break;
      }
    }
    if (position().is_over()) say(message("\n", position().picture(), verdict(), "\n"));
    if (invocation_.wants_json()) {
      invocation_.print_json(run.report(), [&](JsonWriter& json) { write_fields(json); });
    }
  }

 private:
  const G& position() const { return positions_.back(); }

  void say(const std::string& text) const {
    invocation_.throw_if_interrupted();
    if (!invocation_.wants_json()) return print(text);
    std::cerr << text;
  }

  void make(Move move) {
    moves_.push_back(move);
    positions_.push_back(position());
    positions_.back().apply(move);
  }

  // False if the person leaves.
  bool ask() {
    say(message("\n", position().picture()));
    while (true) {
      say("your move> ");
      std::string word;
      if (!(std::cin >> word) || word == "quit" || word == "q") break;
      if (word == "undo") return undo();
      if (word == "hint") {
        say("reckon would play " + position().move_name(engine_(position(), moves_)) + "\n");
        continue;
      }
      try {
        const std::vector<Move> typed = games::parse_moves(position(), word);
        if (typed.size() != 1) throw InvalidInput("type one move");
        make(typed[0]);
        return true;
      } catch (const InvalidInput& error) {
        say(message(error.what(), "\n"));
      }
    }
    say("\nThe game was left unfinished.\n");
    return false;
  }

  bool undo() {
    const auto last = std::find_if(positions_.rbegin() + 1, positions_.rend(),
                                   [&](const G& earlier) { return earlier.to_move() == person_; });
    if (last == positions_.rend()) {
      say("there is no move to take back\n");
    } else {
      positions_.erase(last.base(), positions_.end());
      moves_.resize(positions_.size() - 1);
    }
    return true;
  }

  std::string verdict() const {
    const double own = position().returns(person_);
    if (G::kPlayers != 2) return "The game is over, and your return is " + rounded(own) + ".";
    return own > 0 ? "You win." : own < 0 ? "reckon wins." : "A draw.";
  }

  void write_fields(JsonWriter& json) const {
    json.key("moves").array(std::ssize(moves_),
                            [&](Index i) { json.value(positions_[i].move_name(moves_[i])); });
    json.field("over", position().is_over());
    json.key("return");
    position().is_over() ? json.value(position().returns(person_)) : json.null();
  }

  const Invocation& invocation_;
  games::Engine<G> engine_;
  int person_;
  std::vector<G> positions_;
  std::vector<Move> moves_;
};

void run_play(Invocation& invocation, PlaySettings settings) {
  EngineSettings& engine = settings.opponent.engine;
  engine.check();
  if (!engine.mcts.simulations && !engine.mcts.seconds) engine.mcts.seconds = kDefaultPlaySeconds;
  const Context context = context_of(settings.opponent, invocation.context());
  with_game(invocation, settings.game, [&]<class G>(const G& opening) {
    if (settings.person >= G::kPlayers) throw InvalidInput("--as: this game has only one player");
    const G start = given_position(settings.game, opening);
    Table<G>(invocation, start,
             make_engine(context, settings.opponent, settings.game.name, start, invocation.seed()),
             settings.person)
        .play();
  });
}

}  // namespace

Command game_play_command() {
  const auto settings = std::make_shared<PlaySettings>();
  std::vector<Option> options = game_options(settings->game, false);
  options.push_back(choice("--as", settings->person, {{"first", 0}, {"second", 1}},
                           "The player that you are (default: first)"));
  for (Option& option : engine_options(settings->opponent.engine))
    options.push_back(std::move(option));
  return {.name = "play",
          .summary = "Play against an engine, on a board in the terminal.",
          .example = "reckon game play connect4 --as second --seconds 0.1",
          .options = std::move(options),
          .run = [settings](Invocation& invocation) { run_play(invocation, *settings); }};
}

Command game_match_command() {
  const auto settings = std::make_shared<MatchSettings>();
  const auto contestant = [settings](const char* name, int i, const char* help) -> Option {
    return {name, "ENGINE", help, [settings, i](const std::string& text) {
              parse_contestant(text, settings->contestants[i]);
            }};
  };
  std::vector<Option> options = game_options(settings->game, false);
  add_group(
      options, "The match",
      {
          contestant("--first", 0,
                     "METHOD[:NAME=VALUE,...], with the options of 'game best', threads and "
                     "backend (default: mcts)"),
          contestant("--second", 1, "The other engine (default: mcts)"),
          option(
              "--games", "N", settings->match.games,
              message("The engines swap sides after each (default: ", settings->match.games, ")")),
          option("--opening-plies", "N", settings->match.opening_plies,
                 message("Random moves that open each pair of games (default: ",
                         settings->match.opening_plies, ")")),
      });
  return {.name = "match",
          .summary = "Play two engines against each other.",
          .example =
              "reckon game match othello --first mcts:seconds=0.01 --second alphabeta:depth=4 "
              "--games 10",
          .options = std::move(options),
          .run = [settings](Invocation& invocation) { run_match(invocation, *settings); }};
}

}  // namespace reckon::cli
