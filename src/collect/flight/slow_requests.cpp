#include "collect/flight/slow_requests.h"

#include <fmt/format.h>

#include "base/clock.h"

namespace fulcrum::collect {

void SlowRequests::settle(Nanos time) {
    std::ranges::stable_sort(waiting_, {}, [](const auto& one) { return one.second.began; });
    auto next = waiting_.begin();
    for (; next != waiting_.end() && next->second.began <= time; ++next) take(next->first, next->second);
    waiting_.erase(waiting_.begin(), next);
}

void SlowRequests::take(recording::Id strand, const wire::Step& step) {
    // Requests that never end would pile up.
    constexpr size_t most_open = 1 << 20;
    const auto& points = run_.server->session().causal.progress.points;
    if (step.amount - 1 >= points.size()) return;
    recording::RequestPairs& pairs =
        by_point_.try_emplace(step.amount, run_.options.pid != 0 || run_.options.delay != 0).first->second;
    if (pairs.size() > most_open) pairs = recording::RequestPairs(true);
    if (step.kind == wire::StepKind::request_began) return pairs.begin(strand, step.object, step.began);
    const Nanos length = saturating_sub(step.ended, pairs.end(strand, step.object).value_or(step.ended));
    if (length <= threshold_) return;
    const auto& name = points[step.amount - 1].name;
    run_.incidents.push_back({Incident::slow_request,
                              fmt::format("a request, {}, took {:.1f} ms until {:.2f} s",
                                          std::string(name.begin(), std::ranges::find(name, '\0')),
                                          1000 * to_seconds(length), to_seconds(step.ended - run_.recorder.origin()))});
}

}  // namespace fulcrum::collect
