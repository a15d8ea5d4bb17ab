#include "runtime/trace/notes.h"

#include "runtime/causal/zones.h"
#include "runtime/trace/spans.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

using wire::NoteKind;

// `value` points to a 64-bit integer, a double or text, as `kind` says.
void note(int kind, const char* name, const void* value) {
    if (kind < 0 || kind > static_cast<int>(NoteKind::show_calls)) return;
    const EventPart text = text_part(name);
    wire::Note event = {0, static_cast<uint16_t>(text.size()), static_cast<NoteKind>(kind)};
    const bool guarded = event.kind >= NoteKind::push_guarded;
    const auto region = guarded ? wire::OperationKind::guarded_region : wire::OperationKind::region;
    if (event.kind == NoteKind::push || event.kind == NoteKind::push_guarded) return push(region, name);
    if (event.kind == NoteKind::pop || event.kind == NoteKind::pop_guarded) return pop(region, name);
    if ((event.kind == NoteKind::start_process || event.kind == NoteKind::stop_process) && has_room()) {
        process.trace_stopped = event.kind == NoteKind::stop_process;
        ++process.trace->switches;
    }
    if (event.kind != NoteKind::text && value != nullptr) std::memcpy(&event.bits, value, sizeof event.bits);
    emit(event, 0, text, event.kind == NoteKind::text ? text_part(static_cast<const char*>(value)) : EventPart());
}

}  // namespace

TakeNote taker_of_notes() {
    if (process.points != nullptr && process.points->probes.regions != 0) return note_for_experiment;
    return traces() ? note : nullptr;
}

FULCRUM_EXPORT(void*, fulcrum_trace_notes_v1, ()) { return reinterpret_cast<void*>(taker_of_notes()); }

}  // namespace fulcrum::runtime
