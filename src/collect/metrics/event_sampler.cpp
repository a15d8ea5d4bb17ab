#include "collect/metrics/event_sampler.h"

#include "base/failure.h"
#include "collect/machine.h"

namespace fulcrum::collect {
namespace {

bool is_software(const EventCode& code, std::initializer_list<uint64_t> counters) {
    return code.type == PERF_TYPE_SOFTWARE && std::ranges::count(counters, code.config) != 0;
}

// Software events come in bursts, which a period that adapts would put in the wrong place. Primes do not fall in step.
perf_event_attr attributes_of(const EventCode& code) {
    perf_event_attr event = {};
    event.type = code.type;
    event.config = code.config;
    event.config1 = code.config1;
    event.config2 = code.config2;
    event.exclude_user = code.in_user_mode ? 0 : 1;
    event.exclude_kernel = code.in_kernel ? 0 : 1;
    event.sample_stack_user = 16 * 1024;
    event.freq = code.is_frequency || (code.period == 0 && code.type != PERF_TYPE_SOFTWARE) ? 1 : 0;
    event.sample_period = code.period != 0                                                                ? code.period
                          : event.freq != 0                                                               ? 997
                          : is_software(code, {PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK})        ? 1'000'003
                          : is_software(code, {PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN}) ? 101
                          : is_software(code, {PERF_COUNT_SW_CONTEXT_SWITCHES})                           ? 11
                                                                                                          : 1;
    // With a fixed period, asking for it would make every software event a sample.
    if (event.freq != 0) event.sample_type = PERF_SAMPLE_PERIOD;
    return event;
}

int error_in_opening(const EventCode& code) {
    perf_event_attr event = attributes_of(code);
    event.size = sizeof event;
    event.disabled = 1;
    return open_perf_event(event, 0, -1) ? 0 : errno;
}

}  // namespace

std::vector<EventCode> usable_events(const std::vector<std::string>& names) {
    constexpr size_t most = 16;
    if (names.size() > most) throw Failure("--events takes up to {} events. Name fewer.", most);
    std::vector<EventCode> codes;
    for (const std::string& name : names) {
        if (std::ranges::count(codes, name, &EventCode::name) != 0) continue;
        EventCode& code = codes.emplace_back(event_called(name));
        int error = error_in_opening(code);
        const bool needs_kernel =
            !code.in_user_mode || is_software(code, {PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_MIGRATIONS});
        if (error == EACCES && !needs_kernel) {
            code.in_kernel = false;
            error = error_in_opening(code);
        }
        if (error == 0) continue;
        if (const int refused = probe_ticks().perf_error) {
            const Refusal refusal = explain_perf_refusal(refused);
            throw Failure("--events needs perf events, but {}. To allow them: {}", refusal.cause, refusal.fix);
        }
        if (error == EACCES)
            throw Failure(
                "--events {} happens in the kernel, which this user may not watch. To allow it: sudo sysctl "
                "kernel.perf_event_paranoid=1",
                name);
        throw Failure(
            "--events {}: this machine has no such counter, or cannot sample it so ({}). Virtual machines often have "
            "no hardware events. `fulcrum doctor` lists those that work here.",
            name, error_text(error));
    }
    return codes;
}

EventSampler::EventSampler(Run& run, const EventCode& code, recording::Id id)
    : recorder_(run.recorder),
      registry_(run.registry),
      unwinder_(run.unwinder),
      attributes_(attributes_of(code)),
      rings_(attributes_),
      record_{{}, id, code.name} {}

void EventSampler::follow(int pid, bool from_exec) {
    for (const int tid : list_threads(pid)) {
        if (const int error = rings_.follow(tid, {.descendants = true, .from_exec = from_exec});
            error != 0 && error != ESRCH)
            recorder_.warn("events",
                           fmt::format("{} could not be counted: {}. Name fewer events, or raise `ulimit -l`.",
                                       record_.name, error_text(error)));
    }
}

void EventSampler::drain(Nanos now) {
    rings_.drain(now, [&](const perf_event_header& header, std::span<const std::byte> body, Nanos time) {
        if (header.type == PERF_RECORD_SAMPLE)
            take_sample(unwind::Cursor({reinterpret_cast<const uint8_t*>(body.data()), body.size(), 0}), time);
    });
}

void EventSampler::take_sample(unwind::Cursor in, Nanos time) {
    constexpr size_t most_tracks = 10'000;
    const auto pid = in.fixed<int32_t>();
    const auto tid = in.fixed<int32_t>();
    in.fixed<Nanos>();
    const uint64_t count = attributes_.freq != 0 ? in.fixed<uint64_t>() : attributes_.sample_period;
    Process* process = registry_.find(pid);
    const Thread* thread = process != nullptr ? process->find_thread(tid) : nullptr;
    if (tracks_.size() > most_tracks) tracks_.clear();
    std::shared_ptr<Track>& track = tracks_[tid];
    if (thread != nullptr) track = thread->track;
    if (track == nullptr) {
        track = std::make_shared<Track>();
        track->record = {
            {}, 0, static_cast<uint32_t>(pid), static_cast<uint32_t>(tid), "", process != nullptr ? process->name : ""};
    }
    const Stack stack = process != nullptr ? unwinder_.walk_sample(*process, tid, in) : Stack{};
    recorder_.sample_event(*track, stack, process != nullptr ? recording::Label::none : recording::Label::start_up,
                           record_.id, time, count);
}

void EventSampler::flush(Nanos now) {
    const uint64_t count = rings_.count();
    if (!recorder_.in_window(now)) count_before_ = count;
    record_.count = saturating_sub(count, count_before_);
    recorder_.writer().write(record_);
}

}  // namespace fulcrum::collect
