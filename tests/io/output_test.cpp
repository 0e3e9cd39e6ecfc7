// OutputFile and CsvWriter.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "tests/io/fixture.hpp"

namespace reckon::test {
namespace {

namespace fs = std::filesystem;
using Output = FileTest;

void save(const fs::path& path, std::string_view bytes) {
  io::OutputFile file(path);
  file.write(bytes);
  file.commit();
}

TEST_F(Output, AnEarlierFileStaysUntilTheCommit) {
  write("out", "old");
  fs::permissions(path("out"), fs::perms::owner_read | fs::perms::owner_write);
  io::OutputFile(path("out")).write("abandoned");
  EXPECT_EQ(contents("out"), "old");
  save(path("out"), "new");
  EXPECT_EQ(contents("out"), "new");
  EXPECT_EQ(fs::status(path("out")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(file_names(), ElementsAre("out"));
}

TEST_F(Output, RunningOutOfRoomLeavesTheEarlierFileWhole) {
  write("out", "old");
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small = {1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string at_commit =
      error_of<FileError>([&] { save(path("out"), std::string(2000, 'x')); });
  const std::string at_write =
      error_of<FileError>([&] { save(path("out"), std::string(1 << 20, 'x')); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(at_commit, HasSubstr("out: File too large"));
  EXPECT_THAT(at_write, HasSubstr("out: File too large"));
  EXPECT_EQ(contents("out"), "old");
  EXPECT_THAT(file_names(), ElementsAre("out"));
}

TEST_F(Output, ALinkIsFollowedAndKept) {
  fs::create_symlink("target", path("link"));
  for (const char* bytes : {"while it dangles", "and again"}) {
    save(path("link"), bytes);
    EXPECT_TRUE(fs::is_symlink(path("link")));
    EXPECT_EQ(contents("target"), bytes);
  }
  fs::create_symlink("loop", path("loop"));
  EXPECT_THROW(save(path("loop"), ""), FileError);
}

TEST_F(Output, AnOpenDescriptorIsWrittenInPlace) {
  const int descriptor = open(write("log", "first ").c_str(), O_WRONLY | O_APPEND);
  save("/dev/fd/" + std::to_string(descriptor), "second");
  close(descriptor);
  EXPECT_EQ(contents("log"), "first second");
}

TEST_F(Output, BadPathsAreKnownBeforeWriting) {
  EXPECT_THROW(io::OutputFile::require_writable(path("absent/out")), FileError);
  EXPECT_THROW(io::OutputFile::require_writable(path(".")), FileError);
  io::OutputFile::require_writable(path("out"));
  EXPECT_THAT(file_names(), IsEmpty());
}

TEST_F(Output, TextStaysTextInASpreadsheet) {
  io::CsvWriter csv(path("t.csv"), std::vector<std::string>{"x", "2024"});
  csv.text("=1+1")
      .text("@a")
      .text("-x")
      .text("-1")
      .text("a;=\"b\"")
      .number(0.1)
      .integer(-7)
      .end_row();
  csv.commit();
  EXPECT_EQ(contents("t.csv"), "x,'2024\n'=1+1,'@a,'-x,-1,\"a;=\"\"b\"\"\",0.1,-7\n");
}

TEST_F(Output, TheExtensionPicksTabsAndCompression) {
  io::write_table(path("t.tsv"), Matrix<double>{{1, 2.5}});
  EXPECT_EQ(contents("t.tsv"), "1\t2.5\n");
  io::write_table(path("t.csv.gz"), Matrix<float>{{0.1F}});
  EXPECT_TRUE(contents("t.csv.gz").starts_with("\x1F\x8B"));
  EXPECT_EQ(rows_of(load(path("t.csv.gz"))), (Rows{{0.1F}}));
}

}  // namespace
}  // namespace reckon::test
