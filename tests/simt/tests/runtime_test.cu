// The emulated CUDA runtime, and what control.hpp does to it.
#include <thread>

#include "tests/simt/control.hpp"
#include "tests/simt/tests/support.cuh"

namespace reckon::test {
namespace {

using simt::Order;
using simt::Scenario;
using simt::Schedule;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Does not skip: the emulator must always show its device.
class Runtime : public DeviceTest {
  void SetUp() override {}
};

__global__ void fill(int* out, int value) { out[cuda::global_thread()] = value; }

__global__ void take_tickets(int* out, int* next) {
  out[cuda::global_thread()] = atomicAdd(next, 1);
}

TEST_F(Runtime, ShowsOneDeviceUnlessHidden) {
  {
    const Scenario scenario({.device_hidden = true});
    EXPECT_THAT(list_devices().why_none, HasSubstr("no CUDA-capable device"));
    EXPECT_THROW(unwritten<int>(1), BackendError);
  }
  const DeviceList list = list_devices();
  ASSERT_EQ(list.devices.size(), 1);
  EXPECT_EQ(list.devices[0].name, "reckon emulator");
  EXPECT_EQ(list.devices[0].compute_capability, 90);
  EXPECT_EQ(cuda::resident_blocks(context, fill, 256), 4);
}

TEST_F(Runtime, ReadsSchedules) {
  EXPECT_EQ(simt::parse_schedule("reverse"), Schedule{Order::reverse});
  EXPECT_EQ(simt::parse_schedule("shuffle"), Schedule{Order::shuffle});
  EXPECT_EQ(simt::parse_schedule("shuffle:12"), (Schedule{Order::shuffle, 12}));
  for (const char* text : {"backward", "shuffle:", "shuffle:1x", "forward:1"}) {
    EXPECT_EQ(simt::parse_schedule(text), std::nullopt) << text;
  }
}

TEST_F(Runtime, RunsThreadsInTheOrderAskedFor) {
  const auto ascending = tabulate(4 * 70, [](int i) { return i; });
  for (const bool cooperative : {false, true}) {
    const auto tickets = [&](Schedule schedule) {
      const Scenario scenario({.schedule = schedule});
      return outputs(take_tickets, {.blocks = 4, .threads = 70, .cooperative = cooperative},
                     upload<int>({0}).data());
    };
    EXPECT_EQ(tickets({Order::forward}), ascending);
    EXPECT_EQ(tickets({Order::reverse}), std::vector(ascending.rbegin(), ascending.rend()));
    EXPECT_THAT(tickets({Order::shuffle, 1}), testing::UnorderedElementsAreArray(ascending));
    EXPECT_EQ(tickets({Order::shuffle, 1}), tickets({Order::shuffle, 1}));
    EXPECT_NE(tickets({Order::shuffle, 1}), tickets({Order::shuffle, 2}));
  }
}

TEST_F(Runtime, RunsOutOfTheMemoryItWasGiven) {
  const Scenario scenario({.memory_bytes = 1000});
  {
    const auto most = unwritten<char>(900);
    EXPECT_EQ(context.memory_budget(Memory::device), 50);
    EXPECT_THROW(unwritten<char>(101), OutOfMemory);
  }
  EXPECT_NO_THROW(unwritten<char>(1000));
}

TEST_F(Runtime, FailsTheNthCallAndCountsThemAll) {
  outputs(fill, {}, 1);
  const Scenario scenario({.failing_allocation = {.nth = 2},
                           .failing_launch = {.nth = 2, .error = simt::Error::illegal_address}});
  const auto run = [&] { return outputs(fill, {}, 1); };
  EXPECT_THAT(run(), Each(1));
  EXPECT_THROW(run(), OutOfMemory);
  EXPECT_THAT(run, ThrowsMessage<BackendError>(HasSubstr("illegal memory access")));
  EXPECT_THAT(run(), Each(1));
  const simt::Counts counts = scenario.counts();
  EXPECT_EQ(counts.allocations, 4);
  EXPECT_EQ(counts.releases, 3);
  EXPECT_EQ(counts.launches, 3);
  EXPECT_EQ(counts.copies, 2);
}

TEST_F(Runtime, LaunchesCanDoNothing) {
  const Scenario scenario({.launches_do_nothing = true});
  EXPECT_THAT(outputs(fill, {}, 1), Each(-1));
}

TEST_F(Runtime, CopiesAndFillsStayInsideOneAllocation) {
  const auto device = upload<char>({1, 2, 3, 4, 5, 6, 7, 8});
  std::vector<char> host(16);
  const auto copy_rows = [&](std::size_t pitch, std::size_t rows) {
    return cudaMemcpy2DAsync(host.data(), 2, device.data(), pitch, 2, rows, cudaMemcpyDefault);
  };
  EXPECT_EQ(copy_rows(3, 3), cudaSuccess);
  EXPECT_THAT(std::vector(host.begin(), host.begin() + 7), ElementsAre(1, 2, 4, 5, 7, 8, 0));
  EXPECT_EQ(copy_rows(4, 3), cudaErrorInvalidValue);
  EXPECT_EQ(copy_rows(1, 3), cudaErrorInvalidPitchValue);
  EXPECT_EQ(copy_rows(std::size_t{1} << 31, 1), cudaErrorInvalidPitchValue);
  EXPECT_EQ(cudaMemcpy(device.data() + 1, host.data(), 8, cudaMemcpyDefault),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(device.data(), host.data(), 8, cudaMemcpyDeviceToHost),
            cudaErrorInvalidMemcpyDirection);
  EXPECT_EQ(cudaMemsetAsync(device.data(), 0, 9), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemsetAsync(host.data(), 0, 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_DEATH(cudaFree(device.data() + 1), "not allocated");
}

TEST_F(Runtime, RefusesADestroyedStream) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  const Context on_stream({.stream = stream});
  const auto out = unwritten<int>(256);
  cuda::launch(on_stream, fill, {}, out.data(), 1);
  ASSERT_EQ(cudaStreamDestroy(stream), cudaSuccess);
  EXPECT_THROW(cuda::launch(on_stream, fill, {}, out.data(), 2), BackendError);
  EXPECT_THAT(download(out), Each(1));
}

__global__ void share(int* out, int value) {
  __shared__ int shared;
  if (threadIdx.x == 0) shared = value;
  __syncthreads();
  out[cuda::global_thread()] = shared;
}

TEST_F(Runtime, TakesLaunchesFromSeveralHostThreads) {
  const auto threads = tabulate(4, [&](int value) {
    return std::jthread([this, value] {
      for (int round = 0; round < 50; ++round) {
        EXPECT_THAT(outputs(share, {.blocks = 3, .cooperative = round % 2 == 0}, value),
                    Each(value));
      }
    });
  });
}

}  // namespace
}  // namespace reckon::test
