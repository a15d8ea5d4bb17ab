#include <gtest/gtest.h>

#include <deque>
#include <memory>
#include <random>

#include "runtime/time_split.h"
#include "wire/causal/requests.h"
#include "wire/environment.h"
#include "wire/ring.h"

namespace fulcrum::wire {
namespace {

using Bytes = std::span<const std::byte>;

TEST(Ring, DeliversInOrderWhatItAcceptsAndCountsTheRest) {
    const auto ring = std::make_unique<Ring>();
    std::mt19937 random(1);
    std::deque<std::string> expected;
    uint64_t refused = 0;
    for (int round = 0; round < 300; ++round) {
        for (size_t count = random() % 60; count > 0; --count) {
            const std::string tail(random() % 9000, static_cast<char>(random()));
            ring->write(ExecFailed{round}, tail.data(), tail.size()) ? expected.push_back(tail) : void(++refused);
        }
        ASSERT_TRUE(ring->drain([&](EventType type, Bytes bytes) {
            EXPECT_EQ(type, EventType::exec_failed);
            EXPECT_EQ(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()).substr(sizeof(ExecFailed)),
                      expected.front());
            expected.pop_front();
        }));
        ASSERT_TRUE(expected.empty());
    }
    EXPECT_GT(refused, 0);
    EXPECT_EQ(ring->take_lost(), refused);
}

TEST(Ring, ReaderSurvivesAnyContent) {
    const auto ring = std::make_unique<Ring>();
    std::mt19937_64 random(2);
    int rejected = 0;
    for (int round = 0; round < 200; ++round) {
        const std::span words(reinterpret_cast<uint64_t*>(ring.get()), ring_size / 8);
        for (uint64_t& word : words) word = random() >> (random() % 64);
        words[cache_line / 8] = words[0] - random() % (2 * ring_size);
        rejected += ring->drain([](EventType, Bytes bytes) { EXPECT_LE(bytes.size(), max_event_size); }) ? 0 : 1;
        EXPECT_TRUE(ring->drain([](EventType, Bytes) { ADD_FAILURE() << "what was skipped came back"; }));
    }
    EXPECT_GT(rejected, 100);
}

TEST(Requests, TimeInFlightNeedsNoIdentities) {
    std::mt19937_64 random(5);
    InFlight in_flight = {};
    Nanos time = random() >> 8 << 4;
    const uint64_t before = in_flight.read(time);
    Nanos expected = 0;
    uint64_t open = 0;
    for (int i = 0; i < 20'000; ++i) {
        const Nanos step = random() % 100'000 * 16;
        expected += open * step;
        time += step;
        open != 0 && random() % 2 == 0 ? (in_flight.end(time), --open) : (in_flight.begin(time), ++open);
        ASSERT_EQ(InFlight::between(before, in_flight.read(time)), expected);
    }
}

TEST(Requests, EachLatencyLiesInItsBucket) {
    std::mt19937_64 random(6);
    for (int i = 0; i < 20'000; ++i) {
        const Nanos time = random() >> (22 + random() % 42);
        ASSERT_LE(LatencyBuckets::start_of(LatencyBuckets::of(time)), time);
        ASSERT_GT(LatencyBuckets::start_of(LatencyBuckets::of(time) + 1), time);
    }
}

TEST(Environment, WithdrawingUndoesInjecting) {
    const std::vector<std::string> pool = {
        "A=1", "LD_PRELOAD=", "LD_PRELOAD=a.so:b.so c.so", "LD_PRELOADED=x", "ASAN_OPTIONS=x=1:y=2", "NO_EQUALS", "B="};
    const Injection injection = {"/opt/runtime.so", "ticket"};
    std::mt19937 random(3);
    for (int round = 0; round < 300; ++round) {
        std::vector<std::string> original(random() % 6);
        std::vector<char*> pointers;
        pointers.reserve(original.size() + 1);
        for (std::string& entry : original) pointers.push_back((entry = pool[random() % pool.size()]).data());
        pointers.push_back(nullptr);

        const size_t size = injected_size(pointers.data(), injection);
        std::vector<char> space(size + 1, '#');
        char** injected = inject(pointers.data(), injection, space.data());
        ASSERT_EQ(space.back(), '#');
        EXPECT_TRUE(std::string_view(find_variable(injected, preload_variable)).starts_with(injection.runtime_path));
        EXPECT_STREQ(find_variable(injected, session_variable), "ticket");

        std::vector<char> more(withdrawn_size(injected));
        withdraw(injected, more.data());
        std::vector<std::string> restored;
        while (*injected != nullptr) restored.emplace_back(*injected++);
        EXPECT_EQ(restored, original);
    }
}

TEST(TimeSplit, NoTimeIsLostOrInvented) {
    constexpr Nanos period = 2 * millisecond;
    std::mt19937 random(4);
    runtime::TimeSplit split;
    split.start(period);
    Nanos given = 0;
    Nanos shared = 0;
    for (int i = 0; i < 5000; ++i) {
        const Nanos worked = random() % (random() % 10 == 0 ? 40 * period : period);
        split.add(worked);
        given += worked;
        const runtime::Shares shares =
            random() % 2 == 0 ? split.user_tick(random() % 20 == 0) : split.kernel_probe(random() % 2 == 0);
        EXPECT_LT(shares.user, 2 * period);
        shared += shares.user + shares.kernel_here + shares.kernel_elsewhere + shares.unsampled;
    }
    shared += split.finish(true);
    EXPECT_EQ(shared + split.since_tick(), given);
}

}  // namespace
}  // namespace fulcrum::wire
