#include <cmath>

#include "tests/io/fixture.hpp"

namespace reckon::test {
namespace {

using Cases = std::vector<std::pair<std::string, const char*>>;

class MdpFormats : public FileTest {
 protected:
  io::MdpFile read_as(const std::string& name, std::string_view text,
                      const io::MdpFileOptions& options = {}) const {
    return io::read_mdp(context, write(name, text), options);
  }
  void expect_refusals(const std::string& name, const Cases& cases) const {
    for (const auto& each : cases) {
      EXPECT_THAT(error_of<Error>([&] { read_as(name, each.first); }), HasSubstr(each.second))
          << each.first;
    }
  }

  std::string write_array(const std::string& name, const std::string& shape,
                          const std::vector<double>& cells,
                          const std::string& fortran = "False") const {
    const std::string header =
        "{'descr': '=f8', 'fortran_order': " + fortran + ", 'shape': " + shape + "}\n";
    return write(
        name, std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
                  std::string(reinterpret_cast<const char*>(cells.data()), 8 * cells.size()));
  }
};

TEST_F(MdpFormats, ArraysInEitherLayoutAndOrderGiveOneModel) {
  const std::string rewards = write_array("r.npy", "(2, 3)", {1, -INFINITY, 3, 4, 5, 6});
  for (const std::string& path :
       {write_array("a.npy", "(3, 2, 2)", {1, 0, 0, 1, 0, 1, 1, 0, 0.25, 0.75, 0, 0}),
        write_array("s.npy", "(2, 3, 2)", {1, 0, 0, 1, 0.25, 0.75, 0, 1, 1, 0, 0, 0}),
        write_array("f.npy", "(2, 3, 2)", {1, 0, 0, 1, 0.25, 0, 0, 1, 1, 0, 0.75, 0}, "True")}) {
    const Mdp mdp = io::read_mdp(context, path, {.rewards = {rewards}}).model;
    EXPECT_THAT(mdp.transitions_from(0),
                ElementsAre(Transition{0, 0, 0, 1, 1}, Transition{0, 2, 0, 0.25, 3},
                            Transition{0, 2, 1, 0.75, 3}));
    EXPECT_THAT(mdp.transitions_from(1),
                ElementsAre(Transition{1, 0, 1, 1, 4}, Transition{1, 1, 0, 1, 5}));
  }
}

TEST_F(MdpFormats, ACubeNeedsItsLayoutAndRewardsAddUp) {
  const std::string cube = write_array("p.npy", "(2, 2, 2)", {1, 0, 1, 0, 0, 1, 0, 1});
  EXPECT_THAT(error_of([&] { (void)io::read_mdp(context, cube); }), HasSubstr("--layout"));
  io::MdpFileOptions options = {
      .rewards = {write_array("s.npy", "(2,)", {10, 20}),
                  write_array("t.npy", "(2, 2, 2)", {1, 2, 3, 4, 5, 6, 7, 8})},
      .layout = io::ArrayLayout::pymdptoolbox};
  EXPECT_THAT(io::read_mdp(context, cube, options).model.transitions_from(0),
              ElementsAre(Transition{0, 0, 0, 1, 11}, Transition{0, 1, 1, 1, 16}));
  options.rewards = {write_array("r.npy", "(3,)", {1, 2, 3})};
  EXPECT_THAT(error_of([&] { (void)io::read_mdp(context, cube, options); }),
              HasSubstr("shape (3,)"));
  EXPECT_THAT(error_of([&] {
                (void)io::read_mdp(context, write_array("h.npy", "(9, 90000, 90000)", {1}));
              }),
              HasSubstr("promises"));
}

TEST_F(MdpFormats, CassandraEntriesReplaceEarlierOnesAndObservationsAreAveraged) {
  const io::MdpFile file =
      read_as("model.txt",
              "\xEF\xBB\xBF# costs\r\ndiscount : 0.5\r\nvalues: cost\r\nstates: a b\r\n"
              "actions: go back\r\nobservations: 2\r\nstart include: b\r\n"
              "T: * uniform\r\nT:go:a:a 0 T:go:0:b 1 # overrides\r\nT: back : * reset\r\n"
              "O: * : * 0.25 0.75\r\nR: * : * : * : * 1\r\nR: go : a : b 4 8\r\n");
  EXPECT_EQ(file.discount, 0.5);
  EXPECT_TRUE(file.minimize);
  EXPECT_THAT(file.action_names, ElementsAre("go", "back"));
  EXPECT_THAT(file.find_states("init"), ElementsAre(1));
  EXPECT_THAT(file.model.transitions_from(0),
              ElementsAre(Transition{0, 0, 1, 1, 7}, Transition{0, 1, 1, 1, 1}));
  EXPECT_EQ(file.model.transitions_from(1).size(), 3);

  const io::MdpFile plain =
      read_as("m.mdp", "states: 2 actions: 1 T: 0 0 1 1 0 R: 0 1 2 3 4 R: 0 : 1 : 0 9");
  EXPECT_THAT(plain.model.transitions_from(0), ElementsAre(Transition{0, 0, 1, 1, 2}));
  EXPECT_THAT(plain.model.transitions_from(1), ElementsAre(Transition{1, 0, 0, 1, 9}));
}

TEST_F(MdpFormats, ATableMayBeCalledMdp) {
  EXPECT_EQ(read_as("m.mdp", "state,action,next_state,probability,reward\n0,0,1,1,2\n").states, 2);
  EXPECT_EQ(read_as("m.mdp", "# one, two\nstates:\t3 actions: 1 T: 0 identity").states, 3);
}

TEST_F(MdpFormats, APolicysNamesAreNoHeader) {
  const io::MdpFile file = read_as("m.csv", "0,0,0,1,0\nstate1,action1,0,1,0\n");
  EXPECT_EQ(io::read_policy(context, write("p.csv", "state1,action1\n0,0\n"), file).actions,
            (std::vector{0, 1}));
}

TEST_F(MdpFormats, CassandraMistakesAreNamed) {
  const std::string head = "states: a b\nactions: go\n";
  expect_refusals("m.pomdp",
                  {{head + "T: go : c : a 1", "line 3: there is no state 'c'"},
                   {head + "T: go\n1 0\n0", "line 5: a number is needed"},
                   {head + "T: go\n1 0\n0 1 0", "line 5: '0' is one number too many"},
                   {head + "T: go : a : a 1", "state b, action go: the probabilities sum to 0"},
                   {head + "T: go : a : a 2", "between 0 and 1"},
                   {"T: 0 identity", "must be declared first"},
                   {"states: a a", "repeated"},
                   {"states: 2000000000", "too many"},
                   {"states: 1000000 actions: 9 T: * uniform", "budget"}});
}

TEST_F(MdpFormats, PrismAndStormFilesGiveOneModel) {
  const io::MdpFile prism =
      read_as("p.tra",
              "# Transitions\r\n3 3 4\r\n0 0 1 0.5 go\r\n0 0 2 .5 go\r\n\r\n0 1 0 1 stay\r\n1 0 2 "
              "1 stay\r\n",
              {.rewards = {write("p.srew", "3 1\n0 10\n"), write("p.trew", "3 3 1\n0 0 2 4\n")},
               .labels = write("p.lab", "0=\"init\" 1=\"done\"\n0: 0\n2: 1\n")});
  const io::MdpFile storm =
      read_as("s.tra", "MDP\n0 1 0 1\n0 0 1 0.5\n0\t0\t2\t0.5\n1 1 2 1\n",
              {.rewards = {write("s.rew", "0 10\n0 0 2 4\n")},
               .labels = write("s.lab", "#DECLARATION\ninit done\n#END\n0 init\n2 done\n")});
  EXPECT_THAT(prism.action_names, ElementsAre("go", "stay"));
  EXPECT_EQ(prism.labels, storm.labels);
  EXPECT_THAT(storm.find_states("done"), ElementsAre(2));
  EXPECT_EQ(prism.model.transitions_from(0).front(), (Transition{0, 0, 1, 0.5, 12}));
  for (int state = 0; state < 3; ++state) {
    EXPECT_EQ(prism.model.transitions_from(state), storm.model.transitions_from(state));
  }
  for (const char* chain : {"2 1\n0 1 1\n", "dtmc\n0 1 1\n"}) {
    EXPECT_THAT(read_as("c.tra", chain).model.transitions_from(0),
                ElementsAre(Transition{0, 0, 1, 1, 0}));
  }
  EXPECT_THAT(read_as("twice.tra", "1 2 2\n0 0 0 1 go\n0 1 0 1 go\n").action_names, IsEmpty());
}

TEST_F(MdpFormats, PrismMistakesAreNamed) {
  expect_refusals("m.tra", {{"2 1 2\n0 0 1 1\n", "promises 2 transitions"},
                            {"2 1 1\n0 0 2 1\n", "line 2: the next state must be"},
                            {"2000000000 1 1\n0 0 1 1\n", "too high"},
                            {"ctmc\n0 1 3\n", "'mdp' or 'dtmc'"},
                            {"mdp\n0 0 1 0,5\n", "line 2: the probability"},
                            {"", "empty"}});
  const auto with = [&](const io::MdpFileOptions& options) {
    return error_of([&] { read_as("m.tra", "mdp\n0 0 1 1\n", options); });
  };
  EXPECT_THAT(with({.rewards = {write("r", "0 0 0 1\n")}}), HasSubstr("no such transition"));
  EXPECT_THAT(with({.rewards = {write("r", "")}}), HasSubstr("no rewards"));
  EXPECT_THAT(with({.labels = write("l", "#DECLARATION\na\n#END\n0 b\n")}),
              HasSubstr("line 4: 'b'"));
}

TEST_F(MdpFormats, AMapGivesItsMovesAndItsPicture) {
  const io::MdpFile file =
      read_as("m.grid", "Slip: 0.5 // half\r\n~: -5\r\n$: 9 terminal\r\n\r\n~ $\r\n# S\r\n");
  EXPECT_THAT(file.terminal_states, ElementsAre(1, 2));
  EXPECT_THAT(file.model.initial_values(), ElementsAre(0, 9, 0, 0));
  EXPECT_THAT(file.find_states("init"), ElementsAre(3));
  EXPECT_EQ(file.model.transitions_from(0)[1], (Transition{0, 0, 1, 0.25, -5}));
  expect_refusals("m.grid", {{"..\n.\n", "line 2: the row has 1 cells"},
                             {".Z\n", "line 1: no line says what the cell 'Z' is"},
                             {"slipp: 1\n.\n", "line 1: a setting"},
                             {"slip: 3\n.\n", "slip must be"},
                             {"slip: 0\n", "no map"}});

  io::write_grid_svg(path("m.svg"), file.grid.value(), std::vector{-INFINITY * 1.0, 9.0, 0.0, 4.5},
                     std::vector{1, -1, -1, 0});
  for (const char* part : {"rotate(90)", "rotate(0)", ">4.5<", ">-inf<", "</svg>"}) {
    EXPECT_THAT(contents("m.svg"), HasSubstr(part));
  }
}

TEST_F(MdpFormats, ABlockOfCellsStillShowsItsTerminal) {
  const io::MdpFile file = read_as("m.grid", std::string(99, '.') + "G");
  io::write_grid_svg(path("m.svg"), file.grid.value(), file.model.initial_values(), {});
  EXPECT_THAT(contents("m.svg"), HasSubstr(R"(fill="none" stroke=)"));
}

TEST_F(MdpFormats, APolicySurvivesWritingAndReading) {
  const io::MdpFile file = read_as("m.csv", "a,=x,b,1,0\na,y,c,1,0\nb,y,c,1,0\n");
  const std::vector policy = {0, 1, kNoAction};
  io::write_solution(path("solution.csv"), file, std::vector{1.0, 2.0, 0.0}, policy);
  io::write_policy(path("policy.tsv"), file, policy);
  io::write_policy(path("policy.npy"), file, policy);
  for (const char* name : {"solution.csv", "policy.tsv", "policy.npy"}) {
    EXPECT_EQ(io::read_policy(context, path(name), file).actions, policy) << name;
  }
  const auto read_policy = [&](const char* text) {
    return io::read_policy(context, write("p.csv", text), file);
  };
  EXPECT_EQ(read_policy("a,y\nb,y\n").actions, (std::vector{1, 1, kNoAction}));
  EXPECT_EQ(read_policy("Action;State;Probability\ny;a;0,5\n=x;a;0,5\ny;b;1\n").probabilities,
            (Matrix<double>{{0.5, 0.5}, {0, 1}, {0, 0}}));
  EXPECT_THAT(error_of([&] { read_policy("state,action\na,z\n"); }), HasSubstr("line 2, column 2"));
  EXPECT_THAT(error_of([&] { read_policy("state,action\na,y\na,y\n"); }), HasSubstr("two rows"));
}

}  // namespace
}  // namespace reckon::test
