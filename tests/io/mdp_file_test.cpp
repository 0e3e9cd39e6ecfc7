#include "tests/io/fixture.hpp"

namespace reckon::test {
namespace {

class MdpTable : public FileTest {
 protected:
  io::MdpFile read_mdp(std::string_view text, const io::MdpFileOptions& options = {}) const {
    return io::read_mdp(context, write("model.csv", text), options);
  }
  std::string mdp_refusal(std::string_view text, const io::MdpFileOptions& options = {}) const {
    return error_of([&] { read_mdp(text, options); });
  }
};

TEST_F(MdpTable, TheHeaderIsOptionalAndInAnyOrder) {
  for (const char* text : {
           "0,1,0,.25,4\n0,1,2,.75,4\n",
           "state,action,next_state,probability,reward\n0,1,0,.25,4\n0,1,2,.75,4\n",
           "Model\n\nReward;Next "
           "State;note;STATE;Probability;Action\n4;0;a;0;0,25;1\n\n4;2;;0;0,75;1\n",
           ",state,action,next_state,probability,reward\n0,0.0,1.0,0.0,.25,4\n1,0e0,1,2.0,.75,4\n",
       }) {
    const io::MdpFile file = read_mdp(text);
    EXPECT_THAT(file.model.transitions_from(0),
                ElementsAre(Transition{0, 1, 0, 0.25, 4}, Transition{0, 1, 2, 0.75, 4}))
        << text;
    EXPECT_THAT(file.terminal_states, ElementsAre(1, 2));
    EXPECT_THAT(file.state_names, IsEmpty());
    EXPECT_THAT(file.action_names, IsEmpty());
  }
}

TEST_F(MdpTable, NamesKeepTheirOrderAndATypoShowsAsTerminal) {
  const io::MdpFile file = read_mdp("hall,go,kitchn,1,0\nkitchen,stay,hall,1,0\n");
  EXPECT_THAT(file.state_names, ElementsAre("hall", "kitchen", "kitchn"));
  EXPECT_THAT(file.action_names, ElementsAre("go", "stay"));
  EXPECT_THAT(file.terminal_states, ElementsAre(2));
}

TEST_F(MdpTable, OneLateNameMakesAllStatesNames) {
  constexpr int kStates = 150'000;  // Several pieces.
  std::string text;
  for (int state = kStates; state > 0; --state) {
    text += std::to_string(state) + ",0," + (state > 1 ? std::to_string(state - 1) : "goal") +
            ",1,0\n\n";
  }
  const io::MdpFile file = read_mdp(text);
  ASSERT_EQ(file.model.states(), kStates + 1);
  EXPECT_EQ(file.state_names.back(), "goal");
  EXPECT_THAT(file.action_names, IsEmpty());
  int wrong = 0;
  for (int state = 0; state < kStates; ++state)
    wrong += file.model.transitions_from(state).at(0).next_state != state + 1;
  EXPECT_EQ(wrong, 0);
}

TEST_F(MdpTable, TerminalsAreGivenAsTheFileSpellsThem) {
  EXPECT_THAT(read_mdp("a,x,b,1,0\n", {.terminals = {{"b", 3}}}).model.initial_values(),
              ElementsAre(0, 3));
  EXPECT_THAT(read_mdp("0,0,1,1,0\n", {.terminals = {{"0", 3}}}).terminal_states,
              ElementsAre(0, 1));
  EXPECT_THAT(mdp_refusal("a,x,b,1,0\n", {.terminals = {{"1", 3}}}), HasSubstr("no state '1'"));
  EXPECT_THAT(mdp_refusal("0,0,1,1,0\n", {.terminals = {{"2", 3}}}), HasSubstr("no state '2'"));
}

TEST_F(MdpTable, RefusesBadRowsWithTheirPlace) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"0,0,0,.5,1\n0,0,1,.4,1\n", "0.9"},
      {"a,x,b,oops,1\nb,x,a,1,1\n", "model.csv: line 1, column 4"},
      {"0,0,0,1,1\n1,0,0,-.5,1\n", "line 2, column 4: a probability"},
      {"0,0,0,1,1\n1,,0,1,1\n", "line 2, column 2: the cell is empty"},
      {"0,0,0,1,1\n1,0,-1,1,1\n", "line 2, column 3: a state must be"},
      {"0,0,0,1,1\n1,0,3000000000,1,1\n", "line 2, column 3: a state must be"},
      {"0,0,0,1,1\n1,0,2000000000,1,1\n", "line 2: state 2000000000 is too high"},
      {"0,2000000000,0,1,1\n", "line 1: action 2000000000 is too high"},
      {"state,action,next_state,probability\n0,0,0,1\n", "line 1: the header has no 'reward'"},
      {"0,0,0,1\n", "width is 4"},
  };
  for (const auto& [text, cause] : cases) EXPECT_THAT(mdp_refusal(text), HasSubstr(cause)) << text;
}

TEST_F(MdpTable, AModelSurvivesWritingAndReading) {
  const Mdp model =
      io::read_mdp(context, dataset("three_states.csv"), {.terminals = {{"s3", 2}}}).model;
  const auto terminals = io::write_mdp(path("copy.csv.gz"), model);
  const Mdp copy = io::read_mdp(context, path("copy.csv.gz"), {.terminals = terminals}).model;
  EXPECT_EQ(copy.initial_values(), model.initial_values());
  for (int state = 0; state < model.states(); ++state)
    EXPECT_EQ(copy.transitions_from(state), model.transitions_from(state));
}

}  // namespace
}  // namespace reckon::test
