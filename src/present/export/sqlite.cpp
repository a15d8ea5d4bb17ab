#include "analysis/stream/stream.h"
#include "present/export/database.h"
#include "present/export/export.h"
#include "present/export/open_calls.h"
#include "present/report/format.h"
#include "present/sections/causal.h"

namespace fulcrum::present {
namespace {

using analysis::Span;

// docs/export.md explains these, and promises that no table or column goes away.
constexpr const char* schema = R"(
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA user_version = 1;
BEGIN;
CREATE TABLE run (mode TEXT, command TEXT, exit_status INTEGER, duration_ns INTEGER, complete INTEGER, lost_events INTEGER);
CREATE TABLE warnings (text TEXT);
CREATE TABLE threads (id INTEGER PRIMARY KEY, pid INTEGER, tid INTEGER, name TEXT, process TEXT);
CREATE TABLE functions (id INTEGER PRIMARY KEY, name TEXT, module TEXT, file TEXT, line INTEGER);
CREATE TABLE places (id INTEGER PRIMARY KEY, function_id INTEGER REFERENCES functions, file TEXT, line INTEGER);
CREATE TABLE stacks (id INTEGER PRIMARY KEY, caller_id INTEGER REFERENCES stacks, place_id INTEGER REFERENCES places);
CREATE TABLE samples (thread_id INTEGER REFERENCES threads, stack_id INTEGER REFERENCES stacks, time_ns INTEGER,
    weight_ns INTEGER, running INTEGER);
CREATE TABLE calls (id INTEGER PRIMARY KEY, caller_id INTEGER REFERENCES calls, thread_id INTEGER REFERENCES threads,
    function_id INTEGER REFERENCES functions, start_ns INTEGER, end_ns INTEGER, total_ns INTEGER, self_ns INTEGER,
    is_region INTEGER, is_new INTEGER);
CREATE TABLE annotations (call_id INTEGER REFERENCES calls, name TEXT, value);
CREATE TABLE locks (thread_id INTEGER REFERENCES threads, holds INTEGER, kind TEXT, name TEXT, start_ns INTEGER,
    end_ns INTEGER, function TEXT, file TEXT, line INTEGER, waker_id INTEGER REFERENCES threads);
CREATE TABLE io (thread_id INTEGER REFERENCES threads, call TEXT, path TEXT, start_ns INTEGER, end_ns INTEGER,
    bytes INTEGER, function TEXT, file TEXT, line INTEGER);
CREATE TABLE allocations (thread_id INTEGER REFERENCES threads, time_ns INTEGER, address INTEGER, bytes INTEGER,
    is_release INTEGER, function TEXT, file TEXT, line INTEGER);
CREATE TABLE notes (thread_id INTEGER REFERENCES threads, name TEXT, time_ns INTEGER, value REAL);
CREATE TABLE ranks (thread_id INTEGER PRIMARY KEY REFERENCES threads, rank INTEGER);
CREATE TABLE messages (from_id INTEGER REFERENCES threads, to_id INTEGER REFERENCES threads, sent_ns INTEGER,
                       arrived_ns INTEGER, bytes INTEGER);
CREATE TABLE launches (thread_id INTEGER REFERENCES threads, queue_id INTEGER REFERENCES threads, launch_ns INTEGER,
                       start_ns INTEGER, bytes INTEGER);
CREATE TABLE metrics (name TEXT, time_ns INTEGER, value REAL);
CREATE TABLE predictions (progress_point TEXT, kind TEXT, function TEXT, file TEXT, line INTEGER, verdict TEXT,
    speedup INTEGER, gain REAL, low REAL, high REAL, experiments INTEGER);
)";

class TableWriter : public analysis::Sink {
public:
    explicit TableWriter(const Export& job) : job_(job), database_(job.output) {}

    analysis::Events begin_recording(const analysis::Recording& /*recording*/) override {
        using enum analysis::Event;
        return {samples, call_entries, calls,       region_entries, regions,      device_calls,
                spans,   edges,        allocations, notes,          metric_points};
    }

    void sample(const analysis::Sample& sample) override {
        is_written_.resize(std::max<size_t>(is_written_.size(), sample.stack + 1));
        for (uint32_t stack = sample.stack; stack != 0 && !is_written_[stack]; stack = symbols_.stacks[stack].caller) {
            const analysis::StackTree::Node& node = symbols_.stacks[stack];
            is_written_[stack] = true;
            database_.insert("stacks", earlier_stacks_ + stack,
                             node.caller != 0 ? std::optional(earlier_stacks_ + node.caller) : std::nullopt,
                             node.place);
        }
        database_.insert("samples", sample.thread, earlier_stacks_ + sample.stack, sample.time, sample.weight,
                         sample.is_running());
    }
    void forget_stacks() override { earlier_stacks_ += std::exchange(is_written_, {}).size(); }

    void enter(const analysis::Call& call) override { open_.enter(call, ++calls_); }
    void leave(const analysis::Call& call) override {
        const OpenCalls::Ids ids = open_.leave(call);
        database_.insert("calls", ids.own, ids.caller != 0 ? std::optional(ids.caller) : std::nullopt, call.thread,
                         call.function, call.began, call.ended, call.total(), call.self(), call.is_region, call.is_new);
        for (const analysis::Annotation& one : call.annotations)
            std::visit([&](const auto& value) { database_.insert("annotations", ids.own, one.name, value); },
                       one.value);
    }

    void span(const Span& one) override {
        const analysis::CodePlace site = symbols_.sites[one.site].innermost();
        const auto waker = one.waker && one.was_woken_meanwhile() ? std::optional(one.waker->thread) : std::nullopt;
        if (waker) wakers_.insert(*waker);
        if (one.kind == Span::Kind::io)
            return database_.insert("io", one.thread, one.call, one.object, one.began, one.ended, one.bytes,
                                    site.function, site.file, site.line);
        database_.insert("locks", one.thread, one.kind == Span::Kind::hold, name_of(one.operation), one.object,
                         one.began, one.ended, site.function, site.file, site.line, waker);
    }

    void allocation(const analysis::Allocation& one) override {
        using Kind = analysis::Allocation::Kind;
        if (one.kind == Kind::leaked) return;
        const analysis::CodePlace site = symbols_.sites[one.site].innermost();
        database_.insert("allocations", one.thread, one.time, one.address, one.bytes, one.kind == Kind::released,
                         site.function, site.file, site.line);
    }

    void note(const analysis::Note& note) override {
        database_.insert("notes", note.thread, note.name, note.time, note.value);
    }

    void metric_point(const analysis::MetricPoint& reading) override {
        database_.insert("metrics", reading.name, reading.time, reading.value);
    }

    void edge(const analysis::Edge& one) override {
        using Kind = analysis::Edge::Kind;
        // A wake is in its wait's row.
        if (one.kind == Kind::wake) return;
        database_.insert(one.kind == Kind::launch ? "launches" : "messages", one.from, one.to, one.sent, one.arrived,
                         one.bytes);
    }

    analysis::Profile write() {
        database_.run(schema);
        analysis::Profile profile = job_.stream_to(*this, symbols_, "sqlite");
        write_symbols();
        write_run(profile);
        for (const auto& [name, rows] : flat_tables(report_on(profile))) {
            if (!rows.empty()) database_.add_table("report_" + replaced(name, ".", "_"), rows);
        }
        database_.run("COMMIT");
        return profile;
    }

private:
    void write_symbols() {
        for (size_t id = 0; id < symbols_.threads.size(); ++id) {
            const analysis::Symbols::Thread& thread = symbols_.threads[id];
            if (!thread.is_selected && !wakers_.contains(id)) continue;
            database_.insert("threads", id, thread.pid, thread.tid, thread.name, thread.process);
            if (thread.rank) database_.insert("ranks", id, *thread.rank);
        }
        for (size_t id = 1; id < symbols_.functions.size(); ++id) {
            const analysis::Symbols::Function& function = symbols_.functions[id];
            database_.insert("functions", id, function.name, function.module, symbols_.files[function.file].path,
                             function.line);
        }
        for (size_t id = 1; id < symbols_.places.size(); ++id) {
            const analysis::Symbols::Place& place = symbols_.places[id];
            database_.insert("places", id, place.function, symbols_.files[place.file].path, place.line);
        }
    }

    void write_run(const analysis::Profile& profile) {
        database_.insert("run", profile.mode, format_command(profile.command), profile.exit_status, profile.duration,
                         profile.complete, profile.lost_events);
        for (const std::string& warning : profile.warnings) database_.insert("warnings", warning);
        for (const analysis::Opportunity& found : profile.causal) {
            for (const estimate::CurvePoint& point : found.curve.points)
                database_.insert("predictions", found.progress_point, key_of(found.goal), found.function, found.file,
                                 found.line, key_of(found.curve.verdict), point.speedup, point.gain, point.low,
                                 point.high, point.experiments);
        }
    }

    const Export& job_;
    Database database_;
    analysis::Symbols symbols_;
    std::vector<bool> is_written_;  // By stack.
    std::set<uint32_t> wakers_;
    size_t earlier_stacks_ = 0;
    uint64_t calls_ = 0;
    OpenCalls open_;
};

}  // namespace

analysis::Profile export_sqlite(const Export& job) { return TableWriter(job).write(); }

}  // namespace fulcrum::present
