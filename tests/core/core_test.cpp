#include <Random123/philox.h>

#include <atomic>
#include <thread>

#include "bench/compare.hpp"
#include "host/core/system_memory.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/scratch_folder.hpp"

namespace reckon::test {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(Context, RefusesBadOptions) {
  EXPECT_THAT([] { Context({.threads = -1}); }, refuses<InvalidInput>("threads"));
  EXPECT_THAT([] { Context({.device = -1}); }, refuses<InvalidInput>("device"));
  EXPECT_THAT([] { Context({.time_limit = NAN}); }, refuses<InvalidInput>("time_limit"));
}

TEST(Context, HoldsWorkToItsBudget) {
  const Context context({.memory_budget = 1 << 20});
  EXPECT_TRUE(context.fits(Memory::host, 1 << 20));
  EXPECT_THAT([&] { context.require_memory(Memory::host, 3 << 19, "the job"); },
              refuses<OutOfMemory>("the job needs 1.5 MiB", "1 MiB"));
  EXPECT_FALSE(Context().fits(Memory::host, 0.75 * static_cast<double>(available_memory())));
  EXPECT_THROW(Buffer<double>(Index{1} << 62), OutOfMemory);
}

using AvailableMemory = ScratchFolder;

TEST_F(AvailableMemory, HonorsEveryCgroupAboveTheProcess) {
  for (const char* folder : {"proc/self", "sys/fs/cgroup/jobs/one", "sys/fs/cgroup/memory/old"}) {
    std::filesystem::create_directories(path(folder));
  }
  write("proc/meminfo", "MemTotal: 900 kB\nMemAvailable: 800 kB\n");
  EXPECT_EQ(memory_headroom(path(".")), 800 * 1024);
  write("proc/self/cgroup", "4:memory:/old\n0::/jobs/one\n");
  write("sys/fs/cgroup/jobs/one/memory.max", "max\n");
  write("sys/fs/cgroup/jobs/memory.max", "5000\n");
  write("sys/fs/cgroup/jobs/memory.current", "3000\n");
  write("sys/fs/cgroup/jobs/memory.stat", "anon 2000\ninactive_file 700\n");
  EXPECT_EQ(memory_headroom(path(".")), 2700);
  write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "1000\n");
  EXPECT_EQ(memory_headroom(path(".")), 1000);
}

TEST(Parallel, VisitsEachItemOnceInChunksThatIgnoreTheThreads) {
  for (const int threads : {1, 3}) {
    const Context context({.threads = threads});
    std::vector<int> visits(1003);
    parallel_for(context, 1003, 10, [&](const Chunk& chunk) {
      EXPECT_EQ(chunk.begin, 10 * chunk.index);
      EXPECT_LT(chunk.worker, threads);
      for (Index i = chunk.begin; i < chunk.end; ++i) ++visits[i];
    });
    parallel_tasks(context, 1003, [&](Index i) { ++visits[i]; });
    EXPECT_THAT(visits, Each(2));
  }
}

TEST(Parallel, RethrowsTheLowestChunksException) {
  const Context context({.threads = 3});
  const auto fail = [](Index i) {
    if (i >= 40) throw InvalidInput("item " + std::to_string(i));
  };
  EXPECT_THAT(
      [&] { parallel_for(context, 500, 1, [&](const Chunk& chunk) { fail(chunk.index); }); },
      refuses<InvalidInput>("item 40"));
  EXPECT_THAT([&] { parallel_tasks(context, 400, fail); }, refuses<InvalidInput>("item 40"));
}

TEST(Parallel, OneThreadOrANestedLoopStaysOnTheCallersThread) {
  const auto stays = [](const Context& context) {
    const auto caller = std::this_thread::get_id();
    std::atomic<bool> strayed = false;
    const auto check = [&](auto) { strayed = strayed || std::this_thread::get_id() != caller; };
    parallel_for(context, 100, 1, check);
    parallel_tasks(context, 100, check);
    return !strayed;
  };
  EXPECT_TRUE(stays(Context({.threads = 1})));
  const Context two({.threads = 2});
  parallel_for(two, 2, 1, [&](const Chunk&) { EXPECT_TRUE(stays(two)); });
}

TEST(Random, PhiloxMatchesRandom123) {
  for (std::uint32_t i = 0; i < 100; ++i) {
    const std::uint32_t word = i * 0x9E3779B9U;
    const auto expected = r123::Philox4x32()({{i, word, ~i, 7}}, {{word, i}});
    EXPECT_THAT(philox({{i, word, ~i, 7}}, std::uint64_t{i} << 32 | word).words,
                testing::ElementsAreArray(expected.v));
  }
}

TEST(Random, AStreamIsItsCountersInOrder) {
  RandomStream stream(5, 9);
  for (std::uint32_t block = 0; block < 3; ++block) {
    const PhiloxBlock expected = philox({{block, 0, 9, 0}}, 5);
    EXPECT_EQ(stream.bits(), std::uint64_t{expected.words[1]} << 32 | expected.words[0]);
    EXPECT_EQ(stream.bits(), std::uint64_t{expected.words[3]} << 32 | expected.words[2]);
  }
}

TEST(Dispatch, SmallWorkStaysOnTheCpuAndSaysWhy) {
  const Matrix<double> points = {{0}, {1}};
  const RunReport report = kmeans(Context({.threads = 2}), points, {1}).report;
  EXPECT_EQ(report.backend, Backend::cpu);
  EXPECT_THAT(std::string(report.reason), testing::HasSubstr("too small"));
  EXPECT_EQ(report.threads, 2);
  EXPECT_EQ(report.startup_seconds, 0);
  EXPECT_EQ(report.seconds, report.compute_seconds);
}

TEST(Dispatch, AskingForADeviceThatIsNotThereIsAnError) {
  const Matrix<double> points = {{0}, {1}};
  EXPECT_THAT(
      [&] { (void)kmeans(Context({.backend = Backend::cuda, .device = 999}), points, {1}); },
      refuses<BackendError>("not available"));
}

TEST(Dispatch, TwoThreadsWithAContextEachDoNotInterfere) {
  const auto fit = [](int threads, Simd simd) {
    const Context context({.backend = Backend::cpu, .threads = threads, .simd = simd});
    const auto* workload = bench::select_workloads(std::vector<std::string>{"narrow"}, {})[0];
    const bench::Settings settings = workload->settings(bench::Size::small);
    const bench::Input input = workload->generate(context, settings, 1);
    return workload->prepare(context, input, settings)().answer;
  };
  std::vector<double> theirs;
  std::thread other([&] { theirs = fit(2, Simd::baseline); });
  const std::vector<double> ours = fit(1, Simd::automatic);
  other.join();
  EXPECT_EQ(ours, fit(2, Simd::automatic));
  EXPECT_EQ(theirs, fit(1, Simd::baseline));
}

using Core = BackendTest;

TEST_P(Core, CopiesBetweenAnyStridesAndMemories) {
  const Context on = context();
  const Matrix<int> source = {{1, 2, 3}, {4, 5, 6}};
  const Buffer<int> first(on, memory(), 20);
  const Buffer<int> second(on, memory(), 20);
  const MatrixView<int> by_column(first.data(), 2, 3, 1, 4, memory());
  const MatrixView<int> padded(second.data(), 2, 3, 7, 1, memory());
  std::vector<int> transposed(6);
  copy(on, source, by_column);
  copy(on, by_column, padded);
  copy(on, padded, MatrixView<int>(transposed.data(), 2, 3, 1, 2));
  EXPECT_THAT(transposed, ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(to_vector(on, VectorView<int>(second.data() + 2, 3, -1, memory())),
              ElementsAre(3, 2, 1));
  EXPECT_THAT(to_vector(on, VectorView<int>(second.data() + 7, 2, 0, memory())), ElementsAre(4, 4));
  EXPECT_THROW(copy(on, source, padded.slice(0, 1)), InvalidInput);
}

TEST_P(Core, EveryWorkloadAgreesWithOneCpuThread) {
  const bench::Lineup lineup(context().options());
  bench::Settings sizes = {
      {"side", 30},      {"walls", 0.1},  {"capacity", 90}, {"points", 300},       {"clusters", 20},
      {"iterations", 2}, {"sweeps", 3},   {"positions", 3}, {"simulations", 1000}, {"problems", 8},
      {"variables", 30}, {"observed", 4}, {"samples", 2e4}};
  for (const bench::Workload& workload : bench::workloads()) {
    sizes["states"] = workload.family == "bellman" ? 60 : 3;
    sizes["classes"] = workload.name == "svm-classes" ? 5 : 2;
    const auto timings =
        compare(lineup, workload, workload.settings(bench::Size::small, sizes), 1, 1).value();
    EXPECT_EQ(timings.back().report.backend, GetParam().backend);
    for (const bench::Timing& timing : timings)
      EXPECT_TRUE(timing.agrees && timing.throughput > 0) << workload.name;
  }
}

RECKON_ON_EVERY_BACKEND(Core);

}  // namespace
}  // namespace reckon::test
