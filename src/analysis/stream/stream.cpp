#include "analysis/stream/stream.h"

#include <fmt/format.h>

#include <bit>

#include "analysis/stream/call_decoder.h"
#include "analysis/stream/device_decoder.h"
#include "analysis/stream/heap_decoder.h"
#include "analysis/stream/lock_decoder.h"
#include "analysis/stream/message_decoder.h"
#include "analysis/stream/metric_decoder.h"
#include "analysis/stream/sample_decoder.h"

namespace fulcrum::analysis {

namespace {

void forget_all_stacks(Symbols& symbols, const std::vector<Sink*>& sinks) {
    for (Sink* sink : sinks) sink->forget_stacks();
    symbols.stacks = {};
}

// Hands each record of one recording to its decoder. Those that need no memory of earlier ones are decoded here.
class Dispatcher {
public:
    Dispatcher(const Decoding& decoding, Recording& recording, const std::vector<Sink*>& sinks)
        : decoding_(decoding),
          index_(decoding.index),
          sinks_(sinks),
          samples_(decoding, recording),
          calls_(decoding),
          locks_(decoding),
          heap_(decoding) {}

    void read(Recording& recording) {
        recording.read_samples([&](recording::AnyRecord& record) { dispatch(record); });
        samples_.finish();
        MetricDecoder metrics(decoding_);
        recording.read_metrics([&](const recording::Metrics& reading) { metrics.take(reading); });
        read_device_work(recording);
        recording.read_trace([&](recording::AnyRecord& record) { dispatch(record); });
        calls_.finish();
        locks_.finish(latest_);
        heap_.finish(latest_);
    }

private:
    // A device's library tells of its work late, so that is read ahead of the calls that ran beside it.
    void read_device_work(Recording& recording) {
        if (recording.catalog().queues.all().empty()) return;
        DeviceDecoder devices(decoding_);
        recording.read_trace([&](recording::AnyRecord& record) {
            if (const auto* work = std::get_if<recording::DeviceWork>(&record)) devices.take(*work);
        });
        devices.finish();
    }

    void dispatch(recording::AnyRecord& record) {
        for (Sink* sink : decoding_.audience.of(Event::coverage)) sink->coverage(record);
        std::visit(
            [this](const auto& known) {
                if constexpr (requires { samples_.take(known); }) samples_.take(known);
                if constexpr (requires { this->take(known); }) take(known);
            },
            record);
        if (index_.symbols().stacks.size() > most_stacks_) renew_stacks();
    }

    void renew_stacks() {
        forget_all_stacks(index_.symbols(), sinks_);
        samples_.renew_stacks();
        calls_.renew_stacks();
        heap_.renew_stacks();
        most_stacks_ = std::max(most_stacks_, 2 * index_.symbols().stacks.size());
    }

    void take(const recording::CallBlock& block) { calls_.take(block); }
    void take(const recording::StepBlock& block) { decoding_.emit(Event::steps, &Sink::steps, block); }
    void take(const recording::Team& team) { decoding_.emit(Event::teams, &Sink::team, team); }
    void take(const recording::KokkosUse& use) { decoding_.emit(Event::kokkos, &Sink::kokkos, use); }
    void take(const recording::ImageEnded& ended) { heap_.end_image(ended.image, ended.by_exec, latest_); }

    void take(recording::Await wait) {
        const Nanos kept_since = decoding_.recording.placed().time(decoding_.catalog().trimmed_before);
        wait.duration =
            decoding_.filter().part_of(std::min(wait.duration, saturating_sub(wait.end, kept_since)), wait.end);
        if (wait.duration != 0 && decoding_.recording.has_thread(wait.thread))
            decoding_.emit(Event::awaits, &Sink::await, wait);
    }

    void take(const recording::Note& note) {
        if (!decoding_.audience.wants(Event::notes)) return;
        Note event = {index_.thread(note.thread), note.time, decoding_.catalog().names[note.name].text, std::nullopt};
        if (note.kind != wire::NoteKind::mark) event.value = std::bit_cast<double>(note.bits);
        decoding_.emit(Event::notes, &Sink::note, event);
    }

    void take(const recording::ThreadEvent& event) {
        latest_ = std::max(latest_, event.time);
        if (event.ends) {
            calls_.end_thread(event.thread);
            ended_at_[event.thread] = event.time;
        }
        if (!decoding_.audience.wants(Event::threads)) return;
        const ThreadChange::Kind kind = event.ends ? ThreadChange::Kind::ended : ThreadChange::Kind::began;
        ThreadChange change = {kind,         index_.thread(event.thread), event.time, {}, event.birth, event.parent_pid,
                               event.program};
        if (event.creator != 0) change.by = index_.thread(event.creator);
        decoding_.emit(Event::threads, &Sink::thread_change, change);
    }

    void take(const recording::Operation& operation) {
        latest_ = std::max(latest_, operation.end);
        if (wire::is_lock(operation.kind)) return locks_.take(operation);
        if (operation.kind == wire::OperationKind::allocation) return heap_.take(operation);
        if (operation.kind == wire::OperationKind::join) return take_join(operation);
        if (!decoding_.recording.has_thread(operation.thread)) return;

        const Catalog& catalog = decoding_.catalog();
        const bool is_file = wire::is_file(operation.kind);
        const LibraryCall call = {operation.kind,
                                  catalog.callables[operation.call].name,
                                  catalog.names[is_file ? static_cast<recording::Id>(operation.object) : 0].text,
                                  index_.site(operation.site).brief,
                                  operation.duration,
                                  operation.amount,
                                  operation.failed && !operation.unfinished};
        if (decoding_.filter().has(operation.end)) decoding_.emit(Event::library_calls, &Sink::library_call, call);
        if (std::optional<Span> span = is_file ? span_of(operation, Span::Kind::io, call.file) : std::nullopt) {
            span->call = call.name;
            span->bytes = call.bytes;
            decoding_.emit(*span);
        }
    }

    void take_join(const recording::Operation& operation) {
        const auto joined = static_cast<recording::Id>(operation.object);
        if (!operation.failed && decoding_.catalog().threads.all().contains(joined) &&
            decoding_.audience.wants(Event::threads)) {
            decoding_.emit(Event::threads, &Sink::thread_change,
                           ThreadChange{ThreadChange::Kind::joined, index_.thread(joined), operation.end,
                                        index_.thread(operation.thread)});
        }
        const auto end = ended_at_.extract(joined);
        const std::string name = fmt::format("thread {}", decoding_.catalog().threads[joined].tid);
        std::optional<Span> span = span_of(operation, Span::Kind::wait, name);
        if (!span) return;
        if (end) span->waker = {index_.thread(joined), 0, end.mapped()};
        decoding_.emit(*span);
    }

    // None if the filter leaves nothing of it.
    std::optional<Span> span_of(const recording::Operation& operation, Span::Kind kind, std::string_view object) {
        const Nanos length = decoding_.filter().part_of(operation.duration, operation.end);
        if (length == 0 || !decoding_.recording.has_thread(operation.thread) || !decoding_.audience.wants(Event::spans))
            return std::nullopt;
        const Nanos ended = std::min(operation.end, decoding_.filter().to);
        return Span{kind,  operation.kind, index_.thread(operation.thread),  saturating_sub(ended, length),
                    ended, object,         index_.site(operation.site).brief};
    }

    const Decoding& decoding_;
    SymbolIndex& index_;
    const std::vector<Sink*>& sinks_;
    SampleDecoder samples_;
    CallDecoder calls_;
    LockDecoder locks_;
    HeapDecoder heap_;
    std::unordered_map<recording::Id, Nanos> ended_at_;  // Of threads that have not been joined.
    Nanos latest_ = 0;
    uint32_t most_stacks_ = 400'000;
};

}  // namespace

void read_recordings(const Request& request, Symbols& symbols, const std::vector<Sink*>& sinks) {
    SymbolIndex index(symbols);
    MessageDecoder messages(request);
    for (size_t i = 0; i < request.recordings().size(); ++i) {
        Recording recording(request.recordings()[i], request.filter, request.progress_in(i));
        Decoding decoding = {recording, index};
        index.begin_recording(recording);
        for (Sink* sink : sinks) decoding.audience.add(*sink, sink->begin_recording(recording));
        messages.begin_recording(decoding);
        Dispatcher(decoding, recording, sinks).read(recording);
        messages.end_recording(i, decoding);
        for (Sink* sink : sinks) sink->end_recording(recording);
    }
    forget_all_stacks(symbols, sinks);
    messages.finish();
}

}  // namespace fulcrum::analysis
