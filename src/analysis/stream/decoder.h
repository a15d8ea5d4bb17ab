// What every decoder of one recording works with.
#pragma once

#include "analysis/stream/sink.h"
#include "analysis/stream/symbol_index.h"

namespace fulcrum::analysis {

struct Decoding {
    const Recording& recording;
    SymbolIndex& index;
    Audience audience;

    const Catalog& catalog() const { return recording.catalog(); }
    const Filter& filter() const { return recording.filter(); }

    template <class... Parameters, class... Arguments>
    void emit(Event event, void (Sink::*method)(Parameters...), const Arguments&... arguments) const {
        for (Sink* sink : audience.of(event)) (sink->*method)(arguments...);
    }

    // With its edge, if it is a wait that another thread ended.
    void emit(const Span& span) const {
        emit(Event::spans, &Sink::span, span);
        if (!span.waker || !span.was_woken_meanwhile()) return;
        emit(Event::edges, &Sink::edge,
             Edge{Edge::Kind::wake, span.waker->thread, span.thread, span.waker->time, span.ended,
                  span.ended - span.began, 0, span.waker->site});
    }
};

}  // namespace fulcrum::analysis
