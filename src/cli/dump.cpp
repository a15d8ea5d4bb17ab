// fulcrum dump: each thread's last stack in a very short recording, with what its wait is for.
#include <fmt/format.h>

#include "analysis/stream/stream.h"
#include "analysis/totals/last_stacks.h"
#include "cli/console.h"
#include "cli/live.h"
#include "cli/passing_recording.h"
#include "collect/record.h"
#include "collect/remote/waits_now.h"
#include "present/report/format.h"

namespace fulcrum::cli {
namespace {

class Dump {
public:
    Dump(const analysis::Symbols& symbols, const analysis::LastStacks& stacks,
         const std::map<int, collect::WaitNow>& before, std::map<int, collect::WaitNow> after)
        : symbols_(symbols), stacks_(stacks), waits_(std::move(after)) {
        for (const auto& [tid, wait] : waits_) {
            // Only then are the stack and the holder of one moment.
            if (wait.state != 'R' && before.contains(tid) && before.at(tid).slices == wait.slices)
                find_holder(tid, wait);
        }
    }

    void write(present::TextWriter& out) const {
        for (const auto& [tid, hold] : holds_) write_deadlock_from(tid, out);
        for (const auto& [tid, wait] : waits_) {
            out.heading(fmt::format("Thread {}: {}", name_of(tid), doing(tid, wait)));
            std::vector<Words> rows;
            for (const uint32_t place : stacks_.of(tid)) {
                const analysis::CodePlace code = symbols_.code_at(place);
                rows.push_back(
                    {short_name(code.function), code.file.empty() || code.line == 0
                                                    ? symbols_.functions[symbols_.places[place].function].module
                                                    : format_place(code.file, code.line)});
            }
            if (rows.empty()) rows.push_back({"[stack not seen]", ""});
            out.table({{}, {}}, std::move(rows));
        }
    }

private:
    struct Hold {
        int holder;  // 0 if it is no thread of the process.
        std::string text;
        bool can_time_out;
    };

    std::string name_of(int tid) const { return fmt::format("{} ({})", tid, waits_.at(tid).thread_name); }

    bool is_inside(int tid, std::string_view function) const {
        constexpr size_t near_top = 6;
        std::vector<uint32_t> places = stacks_.of(tid);
        places.resize(std::min(places.size(), near_top));
        return std::ranges::any_of(places, [&](uint32_t place) {
            return symbols_.code_at(place).function.find(function) != std::string::npos;
        });
    }

    void find_holder(int tid, const collect::WaitNow& wait) {
        const bool is_mutex = is_inside(tid, "pthread_mutex_");
        const int own_tid = is_mutex                            ? wait.owner_if_mutex
                            : is_inside(tid, "pthread_rwlock_") ? wait.writer_if_rwlock
                                                                : wait.joined;
        if (wait.futex == 0 || own_tid <= 0) return;
        const auto found = std::ranges::find(waits_, own_tid, [](const auto& entry) { return entry.second.own_tid; });
        const int holder = found != waits_.end() ? found->first : 0;
        const std::string who =
            holder == tid ? "it holds itself"
            : holder != 0 ? fmt::format("thread {} holds", name_of(holder))
                          : fmt::format("is held by {}, a thread that has ended or is another process's", own_tid);
        if (wait.joined != 0 && holder == 0) return;
        holds_[tid] = {holder,
                       wait.joined != 0 ? fmt::format("waits for thread {} to end", name_of(holder))
                                        : fmt::format("waits for the {} at {:#x}, which {}",
                                                      is_mutex ? "mutex" : "read-write lock", wait.futex, who),
                       wait.has_time_limit};
    }

    std::string doing(int tid, const collect::WaitNow& wait) const {
        if (holds_.contains(tid)) return holds_.at(tid).text;
        if (wait.state == 'R') return "running";
        if (wait.state == 'T' || wait.state == 't') return "stopped";
        return wait.call.empty() ? "waiting" : fmt::format("waits in {}", wait.call);
    }

    // Each circle is written once, from its lowest tid.
    void write_deadlock_from(int first, present::TextWriter& out) const {
        std::vector<int> circle;
        for (int tid = first; circle.empty() || tid != first; tid = holds_.at(tid).holder) {
            if (tid < first || !holds_.contains(tid) || holds_.at(tid).can_time_out || circle.size() == holds_.size())
                return;
            circle.push_back(tid);
        }
        out.heading("Deadlock");
        for (const int tid : circle)
            out.paragraph("  ", fmt::format("Thread {} {}.", name_of(tid), holds_.at(tid).text));
    }

    const analysis::Symbols& symbols_;
    const analysis::LastStacks& stacks_;
    std::map<int, collect::WaitNow> waits_;
    std::map<int, Hold> holds_;
};

}  // namespace

int run(const DumpOptions& options) {
    PassingRecording passing(options.pid);
    // Long enough for a thread that is ready to get a processor.
    passing.options.duration = 100 * millisecond;
    passing.options.is_glance = true;
    const auto before = collect::read_waits(options.pid);
    collect::record(passing.options, [](const std::string& /*status*/) {});
    analysis::Symbols symbols;
    analysis::LastStacks stacks(symbols);
    auto after = collect::read_waits(options.pid);
    if (after.empty()) throw Failure("process {} ended while it was being read.", options.pid);
    analysis::read_recordings({{passing.options.output}}, symbols, {&stacks});
    present::TextWriter out(present::Screen::of(STDOUT_FILENO));
    out.heading(fmt::format("fulcrum dump: {} (pid {})",
                            present::format_brief_command(collect::read_command(options.pid)), options.pid));
    for (const std::string& warning : stacks.warnings()) out.paragraph("warning: ", warning);
    Dump(symbols, stacks, before, std::move(after)).write(out);
    return print(out.text());
}

}  // namespace fulcrum::cli
