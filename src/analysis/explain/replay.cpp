#include "analysis/explain/replay.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <utility>

namespace fulcrum::analysis::explain {
namespace {

class Replay {
public:
    Replay(const Model& model, const Conditions& conditions, bool keeps_path)
        : model_(model),
          ops_(model.ops.data()),
          conditions_(conditions),
          counters_(model.counters),
          locks_(model.locks),
          turns_(model.pools.size()),
          after_(keeps_path ? model.ops.size() : 0, nobody) {
        for (const uint32_t start : model.starts) {
            able_.push_back(static_cast<uint32_t>(workers_.size()));
            workers_.push_back({start});
        }
    }

    double run() {
        for (;;) {
            while (!able_.empty()) {
                const uint32_t worker = able_.back();
                able_.pop_back();
                if (advance(worker)) return now_;
            }
            if (running_.empty() && sleeping_.empty() && !break_deadlock()) return now_;
            if (able_.empty()) pass_time();
        }
    }

    void add_path(std::vector<double>& by_mix) const {
        // A deadlock that was broken may have left a loop.
        size_t left = model_.ops.size();
        for (uint32_t at = finished_at_; at != nobody && left-- != 0 && ops_[at].kind != Op::stop;) {
            const Op& op = ops_[at];
            if (op.is_timed() && op.kind != Op::waking && applies(op))
                by_mix[op.subject] += length_of(op) * (op.kind == Op::work ? strand_factor(at) : 1);
            // The same job begins after another's end, and its own step before stands for some other worker's.
            const bool is_jump = after_[at] != nobody;
            at = is_jump ? after_[at] : at - 1;
            if (is_jump && ops_[at].kind == Op::next_job) --at;
        }
    }

private:
    static constexpr uint32_t nobody = UINT32_MAX;

    struct Worker {
        uint32_t at;             // Its next operation, or the one in which it is blocked.
        uint32_t next = nobody;  // That waits for the same thing.
        bool is_blocked = false;
        bool has_blocked = false;  // Since it last used time.
    };
    struct CounterState {
        uint32_t count = 0;
        uint32_t first = nobody;  // Its waiters, in order of the counts that they want.
        uint32_t last = nobody;
    };
    struct LockState {
        int32_t holders = 0;  // Negative for a writer.
        uint32_t first = nobody;
        uint32_t last = nobody;
    };
    using Due = std::pair<double, uint32_t>;
    using Queue = std::priority_queue<Due, std::vector<Due>, std::greater<>>;

    bool applies(const Op& op) const {
        return (static_cast<uint8_t>(op.readings) & static_cast<uint8_t>(conditions_.reading)) != 0;
    }

    double length_of(const Op& op) const {
        const double factor = conditions_.factors[op.subject];
        return op.time() *
               (op.kind == Op::unknown_wait || op.may_be_wait ? std::min(factor, conditions_.unknown_factor) : factor);
    }

    double strand_factor(uint32_t at) const {
        if (conditions_.strand_factors.empty()) return 1;
        return conditions_.strand_factors[std::ranges::upper_bound(model_.starts, at) - model_.starts.begin() - 1];
    }

    // Until it must wait. Returns whether the run is over.
    bool advance(uint32_t index) {
        Worker& worker = workers_[index];
        for (;; ++worker.at) {
            const Op& op = ops_[worker.at];
            if (!applies(op)) continue;
            switch (op.kind) {
                case Op::work:
                    worker.has_blocked = false;
                    ++worker.at;
                    running_.emplace(worked_ + length_of(op) * strand_factor(worker.at - 1), index);
                    return false;
                case Op::displaced:
                case Op::waking:
                    if (op.kind == Op::waking ? !worker.has_blocked : conditions_.is_alone) continue;
                    [[fallthrough]];
                case Op::delay:
                case Op::unknown_wait:
                    worker.has_blocked = false;
                    ++worker.at;
                    sleeping_.emplace(now_ + (op.kind == Op::waking ? op.time() : length_of(op)), index);
                    return false;
                case Op::give: give(counters_[op.subject], worker.at); continue;
                case Op::take:
                    if (counters_[op.subject].count >= op.value) continue;
                    wait_for(counters_[op.subject], index);
                    return false;
                case Op::acquire:
                case Op::acquire_shared:
                    if (acquire(locks_[op.subject], index)) continue;
                    return false;
                case Op::release: release(locks_[op.subject], worker.at); continue;
                case Op::next_job: {
                    const uint32_t job = model_.pools[op.subject][turns_[op.subject]++];
                    if (!after_.empty()) after_[job] = worker.at;
                    worker.at = job;
                    continue;
                }
                case Op::finish: finished_at_ = worker.at; return true;
                case Op::stop: return false;
            }
        }
    }

    void wake(uint32_t index, uint32_t by) {
        Worker& worker = workers_[index];
        if (!after_.empty()) after_[worker.at] = by;
        worker.is_blocked = false;
        worker.has_blocked = true;
        if (ops_[worker.at++].wakes_as_usual && model_.usual_waking > 0) {
            sleeping_.emplace(now_ + model_.usual_waking, index);
        } else {
            able_.push_back(index);
        }
    }

    uint32_t wanted_by(uint32_t index) const { return ops_[workers_[index].at].value; }

    // Nearly always it wants as much as the last, or more.
    void wait_for(CounterState& counter, uint32_t index) {
        const uint32_t wanted = wanted_by(index);
        uint32_t* place = counter.first != nobody && wanted >= wanted_by(counter.last) ? &workers_[counter.last].next
                                                                                       : &counter.first;
        while (*place != nobody && wanted_by(*place) <= wanted) place = &workers_[*place].next;
        workers_[index].is_blocked = true;
        workers_[index].next = std::exchange(*place, index);
        if (workers_[index].next == nobody) counter.last = index;
    }

    void wake_first(CounterState& counter, uint32_t by) {
        wake(std::exchange(counter.first, workers_[counter.first].next), by);
    }

    void give(CounterState& counter, uint32_t by) {
        ++counter.count;
        while (counter.first != nobody && wanted_by(counter.first) <= counter.count) wake_first(counter, by);
    }

    bool can_have(const LockState& lock, uint32_t index) const {
        return ops_[workers_[index].at].kind == Op::acquire_shared ? lock.holders >= 0 : lock.holders == 0;
    }

    void grant(LockState& lock, uint32_t index) {
        const bool is_shared = ops_[workers_[index].at].kind == Op::acquire_shared;
        lock.holders += lock.holders > 0 || (lock.holders == 0 && is_shared) ? 1 : -1;
    }

    bool acquire(LockState& lock, uint32_t index) {
        if (can_have(lock, index)) {
            grant(lock, index);
            return true;
        }
        workers_[index].is_blocked = true;
        workers_[index].next = nobody;
        (lock.first == nobody ? lock.first : workers_[lock.last].next) = index;
        lock.last = index;
        return false;
    }

    void pass_on(LockState& lock, uint32_t by) {
        const uint32_t index = std::exchange(lock.first, workers_[lock.first].next);
        grant(lock, index);
        wake(index, by);
    }

    void release(LockState& lock, uint32_t by) {
        lock.holders += lock.holders > 0 ? -1 : lock.holders < 0 ? 1 : 0;
        while (lock.first != nobody && can_have(lock, lock.first)) pass_on(lock, by);
    }

    // A lock that changes hands in a new order can be held by a thread that needs what its next holder did first.
    bool break_deadlock() {
        std::erase_if(suspects_, [&](uint32_t index) { return !workers_[index].is_blocked; });
        const auto is_at_lock = [&](uint32_t index) { return ops_[workers_[index].at].kind != Op::take; };
        if (std::ranges::none_of(suspects_, is_at_lock)) {
            suspects_.clear();
            for (uint32_t index = 0; index < workers_.size(); ++index) {
                if (workers_[index].is_blocked) suspects_.push_back(index);
            }
        }
        if (suspects_.empty()) return false;
        if (const auto index = std::ranges::find_if(suspects_, is_at_lock); index != suspects_.end()) {
            pass_on(locks_[ops_[workers_[*index].at].subject], nobody);
            return true;
        }
        // The one that is nearest to having what it needs.
        const uint32_t index = *std::ranges::min_element(suspects_, {}, [&](uint32_t one) {
            const Op& op = ops_[workers_[one].at];
            return op.value - counters_[op.subject].count;
        });
        wake_first(counters_[ops_[workers_[index].at].subject], nobody);
        return true;
    }

    void pass_time() {
        const double slowness = running_.size() > conditions_.processors
                                    ? static_cast<double>(running_.size()) / (conditions_.processors * model_.supply)
                                    : 1;
        const double work_ends =
            running_.empty() ? HUGE_VAL : now_ + std::max(running_.top().first - worked_, 0.0) * slowness;
        const bool wakes = !sleeping_.empty() && sleeping_.top().first < work_ends;
        Queue& queue = wakes ? sleeping_ : running_;
        worked_ = wakes ? worked_ + (queue.top().first - now_) / slowness : queue.top().first;
        now_ = wakes ? queue.top().first : work_ends;
        able_.push_back(queue.top().second);
        queue.pop();
    }

    const Model& model_;
    const Op* ops_;
    const Conditions& conditions_;
    std::vector<Worker> workers_;
    std::vector<CounterState> counters_;
    std::vector<LockState> locks_;
    std::vector<uint32_t> turns_;  // By pool.
    std::vector<uint32_t> after_;  // By operation, the one that let it go on, if that was not the one before it.
    std::vector<uint32_t> able_;
    std::vector<uint32_t> suspects_;
    double now_ = 0;
    double worked_ = 0;  // What a thread would have done by now that had wanted a processor all along.
    Queue running_;      // By `worked_` at its end.
    Queue sleeping_;
    uint32_t finished_at_ = nobody;
};

}  // namespace

double replay(const Model& model, const Conditions& conditions, std::vector<double>* path) {
    Replay one(model, conditions, path != nullptr);
    const double length = one.run();
    if (path != nullptr) {
        path->assign(conditions.factors.size(), 0);
        one.add_path(*path);
    }
    return length;
}

}  // namespace fulcrum::analysis::explain
