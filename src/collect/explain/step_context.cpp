#include "collect/explain/step_context.h"

#include <fmt/format.h>
#include <netdb.h>
#include <sys/un.h>

#include "binary/names.h"
#include "collect/launch/ring_reader.h"
#include "collect/machine.h"
#include "cpu/binary/polling_loop.h"

namespace fulcrum::collect {
namespace {

std::string peer_at(std::string_view bytes) {
    sockaddr_storage address = {};
    const size_t size = bytes.copy(reinterpret_cast<char*>(&address), sizeof address - 1);
    std::array<char, NI_MAXHOST> host = {};
    std::array<char, NI_MAXSERV> port = {};
    if (address.ss_family == AF_UNIX) {
        const char* path = reinterpret_cast<const sockaddr_un&>(address).sun_path;
        return path[0] != '\0' ? path : path[1] != '\0' ? fmt::format("@{}", path + 1) : "a socket";
    }
    if (getnameinfo(reinterpret_cast<const sockaddr*>(&address), size, host.data(), host.size(), port.data(),
                    port.size(), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return "a socket";
    return fmt::format(fmt::runtime(address.ss_family == AF_INET6 ? "[{}]:{}" : "{}:{}"), host.data(), port.data());
}

}  // namespace

bool StepContext::take(const RingEvent& event) {
    return take_as<wire::Sample, wire::SiteSeen, wire::ChannelNamed, wire::KernelMet>(
        event, [&](const auto& fixed, auto rest) { take(event, fixed, rest); });
}

void StepContext::take(const RingEvent& from, const wire::SiteSeen& event, std::string_view frames) {
    const bool is_new = sites_seen_.insert(event.site).second;
    if (!is_new && (event.time == 0 || !recorder_.in_window(event.time))) return;
    Stack stack;
    for (size_t i = frame_count(frames); i-- > 0;) stack.frames.push_back(run_.rings->id_of(from, frame_in(frames, i)));
    recorder_.writer().write(recording::SiteStack{
        {}, event.site, recorder_.stack_id(stack), event.time != 0, saturating_sub(event.time, recorder_.origin())});
}

void StepContext::take(const RingEvent& /*from*/, const wire::ChannelNamed& event, std::string_view name) {
    recorder_.writer().write(
        recording::ObjectName{{}, event.channel, recorder_.name(event.is_address ? peer_at(name) : name)});
}

void StepContext::take(const RingEvent& /*from*/, const wire::KernelMet& /*event*/, std::string_view name) {
    const auto site = static_cast<uint32_t>(hash_bytes(name.data(), name.size()));
    if (sites_seen_.insert(site).second)
        recorder_.writer().write(
            recording::ObjectName{{}, site, recorder_.name(binary::source_name(std::string(name).c_str()))});
}

void StepContext::take(const RingEvent& from, const wire::Sample& /*event*/, std::string_view frames) {
    if (frame_count(frames) == 0) return;
    const wire::Frame innermost = frame_in(frames, 0);
    const Module* module = from.ring.module_of(innermost);
    if (module == nullptr || !module->file) return;
    const recording::Id frame = run_.rings->id_of(from, innermost);
    if (frame == 0 || !frames_checked_.insert(frame).second || module->file->has_changed()) return;
    const unwind::Bytes code = module->file->segment_at(innermost.address);
    if (binary::polling_loop_around({code.data, code.size}, code.address, innermost.address))
        recorder_.writer().write(recording::PollingFrame{{}, frame});
}

void StepContext::step(Nanos now, bool has_drained) {
    if (!has_drained || now < next_poll_) return;
    std::unordered_map<int, Nanos> ran;
    for (const auto& [pid, process] : run_.registry.processes()) {
        for (const auto& [tid, thread] : process.threads) {
            if (!thread.waits.last) continue;
            ran[tid] = thread.waits.last->ran;
            if (const Nanos time = saturating_sub(ran[tid], ran_[tid])) time_by_set_[allowed_processors(tid)] += time;
        }
    }
    ran_ = std::move(ran);
    // Often at first, since the run may be short.
    next_poll_ = now + std::min((now - recorder_.origin()) / 4, 100 * millisecond);
}

// A launcher may be allowed more processors than the program that it binds, but it hardly runs.
std::vector<uint32_t> StepContext::processors() const {
    std::map<uint32_t, Nanos> by_processor;
    Nanos most = 0;
    for (const auto& [set, time] : time_by_set_) {
        for (const uint32_t processor : set) most = std::max(most, by_processor[processor] += time);
    }
    std::vector<uint32_t> found;
    for (const auto& [processor, time] : by_processor) {
        if (time >= most / 20) found.push_back(processor);
    }
    return found.empty() ? allowed_processors(0) : found;
}

void StepContext::write_run(Nanos end) {
    std::vector<std::string> requests;
    for (const wire::ProgressPoint& point : run_.server->session().causal.progress.points) {
        if (point.name_hash == 0) break;
        requests.emplace_back(point.name.begin(), std::ranges::find(point.name, '\0'));
    }
    const Nanos origin = recorder_.origin();
    recorder_.writer().write(recording::ExplainedRun{{},
                                                     std::min(recorder_.window_start(), end) - origin,
                                                     end - origin,
                                                     static_cast<uint32_t>(pid_),
                                                     processors(),
                                                     std::move(requests),
                                                     run_.options.delay != 0});
}

}  // namespace fulcrum::collect
