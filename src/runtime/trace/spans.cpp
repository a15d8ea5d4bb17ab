#include "runtime/trace/spans.h"

#include "runtime/trace/call_site.h"

namespace fulcrum::runtime {

void push(wire::OperationKind kind, const char* name, uint64_t object, const void* frame) {
    if (!has_room()) return;
    const EventPart text = text_part(name);
    const wire::Push event = {object, static_cast<uint16_t>(text.size()), kind};
    if (wire::is_region(kind)) return static_cast<void>(emit(event, 0, text));
    const uint64_t began = wire::read_ticks();
    const CallSite site;
    emit_pause_since(began);
    emit(event, as_object(frame), text, site.part());
}

void pop(wire::OperationKind kind, const char* name, const void* frame, Outcome outcome) {
    emit(wire::Pop{outcome.amount, outcome.object, kind, outcome.failed}, as_object(frame), text_part(name));
}

void instant(wire::OperationKind kind, bool gives, uint64_t object, uint64_t amount) {
    const wire::Instant event = {object, amount, kind, gives};
    // Who lets go of a lock or of memory matters less than who took it, and a walk here would lengthen every hold.
    if (gives && (wire::is_held(kind) || kind == wire::OperationKind::allocation))
        return static_cast<void>(emit(event));
    if (!has_room()) return;
    const uint64_t began = wire::read_ticks();
    const CallSite site;
    emit(event, 0, site.part());
    emit_pause_since(began);
}

}  // namespace fulcrum::runtime
