// The parts of cluster support that real programs cannot steer.
#include <gtest/gtest.h>

#include <random>

#include "analysis/mpi/clocks.h"
#include "analysis/mpi/messages.h"
#include "collect/causal/job/messages.h"
#include "collect/metrics/device_gauges.h"
#include "collect/metrics/machine_readings.h"
#include "collect/naming/python_code.h"
#include "support/command.h"
#include "unwind/python.h"

namespace fulcrum::testing {
namespace {

using analysis::MpiCall;
using analysis::Party;

TEST(Clocks, NoMessageArrivesEarlyWhateverTheOffsetsAndDrifts) {
    std::mt19937_64 random(1);
    const auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
    for (int round = 0; round < 50; ++round) {
        const auto hosts = static_cast<uint32_t>(2 + random() % 5);
        std::vector<analysis::Placed> recordings(hosts);
        std::vector<analysis::TimeMap> skews;
        std::vector<Party> parties;
        analysis::Clocks clocks(recordings);
        for (uint32_t host = 0; host < hosts; ++host) {
            skews.push_back({between(0, 1e9), between(-1e-3, 1e-3)});
            parties.push_back({host, 1, 0, host});
            clocks.set_clock(host, host);
        }
        std::vector<std::pair<MpiCall, MpiCall>> messages;
        for (Nanos time = second; time < 5 * second; time += random() % millisecond) {
            const size_t from = random() % hosts;
            const size_t to = random() % hosts;
            const Nanos arrived = time + 5000 + random() % 20'000;
            messages.push_back({{skews[from](time), 0, &parties[from]}, {0, skews[to](arrived), &parties[to]}});
            clocks.message(messages.back().first, messages.back().second, 0);
        }
        clocks.align();
        for (const auto& [send, receive] : messages) {
            const auto flight = static_cast<int64_t>(recordings[receive.party->rank].time(receive.ended) -
                                                     recordings[send.party->rank].time(send.began));
            ASSERT_GE(flight, 0);
            ASSERT_LT(flight, 30'000);
        }
    }
}

struct PairCounter : analysis::MpiListener {
    void message(const MpiCall& send, const MpiCall& receive, uint64_t /*bytes*/) override {
        ++(send.context == receive.context ? right : wrong);
    }

    size_t right = 0;
    size_t wrong = 0;
};

TEST(Messages, ArePairedInAnyOrderAndDespiteMissingHalves) {
    std::mt19937 random(2);
    for (int round = 0; round < 200; ++round) {
        std::vector<std::pair<uint32_t, bool>> halves;
        size_t whole = 0;
        for (uint32_t number = 1; number <= 100; ++number) {
            const unsigned fate = random() % 10;
            if (fate != 0) halves.emplace_back(number, true);
            if (fate != 1) halves.emplace_back(number, false);
            whole += fate > 1 ? 1 : 0;
        }
        std::ranges::shuffle(halves, random);
        PairCounter counter;
        analysis::Messages messages(counter);
        const Party party;
        for (const auto& [number, sends] : halves) {
            const MpiCall call = {number, number, &party, number};
            analysis::Messages::Line& line = messages.line_of(party, {});
            sends ? messages.send(line, number, call, 0, true, false)
                  : messages.receive(line, number, call, number, false);
            messages.end_call();
            messages.tidy(party, {});
        }
        EXPECT_EQ(counter.right, whole);
        EXPECT_EQ(counter.wrong, 0);
    }
}

TEST(TargetNames, AreTheSameInTwoBuildsOfOneSource) {
    const auto key_of = [](const char* module, const char* file) {
        return collect::TargetName{recording::TargetKind::code, true, "solve", module, file, 0}.key();
    };
    EXPECT_EQ(key_of("app.x86_64", "/src/app.c"), key_of("app.aarch64", "/src/app.c"));
    EXPECT_NE(key_of("app", "/src/app.c"), key_of("app", "/src/other.c"));
    EXPECT_NE(key_of("libone.so", ""), key_of("libother.so", ""));
}

TEST(PythonCode, AnyTableOfLinesGivesALineForEveryInstruction) {
    std::mt19937 random(3);
    for (int round = 0; round < 500; ++round) {
        unwind::PythonCode code = {7, 0, 0, static_cast<uint32_t>(random() % 200)};
        std::ranges::generate_n(code.text.begin(), code.lines_size, [&] { return static_cast<char>(random()); });
        const auto bytes = std::as_bytes(std::span(&code, 1));
        const auto function =
            collect::PythonFunction::parse(bytes.first(code.size())).value_or(collect::PythonFunction{});
        ASSERT_FALSE(function.lines.empty());
        EXPECT_TRUE(std::ranges::is_sorted(function.lines, {}, &collect::PythonFunction::LineRun::start));
        EXPECT_NE(function.line_at(random()), 0);
        EXPECT_FALSE(collect::PythonFunction::parse(bytes.first(code.size() - 1)));
    }
}

TEST(MachineReadings, EnergyIsOfPackagesAndSurvivesWrapping) {
    const Path root = fresh_path("root");
    const auto zone = [&](int number, const std::string& name, const std::string& energy) {
        const Path folder = root / "sys/class/powercap" / ("intel-rapl:" + std::to_string(number));
        std::filesystem::create_directories(folder);
        write_file(folder / "name", name + "\n");
        write_file(folder / "energy_uj", energy + "\n");
        write_file(folder / "max_energy_range_uj", "1000\n");
    };
    collect::MachineReadings machine(root);
    EXPECT_FALSE(machine.read().contains(recording::Metric::energy));
    zone(0, "package-0", "900"), zone(1, "psys", "0"), zone(2, "package-1", "10");
    EXPECT_EQ(machine.read()[recording::Metric::energy], 0);
    zone(0, "package-0", "50"), zone(1, "psys", "500"), zone(2, "package-1", "30");
    EXPECT_EQ(machine.read()[recording::Metric::energy], 170);
}

TEST(MachineReadings, FrequencyIsTheMeanOfTheProcessorsThatTellIt) {
    const Path root = fresh_path("root");
    const auto put = [&](const std::string& name, const std::string& text) {
        std::filesystem::create_directories((root / name).parent_path());
        write_file(root / name, text);
    };
    collect::MachineReadings machine(root);
    put("proc/cpuinfo", "processor\t: 0\nBogoMIPS\t: 50.00\n");
    put("sys/devices/system/cpu/cpu0/online", "0\n");
    EXPECT_FALSE(machine.read().contains(recording::Metric::frequency));
    put("sys/devices/system/cpu/cpu1/cpufreq/scaling_cur_freq", "1000000\n");
    put("sys/devices/system/cpu/cpu2/cpufreq/scaling_cur_freq", "3000000\n");
    EXPECT_EQ(machine.read()[recording::Metric::frequency], 2'000'000'000);
    put("proc/cpuinfo", "cpu MHz\t\t: 1200.000\ncpu MHz\t\t: 1400.000\n");
    EXPECT_EQ(machine.read()[recording::Metric::frequency], 1'300'000'000);
}

TEST(DeviceGauges, ReadAmdgpusFiles) {
    const Path root = fresh_path("root");
    const Path card = root / "sys/class/drm/card1/device";
    std::filesystem::create_directories(card / "hwmon/hwmon4");
    write_file(card / "gpu_busy_percent", "37\n");
    write_file(card / "mem_info_vram_used", "4096\n");
    write_file(card / "hwmon/hwmon4/power1_input", "120000000\n");
    write_file(card / "hwmon/hwmon4/temp1_input", "54000\n");
    std::vector<uint64_t> values;
    for (const recording::DeviceReading& reading : collect::DeviceGauges(root).read()) {
        if (reading.device == "AMD card 1") values.push_back(reading.value);
    }
    EXPECT_EQ(values, (std::vector<uint64_t>{37, 4096, 120'000, 54'000}));
}

}  // namespace
}  // namespace fulcrum::testing
