#include "collect/explain/step_context.h"

#include "binary/names.h"
#include "collect/launch/ring_reader.h"
#include "collect/machine.h"
#include "collect/sample/clue_reader.h"

namespace fulcrum::collect {

bool StepContext::take(const RingEvent& event) {
    return take_as<wire::SiteSeen, wire::ChannelNamed, wire::KernelMet>(
        event, [&](const auto& fixed, auto rest) { take(event, fixed, rest); });
}

void StepContext::take(const RingEvent& from, const wire::SiteSeen& event, std::string_view frames) {
    const bool is_new = sites_seen_.insert(event.site).second;
    if (!is_new && (event.time == 0 || !recorder_.in_window(event.time))) return;
    const Stack stack = {run_.rings->ids_of(from, frames)};
    if (is_new && recorder_.writer().drops_old_events())
        recorder_.writer().write(recording::SiteFrames{{}, event.site, stack.frames});
    recorder_.writer().write(recording::SiteStack{
        {}, event.site, recorder_.stack_id(stack), event.time != 0, saturating_sub(event.time, recorder_.origin())});
}

void StepContext::take(const RingEvent& /*from*/, const wire::ChannelNamed& event, std::string_view name) {
    // Names are never dropped. A server makes connections for ever, and its lasting files come early.
    constexpr size_t most_in_flight = 2000;
    if (++channels_named_ > most_in_flight && recorder_.writer().drops_old_events()) return;
    recorder_.writer().write(
        recording::ObjectName{{}, event.channel, recorder_.name(name_of_descriptor(name, event.is_address))});
}

void StepContext::take(const RingEvent& /*from*/, const wire::KernelMet& /*event*/, std::string_view name) {
    const auto site = static_cast<uint32_t>(hash_bytes(name.data(), name.size()));
    if (sites_seen_.insert(site).second)
        recorder_.writer().write(
            recording::ObjectName{{}, site, recorder_.name(binary::source_name(std::string(name).c_str()))});
}

// A launcher may be allowed more processors than the program that it binds, but it hardly runs.
std::vector<uint32_t> StepContext::processors() const {
    std::map<uint32_t, Nanos> by_processor;
    Nanos most = 0;
    for (const auto& [set, time] : run_.time_by_affinity) {
        for (const uint32_t processor : set) most = std::max(most, by_processor[processor] += time);
    }
    std::vector<uint32_t> found;
    for (const auto& [processor, time] : by_processor) {
        if (time >= most / 20) found.push_back(processor);
    }
    return found.empty() ? allowed_processors(0) : found;
}

void StepContext::write_run(Nanos end, bool is_last) {
    std::vector<std::string> requests;
    for (const wire::ProgressPoint& point : run_.server->session().causal.progress.points) {
        if (point.name_hash == 0) break;
        requests.emplace_back(point.name.begin(), std::ranges::find(point.name, '\0'));
    }
    const Nanos origin = recorder_.origin();
    const recording::ExplainedRun record = {{},
                                            std::min(recorder_.window_start(), end) - origin,
                                            end - origin,
                                            static_cast<uint32_t>(pid_),
                                            processors(),
                                            std::move(requests),
                                            run_.options.delay != 0 || run_.options.pid != 0};
    const bool is_news = is_last || std::exchange(requests_told_, record.requests.size()) != record.requests.size();
    is_news ? recorder_.writer().write(record) : recorder_.writer().write_passing(record);
}

}  // namespace fulcrum::collect
