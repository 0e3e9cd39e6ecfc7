#include "reckon/reckon.hpp"
#include "tests/io/fixture.hpp"

namespace reckon::test {
namespace {

using ::testing::AllOf;

const std::string kDeclarations =
    "variable A { type discrete [ 2 ] { t, f }; }\n"
    "variable B { type discrete [ 2 ] { t, f }; }\n"
    "probability ( A ) { table 0.2, 0.8; }\n";

class NetworkFile : public FileTest {
 protected:
  BayesNet parse(const std::string& text) const {
    return io::read_network(context, write("net", text));
  }
  std::string complaint(const std::string& text) const {
    return error_of([&] { parse(text); });
  }
  std::string complaint_about_b(const std::string& rows) const {
    return complaint(kDeclarations + "probability ( B | A ) {\n" + rows + "}");
  }
};

TEST_F(NetworkFile, EveryFormatGivesTheSameNetwork) {
  const std::vector<std::string> texts = {
      kDeclarations + "probability ( B | A ) { (f) 0.3, 0.7; (t) 0.9, 0.1; }",
      kDeclarations + "probability ( B | A ) { table 0.9, 0.3, 0.1, 0.7; }",
      kDeclarations + "probability(B|A){default .3 .7;(t)9e-1 1E-1}",
      "\xEF\xBB\xBF// A title\r\nNETWORK \"two things\" { property url = http://x/{y; }\r\n"
      "Probability ( \"B\" \"A\" ) { property \"a;}\"; TABLE 0.9 0.3 /* } */ 0.1 0.7 ; }\r\n" +
          kDeclarations,
      "<?xml version='1.0'?><!DOCTYPE BIF [<!ELEMENT BIF (NETWORK)*>]><BIF><network>"
      "<VARIABLE><NAME> A </NAME><OUTCOME>t</OUTCOME><OUTCOME>f</OUTCOME><PROPERTY/></VARIABLE>"
      "<VARIABLE><NAME>B</NAME><OUTCOME>t</OUTCOME><OUTCOME>f</OUTCOME></VARIABLE>"
      "<DEFINITION><FOR>B</FOR><GIVEN>A</GIVEN><TABLE>0.9 0.1<!-- t -->0.3 0.7</TABLE></DEFINITION>"
      "<DEFINITION><FOR>A</FOR><TABLE>0.2 0.8</TABLE></DEFINITION></network></BIF>",
      "% Counts\nclass two { size = (80 40); node A { label = \"50%;\"; states = (\"t\" \"f\"); }\n"
      "discrete node B { states = (\"t\" \"f\"); } potential (A |) { data = (1 4); }\n"
      "potential (B | A) { data = ((90 10) % A=t\n (3 7)); } }",
      "BAYES 2 2 2 2  2 0 1  1 0  4 0.9 0.1 0.3 0.7  2 0.2 0.8"};
  for (const std::string& text : texts) {
    const InferenceResult result = infer(context, parse(text), {{1}});
    EXPECT_NEAR(result.posteriors.at(0).probabilities[0], 0.42, 1e-15) << text;
  }
}

TEST_F(NetworkFile, BareNamesMayHoldBracketsAndSpaces) {
  const BayesNet net = parse(
      "variable A { type discrete [ 5 ] { 2, 1, (1,5], [5,9), very high (>9) }; }\n"
      "variable B { type discrete [ 2 ] { >=7.5 a/b }; }\n"
      "probability ( A ) { table 0.2, 0.2, 0.2, 0.2, 0.2; }\n"
      "probability ( B | A ) { (1) 0.1, 0.9; (2) 0.2, 0.8; ([5,9)) 0.3, 0.7; ((1,5]) 0.4, 0.6;\n"
      "  (very high (>9)) 0.5, 0.5; }");
  EXPECT_THAT(net.variable(0).states, ElementsAre("2", "1", "(1,5]", "[5,9)", "very high (>9)"));
  EXPECT_THAT(net.variable(1).states, ElementsAre(">=7.5", "a/b"));
  EXPECT_THAT(net.factor(1).slice({{"B", ">=7.5"}}).values(), ElementsAre(0.2, 0.1, 0.4, 0.3, 0.5));
}

TEST_F(NetworkFile, NamesAndNumbersSurviveWritingAndReading) {
  const Names odd = {"2", "1", ">=7.5", "(1,5]", R"(a "b" \)", "//", "<&>", "default", "é;}"};
  BayesNetBuilder builder("my net", RowSums::counts);
  builder.add_variable({"child | x", {"t", "f"}});
  builder.add({"property", odd}, {}, {1, 2, 3, 4, 5, 6, 7, 8, 1e-300});
  builder.add({"table", {"x", "y"}}, {}, {1, 2});
  std::vector<double> rows(36);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = 1.0 + i * i;
  builder.set_table(0, {2, 1}, rows);
  const BayesNet net = builder.build();
  for (const char* name : {"net.bif", "net.XMLBIF", "net.bif.gz"}) {
    io::write_network(path(name), net);
    const BayesNet again = io::read_network(context, path(name));
    EXPECT_EQ(again.name(), net.name());
    for (int v = 0; v < net.size(); ++v) {
      EXPECT_EQ(again.factor(v).scope(), net.factor(v).scope()) << name;
      EXPECT_EQ(again.factor(v).values(), net.factor(v).values()) << name;
    }
  }
  io::write_network(path("net.dot"), net);
  EXPECT_THAT(contents("net.dot"),
              AllOf(HasSubstr("n0 [label=\"child | x\"]"), HasSubstr("n2 -> n0")));
}

TEST_F(NetworkFile, WhatCannotBeWrittenLeavesNoFile) {
  const BayesNet weights = parse("BAYES 1 2 1 1 0 2 3 4");
  EXPECT_THAT(error_of([&] { io::write_network(path("a.bif"), weights); }), HasSubstr("sum to 1"));
  EXPECT_THAT(error_of([&] { io::write_network(path("a.txt"), weights); }), HasSubstr(".xmlbif"));
  const BayesNet padded = BayesNetBuilder().add({"A", {" x"}}, {}, {1}).build();
  EXPECT_THAT(error_of([&] { io::write_network(path("a.xml"), padded); }), HasSubstr("' x'"));
  EXPECT_THAT(file_names(), ElementsAre("net"));
}

TEST_F(NetworkFile, ComplaintsNameTheLineAndTheCause) {
  EXPECT_THAT(complaint_about_b("(t) 0.9, 0.3; (f) 0.3, 0.7;"),
              HasSubstr("line 4: the row (A=t) of 'B' sums to 1.2"));
  EXPECT_THAT(complaint_about_b("(t) 0.9, 0.1;"), HasSubstr("(A=f) of 'B' is missing"));
  EXPECT_THAT(complaint_about_b("(t) 1, 0;\n(t) 1, 0;"),
              HasSubstr("line 6: the row (A=t) of 'B' is given twice"));
  EXPECT_THAT(complaint_about_b("(0) 1, 0;"), HasSubstr("line 5: 'A' has no state '0'"));
  EXPECT_THAT(complaint_about_b("(t) 0,9, 0,1;"), HasSubstr("needs 2 numbers, not 4"));
  EXPECT_THAT(complaint_about_b("(t) nan, 1;"), HasSubstr("expected a number, not 'nan'"));
  EXPECT_THAT(complaint(kDeclarations), HasSubstr("net: 'B' has no table"));
  EXPECT_THAT(complaint(""), HasSubstr("no variables"));
  EXPECT_THAT(complaint("a,b\n1,2\n"), HasSubstr("XMLBIF, NET or UAI"));
  EXPECT_THAT(complaint("<BIF>\n<NETWORK>\n</BIF>"), HasSubstr("line 3: bad XML"));
  EXPECT_THAT(complaint("net {}\ncontinuous node X {}"), HasSubstr("line 2: only discrete"));
  EXPECT_THAT(complaint("MARKOV 1 2"), HasSubstr("Markov network"));
  EXPECT_THAT(complaint("BAYES 1 2000000000 1 1 0"), HasSubstr("too short"));
}

TEST_F(NetworkFile, EveryTruncationIsRefusedOrWhole) {
  const BayesNet net = io::read_network(context, dataset("traffic.bif"));
  io::write_network(path("a.bif"), net);
  io::write_network(path("a.xml"), net);
  const std::string hugin = "node A { states = (\"t\" \"f\"); } potential (A) { data = (1 4); }\n";
  for (const std::string& text : {contents("a.bif"), contents("a.xml"), hugin}) {
    for (std::size_t size = 0; size + 1 < text.size(); ++size) {
      EXPECT_THAT(complaint(text.substr(0, size)), HasSubstr("net: ")) << text.substr(0, size);
    }
  }
}

TEST_F(NetworkFile, EvidenceFilesOfBothAges) {
  const BayesNet net = io::read_network(context, dataset("traffic.bif"));
  const auto read_pairs = [&](const char* text) {
    std::vector<int> numbers;
    for (const Observation& each : io::read_evidence(context, write("e", text), net)) {
      numbers.insert(numbers.end(), {each.variable, each.state});
    }
    return numbers;
  };
  EXPECT_THAT(read_pairs("2 2 1 0 0"), ElementsAre(2, 1, 0, 0));
  EXPECT_THAT(read_pairs("1\n1 2 1"), ElementsAre(2, 1));
  EXPECT_THAT(read_pairs("0\n"), IsEmpty());
  EXPECT_THAT(error_of([&] { read_pairs("2 0 1"); }), HasSubstr("followed by 2 numbers"));
  EXPECT_THAT(error_of([&] { read_pairs("1 0 2"); }), HasSubstr("no state 2"));
}

}  // namespace
}  // namespace reckon::test
