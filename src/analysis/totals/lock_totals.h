// For each lock: who waited, who had it meanwhile, and who woke whom.
#pragma once

#include "analysis/totals/analysis.h"

namespace fulcrum::analysis {

class LockTotals final : public Analysis {
public:
    explicit LockTotals(ThreadRows& threads) : threads_(threads) {}

    Events begin_recording(const Recording& recording) override {
        if (!recording.catalog().trace.value_or(recording::TraceSettings()).locks) return {};
        if (!locks_) locks_.emplace();
        return {Event::spans};
    }

    void span(const Span& span) override {
        if (span.lock == nullptr) return;
        Lock& lock = row_of(*span.lock);
        const Nanos length = span.ended - span.began;
        if (span.kind == Span::Kind::hold) return lock.holders[span.site].held.add(length);
        lock.waits.add(length);
        lock.waiters[span.site].add(length);
        lock.longest_wait = std::max(lock.longest_wait, length);
        for (const Span::Blame& blame : span.blamed) lock.holders[blame.site].blocking += blame.time;
        if (!span.waker) return;
        lock.wakes[{threads_.row_of(span.waker->thread), threads_.row_of(span.thread)}].add(length);
        if (!wire::is_held(span.operation)) lock.wakers[span.waker->site].add(length);
    }

    void retire(const SyncObject& object, bool is_forgotten) override {
        Lock lock = std::exchange(row_of(object), {});
        if (is_forgotten || !locks_ || object.uses + lock.waits.count == 0) return;
        lock.kind = object.kind;
        lock.pid = object.pid;
        lock.address = object.address;
        lock.name = object.name;
        lock.uses = object.uses;
        lock.unfinished_waits = object.unfinished_waits;
        lock.held = object.held;
        locks_->push_back(std::move(lock));
    }

    void finish(Profile& profile) override {
        if (profile.trace) profile.trace->locks = std::move(locks_);
    }

private:
    Lock& row_of(const SyncObject& object) {
        if (object.number >= in_use_.size()) in_use_.resize(object.number + 1);
        return in_use_[object.number];
    }

    ThreadRows& threads_;
    std::vector<Lock> in_use_;
    std::optional<std::vector<Lock>> locks_;
};

}  // namespace fulcrum::analysis
