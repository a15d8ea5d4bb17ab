// Where coroutines and greenlets were suspended.
#include "present/sections/columns.h"

namespace fulcrum::present {

void add_awaits(const analysis::Profile& profile, size_t top, Report& report) {
    using analysis::AwaitChain;
    if (!profile.trace || profile.trace->awaits.empty()) return;
    const auto waited = [](const AwaitChain& one) { return one.waits.time; };
    const auto from_outermost = [](const AwaitChain& one) {
        std::string text;
        for (auto place = one.chain.places.rbegin(); place != one.chain.places.rend(); ++place)
            text += (text.empty() ? "" : " > ") + place->function;
        return text;
    };
    Rows rows(largest_of(profile.trace->awaits, waited), "awaits");
    add_place(rows, "", &AwaitChain::place);
    report.add(
        rows.both("seconds", "waited", Unit::duration, waited)
            .both("count", "times", Unit::count, [](const AwaitChain& one) { return one.waits.count; })
            .both("longest_seconds", "longest", Unit::duration, &AwaitChain::longest)
            .both("unfinished", "still waiting", Unit::count, &AwaitChain::unfinished, Style::unless_zero)
            .shown("line", Unit::text, [](const AwaitChain& one) { return link_to(one.place.file, one.place.line); })
            .shown("chain", Unit::text, from_outermost)
            .data("chain", Unit::table, [](const AwaitChain& one) { return places_of(one.chain.places); })
            .show(format_title("Where coroutines and greenlets waited", rows.size(), top), top));
}

}  // namespace fulcrum::present
