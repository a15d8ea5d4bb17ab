#include "support/clusters.h"

#include <fmt/format.h>

#include <cmath>

#include "benchmark/parts.h"
#include "recording/file_names.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "support/tracing.h"
#include "wire/plugins/events.h"

namespace fulcrum::testing {
namespace {

double printed_by(const Words& command) { return std::stod(must(command)); }

// A copy of one rank of a ring, as another rank of a larger ring with 16 ranks to a host.
void copy_as_rank(const Path& original, const Path& common, uint32_t rank, uint32_t ranks) {
    using namespace recording;
    Reader reader({original});
    Writer writer(path_of_rank(common, rank));
    // These tell where in the file they are, so the writer makes them anew.
    Checkpoint last;
    End end;
    const auto rewrite = [&]<class Kind>(Kind& record) {
        if constexpr (std::is_same_v<Kind, Start>) {
            record.clock = rank / 16;
            record.monotonic += rank;
        }
        if constexpr (std::is_same_v<Kind, Rank>) {
            record.rank = rank;
            record.ranks = ranks;
        }
        if constexpr (std::is_same_v<Kind, Rank> || std::is_same_v<Kind, Thread>) record.pid += rank % 16 * 100'000;
        if constexpr (std::is_same_v<Kind, MpiBlock>) {
            for (MpiChannel& channel : record.channels) {
                if (wire::is_collective(channel.kind)) channel.key += ranks - 2;
                if (channel.kind <= wire::MpiKind::receive)
                    channel.peer = (rank + (channel.kind == wire::MpiKind::send ? 1 : ranks - 1)) % ranks;
            }
        }
        if constexpr (std::is_same_v<Kind, Checkpoint>) {
            last = record;
        } else if constexpr (std::is_same_v<Kind, End>) {
            end = record;
        } else {
            writer.write(record);
        }
    };
    for (const Stream stream : {Stream::definitions, Stream::trace, Stream::messages, Stream::metrics})
        reader.read(stream, [&](AnyRecord& record) { std::visit(rewrite, record); });
    writer.flush(last);
    writer.finish(end);
}

// Returns the recording of its first rank.
Path record_ring(long rounds) {
    Path common;
    launch_ranks(mpirun("openmpi"), {"trace"},
                 {build_with_mpi("openmpi", "messages.cpp"), "ring", std::to_string(rounds)}, common);
    return recording::path_of_rank(common, 0);
}

}  // namespace

// The truth is the same job with half of a stage's work really removed.
void mpi_accuracy() {
    const Path program = build_with_mpi("openmpi", "stages_mpi.cpp");
    for (const auto& [name, launcher] :
         {std::pair("one host", mpirun("openmpi")), std::pair("two hosts", on_two_hosts())}) {
        for (const auto& [stage, shares] : {std::pair<std::string, Words>("uneven", {"0.5"}),
                                            {"even", {"1", "0.5"}},
                                            {"prepare", {"1", "1", "0.5"}}}) {
            const Words brief = launcher + Words{program, "100"};
            std::vector<double> truths(5);
            for (double& truth : truths) truth = 100 * (1 - printed_by(brief + shares) / printed_by(brief));
            fmt::print("{:<10} {:<8} real {:5.1f}", name, stage, median(truths));
            for (const char* by : {"function", "line"}) {
                Path recording;
                launch_ranks(launcher, {"causal", "--function", "^" + stage + "$", "--by", by, "--speedups", "50"},
                             {program, "600"}, recording);
                const Gain found = report({recording}).gain(stage);
                fmt::print("  by {} {:5.1f} ({:.1f} to {:.1f}), off by {}", by, found.gain, found.low, found.high,
                           at_most(std::abs(found.gain - median(truths)), 5));
            }
            fmt::print("\n");
        }
    }
}

// With one rank the collector has a processor to itself.
void mpi_cost() {
    for (const char* mpi : {"openmpi", "mpich"}) {
        for (const int ranks : {1, 2}) {
            const Words program = {build_with_mpi(mpi, "messages.cpp"), "ring", "500000"};
            std::vector<double> added(7);
            for (double& time : added)
                time = printed_by(recording_with({"trace"}) + mpirun(mpi, ranks) + program) -
                       printed_by(mpirun(mpi, ranks) + program);
            fmt::print("{:<8} {} ranks: a call takes longer by {}\n", mpi, ranks,
                       at_most(1e9 * median(added), 150, " ns"));
        }
    }
    must({"sh", "-c",
          "sed -e '6s/^[0-9]*/2000/' -e '11s/^[0-9]*/1/' /usr/share/doc/hpcc/examples/_hpccinf.txt > hpccinf.txt"});
    must({"sh", "-c", "sed 's/^run.*/run 6000/' /usr/share/lammps/examples/melt/in.melt > in.melt"});
    for (const Words& program : {Words{"hpcc"}, Words{"lmp", "-in", "in.melt", "-log", "none"}}) {
        const Words job = mpirun("openmpi") + program;
        fmt::print("{} takes {:.1f} s, and traced is slower by {}\n", program[0], run(job).seconds,
                   at_most(slowdown_by(recording_with({"trace"}), job, 5), 3, "%"));
    }
}

void python_cost() {
    const Words program = python_program(pythons()[0], {"rounds", "250"});
    const auto slowdown = [&](const Words& profiler) {
        const Words profiled =
            Words(program.begin(), program.begin() + 3) + profiler + Words(program.begin() + 3, program.end());
        return median_slowdown([&] { return printed_by(program); }, [&] { return printed_by(profiled); }, 15);
    };
    fmt::print("fulcrum at 397 Hz: slower by {}\n", at_most(slowdown(recording_with({"sample"})), 3, "%"));
    const Words py_spy = {"sh", "-c", "py-spy record --output /dev/null \"$@\" | grep '^[0-9]'", "sh"};
    fmt::print("py-spy at 100 Hz: slower by {:.1f}%\n", slowdown(py_spy + Words{"--"}));
    fmt::print("py-spy --native at 397 Hz: slower by {:.1f}%\n",
               slowdown(py_spy + Words{"--native", "--rate", "397", "--"}));
}

void viewing_ranks() {
    constexpr uint32_t ranks = 1000;
    const Path original = record_ring(3000);
    const Path common = fresh_path("ring.fulcrum");
    const Path page = fresh_path("ring.html");
    for (uint32_t rank = 0; rank < ranks; ++rank) copy_as_rank(original, common, rank, ranks);
    const double seconds = run({fulcrum_path(), "view", "--no-open", common, "-o", page}).seconds;
    fmt::print("{} ranks, {:.0f} calls: a page of {:.1f} MB in {:.1f} s\n", ranks, trace_report({common})["calls"],
               static_cast<double>(file_size(page)) / 1e6, seconds);
    measure_page(page);
}

void many_ranks() {
    Path original;
    for (long rounds = 50'000, step = 0; step < 3; ++step)
        rounds = std::lround(static_cast<double>(rounds) * 1e6 /
                             static_cast<double>(file_size(original = record_ring(rounds))));
    for (const uint32_t ranks : {250, 1000}) {
        const Path common = fresh_path("ring.fulcrum");
        const Path merged = fresh_path("merged.fulcrum");
        for (uint32_t rank = 0; rank < ranks; ++rank) copy_as_rank(original, common, rank, ranks);
        const double merging = run({fulcrum_path(), "merge", common, "-o", merged}).seconds;
        Command reporting({fulcrum_path(), "report", "--json", merged});
        const double peak = peak_megabytes_until_end(reporting);
        const Result result = reporting.finish();
        const Fields found = fields_of(result.out);
        fmt::print(
            "{} ranks, {} MB, {:.0f} calls, {:.0f} messages matched: merged in {:.1f} s, and reported in {} and {}\n",
            ranks, file_size(merged) / 1'000'000, found["calls"], found["mpi/matched_messages"], merging,
            at_most(result.seconds, 5, " s"), at_most(peak, 1000, " MB"));
        std::filesystem::remove(merged);
        for (const std::string& path : recording::paths_of_ranks(common)) std::filesystem::remove(path);
    }
}

}  // namespace fulcrum::testing
