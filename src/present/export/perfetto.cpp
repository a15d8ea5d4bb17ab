// Perfetto's native format: a stream of packets, which its reader sorts by time.
#include <fmt/core.h>

#include "analysis/mpi/call_arguments.h"
#include "analysis/stream/stream.h"
#include "base/source_paths.h"
#include "present/export/categories.h"
#include "present/export/export.h"
#include "present/export/perfetto_fields.h"
#include "present/export/perfetto_samples.h"
#include "present/export/short_packet.h"
#include "present/report/format.h"
#include "present/sections/explain.h"

namespace fulcrum::present::perfetto {
namespace {

using analysis::Span;
using protozero::pbf_writer;

class TraceWriter : public analysis::Sink {
public:
    explicit TraceWriter(const Export& job)
        : output_(job.output),
          origin_(job.origin),
          first_id_(uint64_t{job.part} << 32),
          samples_(symbols, job.output.buffer()) {
        write_packet([](pbf_writer& packet) {
            packet.add_uint32(packet::sequence_flags, packet::clears_state | packet::needs_state);
            pbf_writer data(packet, packet::interned_data);
            for (uint32_t i = 0; i < category_names.size(); ++i)
                intern_text(data, interned::event_categories, i + 1, category_names[i]);
        });
    }

    analysis::Events begin_recording(const analysis::Recording& recording) override {
        using analysis::Event;
        mpi_.emplace(recording);
        samples_.set_period(recording.catalog().start.period);
        return {Event::samples,     Event::call_entries, Event::calls,        Event::region_entries,
                Event::regions,     Event::device_calls, Event::spans,        Event::edges,
                Event::allocations, Event::notes,        Event::metric_points};
    }

    void enter(const analysis::Call& call) override {
        if (call.depth >= deepest) return;
        intern_name(call.function);
        write_bound(call.began, track_of(call), call.function, call.category);
    }

    void leave(const analysis::Call& call) override {
        if (call.depth >= deepest) return;
        if (call.category == wire::Category::mpi && mpi_)
            return write_end(call, mpi_->of(symbols.threads[call.thread], call.ended));
        write_end(call, call.annotations);
    }

    void sample(const analysis::Sample& sample) override {
        track(sample.thread, calls);
        if (sample.is_running()) {
            analysis::Sample moved = sample;
            moved.time += origin_;
            samples_.write(moved);
            return output_.drain();
        }
        // Perfetto counts samples and does not weigh them, so a wait is a slice, named for the user's code that waits.
        uint32_t node = sample.stack;
        const auto place = [&](uint32_t at) { return symbols.places[symbols.stacks[at].place]; };
        while (node != 0 && !is_users_source(symbols.files[place(node).file].path)) node = symbols.stacks[node].caller;
        const uint32_t function = place(node != 0 ? node : sample.stack).function;
        intern_name(function);
        const Nanos began = saturating_sub(sample.time, sample.weight);
        const uint32_t uuid = free_track(sample.thread, "off the processor", began);
        write_bound(take_turn(uuid, began), uuid, function);
        write_bound(take_turn(uuid, sample.time), uuid, 0);
    }
    void forget_stacks() override { samples_.forget_stacks(); }

    void span(const Span& span) override {
        const uint32_t uuid = free_track(span.thread, span.kind == Span::Kind::hold ? "holds" : "waits", span.began);
        write_event(take_turn(uuid, span.began), uuid, event::begin, [&](pbf_writer& fields) {
            fields.add_string(
                event::name,
                as_utf8(fmt::format("{} {}", span.call.empty() ? name_of(span.operation) : span.call, span.object)));
            if (span.site != 0) annotate(fields, {"at", format_site(symbols.sites[span.site].innermost())});
            if (span.kind == Span::Kind::io) annotate(fields, {"bytes", static_cast<int64_t>(span.bytes)});
        });
        write_bound(take_turn(uuid, span.ended), uuid, 0);
    }

    void note(const analysis::Note& note) override {
        const std::string name(note.name);
        if (!note.value)
            return write_event(note.time, track(note.thread, marks), event::instant,
                               [&](pbf_writer& fields) { fields.add_string(event::name, as_utf8(name)); });
        write_counter(process_track(note.thread), name, note.time, *note.value);
    }

    void allocation(const analysis::Allocation& one) override {
        using AllocationKind = analysis::Allocation::Kind;
        if (one.kind == AllocationKind::leaked) return;
        const uint32_t process = process_track(one.thread);
        uint64_t& bytes = heaps_[process];
        bytes = one.kind == AllocationKind::released ? bytes - one.bytes : bytes + one.bytes;
        write_counter(process, "allocated bytes", one.time, static_cast<double>(bytes));
    }

    void metric_point(const analysis::MetricPoint& reading) override {
        write_counter(0, std::string(reading.name), reading.time, reading.value);
    }

    // A flow runs forwards in time, so it ends at a moment of its own and not on the wait.
    void edge(const analysis::Edge& edge) override {
        constexpr std::array<std::pair<const char*, const char*>, 3> names = {
            {{"wakes", "woken"}, {"sends", "receives"}, {"launches", "runs"}}};
        const auto [start, end] = names[static_cast<size_t>(edge.kind)];
        const auto bytes = edge.kind != analysis::Edge::Kind::wake ? std::optional(edge.bytes) : std::nullopt;
        ++flows_;
        write_flow(edge.sent, edge.from, start, event::flow_ids, bytes);
        write_flow(edge.arrived, edge.to, end, event::terminating_flow_ids, bytes);
    }

    // On a track of its own, with a flow wherever it passes from one thread to another.
    void write_path(const analysis::Explanation& found) {
        const uint32_t uuid = describe(0, [](pbf_writer& fields) { fields.add_string(track::name, "critical path"); });
        const analysis::PathSpan* before = nullptr;
        for (const analysis::PathSpan& span : found.spans) {
            write_event(span.from, uuid, event::begin, [&](pbf_writer& fields) {
                fields.add_string(event::name, as_utf8(format_path_row(found.path[span.row])));
                if (span.thread) annotate(fields, {"tid", int64_t{symbols.threads[*span.thread].tid}});
            });
            write_bound(span.to, uuid, 0);
            if (before != nullptr && before->thread && span.thread && before->thread != span.thread)
                edge({analysis::Edge::Kind::wake, *before->thread, *span.thread, span.from, span.to});
            before = &span;
        }
    }

    analysis::Symbols symbols;

private:
    enum Kind : uint8_t { calls, regions, marks, kinds };
    static constexpr uint32_t sequence = 1;
    // Perfetto drops the beginning of a deeper slice, and then takes its end for a caller's.
    static constexpr uint32_t deepest = 512;

    template <class Fill>
    void write_packet(Fill fill) {
        {
            pbf_writer trace(output_.buffer());
            pbf_writer packet(trace, trace_packet);
            packet.add_uint32(packet::sequence_id, sequence);
            fill(packet);
        }
        output_.drain();
    }

    template <class Fill>
    void write_event(Nanos time, uint32_t uuid, event::Type type, Fill fill) {
        write_packet([&](pbf_writer& packet) {
            packet.add_uint64(packet::timestamp, origin_ + time);
            pbf_writer fields(packet, packet::track_event);
            fields.add_uint32(event::type, type);
            fields.add_uint64(event::track_uuid, first_id_ + uuid);
            fill(fields);
        });
    }

    // The beginning of a slice, or with no function its end.
    void write_bound(Nanos time, uint32_t uuid, uint32_t function, std::optional<wire::Category> category = {}) {
        ShortPacket fields(trace_packet);
        fields.add(packet::timestamp, origin_ + time);
        fields.add(packet::sequence_id, sequence);
        if (function != 0) fields.add(packet::sequence_flags, packet::needs_state);
        fields.begin_inner(packet::track_event);
        fields.add(event::type, function != 0 ? event::begin : event::end);
        if (function != 0) fields.add(event::name_iid, function);
        if (category) fields.add(event::category_iids, static_cast<uint32_t>(*category) + 1);
        fields.add(event::track_uuid, first_id_ + uuid);
        output_.write(fields.finish());
    }

    void write_end(const analysis::Call& call, std::span<const analysis::Annotation> annotations) {
        if (annotations.empty()) return write_bound(call.ended, track_of(call), 0);
        write_event(call.ended, track_of(call), event::end, [&](pbf_writer& fields) {
            for (const analysis::Annotation& one : annotations) annotate(fields, one);
        });
    }

    void write_counter(uint32_t process, const std::string& name, Nanos time, double value) {
        const auto [entry, added] = counters_.try_emplace({process, name});
        if (added) {
            entry->second = describe(process, [&](pbf_writer& fields) {
                fields.add_string(track::name, as_utf8(name));
                fields.add_message(track::counter, std::string());
            });
        }
        write_event(time, entry->second, event::counter,
                    [&](pbf_writer& fields) { fields.add_double(event::double_counter_value, value); });
    }

    void write_flow(Nanos time, uint32_t thread, const char* name, uint32_t field, std::optional<uint64_t> bytes) {
        write_event(time, track(thread, marks), event::instant, [&](pbf_writer& fields) {
            fields.add_string(event::name, name);
            fields.add_fixed64(field, first_id_ + flows_);
            if (bytes) annotate(fields, {"bytes", static_cast<int64_t>(*bytes)});
        });
    }

    static void annotate(pbf_writer& event, const analysis::Annotation& one) {
        pbf_writer fields(event, event::debug_annotations);
        fields.add_string(annotation::name, as_utf8(one.name));
        if (const auto* value = std::get_if<int64_t>(&one.value)) fields.add_int64(annotation::int_value, *value);
        if (const auto* value = std::get_if<double>(&one.value)) fields.add_double(annotation::double_value, *value);
        if (const auto* value = std::get_if<std::string>(&one.value))
            fields.add_string(annotation::string_value, as_utf8(*value));
    }

    void intern_name(uint32_t function) {
        if (function >= is_interned_.size()) is_interned_.resize(symbols.functions.size());
        if (is_interned_[function]) return;
        is_interned_[function] = true;
        write_packet([&](pbf_writer& packet) {
            packet.add_uint32(packet::sequence_flags, packet::needs_state);
            pbf_writer data(packet, packet::interned_data);
            intern_text(data, interned::event_names, function, symbols.functions[function].name);
        });
    }

    template <class Fill>
    uint32_t describe(uint32_t parent, Fill fill) {
        const auto uuid = static_cast<uint32_t>(busy_until_.size());
        busy_until_.push_back(0);
        write_packet([&](pbf_writer& packet) {
            pbf_writer fields(packet, packet::track_descriptor);
            fields.add_uint64(track::uuid, first_id_ + uuid);
            if (parent != 0) fields.add_uint64(track::parent_uuid, first_id_ + parent);
            fill(fields);
        });
        return uuid;
    }

    uint32_t process_track(uint32_t thread) {
        const analysis::Symbols::Thread& known = symbols.threads[thread];
        const auto [entry, added] = processes_.try_emplace({known.pid, known.process});
        if (!added) return entry->second;
        return entry->second = describe(0, [&](pbf_writer& fields) {
                   pbf_writer process(fields, track::process);
                   process.add_uint32(task::pid, known.pid);
                   process.add_string(task::process_name, as_utf8(known.process_title()));
               });
    }

    uint32_t child_track(uint32_t thread, std::string_view title) {
        return describe(track(thread, calls),
                        [&](pbf_writer& fields) { fields.add_string(track::name, std::string(title)); });
    }

    uint32_t track_of(const analysis::Call& call) { return track(call.thread, call.is_region ? regions : calls); }

    uint32_t track(uint32_t thread, Kind kind) {
        const size_t index = size_t{thread} * kinds + kind;
        if (index < tracks_.size() && tracks_[index] != 0) return tracks_[index];
        tracks_.resize(std::max(tracks_.size(), index + 1));
        constexpr std::array titles = {"", "regions", "marks"};
        if (kind != calls) return tracks_[index] = child_track(thread, titles[kind]);
        return tracks_[index] = describe(process_track(thread), [&](pbf_writer& fields) {
                   pbf_writer descriptor(fields, track::thread);
                   descriptor.add_uint32(task::pid, symbols.threads[thread].pid);
                   descriptor.add_uint32(task::tid, symbols.threads[thread].tid);
                   descriptor.add_string(task::thread_name, as_utf8(symbols.threads[thread].name));
               });
    }

    // A thread's waits and holds may overlap. Perfetto shows tracks of one name as one.
    uint32_t free_track(uint32_t thread, std::string_view title, Nanos from) {
        constexpr size_t most = 64;
        std::vector<uint32_t>& tracks = shared_tracks_[{thread, title}];
        const auto free = std::ranges::find_if(tracks, [&](uint32_t uuid) { return busy_until_[uuid] <= from; });
        if (free != tracks.end()) return *free;
        return tracks.size() == most ? tracks.back() : tracks.emplace_back(child_track(thread, title));
    }

    // Slices of one track may not cross.
    Nanos take_turn(uint32_t uuid, Nanos time) { return busy_until_[uuid] = std::max(busy_until_[uuid], time); }

    Output& output_;
    Nanos origin_;
    uint64_t first_id_;  // Of tracks and of flows.
    SampleWriter samples_;
    std::optional<analysis::MpiArguments> mpi_;
    std::vector<bool> is_interned_;  // By function.
    uint64_t flows_ = 0;
    std::map<uint32_t, uint64_t> heaps_;   // Bytes, by the track of the process.
    std::vector<Nanos> busy_until_ = {0};  // By track.
    std::vector<uint32_t> tracks_;
    std::map<std::pair<uint32_t, std::string_view>, std::vector<uint32_t>> shared_tracks_;
    std::map<std::pair<uint32_t, std::string>, uint32_t> processes_;
    std::map<std::pair<uint32_t, std::string>, uint32_t> counters_;
};

}  // namespace
}  // namespace fulcrum::present::perfetto

fulcrum::analysis::Profile fulcrum::present::export_perfetto(const Export& job) {
    perfetto::TraceWriter writer(job);
    analysis::Request request = job.request;
    request.questions.keeps_path = true;
    analysis::Profile profile = Export{request, job.time, job.output, job.origin, job.part, job.selection}.stream_to(
        writer, writer.symbols, "perfetto");
    if (profile.explanation) writer.write_path(*profile.explanation);
    return profile;
}
