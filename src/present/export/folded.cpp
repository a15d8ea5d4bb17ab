// One line for each stack: its functions with semicolons between, a space, and its time in nanoseconds.
#include <fmt/format.h>

#include "base/failure.h"
#include "present/export/export.h"
#include "present/export/stack_totals.h"
#include "present/formats/text_writer.h"

namespace fulcrum::present {

namespace {

class Folded final : public StackTotals {
public:
    explicit Folded(const Export& job) : job_(job) {}

    analysis::Events begin_recording(const analysis::Recording& recording) override {
        time_ = job_.time.value_or(analysis::usual_time(recording.catalog().start.mode));
        return StackTotals::begin_recording(recording);
    }

    analysis::Profile write() {
        analysis::Profile profile = job_.stream_to(*this, symbols_, "folded");
        analysis::breakdown_of(profile, time_);
        if (names_.empty())
            throw Failure(
                "the recording has none of that kind of time. --time chooses processor, waiting or traced time.");
        write_lines();
        return profile;
    }

private:
    void take(uint32_t /*thread*/, std::span<const uint32_t> places, const Sums& sums) override {
        constexpr size_t most_held = 32 << 20;
        const Nanos time = std::array{sums.running, sums.waiting, sums.traced}[static_cast<size_t>(time_)];
        if (time == 0) return;
        while (names_.size() < symbols_.functions.size()) {
            // The format has no escapes.
            std::string& name = names_.emplace_back(printable(symbols_.functions[names_.size()].name));
            std::ranges::replace(name, ';', ':');
        }
        std::string stack;
        for (const uint32_t place : places)
            stack.append(stack.empty() ? "" : ";").append(names_[symbols_.places[place].function]);
        const auto [entry, added] = lines_.try_emplace(std::move(stack));
        entry->second += time;
        held_ += added ? entry->first.size() : 0;
        if (held_ > most_held) write_lines();
    }

    void write_lines() {
        for (const auto& [stack, time] : std::exchange(lines_, {}))
            job_.output.write(fmt::format("{} {}\n", stack, time));
        held_ = 0;
    }

    const Export& job_;
    analysis::TimeKind time_ = analysis::TimeKind::processor;
    Words names_;
    // Stacks that differ only in thread or line are one here.
    std::map<std::string, Nanos> lines_;
    size_t held_ = 0;
};

}  // namespace

analysis::Profile export_folded(const Export& job) { return Folded(job).write(); }

}  // namespace fulcrum::present
