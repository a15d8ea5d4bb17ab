#include "analysis/causes/idle_waits.h"

namespace fulcrum::analysis {

void IdleWaits::take(const Sample& sample) {
    if (sample.activity != recording::Activity::blocked) return;
    const std::string_view call = traits_.call_in(sample);
    const Traits& traits = traits_.of(sample.stack);
    const Symbols::Thread& thread = symbols_.threads[sample.thread];
    std::optional<Kind> kind;
    if (traits.service == Service::openmp) {
        if (sample.origin.is_team_worker && traits.region == 0) kind = Kind::team;
    } else if (traits.service == Service::condition || (traits.service == Service::none && call == "futex")) {
        kind = thread.tid != thread.pid ? Kind::signal : Kind::request;
    } else if (call.starts_with("epoll_") || call.starts_with("accept") ||
               is_one_of(call, {"poll", "ppoll", "select", "pselect6", "rt_sigtimedwait", "rt_sigsuspend", "pause"})) {
        // A library's own thread does nothing else.
        kind = traits.role == 0 && thread.tid != thread.pid ? Kind::signal : Kind::request;
    }
    if (kind) waits_.try_emplace({sample.stack, sample.thread}, Wait{*kind}).first->second.time += sample.weight;
}

// A thread waits for work nearer to its start than it waits in the middle of any. A lone thread that waits for a
// descriptor may well be waiting for an answer, but several that wait at the same place are a pool.
void IdleWaits::for_each(const std::function<void(uint32_t, uint32_t, Nanos)>& visit) {
    const auto role_of = [&](const std::pair<uint32_t, uint32_t>& key) {
        return std::pair(traits_.of(key.first).role, symbols_.threads[key.second].name);
    };
    std::map<std::pair<uint32_t, std::string>, uint32_t> shallowest;
    std::map<uint32_t, size_t> threads_at;
    for (const auto& [key, wait] : waits_) {
        const uint32_t depth = traits_.of(key.first).depth;
        uint32_t& least = shallowest.try_emplace(role_of(key), depth).first->second;
        least = std::min(least, depth);
        ++threads_at[key.first];
    }
    for (const auto& [key, wait] : std::exchange(waits_, {})) {
        const bool is_outermost = traits_.of(key.first).depth <= shallowest[role_of(key)];
        if (wait.kind == Kind::team || (is_outermost && (wait.kind == Kind::signal || threads_at[key.first] > 1)))
            visit(key.second, key.first, wait.time);
    }
}

}  // namespace fulcrum::analysis
