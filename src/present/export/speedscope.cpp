// A profile for each thread and kind of time, as src/lib/file-format-spec.ts of speedscope has them.
#include <fmt/compile.h>

#include "analysis/stream/stream.h"
#include "present/export/export.h"
#include "present/export/spool.h"
#include "present/formats/json.h"
#include "present/report/format.h"

namespace fulcrum::present {
namespace {

class Speedscope : public analysis::Sink {
public:
    explicit Speedscope(const Export& job) : job_(job) {}

    analysis::Events begin_recording(const analysis::Recording& /*recording*/) override {
        using analysis::Event;
        return {Event::samples,        Event::call_entries, Event::calls,
                Event::region_entries, Event::regions,      Event::device_calls};
    }

    void sample(const analysis::Sample& sample) override {
        const size_t track = sample.thread * kinds + (sample.is_running() ? running : waiting);
        symbols_.stacks.places_of(sample.stack, places_);
        text_ = stacks_.has(track) ? ",[" : "[";
        for (const uint32_t place : places_)
            text_.append(fmt::format_int(symbols_.places[place].function).c_str()).push_back(',');
        text_.back() = ']';
        stacks_.add(track, text_);
        weights_.add(track, fmt::format(FMT_COMPILE("{}{}"), weights_.has(track) ? "," : "", sample.weight));
        end_of(track) += sample.weight;
    }
    void enter(const analysis::Call& call) override { add_event(call, 'O', call.began); }
    void leave(const analysis::Call& call) override { add_event(call, 'C', call.ended); }

    analysis::Profile write() {
        analysis::Profile profile = job_.stream_to(*this, symbols_, "speedscope");
        Json frames = Json::array();
        for (const analysis::Symbols::Function& function : symbols_.functions) {
            Json& frame = frames.emplace_back(Json{{"name", function.name}});
            if (function.file != 0)
                frame.update({{"file", symbols_.files[function.file].path}, {"line", function.line}});
        }
        open_object({{"$schema", "https://www.speedscope.app/file-format-schema.json"},
                     {"name", format_command(profile.command)},
                     {"exporter", "fulcrum"},
                     {"shared", {{"frames", std::move(frames)}}}});
        job_.output.write(R"("profiles":[)");
        // speedscope opens on the first, which should be the busiest of the usual kind.
        std::vector<std::tuple<size_t, Nanos, size_t>> order;
        for (size_t track = 0; track < stacks_.tracks(); ++track) {
            if (stacks_.has(track)) order.emplace_back(track % kinds, ~ends_[track], track);
        }
        std::ranges::sort(order);
        for (size_t i = 0; i < order.size(); ++i) write_profile(i == 0 ? "\n" : ",\n", std::get<2>(order[i]));
        job_.output.write("]}\n");
        return profile;
    }

private:
    enum Kind : uint8_t { calls, regions, running, waiting, kinds };

    Nanos& end_of(size_t track) {
        if (track >= ends_.size()) ends_.resize(track + 1);
        return ends_[track];
    }

    void add_event(const analysis::Call& call, char type, Nanos time) {
        const size_t track = call.thread * kinds + (call.is_region ? regions : calls);
        std::array<char, 80> text;
        const char* end = fmt::format_to(text.data(), FMT_COMPILE(R"({}{{"type":"{}","frame":{},"at":{}}})"),
                                         stacks_.has(track) ? "," : "", type, call.function, time);
        stacks_.add(track, std::string_view(text.data(), end));
        end_of(track) = time;
    }

    // So that streamed members can follow.
    void open_object(const Json& members) {
        std::string text = dump(members);
        text.back() = ',';
        job_.output.write(text);
    }

    void write_profile(const char* before, size_t track) {
        constexpr std::array titles = {"calls", "regions", "processor time", "waiting"};
        const analysis::Symbols::Thread& thread = symbols_.threads[track / kinds];
        const bool is_sampled = track % kinds >= running;
        Output& output = job_.output;
        output.write(before);
        open_object({{"type", is_sampled ? "sampled" : "evented"},
                     {"name", fmt::format("{} ({}), {}", thread.name, thread.tid, titles[track % kinds])},
                     {"unit", "nanoseconds"},
                     {"startValue", is_sampled ? 0 : job_.request.filter.from},
                     {"endValue", ends_[track]}});
        output.write(is_sampled ? R"("samples":[)" : R"("events":[)");
        stacks_.copy(track, output);
        if (is_sampled) {
            output.write(R"(],"weights":[)");
            weights_.copy(track, output);
        }
        output.write("]}");
    }

    const Export& job_;
    analysis::Symbols symbols_;
    Spool stacks_;
    Spool weights_;
    std::vector<Nanos> ends_;
    std::vector<uint32_t> places_;
    std::string text_;
};

}  // namespace

analysis::Profile export_speedscope(const Export& job) { return Speedscope(job).write(); }

}  // namespace fulcrum::present
