#include "made_up/script.h"

#include <numeric>

namespace fulcrum::testing {

using Actor = Script::Actor;

// The builder's threads have the tids 101, 102 and so on, and a process has its first thread's.
Actor::Actor(Script& script, uint32_t pid, uint64_t ticket, Nanos time, uint32_t parent_pid)
    : script_(script), pid_(pid), thread_(script.run_.thread("actor", pid)), steps_(thread_, pid, pid, 0), time_(time) {
    steps_.add({.began = time,
                .ended = time,
                .object = ticket,
                .other = parent_pid,
                .clock_ended = clock_,
                .amount = 100 + thread_,
                .site = 5000 + thread_});
}

Actor& Actor::work(const std::string& function, Nanos length, Nanos slowness) {
    script_.run_.sample(thread_, {"main", function}, time_, time_ + length * ms);
    time_ += length * slowness * ms;
    clock_ += length * ms;
    return *this;
}

Actor& Actor::vanish(Nanos until) {
    time_ = until * ms;
    flags_ = step_flag::blocked_before;
    return *this;
}

Actor& Actor::step(StepKind kind, uint64_t object, const std::string& site, Details details) {
    return wait(kind, object, 0, site, details);
}

Actor& Actor::wait(StepKind kind, uint64_t object, Nanos until, const std::string& site, Details details) {
    const Nanos began = std::exchange(time_, std::max(time_, until * ms));
    const auto flags =
        static_cast<uint16_t>(details.flags | std::exchange(flags_, 0) | (time_ != began ? step_flag::blocked : 0));
    steps_.add({began, time_, object, details.other, clock_, clock_, details.amount, script_.site_of(site, kind), flags,
                kind});
    return *this;
}

Actor& Actor::start_thread() {
    step(StepKind::start, ++script_.objects_);
    return script_.actors_.emplace_back(script_, pid_, script_.objects_, time_, 0);
}

Actor& Actor::start_process(const Words& command) {
    const auto pid = static_cast<uint32_t>(101 + script_.actors_.size());
    step(StepKind::spawn, 0, "main", {pid});
    script_.run_.writer().write(recording::Command{{}, pid, time_, command});
    return script_.actors_.emplace_back(script_, pid, 0, time_, pid_);
}

Actor& Actor::join(const Actor& thread) { return wait(StepKind::join, thread.thread_, thread.now()); }

Actor& Actor::reap(const Actor& child) { return wait(StepKind::reap, 0, child.now(), "main", {child.pid_}); }

void Actor::end() { pid_ == 100 + thread_ ? step(StepKind::process_ended, 0) : step(StepKind::thread_ended, thread_); }

uint32_t Script::site_of(const std::string& function, StepKind kind) {
    const auto [entry, added] = sites_.try_emplace({function, kind}, sites_.size() + 1);
    if (added)
        run_.writer().write(
            recording::SiteStack{{}, entry->second, run_.stack({"main", function.substr(0, function.find('#'))})});
    return entry->second;
}

uint64_t Script::channel(wire::ChannelKind kind, const std::string& name) {
    const uint64_t number = wire::channel_number(kind, ++objects_);
    if (!name.empty()) run_.writer().write(recording::ObjectName{{}, number, run_.name(name)});
    return number;
}

Path Script::finish(const Words& requests) {
    main().end();
    for (Actor& actor : actors_) run_.writer().write(actor.steps_.take());
    std::vector<uint32_t> processors(processors_);
    std::iota(processors.begin(), processors.end(), 0);
    run_.writer().write(recording::Command{{}, 101, 0, {"./app"}});
    run_.writer().write(recording::ExplainedRun{{}, 0, main().time_, 101, processors, requests});
    return run_.finish(main().time_);
}

}  // namespace fulcrum::testing
