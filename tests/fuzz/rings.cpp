#include "base/clock.h"
#include "collect/collector.h"
#include "cpu/ticks.h"
#include "fuzz/targets.h"
#include "wire/trace/events.h"

namespace fulcrum::testing {
namespace {

// Kinds of part from here on are a trace's events, and the last is bare slots.
constexpr unsigned first_of_trace = 32;
constexpr unsigned bare_slots = 255;

template <size_t Type>
struct FirstByte {
    static constexpr auto type = static_cast<wire::EventType>(Type);
    char byte;
};

template <size_t... Types>
void write_event(wire::Ring& ring, InputPart part, std::index_sequence<Types...> /*all*/) {
    ((part.kind == Types && ring.write(FirstByte<Types>{part.bytes[0]}, part.bytes.data() + 1, part.bytes.size() - 1)),
     ...);
}

void write_slots(wire::TraceRing& ring, size_t& used, InputPart part) {
    const size_t step = part.kind == bare_slots ? sizeof(wire::Slot) : wire::Slot::piece_size;
    for (size_t at = 0; at < part.bytes.size(); at += step) {
        wire::Slot slot = {.word = wire::probe_word(wire::Probe::piece)};
        part.bytes.copy(reinterpret_cast<char*>(&slot), step, at);
        if (slot.word != 0) ring.slots[used++ % ring.slots.size()] = slot;
    }
    const uint32_t id =
        (part.kind - first_of_trace) << wire::event_size_bits | part.bytes.size() % (1U << wire::event_size_bits);
    if (part.kind != bare_slots)
        ring.slots[used++ % ring.slots.size()] =
            wire::Slot::of(wire::probe_word(wire::Probe::event, id), 0x7000, wire::read_ticks());
}

}  // namespace

// This process joins a run as a forked child would, and fills the first ring.
void fuzz_rings(Input input) {
    const std::string path = scratch() / "rings.fulcrum";
    std::filesystem::remove(path);
    {
        collect::Options options = {
            .period = millisecond,
            .trace = collect::TraceOptions{.locks = true, .io = true, .memory = true, .sample = true}};
        collect::Recorder recorder(path, "", nullptr);
        recorder.writer().write(recording::Start{{}, "trace"});
        recorder.open_window(recorder.origin());
        collect::Collector collector(recorder, options, wire::TickSource::timer, nullptr);
        collect::SessionServer& server = collector.server();
        const Descriptor connection(socket(AF_UNIX, SOCK_SEQPACKET, 0));
        const wire::SocketAddress address(server.whole_ticket());
        const wire::Hello hello = {server.whole_ticket().token, getpid(), 1};
        if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address.address), address.size) != 0 ||
            send(connection.get(), &hello, sizeof hello, 0) < 0)
            std::abort();
        server.session().control.ring_owners[0] = 1;
        server.session().control.rings_used = 1;

        size_t used = 0;
        for (const InputPart part : parts_of(input)) {
            // An exec would have the collector sample whichever process it names.
            if (part.bytes.empty() || part.kind == static_cast<uint8_t>(wire::EventType::exec)) continue;
            part.kind < first_of_trace ? write_event(*server.ring(0), part, std::make_index_sequence<first_of_trace>())
                                       : write_slots(wire::trace_ring_after(*server.ring(0)), used, part);
        }
        collector.settle();
        collector.finish({read_clock()});
        recorder.symbolizer().wait(second);
        recorder.symbolizer().stop();
        recorder.flush(read_clock());
    }
    read_and_present(path);
}

Words ring_seeds() {
    const std::string start =
        as_part(0, raw_bytes(wire::ThreadStart{.time = 1, .tid = INT32_MAX, .ticking = true})) +
        as_part(static_cast<unsigned>(wire::ModuleNotice::type), raw_bytes(wire::ModuleNotice{.slot = 1}) + "/none") +
        as_part(first_of_trace, std::string(64, '\1'));
    std::string calls;
    for (const wire::Probe probe :
         {wire::Probe::entry, wire::Probe::entry, wire::Probe::tail, wire::Probe::resume, wire::Probe::exit})
        calls += raw_bytes(wire::Slot::of(wire::probe_word(probe, 1), 0x7000 - calls.size(), calls.size()));
    Words seeds = {start + as_part(bare_slots, calls)};
    for (unsigned kind = 0; kind < 2 * first_of_trace; ++kind) {
        for (const char filler : {'\0', '\1'})
            seeds.push_back(start + as_part(kind, std::string(96, filler)) + as_part(kind, std::string(48, filler)));
    }
    return seeds;
}

}  // namespace fulcrum::testing
