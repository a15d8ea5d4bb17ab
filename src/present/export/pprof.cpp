// The field numbers are those of proto/profile.proto in google/pprof.
#include <protozero/pbf_writer.hpp>

#include "analysis/stream/stream.h"
#include "base/gzip.h"
#include "present/export/export.h"
#include "present/export/stack_totals.h"
#include "present/report/format.h"

namespace fulcrum::present {
namespace {

using protozero::pbf_writer;

namespace profile_field {
enum : uint8_t {
    sample_type = 1,
    sample,
    mapping,
    location,
    function,
    string_table,
    duration = 10,
    comment = 13,
    default_sample_type
};
}

// A message's fields may come in any order, so samples are streamed and the rest follows.
class Pprof final : public StackTotals {
public:
    explicit Pprof(const Export& job) : job_(job) { string(""); }

    // Every sample needs the same columns, whichever recording it is of.
    analysis::Events begin_recording(const analysis::Recording& recording) override {
        if (!columns_.empty()) return StackTotals::begin_recording(recording);
        const bool is_trace = recording.catalog().start.mode == "trace";
        recording::TraceSettings any = recording.catalog().trace.value_or(recording::TraceSettings());
        any.memory = any.memory || recording.catalog().start.samples_heap;
        for (const analysis::Placed& other : job_.request.recordings()) {
            any.samples = any.samples || (other.trace && other.trace->samples);
            any.memory = any.memory || other.samples_heap || (other.trace && other.trace->memory);
        }
        if (!is_trace || any.samples)
            columns_ = {{"samples", "count", &Sums::samples},
                        {"cpu", "nanoseconds", &Sums::running},
                        {"wait", "nanoseconds", &Sums::waiting}};
        if (is_trace)
            columns_.insert(columns_.end(),
                            {{"calls", "count", &Sums::calls}, {"traced", "nanoseconds", &Sums::traced}});
        if (any.memory) {
            columns_.insert(columns_.end(), {{"alloc_objects", "count", &Sums::blocks},
                                             {"alloc_space", "bytes", &Sums::bytes},
                                             {"inuse_objects", "count", &Sums::live_blocks},
                                             {"inuse_space", "bytes", &Sums::live_bytes}});
        }
        return StackTotals::begin_recording(recording);
    }

    analysis::Profile write() {
        analysis::Profile profile = job_.stream_to(*this, symbols_, "pprof");
        write_header(profile);
        write_tables(profile.command.empty() ? "" : profile.command[0]);
        gzip_.add(bytes_, job_.output.buffer(), true);
        return profile;
    }

private:
    struct ValueColumn {
        const char* type;
        const char* unit;
        uint64_t Sums::*sum;
    };

    int64_t string(const std::string& text) {
        const auto [entry, added] = strings_.try_emplace(text, strings_.size());
        if (added) table_.push_back(&entry->first);
        return entry->second;
    }

    // Of numbers only, from field 1 on.
    static void add_message(pbf_writer& parent, uint32_t field, std::initializer_list<int64_t> values) {
        pbf_writer message(parent, field);
        uint32_t number = 0;
        for (const int64_t value : values) message.add_int64(++number, value);
    }

    void write_header(const analysis::Profile& run) {
        const analysis::TimeKind time = job_.time.value_or(analysis::usual_time(run.mode));
        analysis::breakdown_of(run, time);
        pbf_writer profile(bytes_);
        for (const ValueColumn& column : columns_)
            add_message(profile, profile_field::sample_type, {string(column.type), string(column.unit)});
        constexpr std::array names = {"cpu", "wait", "traced"};
        profile.add_int64(profile_field::default_sample_type, string(names[static_cast<size_t>(time)]));
        profile.add_uint64(profile_field::duration, run.duration);
        for (const std::string& warning : run.warnings) profile.add_int64(profile_field::comment, string(warning));
    }

    void take(uint32_t thread, std::span<const uint32_t> places, const Sums& sums) override {
        {
            pbf_writer profile(bytes_);
            pbf_writer sample(profile, profile_field::sample);
            sample.add_packed_uint32(1, places.rbegin(), places.rend());
            std::vector<uint64_t> values;
            values.reserve(columns_.size());
            for (const ValueColumn& column : columns_) values.push_back(sums.*column.sum);
            sample.add_packed_uint64(2, values.begin(), values.end());
            const analysis::Symbols::Thread& known = symbols_.threads[thread];
            add_message(sample, 3, {string("thread"), string(known.name)});
            add_message(sample, 3, {string("process"), string(known.process)});
            add_message(sample, 3, {string("tid"), string(std::to_string(known.tid))});
            add_message(sample, 3, {string("pid"), string(std::to_string(known.pid))});
        }
        if (bytes_.size() < 1 << 16) return;
        gzip_.add(std::exchange(bytes_, {}), job_.output.buffer());
        job_.output.drain();
    }

    void write_tables(const std::string& program) {
        pbf_writer profile(bytes_);
        // One mapping that claims to have every name keeps pprof from looking for the binaries.
        add_message(profile, profile_field::mapping, {1, 0, 0, 0, string(program), 0, 1, 1, 1, 1});
        // pprof keeps the file with the function, and a line may be in another file than its function.
        std::map<std::pair<uint32_t, uint32_t>, int64_t> functions;
        for (uint32_t id = 1; id < symbols_.places.size(); ++id) {
            const analysis::Symbols::Place& place = symbols_.places[id];
            const analysis::Symbols::Function& function = symbols_.functions[place.function];
            const auto [entry, added] = functions.try_emplace({place.function, place.file}, functions.size() + 1);
            // With no system name, pprof leaves the name as it is.
            if (added)
                add_message(
                    profile, profile_field::function,
                    {entry->second, string(function.name), 0, string(symbols_.files[place.file].path), function.line});
            pbf_writer location(profile, profile_field::location);
            location.add_uint32(1, id);
            location.add_uint32(2, 1);
            add_message(location, 4, {entry->second, place.line});
        }
        for (const std::string* text : table_) profile.add_string(profile_field::string_table, as_utf8(*text));
    }

    const Export& job_;
    std::vector<ValueColumn> columns_;
    std::map<std::string, int64_t> strings_;
    std::vector<const std::string*> table_;
    std::string bytes_;
    Gzip gzip_;
};

}  // namespace

analysis::Profile export_pprof(const Export& job) { return Pprof(job).write(); }

}  // namespace fulcrum::present
