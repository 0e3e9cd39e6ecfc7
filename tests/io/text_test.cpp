// Tables in delimited text and in LIBSVM text.
#include <rapidcheck.h>

#include "tests/io/fixture.hpp"

namespace reckon::test {
namespace {

using Csv = FileTest;
using Libsvm = FileTest;
using namespace std::string_view_literals;

TEST_F(Csv, FilesAsPeopleSaveThemGiveTheCleanResult) {
  for (const char* text : {
           "x,y\n1.5,2\n-3,4e2\n",
           "1.5,2\n-3,400",
           "x,y\r\n1.5,2\r\n-3,400\r\n",
           "x,y\r1.5,2\r-3,400\r",
           "\uFEFF1.5,2\n-3,+400\n",
           "x\ty\n1.5\t2\n-3\t400\n",
           "x;y\n1,5;2\n-3;400\n",
           "1,5;2\n-3,0;400,0\n",
           "x|y\n1.5|2\n-3|400\n",
           "  x    y\n 1.5 \t 2  \n-3    400\n",
           "x,y\n\"1,5\",2\n-3,400\n",
           "\"x\",\"y\"\n\"1.5\",\"2\"\n\"\",\"\"\n\"-3\",\"400\"\n",
           "x , y\n 1.5 ,\t2\n-3, 400 \n",
           "x,y,\n1.5,2,\n\n  \n,,\n-3,400,,\n,,\n",
           "sep=;\nx;y\n1.5;2\n-3;400\n",
           "Measurements, 2024\n\nx,y\n1.5,2\n-3,400\n",
           "Report;\nRows;2\nBy;me\n;\nx;y\n1.5;2\n-3;400\n",
           "Measurements\n\n1.5,2\n-3,400\n",
           "# made on day 5\n# x y\n1.5 2\n-3 400\n",
           ",x,y\n0,1.5,2\n1,-3,400\n",
           ",0,1\n0,1.5,2\n1,-3,400\n",
           "\"\",\"x\",\"y\"\n\"a\",1.5,2\n\"b\",-3,400\n",
           "\"two\nlines\",\"say \"\"y\"\"\"\n1.5,2\n-3,400\n",
       }) {
    EXPECT_EQ(rows_of(read(text)), (Rows{{1.5, 2}, {-3, 400}})) << text;
  }
}

TEST_F(Csv, WhatIsDamagedOrAmbiguousIsRefusedWithItsPlace) {
  const std::vector<std::pair<std::string_view, const char*>> cases = {
      {"x,y\n1,2\n\n3,nan\n", "table: line 4, column 2 ('y'): 'nan' is not a finite number"},
      {"x,y\r\n1,2\r3,1e999\n", "line 3, column 2"},
      {"1,oops\n3,4\n5,6\n", "line 1, column 2: 'oops' is not a number"},
      {"n/a,n/a\n3,4\n5,6\n", "line 1, column 1"},
      {"1.5x\n3\n5\n", "line 1, column 1"},
      {"#N/A,2\n3,4\n", "line 1, column 1"},
      {",2\n3,4\n5,6\n", "line 1, column 1: the cell is empty"},
      {"1,\n3,4\n5,6\n", "line 1, column 2: the cell is empty"},
      {"x\n1\n\"\"\n2\n", "line 3, column 1 ('x'): the cell is empty"},
      {"x,y\nbad,worse\n3,4\n5,6\n", "line 2, column 1"},
      {"1,2\nx,y\n3,4\n5,6\n", "line 2, column 1"},
      {"x,y\n1,2\n3\n4,5\n", "line 3: the row has 1 cell, but the header on line 1 has 2"},
      {"1,2\n3,4\n5,6,7\n", "line 3: the row has 3 cells"},
      {"\"a\nb\",y\n1,2\n3,z\n", "line 4, column 2"},
      {"weight\n1,5\n2,5\n", "--separator"},
      {"x\ty\n1,234\t2\n", "--decimal comma"},
      {"x;y\n1.234;2\n", "--decimal point"},
      {"x;y\n1.234;2,5\n", "'1.234' is not a number with the decimal mark ','"},
      {"x,y\n\"1,234.5\",2\n", "remove any thousands marks"},
      {"x,kind\n1,cat\n", "--label or --ignore"},
      {"0,1\n.5,.1\n.2,.3\n.4,.6\n", "--header yes or --header no"},
      {"1 1:0.5\n2 1:3\n", "--format libsvm"},
      {"x,y\n1,2\ncaf\xE9,3\n", "line 3: this is not UTF-8"},
      {"x,y\n", "no rows of data"},
      {"\n \n", "empty"},
      {"", "empty"},
      {"PK\3\4", "zip archive"},
  };
  for (const auto& [text, cause] : cases) EXPECT_THAT(refusal(text), HasSubstr(cause)) << text;
}

TEST_F(Csv, OptionsSettleWhatIsAmbiguous) {
  EXPECT_EQ(rows_of(read("0,1\n2,3\n", {.text = {.header = true}})), (Rows{{2, 3}}));
  EXPECT_EQ(read("0,1\n.5,.1\n.2,.3\n.4,.6\n", {.text = {.header = false}}).row_count, 4);
  EXPECT_EQ(rows_of(read("w\n1,5\n", {.text = {.separator = ';'}})), (Rows{{1.5}}));
  EXPECT_EQ(rows_of(read("1,234\t2\n", {.text = {.decimal = ','}})), (Rows{{1.234, 2}}));
  EXPECT_THAT(read("caf\xE9\n1\n", {.text = {.encoding = "windows-1252"}}).column_names,
              ElementsAre("café"));
  EXPECT_EQ(rows_of(read("\xFF\xFE"
                         "7\0\n\0"sv,
                         {.text = {.encoding = "UTF-16"}})),
            (Rows{{7}}));
  EXPECT_THAT(refusal("1\n", {.text = {.encoding = "no-such"}}), HasSubstr("'no-such'"));
}

TEST_F(Csv, WhatIsLeftOutOrAssumedIsNoted) {
  EXPECT_THAT(read("x,y\n# in cm\n1,2\n3,4\n").column_names, ElementsAre("x", "y"));
  EXPECT_THAT(read("x,y\n1,2\n").notes, IsEmpty());
  EXPECT_THAT(read("Title\n,x\n0,2\n").notes,
              ElementsAre(HasSubstr("'Title'"), HasSubstr("row names")));
  EXPECT_THAT(read("0,1,2\n3,4,5\n").notes, ElementsAre(HasSubstr("read as data")));
}

TEST_F(Csv, TextIsNeverNarrowed) {
  EXPECT_EQ(rows_of(read("1700000001\n1700000050\n")), (Rows{{1700000001}, {1700000050}}));
}

TEST_F(Csv, ColumnsAreSetAsideByNameOrNumber) {
  const char* text = "Id,x,Mass,Kind\nA-1,1,0.5,cat\n\nA-2,2,3,\"dog, big\"\n,3,1,cat\n";
  for (const char* label : {"Kind", "kind", "4", "-1"}) {
    const io::Table table = read(text, {.label = label, .weight = "mass", .ignore = {"1"}});
    EXPECT_EQ(rows_of(table), (Rows{{1}, {2}, {3}}));
    EXPECT_THAT(table.column_names, ElementsAre("x"));
    EXPECT_THAT(table.labels, ElementsAre(0, 1, 0));
    EXPECT_THAT(table.label_names, ElementsAre("cat", "dog, big"));
    EXPECT_THAT(table.weights, ElementsAre(0.5, 3, 1));
  }
  EXPECT_THAT(read("1,-1\n2,+1\n", {.label = "2"}).labels, ElementsAre(-1, 1));
  EXPECT_EQ(read("1,cat\n2,dog\n", {.label = "2"}).row_count, 2);
  EXPECT_THAT(refusal(text, {.label = "class"}), HasSubstr("its columns are 'Id', 'x'"));
  EXPECT_THAT(refusal(text, {.label = "0"}), HasSubstr("numbered 1 to 4"));
  EXPECT_THAT(refusal("a,a\n1,2\n", {.label = "a"}), HasSubstr("both named"));
  EXPECT_THAT(refusal("a\n1\n", {.label = "a"}), HasSubstr("no column of features"));
}

TEST_F(Csv, ColumnsAreMatchedByName) {
  const io::Table model = read("x,y\n0,0\n");
  EXPECT_EQ(io::match_columns(read("Y,X\n1,2\n"), model), (Matrix<double>{{2, 1}}));
  EXPECT_EQ(io::match_columns(read("1,2\n"), model), (Matrix<double>{{1, 2}}));
  const auto mismatch = [&](const char* text) {
    return error_of([&] { return io::match_columns(read(text), model); });
  };
  EXPECT_THAT(mismatch("x,z\n1,2\n"), HasSubstr("lacks the column 'y'"));
  EXPECT_THAT(mismatch("x,y,z\n1,2,3\n"), HasSubstr("extra column 'z'"));
  EXPECT_THAT(mismatch("1,2,3\n"), HasSubstr("width is 3"));
}

TEST_F(Csv, ManyPiecesKeepRowOrderAndLineNumbers) {
  constexpr Index kRows = 200'000;
  std::string text = "n,note\r\n";
  for (Index i = 0; i < kRows; ++i) {  // Four lines a row: most line ends are inside quotes.
    text += std::to_string(i) + ",\"é\r\n1,2\r\n" + std::to_string(i % 7) + "\"\r\n\r\n";
  }
  for (const std::string& file : {write("t.csv", text), append_gzipped("t.csv.gz", text)}) {
    const io::Table table = load(file, {.label = "note"});
    ASSERT_EQ(table.row_count, kRows);
    const Rows rows = rows_of(table);
    Index wrong = 0;
    for (Index i = 0; i < kRows; ++i) wrong += rows[i][0] != i || table.labels[i] != i % 7;
    EXPECT_EQ(wrong, 0);
  }
  EXPECT_THAT(refusal(text + "bad,x\n" + text, {.label = "note"}), HasSubstr("line 800002,"));
}

TEST_F(Csv, AnyFiniteTableSurvivesWritingAndReading) {
  EXPECT_TRUE(rc::check([&] {
    const Index rows = *rc::gen::inRange(1, 6);
    const Index columns = *rc::gen::inRange(1, 4);
    const Matrix<double> written(
        rows, columns,
        *rc::gen::container<std::vector<double>>(rows * columns, rc::gen::arbitrary<double>()));
    const auto name =
        rc::gen::element<std::string>("x", "a b", "7", "1,5", "=x", "n/a", "a;b", "# x", "\"");
    io::write_table(path("t.csv"), written,
                    *rc::gen::container<std::vector<std::string>>(columns, name));
    const io::Table table = load(path("t.csv"));
    RC_ASSERT(io::match_columns(table, table).cells() == written.cells());
  }));
}

TEST_F(Csv, AnyTextIsReadOrRefused) {
  EXPECT_TRUE(rc::check([&] {
    const auto letter = rc::gen::elementOf(std::string("0011,,;\t \n\n\r\"#.-xe"));
    refusal(*rc::gen::container<std::string>(letter));
  }));
}

TEST_F(Csv, TheContextCanStopOrLimitTheReader) {
  const std::string file = write("t.csv", "1,2\n3,4\n");
  const std::stop_source source;
  source.request_stop();
  EXPECT_THROW((void)io::read_table(Context({.stop = source.get_token()}), file), io::Cancelled);
  EXPECT_THROW((void)io::read_table(Context({.memory_budget = 16}), file), OutOfMemory);
  EXPECT_THAT(error_of<FileError>([&] { load(path("absent.csv")); }), HasSubstr("absent.csv"));
  EXPECT_THROW(load(path(".")), FileError);
}

TEST_F(Libsvm, ReadsCommentsBlankLinesAndEitherFirstIndex) {
  const io::Table table =
      load(write("t.svm", "# top\r\n+1 1:0.5 3:1e-320 # why\r\n\r\n-1 qid:3 2:2 \r\n7"));
  EXPECT_EQ(rows_of(table), (Rows{{0.5, 0, 1e-320}, {0, 2, 0}, {0, 0, 0}}));
  EXPECT_THAT(table.labels, ElementsAre(1, -1, 7));
  EXPECT_EQ(rows_of(load(append_gzipped("t.LIBSVM.gz", "1 1:3\n1 0:2\n"), {.least_columns = 3})),
            (Rows{{0, 3, 0}, {2, 0, 0}}));
}

TEST_F(Libsvm, RefusesBadEntries) {
  const io::TableOptions options = {.format = io::TableFormat::libsvm};
  for (const char* line :
       {"1 1:nan", "1 2:1 1:1", "1 1:1 1:2", "1 -1:1", "1 3", "a 1:1", "1 9999999999:1"}) {
    EXPECT_THAT(refusal(std::string("1 1:1\n\n") + line, options), HasSubstr("line 3")) << line;
  }
  context = Context({.memory_budget = 1 << 30});
  EXPECT_THROW(read("1 2000000000:1\n", options), OutOfMemory);
}

TEST_F(Libsvm, ReadsAPublicFile) {
  const auto file = public_data("learn/heart_scale.svm");
  RECKON_SKIP_UNLESS_PRESENT(file);
  const io::Table table = load(file);
  EXPECT_EQ(table.row_count, 270);
  EXPECT_EQ(table.column_count, 13);
}

}  // namespace
}  // namespace reckon::test
