// The choices and failures that need a device to misbehave on demand, which only the emulator does.
#include "datasets/generators.hpp"
#include "tests/simt/control.hpp"
#include "tests/support/backends.hpp"

namespace reckon::test {
namespace {

using testing::HasSubstr;

constexpr WorkEstimate kLarge = {.cpu_seconds = 100, .device_seconds = 1};

Placement place(const Context& context, const WorkEstimate& work,
                const KernelFamily& family = {"test"}) {
  return Run(context).place(family, work);
}

TEST(DeviceDispatch, PicksByWorkTransfersAndMemory) {
  const Context context({.threads = 2});
  EXPECT_EQ(place(context, {.cpu_seconds = 0.1}).backend,
            Backend::cpu);  // Not worth starting CUDA.
  EXPECT_EQ(place(context, kLarge).backend, Backend::cuda);
  EXPECT_EQ(place(context, {.cpu_seconds = 0.1}).backend, Backend::cuda);
  EXPECT_EQ(place(context, {.cpu_seconds = 100, .transfer_bytes = 1e13}).backend, Backend::cpu);
  EXPECT_EQ(place(context, {.input = Memory::device}).backend, Backend::cuda);
  const WorkEstimate too_big = {.cpu_seconds = 100, .device_bytes = 1e12};
  EXPECT_THAT(std::string(place(context, too_big).reason), HasSubstr("does not fit"));
  EXPECT_THROW(place(Context({.backend = Backend::cuda}), too_big), OutOfMemory);
}

TEST(DeviceDispatch, WithoutADeviceOnlyAnExplicitRequestFails) {
  const simt::Scenario hidden({.device_hidden = true});
  EXPECT_EQ(place(Context(), kLarge).backend, Backend::cpu);
  EXPECT_THROW(place(Context({.backend = Backend::cuda}), kLarge), BackendError);
}

TEST(DeviceDispatch, AFamilyIsCheckedOnceForEachContext) {
  static int checks = 0;
  const KernelFamily family = {"counted",
                               [](const Context&, const Context&) { return ++checks > 1; }};
  checks = 0;
  const Context first;
  EXPECT_EQ(place(first, kLarge, family).backend, Backend::cpu);
  EXPECT_EQ(place(first, kLarge, family).backend, Backend::cpu);
  EXPECT_EQ(checks, 1);
  EXPECT_EQ(place(Context(), kLarge, family).backend, Backend::cuda);
}

TEST(DeviceDispatch, KernelsThatGiveWrongAnswersAreNotChosen) {
  const Mdp mdp = generate(Context(), datasets::GridWorld{200}, 0);
  const Matrix<float> points = generate(Context(), datasets::Blobs{2000, 8}, 0);
  const auto reports = [&] {
    const Context context({.threads = 1});
    return std::vector{PreparedMdp(context, mdp, 1'000'000).report(),
                       PreparedPoints(context, points, 1'000'000).report()};
  };
  for (const RunReport& report : reports()) {
    EXPECT_EQ(report.backend, Backend::cuda);
    EXPECT_GT(report.startup_seconds, 0);
    EXPECT_GT(report.transfer_seconds, 0);
  }
  const simt::Scenario broken({.launches_do_nothing = true});
  for (const RunReport& report : reports()) {
    EXPECT_EQ(report.backend, Backend::cpu);
    EXPECT_THAT(std::string(report.reason), HasSubstr("failed its check"));
  }
}

TEST(DeviceDispatch, TheSvmChecksItsKernelsToo) {
  const Matrix<float> rows = {{0}, {1}};
  const std::vector<double> labels = {0, 1};
  const Buffer<float> cells(Context(), Memory::device, 2);
  copy(Context(), rows.cells(), cells.view());
  const auto backend = [&] {
    return svm_train(Context(), {device_view(cells.data(), 2, 1), labels}).report.backend;
  };
  EXPECT_EQ(backend(), Backend::cuda);
  const simt::Scenario broken({.launches_do_nothing = true});
  EXPECT_EQ(backend(), Backend::cpu);
}

TEST(DeviceDispatch, TheCpuCanReadDeviceInput) {
  const Context cpu({.backend = Backend::cpu});
  const Matrix<float> points = generate(cpu, datasets::Blobs{100, 3}, 0);
  const Buffer<float> cells(cpu, Memory::device, 300);
  copy(cpu, points.cells(), cells.view());
  EXPECT_EQ(kmeans(cpu, device_view(cells.data(), 100, 3), {4}).centroids,
            kmeans(cpu, points, {4}).centroids);
}

TEST(DeviceDispatch, APreparedModelNeitherAllocatesNorUploadsAgain) {
  const Context cuda({.backend = Backend::cuda});
  PreparedMdp mdp(cuda, generate(cuda, datasets::RandomMdp{100}, 0));
  const Matrix<float> rows = generate(cuda, datasets::Blobs{200, 20}, 0);
  PreparedPoints points(cuda, rows);
  std::vector<double> values(100);
  const auto data = generate(cuda, datasets::LabeledBlobs{{50, 3}}, 0);
  const SvmModel model = svm_train(cuda, {data.rows, data.labels}).model;
  PreparedSvm classifier(cuda, model);
  const auto work = [&] {
    svm_predict_into(cuda, classifier, data.rows, {values.data(), 50});
    bellman_sweeps_into(cuda, mdp, values, values, {}, {0.9, 3});
    kmeans_into(cuda, points, {}, {.clusters = 3, .max_iterations = 2});
  };
  work();
  const simt::Scenario counting;
  work();
  EXPECT_EQ(counting.counts().allocations, 0);
  EXPECT_THAT([&] { kmeans_into(Context({.backend = Backend::cpu}), points, {}, {3}); },
              refuses<InvalidInput>("prepared for cuda"));
}

TEST(DeviceDispatch, EveryFailureIsTypedLeaksNothingAndLeavesTheContextUsable) {
  const Context cuda({.backend = Backend::cuda});
  const Mdp mdp = generate(cuda, datasets::RandomMdp{20}, 0);
  const Matrix<float> points = generate(cuda, datasets::Blobs{20, 10}, 0);
  const auto data = generate(cuda, datasets::LabeledBlobs{{10, 2}}, 0);
  const auto work = [&] {
    return svm_train(cuda, {data.rows, data.labels}).objective +
           value_iteration(cuda, mdp, {.discount = 0.5, .max_iterations = 1}).values[0] +
           kmeans(cuda, points, {.clusters = 2, .max_iterations = 1}).inertia;
  };
  const simt::Scenario all;
  const double expected = work();
  const simt::Counts counts = all.counts();
  for (std::int64_t nth = 1; nth <= counts.allocations; ++nth) {
    const simt::Scenario failing({.failing_allocation = {nth}});
    EXPECT_THROW(work(), OutOfMemory);
    EXPECT_EQ(failing.counts().releases, nth - 1);
  }
  for (std::int64_t nth = 1; nth <= counts.launches; ++nth) {
    const simt::Scenario failing({.failing_launch = {nth, simt::Error::launch_failure}});
    EXPECT_THROW(work(), BackendError);
  }
  EXPECT_EQ(work(), expected);
}

}  // namespace
}  // namespace reckon::test
