// The built-in games against published counts, and against plain versions of their rules.
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "tests/games/support.hpp"
#include "tests/support/data.hpp"

namespace reckon::test {
namespace {

using namespace games;
using testing::ElementsAre;

template <class G>
void expect_perft(const nlohmann::json& counts, int deepest) {
  for (int depth = 1; depth <= deepest; ++depth) {
    EXPECT_EQ(perft(Context({.threads = 2}), G(), depth).count, counts[depth - 1]) << depth;
  }
}

TEST(GameRules, PerftMatchesThePublishedCounts) {
  const auto path = public_data("games/expected.json");
  RECKON_SKIP_UNLESS_PRESENT(path);
  const auto counts = nlohmann::json::parse(std::ifstream(path))["perft"];
  expect_perft<TicTacToe>(counts["tic_tac_toe"], 9);
  expect_perft<ConnectFour>(counts["connect_four"], 9);
  expect_perft<Othello>(counts["othello"], 10);  // The first depth after a finished game.
}

TEST(GameRules, PerftOfNoMovesIsOneAndEndsWithTheGame) {
  const Context context({.simd = Simd::baseline});
  EXPECT_EQ(perft(context, Othello(), 0).count, 1);
  EXPECT_EQ(perft(context, Game2048(), 2).count, 32 * 30);
  EXPECT_EQ(perft(context, TicTacToe(), 10).count, 0);
  EXPECT_EQ(perft(Context({.time_limit = 0}), ConnectFour(), 30).stopped, StopReason::time_limit);
  EXPECT_THAT([&] { (void)perft(context, Othello(), -1); }, refuses<InvalidInput>("depth"));
}

TEST(GameRules, TicTacToeHas5478PositionsAnd255168Games) {
  std::map<std::uint64_t, Index> games_from;
  const std::function<Index(const TicTacToe&)> count = [&](const TicTacToe& position) {
    if (games_from.contains(position.hash())) return games_from[position.hash()];
    Index games = position.is_over() ? 1 : 0;
    if (games == 0) {
      for (const Move move : moves_of(position)) games += count(after(position, move));
    }
    return games_from[position.hash()] = games;
  };
  EXPECT_EQ(count(TicTacToe()), 255'168);
  EXPECT_EQ(games_from.size(), 5478);
}

TEST(GameRules, ConnectFourScoresAWinByItsStone) {
  const auto won = at<ConnectFour>("1212121");
  EXPECT_TRUE(won.is_over());
  EXPECT_EQ(won.returns(0), 1);
  EXPECT_EQ(won.score(0), 18);
  EXPECT_EQ(won.score(1), -18);
  EXPECT_EQ(at<ConnectFour>("31212121").score(1), 18);
  EXPECT_EQ(at<ConnectFour>("1225").hash(), at<ConnectFour>("7663").hash());
}

TEST(GameRules, OthelloPassesMayBeWrittenOrLeftOut) {
  int passes = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    RandomStream random(seed, 0);
    Othello position;
    std::string full;
    std::string brief;
    while (!position.is_over()) {
      const Move move = random_move(position, random);
      full += position.move_name(move) + " ";
      brief += move == Othello::kPass ? "" : position.move_name(move);
      passes += move == Othello::kPass;
      position.apply(move);
    }
    EXPECT_EQ(at<Othello>(full).hash(), position.hash());
    EXPECT_EQ(at<Othello>(brief).hash(), position.hash());
  }
  EXPECT_GT(passes, 0);
}

using Tiles = std::array<int, 16>;

Tiles tiles_of(const Game2048& position) {
  Tiles tiles;
  for (int cell = 0; cell < 16; ++cell) tiles[cell] = position.tile(cell);
  return tiles;
}

// Returns the points.
int slide(Tiles& tiles, Move direction) {
  int points = 0;
  for (int line = 0; line < 4; ++line) {
    const auto cell = [&](int i) -> int& {
      const int along = direction % 2 == 0 ? i : 3 - i;
      return tiles[direction < Game2048::kUp ? 4 * line + along : 4 * along + line];
    };
    std::vector<int> packed;
    bool may_merge = false;
    for (int i = 0; i < 4; ++i) {
      if (cell(i) == 0) continue;
      if (may_merge && packed.back() == cell(i) && cell(i) < 32768) {
        points += packed.back() *= 2;
        may_merge = false;
      } else {
        packed.push_back(cell(i));
        may_merge = true;
      }
    }
    packed.resize(4);
    for (int i = 0; i < 4; ++i) cell(i) = packed[i];
  }
  return points;
}

TEST(GameRules, TilesSlideAsTheyDoCellByCell) {
  RandomStream random(1, 0);
  for (int trial = 0; trial < 3000; ++trial) {
    Tiles tiles;
    const Index least = trial % 2 == 0 ? 1 : 12;
    for (int& tile : tiles) tile = random.below(4) < trial % 3 ? 0 : 1 << (least + random.below(4));
    const Game2048 position(tiles);
    std::vector<Move> legal;
    for (Move direction = 0; direction < 4; ++direction) {
      Tiles expected = tiles;
      const int points = slide(expected, direction);
      if (expected == tiles) continue;
      legal.push_back(direction);
      ASSERT_EQ(tiles_of(after(position, direction)), expected) << position.picture() << direction;
      ASSERT_EQ(after(position, direction).returns(0), points);
    }
    ASSERT_EQ(moves_of(position), legal) << position.picture();
    ASSERT_EQ(position.is_over(), legal.empty());
  }
}

TEST(GameRules, NewTilesAreDrawnByTheirProbabilities) {
  const auto position = at<Game2048>("a1=2 b1=4 down");
  constexpr int kDraws = 20'000;
  std::map<Move, int> counts;
  RandomStream random(0, 0);
  for (int draw = 0; draw < kDraws; ++draw) ++counts[random_move(position, random)];
  EXPECT_EQ(counts.size(), 28);
  for (const Move move : moves_of(position)) {
    const double expected = kDraws * position.probability(move);
    EXPECT_NEAR(counts[move], expected, 4.5 * std::sqrt(expected));
  }
}

TEST(GameRules, ARandomBitIsUniformAmongThoseSet) {
  RandomStream random(2, 0);
  for (int trial = 0; trial < 200; ++trial) {
    const std::uint64_t bits = trial == 0 ? ~0ULL : random.bits() & random.bits() >> trial % 60;
    std::array<Move, 64> set;
    const int count = list_bits(bits, set.data());
    for (int rank = 0; rank < count; ++rank) {
      const auto middle = static_cast<std::uint64_t>((rank + 0.5) / count * 0x1p64);
      ASSERT_EQ(random_bit(bits, middle), 1ULL << set[rank]);
    }
  }
  EXPECT_EQ(random_bit<std::uint64_t>(0, 12345), 0);
}

TEST(GameNotation, TakesAnyCaseAndSeparators) {
  EXPECT_THAT(parse_moves(TicTacToe(), "A1, b2 c3"), ElementsAre(0, 4, 8));
  EXPECT_THAT(parse_moves(Othello(), "D3c5"), ElementsAre(19, 34));
  EXPECT_EQ(at<Game2048>("2 0 0 0/0 0 0 0/0 0 0 0/0 0 0 1024").tile(15), 1024);
  EXPECT_EQ(at<Game2048>("0 0 0 0/0 0 0 0/0 0 0 0/0 0 0 0").hash(), Game2048().hash());
  EXPECT_EQ(at<ConnectFour>("445").picture().substr(60),
            " . . . O . . .\n . . . X X . .\n 1 2 3 4 5 6 7\n");
}

TEST(GameNotation, NamesTheMoveAtFault) {
  EXPECT_THAT([] { at<ConnectFour>("1111111"); },
              refuses<InvalidInput>("move 7, '1'", "2 3 4 5 6 7"));
  EXPECT_THAT([] { at<ConnectFour>("48"); }, refuses<InvalidInput>("move 2, '8'"));
  EXPECT_THAT([] { at<ConnectFour>("12121213"); }, refuses<InvalidInput>("over after move 7"));
  EXPECT_THAT([] { at<Othello>("a1"); }, refuses<InvalidInput>("c4 d3 e6 f5"));
  EXPECT_THAT([] { at<Game2048>("2 2 2"); }, refuses<InvalidInput>("16 tiles, not 3"));
  EXPECT_THAT([] { at<Game2048>("3 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0"); },
              refuses<InvalidInput>("tile 3"));
}

TEST(GameNotation, RefusesABadTreeByItsLine) {
  const auto expect_refusal = [](const std::string& text, const char* cause) {
    EXPECT_THAT([&] { GameTree{text}; }, refuses<InvalidInput>(cause)) << text.substr(0, 40);
  };
  expect_refusal("", "found the end");
  expect_refusal("max(1,\n2 3)", "line 2: expected ',' or ')', and found '3)'");
  expect_refusal("max()", "expected a finite number");
  expect_refusal("max(1) 2", "the end of the tree");
  expect_refusal("best(1)", "expected max");
  expect_refusal("max(1/0)", "not finite");
  expect_refusal("max(0.5: 1, 0.5: 2)", "only chance");
  expect_refusal("chance(0.5: 1, 0.4: 2)", "sum to 0.9");
  expect_refusal("chance(0.5: 1, 2)", "only some");
  expect_refusal("max([1, 2, 3, 4, 5])", "more than 4 players");
  std::string deep;
  std::string wide = "max(1";
  for (int i = 0; i < 100'000; ++i) deep += "max(";
  for (int i = 0; i < 64; ++i) wide += ",1";
  expect_refusal(deep, "deeper than 1000");
  expect_refusal(wide + ")", "65 children");
}

}  // namespace
}  // namespace reckon::test
