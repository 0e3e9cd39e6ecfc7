#include "reckon/games.hpp"
#include "tests/io/fixture.hpp"

namespace reckon::test {
namespace {

class GameFile : public FileTest {
 protected:
  template <class G = games::ConnectFour>
  io::PositionFile<G> positions(std::string_view bytes) const {
    return io::read_positions<G>(context, write("positions", bytes));
  }
  template <class G = games::ConnectFour>
  std::string why_not(std::string_view bytes) const {
    return error_of([&] { positions<G>(bytes); });
  }
};

TEST_F(GameFile, ReadsTheFirstFieldHoweverItWasSaved) {
  for (const char* bytes :
       {"4453 -2\n17 3\n", "4453\r\n\r\n17",
        "\xEF\xBB\xBF"
        "4453;-2\r17;3\r",
        "moves,score,a\n4453,-2,\n,,\n17,3,1\n", "# A comment\n  4453\t1\n\"17\",2\n",
        "sep=;\nMy positions, 2\n\nMoves;Score\n'4453;1\n17\n"}) {
    const auto file = positions(bytes);
    EXPECT_THAT(file.texts, ElementsAre("4453", "17")) << bytes;
    EXPECT_EQ(file.positions.at(1).picture(),
              games::parse_position(games::ConnectFour(), "17").picture());
  }
  EXPECT_THAT(positions("moves\n4\n").notes, ElementsAre(HasSubstr("line 1, 'moves'")));
  EXPECT_THAT(positions<games::TicTacToe>("a1b2 draw\n\"A1 c3\"\n-\n").texts,
              ElementsAre("a1b2", "A1 c3", "-"));
  EXPECT_THAT(io::read_positions<games::Othello>(context, append_gzipped("z", "d3c5\n")).texts,
              ElementsAre("d3c5"));
}

TEST_F(GameFile, NamesTheLineAndTheCause) {
  EXPECT_THAT(why_not("44\n\n48 1\n"), HasSubstr("positions: line 3: move 2, '8', is not legal"));
  EXPECT_THAT(why_not("8123\n44\n"), HasSubstr("line 1: move 1"));
  EXPECT_THAT(why_not("44\nmoves\n"), HasSubstr("line 2"));
  EXPECT_THAT(why_not("2.25258E+36,1\n"), HasSubstr("line 1: move 2, '.'"));
  EXPECT_THAT(why_not(",moves\n0,44\n"), HasSubstr("first field is empty"));
  EXPECT_THAT(why_not("score,Moves\n3,44\n"), HasSubstr("line 1: the positions are in field 2"));
  EXPECT_THAT(why_not("moves,score\nn/a,1\n44,2\n"), HasSubstr("line 2: move 1"));
  EXPECT_THAT(why_not("44,1\n#N/A,1\n"), HasSubstr("line 2: move 1, '#'"));
  EXPECT_THAT(why_not("4 4 5 3\n"), HasSubstr("a space ends the position"));
  EXPECT_THAT(why_not<games::Othello>("d3 c5\n"), HasSubstr("a space ends the position"));
  EXPECT_THAT(why_not("\"44\n"), HasSubstr("quote"));
  EXPECT_THAT(why_not("moves\n"), HasSubstr("no position"));
}

TEST_F(GameFile, WrittenPositionsReadBack) {
  io::write_positions(path("out.csv"), std::vector<std::string>{"", "4453"});
  EXPECT_THAT(positions(contents("out.csv")).texts, ElementsAre("-", "4453"));
}

TEST_F(GameFile, ReadsATreeAndBlamesItsFile) {
  const auto file =
      io::read_game_tree(context, write("good", "\xEF\xBB\xBF# Two\r\nMAX(1,\r\n Min(+2, 3))\r\n"));
  EXPECT_EQ(games::minimax(context, file.tree.root()).value, 2);
  EXPECT_THAT(error_of([&] { (void)io::read_game_tree(context, write("bad", "max(1,\n2")); }),
              HasSubstr("bad: line 2: expected"));
}

}  // namespace
}  // namespace reckon::test
