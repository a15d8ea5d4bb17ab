// Record layouts are those of perf_event_open(2).
#include "collect/remote/remote_sampler.h"

#include <cstring>

#include "base/clock.h"

namespace fulcrum::collect {
namespace {

std::string text_in(unwind::Cursor& in) {
    const unwind::Bytes rest = in.rest();
    const auto* text = reinterpret_cast<const char*>(rest.data);
    return rest.size != 0 ? std::string(text, strnlen(text, rest.size)) : "";
}

// They differ in a container.
void learn_own_ids(Process& process, Thread& thread) {
    if (thread.tid != process.pid && process.own_pid == process.pid) return;
    thread.own_tid = id_inside(process.pid, thread.tid);
    if (thread.tid == process.pid) process.own_pid = process.jit.own_pid = thread.own_tid;
}

}  // namespace

int RemoteSampler::follow_process(Process& process, bool from_exec) {
    int first_error = 0;
    for (const int tid : list_threads(process.pid)) {
        const int error =
            follow_thread(process, Registry::thread(process, tid), {.descendants = true, .from_exec = from_exec});
        if (first_error == 0 && error != ESRCH) first_error = error;
    }
    process.perf_follows_threads = first_error == 0;
    if (!from_exec) process.code.refresh(process.pid, read_clock());
    return first_error;
}

int RemoteSampler::follow_thread(Process& process, Thread& thread, PerfRings::Follow how) {
    if (!process.has_runtime) learn_own_ids(process, thread);
    if (!how.from_exec) thread.track->rename(read_line(task_path(process.pid, thread.tid, "comm")));
    const int error = rings_.follow(thread.tid, how);
    if (error == 0) thread.sampler = Sampler::remote;
    return error;
}

void RemoteSampler::drain(Nanos now) {
    rings_.drain(now, [&](const perf_event_header& header, std::span<const std::byte> body, Nanos time) {
        unwind::Cursor in({reinterpret_cast<const uint8_t*>(body.data()), body.size(), 0});
        switch (header.type) {
            case PERF_RECORD_SAMPLE: return take_sample(header, in, time);
            case PERF_RECORD_MMAP: return take_mapping(in);
            case PERF_RECORD_COMM: return take_name(header, in, time);
            case PERF_RECORD_FORK: return take_fork(in, time);
            case PERF_RECORD_EXIT: return take_exit(in, time);
            case PERF_RECORD_LOST: in.fixed<uint64_t>(); return recorder_.count_lost(in.fixed<uint64_t>());
            default: return;
        }
    });
}

void RemoteSampler::take_sample(const perf_event_header& header, unwind::Cursor in, Nanos time) {
    Process* process = registry_.find(in.fixed<int32_t>());
    const auto tid = in.fixed<int32_t>();
    if (process == nullptr || (process->has_runtime && !process->threads.contains(tid))) return;
    Thread& thread = Registry::thread(*process, tid);
    if (thread.sampler == Sampler::runtime) return;
    thread.sampler = Sampler::remote;
    in.fixed<Nanos>();
    thread.waits.follows_sample = false;
    thread.stack = unwinder_.walk_sample(*process, tid, in, time);
    is_urgent_ = is_urgent_ || process->python.has_value();
    const bool in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    recorder_.sample(
        *thread.track, thread.stack, in_kernel ? recording::Label::kernel : recording::Label::none,
        recording::Activity::running, time, period_, 0,
        thread.stack.frames.empty() || clues_ == nullptr
            ? recording::Clues()
            : clues_->of_sample(*process, thread.stack, {time, unwinder_.registers(), {}, {}, UINT32_MAX}, in_kernel));
    if (in_kernel) thread.in_kernel += period_;
    if (thread.accounted_until) *thread.accounted_until += period_;
}

void RemoteSampler::take_mapping(unwind::Cursor in) {
    Process* process = registry_.find(in.fixed<int32_t>());
    in.fixed<int32_t>();
    Mapping mapping;
    mapping.start = in.fixed<uint64_t>();
    mapping.end = mapping.start + in.fixed<uint64_t>();
    mapping.offset = in.fixed<uint64_t>();
    mapping.path = text_in(in);
    if (process != nullptr) process->code.add(std::move(mapping));
}

void RemoteSampler::take_name(const perf_event_header& header, unwind::Cursor in, Nanos time) {
    const auto pid = in.fixed<int32_t>();
    const auto tid = in.fixed<int32_t>();
    const std::string name = text_in(in);
    Process* process = registry_.find(pid);
    if (process == nullptr) return;
    if ((header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0 && !process->has_runtime) {
        process = &registry_.begin_process(pid, process->key, time);
        process->name = name;
        process->perf_follows_threads = true;
        Registry::thread(*process, tid).sampler = Sampler::remote;
        learn_own_ids(*process, Registry::thread(*process, tid));
    }
    if (process->threads.contains(tid)) Registry::thread(*process, tid).track->rename(name);
}

void RemoteSampler::take_fork(unwind::Cursor in, Nanos time) {
    const auto pid = in.fixed<int32_t>();
    Process* parent = registry_.find(in.fixed<int32_t>());
    const auto tid = in.fixed<int32_t>();
    if (parent == nullptr || !parent->perf_follows_threads) return;
    Process& process = pid == parent->pid ? *parent : registry_.begin_process(pid, 0, time);
    if (&process != parent) {
        process.name = parent->name;
        process.code = parent->code;
        process.python = parent->python;
        process.perf_follows_threads = true;
    }
    Thread& thread = Registry::thread(process, tid);
    thread.sampler = Sampler::remote;
    learn_own_ids(process, thread);
    thread.accounted_until = 0;
    thread.waits.since = time;
}

void RemoteSampler::take_exit(unwind::Cursor in, Nanos time) {
    Process* process = registry_.find(in.fixed<int32_t>());
    in.fixed<int32_t>();
    if (process != nullptr && !process->has_runtime) registry_.end_thread(*process, in.fixed<int32_t>(), time);
}

}  // namespace fulcrum::collect
