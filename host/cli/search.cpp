// reckon search: shortest paths on grids and graphs, and the puzzles.
#include "reckon/search.hpp"

#include <format>

#include "host/cli/command.hpp"
#include "host/cli/input_options.hpp"
#include "host/cli/search_answer.hpp"
#include "host/core/time_left.hpp"
#include "reckon/io/search_file.hpp"

namespace reckon::cli {
namespace {

using namespace search;

struct Settings {
  std::string input;
  std::string queries;
  std::string from;
  std::string to;
  Options search;
  io::GraphFileOptions reading;

  Moves moves = Moves::eight;
  std::string picture;
  std::string coordinates;
  std::string estimates;
  std::optional<int> landmarks;
  std::optional<int> width;
  std::optional<int> height;
  std::vector<int> goal;
  std::optional<bool> patterns;
  std::vector<std::string> order;
  FlipCost flip_cost = FlipCost::size;

  const std::string& encoding() const { return reading.text.encoding; }
  void require_one_kind_of_query(std::string_view file_option) const {
    if (queries.empty() ? !from.empty() && !to.empty() : from.empty() && to.empty()) return;
    throw InvalidInput(std::format("give --from and --to, or else {}", file_option));
  }
};

std::string_view name_of(Direction way) {
  constexpr std::array kNames = {"east",      "south",     "west",      "north",
                                 "southeast", "southwest", "northwest", "northeast"};
  return kNames.at(std::to_underlying(way));
}

// Of anything whose actions are directions.
struct Compass {
  int cells = 0;  // Of a tile puzzle.

  static void json(JsonWriter& json, Direction way) { json.value(name_of(way)); }
  static void json(JsonWriter& json, Cell cell) { json.array(std::array{cell.x, cell.y}); }
  static void json(JsonWriter& writer, const DotsProblem::State& state) {
    json(writer, state.cell);
  }
  void json(JsonWriter& json, const auto& state) const {
    json.array(std::span(state.tiles).first(cells));
  }

  template <class P>
  std::vector<Line> lines(const Path<P>& path) const {
    std::vector<std::string> runs;
    for (const auto run : path.actions | std::views::chunk_by(std::equal_to())) {
      runs.push_back(std::format("{} {}", run.size(), name_of(run.front())));
    }
    return {{cells > 0 ? "the blank" : "steps",
             abridged(std::ssize(runs), [&](Index i) { return runs[i]; })}};
  }
};

struct Itinerary {
  const io::VertexNames* vertices;

  void json(JsonWriter& json, Vertex vertex) const {
    vertices->names.empty() ? json.value(vertex + 1) : json.value(vertices->names[vertex]);
  }
  template <class P>
  std::vector<Line> lines(const Path<P>& path) const {
    const auto name = [&](Index i) { return vertices->name_of(path.states[i]); };
    return {{"path", abridged(std::ssize(path.states), name)}};
  }
};

struct Flips {
  int size;

  static void json(JsonWriter& json, int count) { json.value(count); }
  void json(JsonWriter& json, const Pancakes::State& stack) const {
    json.array(std::span(stack).first(size));
  }
  static std::vector<Line> lines(const Path<Pancakes>& path) {
    const auto count = [&](Index i) { return std::to_string(path.actions[i]); };
    return {{"flips", abridged(std::ssize(path.actions), count)}};
  }
};

template <class P>
BatchResult<P> solve_all(const Run& run, const std::vector<P>& problems, Options options) {
  options.keep_path = problems.size() == 1;
  return find_paths(with_time_left(run), problems, options);
}

template <class Parse>
auto parse_option(std::string_view name, const Parse& parse) {
  try {
    return parse();
  } catch (const InvalidInput& error) {
    throw InvalidInput(std::format("{}: {}", name, error.what()));
  }
}

Cell parse_cell(std::string_view name, const std::string& text) {
  const std::vector<int> numbers =
      parse_option(name, [&] { return io::parse_whole_numbers(text); });
  if (numbers.size() != 2) throw InvalidInput(std::format("{}: '{}' is not X,Y", name, text));
  return {numbers[0], numbers[1]};
}

// A cost in the file that is not ours is the sign of a scenario for another map.
void note_disagreements(const Settings& settings, std::span<const io::Scenario> scenarios,
                        std::span<const Outcome> outcomes) {
  using enum Method;
  const bool is_optimal = std::ranges::contains(std::array{automatic, ucs, astar, idastar, jps},
                                                settings.search.method);
  if (settings.queries.empty() || settings.moves == Moves::four || !is_optimal) return;
  Index count = 0;
  for (const auto& [scenario, outcome] : std::views::zip(scenarios, outcomes)) {
    count += outcome.status != Status::cut_off &&
             std::abs(outcome.cost - scenario.cost) > 0.005 + 1e-5 * scenario.cost;
  }
  if (count > 0)
    print_message(std::format("note: {} has another cost for {}", settings.queries,
                              counted(count, "scenario")));
}

void search_grid(Invocation& invocation, const Settings& settings) {
  settings.require_one_kind_of_query("--scenarios");
  if (!settings.picture.empty() && !settings.queries.empty()) {
    throw InvalidInput("--picture draws one search; give --from and --to");
  }
  const Context& context = invocation.context();
  const auto terrain =
      invocation.load([&] { return io::read_map(context, settings.input, settings.encoding()); });
  const auto scenarios = invocation.load([&]() -> std::vector<io::Scenario> {
    if (settings.queries.empty())
      return {{parse_cell("--from", settings.from), parse_cell("--to", settings.to)}};
    return io::read_scenarios(context, settings.queries, terrain.columns(), terrain.rows(),
                              settings.encoding());
  });

  const Run run(context);
  const Grid grid(context, terrain, settings.moves);
  std::vector<GridProblem> problems;
  Index walled = 0;
  for (const auto& [from, to, cost] : scenarios) {
    problems.emplace_back(grid, from, to);
    walled += grid.terrain(from) == Terrain::wall || grid.terrain(to) == Terrain::wall;
  }
  if (walled > 0)
    print_message(
        std::format("note: the start or the goal is a wall in {}", counted(walled, "scenario")));
  BatchResult<GridProblem> batch;
  if (settings.picture.empty()) {
    batch = solve_all(run, problems, settings.search);
  } else {
    Matrix<std::uint8_t> seen(grid.height(), grid.width());
    std::vector<Cell> expanded;
    const auto result =
        find_path(with_time_left(run), problems[0], settings.search, [&](Cell cell, double) {
          if (std::exchange(seen(cell.y, cell.x), 1) == 0) expanded.push_back(cell);
        });
    batch = {{result}, result.report};
    invocation.save(settings.picture, [&] {
      io::write_path_svg(settings.picture, grid, scenarios[0].from, scenarios[0].to, result.states,
                         expanded);
    });
  }
  const SearchAnswer answer = answer_of(std::move(batch), Compass());
  note_disagreements(settings, scenarios, answer.outcomes);
  print_answer(invocation, run, answer);
}

// A landmark costs about two queries that have none.
int landmarks_for(const Settings& settings, const Graph& graph, Index queries) {
  using enum Method;
  const Method method = settings.search.method;
  if (settings.landmarks) {
    if (*settings.landmarks == 0 ||
        !std::ranges::contains(std::array{dfs, bfs, dls, ids, ucs}, method)) {
      return *settings.landmarks;
    }
    throw InvalidInput(std::format("the method {} does not use --landmarks", to_string(method)));
  }
  if (method == greedy && !graph.has_points()) return 4;
  if (method != automatic || queries < 40) return 0;
  return queries < 200 ? 4 : queries < 1000 ? 8 : 16;
}

void search_with_estimates(Invocation& invocation, const Settings& settings,
                           const io::GraphFile& file, const GraphProblem& plain) {
  const Context& context = invocation.context();
  const io::VertexValues estimates = invocation.load([&] {
    return io::read_vertex_values(context, settings.estimates, file.vertices, 1,
                                  settings.encoding());
  });
  const Run run(context);
  const WithHeuristic problem(plain, [&](Vertex vertex) { return estimates.values(vertex, 0); });
  Options options = settings.search;
  if (const auto wrong = check_heuristic(context, problem).overestimate) {
    if (options.method == Method::automatic) options.method = Method::ucs;
    print_message(std::format(
        "note: the heuristic is not admissible, as it gives {} for '{}', which is {} from the goal",
        wrong->estimate, file.vertices.name_of(wrong->state), wrong->cost));
  }
  print_answer(invocation, run,
               answer_of(solve_all(run, std::vector{problem}, options), Itinerary{&file.vertices}));
}

void search_graph(Invocation& invocation, const Settings& settings) {
  settings.require_one_kind_of_query("--queries");
  if (!settings.estimates.empty() && (!settings.queries.empty() || settings.landmarks)) {
    throw InvalidInput(
        "--heuristic is for one goal, and goes with neither --queries nor --landmarks");
  }
  const Context& context = invocation.context();
  io::GraphFileOptions reading = settings.reading;
  reading.coordinates = settings.coordinates;
  const io::GraphFile file =
      invocation.load([&] { return io::read_graph(context, settings.input, reading); });
  const auto pairs =
      invocation
          .load([&]() -> io::VertexPairs {
            if (!settings.queries.empty())
              return io::read_vertex_pairs(context, settings.queries, file.vertices,
                                           settings.encoding());
            return {{{parse_option("--from", [&] { return file.vertices.find(settings.from); }),
                      parse_option("--to", [&] { return file.vertices.find(settings.to); })}},
                    {}};
          })
          .pairs;
  if (!settings.estimates.empty()) {
    return search_with_estimates(invocation, settings, file,
                                 {file.graph, pairs[0].first, pairs[0].second});
  }

  const Run run(context);
  std::optional<Landmarks> landmarks;
  if (const int count = landmarks_for(settings, file.graph, std::ssize(pairs)); count != 0) {
    landmarks.emplace(context, file.graph, count);
  }
  std::vector<GraphProblem> problems;
  problems.reserve(pairs.size());
  for (const auto& [from, to] : pairs)
    problems.emplace_back(file.graph, from, to, landmarks ? &*landmarks : nullptr);
  print_answer(invocation, run,
               answer_of(solve_all(run, problems, settings.search), Itinerary{&file.vertices}));
}

template <class Guide>
SearchAnswer slide(const Run& run, const Guide& guide, const io::TilesFile& file,
                   const Options& options) {
  std::vector<SlidingTiles<Guide>> problems;
  problems.reserve(file.puzzles.size());
  for (const std::vector<int>& tiles : file.puzzles) problems.emplace_back(guide, tiles);
  return answer_of(solve_all(run, problems, options), Compass{guide.board().cells()});
}

void search_tiles(Invocation& invocation, const Settings& settings) {
  // About as long as the pattern databases take to build.
  constexpr Index kTrialExpansions = 3'000'000;
  if (settings.width.has_value() != settings.height.has_value())
    throw InvalidInput("give both --width and --height");
  const int cells = settings.width ? TileBoard(*settings.width, *settings.height).cells() : 0;
  const io::TilesFile file = invocation.load([&] {
    return io::read_tiles(invocation.context(), settings.input, cells, settings.encoding());
  });
  const auto side = static_cast<int>(std::sqrt(file.puzzles.front().size()));
  const TileBoard shape(settings.width.value_or(side), settings.height.value_or(side));
  const TileBoard board = parse_option("--goal", [&] {
    return TileBoard(shape.width(), shape.cells() / shape.width(), settings.goal);
  });

  const Run run(invocation.context());
  if (settings.patterns != true) {
    const Method method = settings.search.method;
    const bool is_trial =
        !settings.patterns &&
        (method == Method::automatic || method == Method::idastar || method == Method::astar);
    Options options = settings.search;
    if (is_trial) {
      const Index share =
          kTrialExpansions / std::ssize(file.puzzles) / (method == Method::astar ? 30 : 1);
      options.max_expansions = std::min(options.max_expansions, share);
    }
    const SearchAnswer answer = slide(run, TileManhattan(board), file, options);
    if (!is_trial || !std::ranges::contains(answer.outcomes, Limit::expansions, &Outcome::limit)) {
      return print_answer(invocation, run, answer);
    }
  }
  print_answer(invocation, run,
               slide(run, TilePatterns(invocation.context(), board), file, settings.search));
}

void search_pancakes(Invocation& invocation, const Settings& settings) {
  std::vector<int> order;
  for (const std::string& part : settings.order) order.append_range(io::parse_whole_numbers(part));
  if (order.size() == 1 && order[0] > 9) {  // Up to nine can be run together.
    const std::string digits = std::to_string(order[0]);
    order.assign_range(digits | std::views::transform([](char digit) { return digit - '0'; }));
  }
  const Run run(invocation.context());
  const std::vector problems = {Pancakes(order, settings.flip_cost)};
  print_answer(invocation, run,
               answer_of(solve_all(run, problems, settings.search), Flips{problems[0].size()}));
}

void search_dots(Invocation& invocation, const Settings& settings) {
  const Context& context = invocation.context();
  const io::MazeFile maze =
      invocation.load([&] { return io::read_maze(context, settings.input, settings.encoding()); });
  const Run run(context);
  const std::vector problems = {
      DotsProblem(context, Grid(context, maze.terrain, Moves::four), maze.start, maze.dots)};
  print_answer(invocation, run, answer_of(solve_all(run, problems, settings.search), Compass()));
}

Command subcommand(Command command, void (*run)(Invocation&, const Settings&),
                   std::vector<Option> (*options_of)(Settings&)) {
  const auto settings = std::make_shared<Settings>();
  command.options = options_of(*settings);
  add_search_options(command.options, settings->search);
  command.run = [settings, run](Invocation& invocation) { run(invocation, *settings); };
  return command;
}

std::vector<Option> grid_options(Settings& settings) {
  return {
      required(option("MAP", "FILE", settings.input, "A Moving AI .map")),
      option("--from", "X,Y", settings.from, "The start; 0,0 is the top left"),
      option("--to", "X,Y", settings.to, "The goal"),
      option("--scenarios", "FILE", settings.queries, "A Moving AI .scen, in their place"),
      choice("--moves", settings.moves, {{"4", Moves::four}, {"8", Moves::eight}},
             "From a cell (default: 8)"),
      output_option("--picture", settings.picture, "Draw the path and the expanded cells, as SVG"),
      encoding_option(settings.reading.text.encoding)};
}

std::vector<Option> graph_options(Settings& settings) {
  std::vector<Option> options = {
      required(option("GRAPH", "FILE", settings.input, "DIMACS .gr, or a table from,to,cost")),
      option("--from", "A", settings.from, "The start"),
      option("--to", "B", settings.to, "The goal"),
      option("--queries", "FILE", settings.queries, "A pair to a line, in their place"),
      flag("--undirected", settings.reading.undirected, "Each arc goes both ways"),
      option("--coordinates", "FILE", settings.coordinates,
             "DIMACS .co, or a table vertex,x,y, in any units"),
      option("--landmarks", "N", settings.landmarks,
             "Guide A* by this many (default: by the number of queries)"),
      option("--heuristic", "FILE", settings.estimates,
             "A table vertex,estimate for the one goal")};
  add_text_options(options, settings.reading.text);
  return options;
}

std::vector<Option> tiles_options(Settings& settings) {
  const auto set_goal = [&settings](const std::string& text) {
    settings.goal = io::parse_whole_numbers(text);
  };
  return {required(option("PUZZLES", "FILE", settings.input,
                          "One to a line, row by row; 0 is the blank")),
          {"--goal", "TILES", "Such as 1,2,3,0 (default: 0,1,2,...)", set_goal},
          option("--width", "N", settings.width, "Of a board that is not square"),
          option("--height", "N", settings.height, "Of a board that is not square"),
          choice<std::optional<bool>>(
              "--heuristic", settings.patterns,
              {{"auto", std::nullopt}, {"manhattan", false}, {"patterns", true}},
              "(default: auto, which takes patterns for hard puzzles)"),
          encoding_option(settings.reading.text.encoding)};
}

std::vector<Option> pancakes_options(Settings& settings) {
  return {
      required(repeated("ORDER", "SIZES", settings.order, "1 to n, from the top, such as 3,1,2")),
      choice("--cost", settings.flip_cost, {{"size", FlipCost::size}, {"unit", FlipCost::unit}},
             "Flipping the top k costs k, or 1 (default: size)")};
}

std::vector<Option> dots_options(Settings& settings) {
  return {required(option("MAZE", "FILE", settings.input, "Walls # or %, dots . and the start P")),
          encoding_option(settings.reading.text.encoding)};
}

}  // namespace

Command search_command() {
  return {
      .name = "search",
      .summary = "Find shortest paths, and solve puzzles.",
      .example = "reckon search graph datasets/romania.csv --from Arad --to Bucharest",
      .subcommands = {
          subcommand(
              {"grid", "Find paths on a map.",
               "reckon search grid datasets/rooms.map --from 1,1 --to 22,10 --picture path.svg"},
              search_grid, grid_options),
          subcommand({"graph", "Find paths in a graph.",
                      "reckon search graph datasets/romania.csv --from Arad --to Bucharest"},
                     search_graph, graph_options),
          subcommand(
              {"tiles", "Solve sliding-tile puzzles.", "reckon search tiles datasets/tiles.txt"},
              search_tiles, tiles_options),
          subcommand({"pancakes", "Sort a stack by flips.", "reckon search pancakes 3,5,1,4,2"},
                     search_pancakes, pancakes_options),
          subcommand({"dots", "Eat every dot of a maze.", "reckon search dots datasets/dots.maze"},
                     search_dots, dots_options),
      }};
}

}  // namespace reckon::cli
