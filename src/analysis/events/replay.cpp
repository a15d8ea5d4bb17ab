#include "analysis/events/replay.h"

#include <fmt/core.h>

#include <bit>

#include "analysis/events/call_replay.h"
#include "analysis/events/device_replay.h"
#include "analysis/job/matching.h"
#include "analysis/trace/lock_totals.h"
#include "base/clock.h"

namespace fulcrum::analysis {
namespace {

using recording::Id;

void replay_samples(Source& source, SymbolIndex& index, Symbols& symbols, EventSink& sink) {
    // A recorded node stands for an address, and so for several places where code was inlined.
    std::vector<uint32_t> innermost = {0};
    const auto forget = [&] {
        sink.forget_stacks();
        symbols.stacks.resize(1);
        innermost.resize(1);
    };
    source.read_samples([&](recording::AnyRecord& record) {
        if (const auto* sample = std::get_if<recording::Sample>(&record)) {
            if (sample->stack == 0 || sample->stack >= innermost.size()) return;
            sink.sample({index.thread(sample->thread), innermost[sample->stack],
                         sample->activity == recording::Activity::running, sample->time, sample->weight,
                         sample->spread});
        } else if (const auto* node = std::get_if<recording::StackNode>(&record)) {
            uint32_t caller = node->caller < innermost.size() ? innermost[node->caller] : 0;
            for (const uint32_t place : index.sampled_places(node->frame))
                symbols.stacks.push_back({std::exchange(caller, symbols.stacks.size()), place});
            innermost.push_back(caller);
        } else if (std::holds_alternative<recording::ForgetStacks>(record)) {
            forget();
        }
    });
    forget();
}

// Curves that never leave zero are left out.
void replay_metrics(Source& source, EventSink& sink) {
    constexpr std::array<double, 5> scales = {1, 1e6, 1e9, 1e9, 1e6};
    const Catalog& catalog = source.catalog();
    const std::string owner = catalog.start.job.empty() || catalog.ranks.empty()
                                  ? ""
                                  : fmt::format("rank {} ", catalog.ranks.begin()->second.rank);
    if (!owner.empty() && !source.filter().has_rank(catalog.ranks.begin()->second.rank)) return;
    std::map<recording::Metric, uint64_t> totals;
    std::set<recording::Metric> shown;
    std::optional<Nanos> last;
    source.read_metrics([&](const recording::Metrics& reading) {
        const Nanos began = std::exchange(last, reading.time).value_or(reading.time);
        for (const recording::DeviceReading& gauge : reading.devices) {
            const GaugeKind* kind = kind_of(gauge.gauge);
            if (kind != nullptr && source.placed().is_first_on_machine && source.filter().has(reading.time))
                sink.metric({fmt::format("{}{}: {}", owner, kind->curve, gauge.device), reading.time,
                             std::round(static_cast<double>(gauge.value) / kind->per_unit)});
        }
        for (const auto [metric, value] : reading.values) {
            const MetricKind* kind = kind_of(metric);
            const uint64_t growth = saturating_sub(value, std::exchange(totals[metric], value));
            const Nanos time = is_level(metric) ? reading.time : began;
            if (kind == nullptr || kind->curve == nullptr || !source.filter().has(time) ||
                (is_of_machine(metric) && !source.placed().is_first_on_machine))
                continue;
            // The kernel counts some of them in hundredths of a second.
            if (!is_level(metric) && reading.time < began + 10 * millisecond) continue;
            const double figure = is_level(metric) ? static_cast<double>(value)
                                                   : static_cast<double>(growth) / to_seconds(reading.time - began);
            if (figure != 0) shown.insert(metric);
            if (shown.contains(metric))
                sink.metric({owner + kind->curve, time, std::round(100 * figure / scales[kind->unit]) / 100});
        }
    });
}

class MessageReplay final : private MpiListener {
public:
    MessageReplay(const Request& request, EventSink& sink)
        : filter_(request.filter),
          sink_(sink),
          matching_(request.recordings()),
          threads_(request.recordings().size()) {}

    void add(size_t recording, const Source& source, SymbolIndex& index) {
        matching_.add(recording, source.catalog());
        for (const auto& [id, thread] : source.catalog().threads.all()) {
            if (thread.rank && index.has_met(id) && source.has_thread(id)) threads_[recording][id] = index.thread(id);
        }
    }

    void finish() { matching_.run(*this); }

private:
    void message(const MpiCall& send, const MpiCall& receive, uint64_t bytes) override {
        const auto& senders = threads_[send.party->recording];
        const auto& receivers = threads_[receive.party->recording];
        const auto from = senders.find(send.party->thread);
        const auto to = receivers.find(receive.party->thread);
        if (from != senders.end() && to != receivers.end() && filter_.has(send.began) && filter_.has(receive.ended))
            sink_.message({from->second, to->second, send.began, std::max(send.began, receive.ended),
                           receive.ended - receive.began, bytes});
    }

    const Filter& filter_;
    EventSink& sink_;
    Matching matching_;
    std::vector<std::unordered_map<Id, uint32_t>> threads_;
};

class TraceReplay {
public:
    TraceReplay(const Source& source, SymbolIndex& index, Symbols& symbols, EventSink& sink)
        : source_(source),
          catalog_(source.catalog()),
          index_(index),
          sink_(sink),
          calls_(catalog_, index, sink),
          devices_(catalog_, index, symbols, sink),
          sites_(site_list_),
          locks_(source.filter(), [this](const LockSpan& span) { take_span(span); }) {
        sites_.begin_recording(catalog_);
    }

    void take(const recording::CallBlock& block) { calls_.add(block); }
    void take(const recording::ImageEnded& ended) {
        const auto heap = heaps_.extract(ended.image);
        if (!heap || !ended.by_exec) return;
        for (const auto& [address, block] : heap.mapped()) tell_of(block, latest_, true);
    }
    void take(const recording::Team& /*team*/) {}
    void take(const recording::KokkosUse& /*use*/) {}
    void take(const recording::DeviceWork& work) { devices_.add(work); }

    void take(const recording::ThreadEvent& event) {
        latest_ = std::max(latest_, event.time);
        if (event.ends) ended_at_[event.thread] = event.time;
    }

    void take(const recording::Note& note) {
        const bool is_mark = note.kind == wire::NoteKind::mark;
        sink_.note({index_.thread(note.thread), note.time, catalog_.names[note.name].text,
                    is_mark ? std::nullopt : std::optional(std::bit_cast<double>(note.bits))});
    }

    void take(const recording::Operation& operation) {
        latest_ = std::max(latest_, operation.end);
        if (operation.subject == wire::Subject::allocation) return take_allocation(operation);
        const recording::Thread& thread = catalog_.threads[operation.thread];
        const size_t site = sites_.indexes_of(operation.site).brief;
        const bool is_selected = source_.has_thread(operation.thread);
        if (wire::is_lock(operation.subject))
            return locks_.add(operation, {operation.thread, site, site, thread.image, thread.pid, is_selected});
        const bool joins = operation.subject == wire::Subject::join;
        const Nanos length = source_.filter().part_of(operation.duration, operation.end);
        if (!is_selected || length == 0 || !(joins || wire::is_file(operation.subject))) return;

        const Nanos ended = std::min(operation.end, source_.filter().to);
        const auto object = static_cast<Id>(operation.object);
        const std::string name =
            joins ? fmt::format("thread {}", catalog_.threads[object].tid) : catalog_.names[object].text;
        Stretch stretch = {joins ? Stretch::Kind::wait : Stretch::Kind::io,
                           operation.subject,
                           index_.thread(operation.thread),
                           saturating_sub(ended, length),
                           ended,
                           name,
                           place_of(site)};
        if (!joins) stretch.call = catalog_.callables[operation.call].name, stretch.bytes = operation.amount;
        if (const auto end = joins ? ended_at_.extract(object) : decltype(ended_at_)::node_type();
            end && end.mapped() >= stretch.began && end.mapped() <= ended)
            stretch.waker = {index_.thread(object), end.mapped()};
        sink_.stretch(stretch);
    }

    void finish() {
        calls_.finish();
        devices_.finish();
        std::vector<Lock> unused;
        locks_.end_recording(catalog_, latest_, unused);
    }

private:
    const CodePlace* place_of(size_t site) const {
        return site_list_[site].places.empty() ? nullptr : site_list_[site].places.data();
    }

    // As MemoryTotals follows them.
    void take_allocation(const recording::Operation& operation) {
        auto& heap = heaps_[catalog_.threads[operation.thread].image];
        if (const auto freed = heap.extract(operation.object)) tell_of(freed.mapped(), operation.end, true);
        if (!operation.gives && source_.has_thread(operation.thread) && source_.filter().has(operation.end))
            tell_of(heap[operation.object] = operation, operation.end, false);
    }

    void tell_of(const recording::Operation& taking, Nanos time, bool is_release) {
        const auto [entry, added] = places_of_sites_.try_emplace(taking.site);
        const std::vector<Id>& frames = catalog_.sites[taking.site].frames;
        for (auto frame = frames.rbegin(); added && frame != frames.rend(); ++frame)
            std::ranges::copy(index_.sampled_places(*frame), std::back_inserter(entry->second));
        sink_.allocation({index_.thread(taking.thread), time, taking.object, taking.amount, is_release, entry->second,
                          place_of(sites_.indexes_of(taking.site).brief)});
    }

    void take_span(const LockSpan& span) {
        const auto named = catalog_.variables.find({span.image, span.address});
        const std::string name = named != catalog_.variables.end() ? named->second : fmt::format("{:#x}", span.address);
        Stretch stretch = {span.is_hold ? Stretch::Kind::hold : Stretch::Kind::wait,
                           span.subject,
                           index_.thread(static_cast<Id>(span.thread)),
                           span.from,
                           span.to,
                           name,
                           place_of(span.site)};
        if (span.waker && span.woken_at >= span.from && span.woken_at <= span.to)
            stretch.waker = {index_.thread(static_cast<Id>(*span.waker)), span.woken_at};
        sink_.stretch(stretch);
    }

    const Source& source_;
    const Catalog& catalog_;
    SymbolIndex& index_;
    EventSink& sink_;
    CallReplay calls_;
    DeviceReplay devices_;
    std::vector<Site> site_list_ = {{}};
    Sites sites_;
    LockTotals locks_;
    std::unordered_map<Id, Nanos> ended_at_;
    std::map<Id, std::unordered_map<uint64_t, recording::Operation>> heaps_;  // By image and address.
    std::unordered_map<Id, std::vector<uint32_t>> places_of_sites_;
    Nanos latest_ = 0;
};

}  // namespace

void replay(const Request& request, Symbols& symbols, EventSink& sink) {
    SymbolIndex index(symbols);
    MessageReplay messages(request, sink);
    for (size_t i = 0; i < request.recordings().size(); ++i) {
        Source source(request.recordings()[i], request.filter, request.progress_in(i));
        index.begin_recording(source);
        TraceReplay trace(source, index, symbols, sink);
        source.read_trace([&](recording::AnyRecord& record) {
            std::visit(
                [&]<class Record>(const Record& known) {
                    if constexpr (Record::stream == recording::Stream::trace) trace.take(known);
                },
                record);
        });
        trace.finish();
        replay_samples(source, index, symbols, sink);
        replay_metrics(source, sink);
        messages.add(i, source, index);
    }
    messages.finish();
}

}  // namespace fulcrum::analysis
