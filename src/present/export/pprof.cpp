// The field numbers are those of proto/profile.proto in google/pprof.
#include <protozero/pbf_writer.hpp>

#include "analysis/events/replay.h"
#include "base/gzip.h"
#include "present/export/export.h"
#include "present/export/stack_totals.h"
#include "present/format.h"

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

// A message's fields may come in any order, so samples are streamed and the tables follow.
class Pprof {
public:
    explicit Pprof(const Export& job)
        : job_(job), has_calls_(job.profile.trace), has_samples_(!job.profile.trace || job.profile.trace->sampled) {
        string("");
    }

    void write() {
        write_header();
        StackTotals totals(symbols_, [this](auto&&... arguments) { write_sample(arguments...); });
        analysis::replay(job_.request, symbols_, totals);
        totals.finish();
        write_tables();
        gzip_.add(bytes_, job_.output.buffer(), true);
    }

private:
    bool has_memory() const { return job_.profile.trace && job_.profile.trace->memory; }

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

    void write_header() {
        pbf_writer profile(bytes_);
        const auto add_type = [&](const char* type, const char* unit) {
            add_message(profile, profile_field::sample_type, {string(type), string(unit)});
        };
        if (has_samples_) add_type("samples", "count"), add_type("cpu", "nanoseconds"), add_type("wait", "nanoseconds");
        if (has_calls_) add_type("calls", "count"), add_type("traced", "nanoseconds");
        if (has_memory()) {
            add_type("alloc_objects", "count"), add_type("alloc_space", "bytes");
            add_type("inuse_objects", "count"), add_type("inuse_space", "bytes");
        }
        constexpr std::array names = {"cpu", "wait", "traced"};
        profile.add_int64(profile_field::default_sample_type, string(names[static_cast<size_t>(job_.time)]));
        profile.add_uint64(profile_field::duration, job_.profile.duration);
        for (const std::string& warning : job_.profile.warnings)
            profile.add_int64(profile_field::comment, string(warning));
    }

    void write_sample(uint32_t thread, std::span<const uint32_t> places, const StackTotals::Sums& sums) {
        {
            pbf_writer profile(bytes_);
            pbf_writer sample(profile, profile_field::sample);
            sample.add_packed_uint32(1, places.rbegin(), places.rend());
            const std::array values = {sums.samples, sums.running, sums.waiting,     sums.calls,     sums.traced,
                                       sums.blocks,  sums.bytes,   sums.live_blocks, sums.live_bytes};
            sample.add_packed_uint64(2, values.begin() + (has_samples_ ? 0 : 3),
                                     values.begin() + (has_memory() ? 9
                                                       : has_calls_ ? 5
                                                                    : 3));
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

    void write_tables() {
        pbf_writer profile(bytes_);
        // One mapping that claims to have every name keeps pprof from looking for the binaries.
        const std::string program = job_.profile.command.empty() ? "" : job_.profile.command[0];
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
    bool has_calls_;
    bool has_samples_;
    analysis::Symbols symbols_;
    std::map<std::string, int64_t> strings_;
    std::vector<const std::string*> table_;
    std::string bytes_;
    Gzip gzip_;
};

}  // namespace

void export_pprof(const Export& job) {
    analysis::breakdown_of(job.profile, job.time);
    Pprof(job).write();
}

}  // namespace fulcrum::present
