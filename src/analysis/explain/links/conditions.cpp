// A condition guards some state that nothing records, such as a queue, and a thread that finds what it wants never
// waits. So the rule is learnt. Critical sections are alike if they begin at the same site. Those of a kind that ever
// signals add to the state, and those of a kind that ever waits take from it. The waits that did happen show how far
// the taking may run ahead.
#include <cmath>

#include "analysis/explain/links/links.h"

namespace fulcrum::analysis::explain {
namespace {

struct Addition {
    Give give;
    uint32_t kind;
    bool to_all = false;
};

struct Taking {
    uint32_t step;
    uint32_t begins_at;  // Its section's lock, if that has no earlier taking.
    const Addition* waker = nullptr;
};

class Condition {
public:
    Condition(Links& links, std::span<const CriticalSection> sections)
        : links_(links),
          steps_(links.steps),
          sections_(sections),
          has_signal_(sections.size()),
          has_wait_(sections.size()) {}

    void link(StepList list) {
        for (const uint32_t signal : links_.select(list, StepKind::signal)) add_signal(signal);
        std::ranges::stable_sort(signals_, {}, [](const Addition& one) { return one.give.time; });
        add_waits(links_.select(list, StepKind::await));
        add_silent_sections();
        merge_alike();
        // Each kind costs a counter of its own.
        constexpr size_t most_kinds = 8;
        for (auto& [kind, takings] : takings_) {
            std::ranges::stable_sort(takings, {}, [&](const Taking& one) { return steps_[one.step].ended; });
            takings_.size() <= most_kinds && !sections_.empty() ? link_kind(kind, takings) : link_wakers(takings);
        }
    }

private:
    const CriticalSection* section_of(uint32_t step) const {
        const auto next = std::ranges::upper_bound(sections_, step, {}, &CriticalSection::lock);
        return next != sections_.begin() && step <= std::prev(next)->unlock ? &*std::prev(next) : nullptr;
    }

    uint32_t kind_of(const CriticalSection* section, uint32_t step) const {
        return steps_[section != nullptr ? section->lock : step].site;
    }

    // What a section has done can be seen once it lets go of the mutex.
    Give release_after(uint32_t step, const CriticalSection& section) {
        auto& [from, release] = last_release_;
        if (step < from || step > release) {
            from = release = step;
            while (release < section.unlock && steps_[release].kind != StepKind::await) ++release;
        }
        return links_.give_at(release);
    }

    void add_signal(uint32_t signal) {
        const CriticalSection* section = section_of(signal);
        const bool follows_unlock = steps_[signal].began - steps_[signal - 1].ended < wire::long_stretch;
        if (section == nullptr && follows_unlock) section = section_of(signal - 1);
        if (section != nullptr) has_signal_[section - sections_.data()] = true;
        const Give give =
            section != nullptr ? release_after(std::min(signal, section->unlock), *section) : links_.give_at(signal);
        signals_.push_back({give, kind_of(section, signal), steps_[signal].has(step_flag::to_all)});
    }

    void add_waits(const std::vector<uint32_t>& waits) {
        const auto signals_by = [&](Nanos time) {
            return static_cast<size_t>(
                std::ranges::upper_bound(signals_, time, {}, [](const Addition& one) { return one.give.time; }) -
                signals_.begin());
        };
        size_t used = 0;
        for (const uint32_t index : waits) {
            const Step& step = steps_[index];
            const CriticalSection* section = section_of(index);
            const bool is_first = section != nullptr && !has_wait_[section - sections_.data()];
            std::vector<Taking>& takings = takings_[kind_of(section, index)];
            codes_[kind_of(section, index)] = links_.graph.site_codes[step.site];
            const Addition* waker = nullptr;
            if (const size_t first = signals_by(step.began), end = signals_by(step.ended);
                first < end && !step.has(step_flag::timed_out)) {
                waker = &signals_[std::min(std::max(first, used), end - 1)];
                used = waker - signals_.data() + (waker->to_all ? 0 : 1);
            }
            if (waits_again(links_.graph, index)) continue;
            if (section != nullptr) has_wait_[section - sections_.data()] = true;
            if (!step.has(step_flag::timed_out)) takings.push_back({index, is_first ? section->lock : index, waker});
        }
    }

    void add_silent_sections() {
        std::set<uint32_t> adding_kinds;
        for (const Addition& signal : signals_) adding_kinds.insert(signal.kind);
        for (size_t i = 0; i < sections_.size(); ++i) {
            const uint32_t lock = sections_[i].lock;
            const uint32_t kind = steps_[lock].site;
            if (!has_signal_[i] && adding_kinds.contains(kind))
                silent_.push_back({release_after(lock, sections_[i]), kind});
            if (const auto takings = takings_.find(kind); !has_wait_[i] && takings != takings_.end())
                takings->second.push_back({lock, lock});
        }
    }

    // A site includes the depth of the stack, which differs between a main thread and a worker that run the same loop.
    void merge_alike() {
        for (const Addition& signal : signals_) codes_.erase(signal.kind);
        std::map<uint32_t, uint32_t> first_with_code;
        for (const auto& [kind, code] : codes_) {
            const uint32_t first = first_with_code.try_emplace(code, kind).first->second;
            if (first == kind || code == 0) continue;
            std::ranges::copy(takings_[kind], std::back_inserter(takings_[first]));
            takings_.erase(kind);
        }
    }

    // A thread sees the state once it has the mutex, which may be long after it asked.
    Nanos looked_at(const Taking& taking) const {
        const Step& step = steps_[taking.step];
        return step.kind == StepKind::await ? step.began : step.ended;
    }

    // With no rule, only the strict reading holds back a taking that did not wait.
    void link_wakers(const std::vector<Taking>& takings) {
        if (!all_signals_) {
            std::vector<Give> gives;
            gives.reserve(signals_.size());
            for (const Addition& signal : signals_) gives.push_back(signal.give);
            all_signals_ = links_.counter(std::move(gives), Readings::strict);
        }
        for (const Taking& taking : takings) {
            if (taking.waker != nullptr) links_.edge(taking.waker->give, taking.step);
            links_.need(taking.step, *all_signals_, all_signals_->given_by(looked_at(taking)), Readings::strict);
        }
    }

    // How many additions one taking needs, one each or one for all of the threads, or 0 if there is no pattern.
    double rate_of(const std::vector<Taking>& takings, size_t additions) const {
        std::set<uint32_t> strands;
        for (const Taking& taking : takings) strands.insert(links_.graph.strand_of(taking.step));
        const auto threads = static_cast<double>(strands.size());
        const auto count = static_cast<double>(takings.size());
        for (const double takers : {1.0, threads}) {
            if (std::abs(takers * static_cast<double>(additions) - count) <= std::max(2 * threads + 2, count / 10))
                return 1 / takers;
        }
        return 0;
    }

    void link_kind(uint32_t kind, const std::vector<Taking>& takings) {
        // Then it is a barrier, or a turn that threads pass to each other.
        const bool feeds_itself = std::ranges::all_of(signals_, [=](const Addition& one) { return one.kind == kind; });
        std::vector<Give> gives;
        for (const auto* additions : {&signals_, &silent_}) {
            for (const Addition& one : *additions) {
                if (feeds_itself || one.kind != kind) gives.push_back(one.give);
            }
        }
        const Counter counter = links_.counter(std::move(gives));
        const auto is_counted = [&](const Taking& one) {
            return one.waker != nullptr && (feeds_itself || one.waker->kind != kind);
        };
        // The last taking that waited, or until then the first.
        auto known = std::ranges::find_if(takings, is_counted);
        const double rate = !feeds_itself && known != takings.end() ? rate_of(takings, counter.gives.size()) : 0;
        std::vector<uint32_t> jobs;
        for (auto taking = takings.begin(); taking != takings.end(); ++taking) {
            jobs.push_back(taking->begins_at);
            if (is_counted(*taking)) {
                known = taking;
                links_.need(taking->step, counter, counter.given_by(taking->waker->give.time));
                continue;
            }
            if (taking->waker != nullptr) links_.edge(taking->waker->give, taking->step);
            const uint32_t all = counter.given_by(looked_at(*taking));
            const double likely = feeds_itself ? all
                                  : rate == 0  ? 0
                                               : counter.given_by(known->waker->give.time) +
                                                    std::floor(static_cast<double>(taking - known) * rate);
            const auto count = static_cast<uint32_t>(std::clamp<double>(likely, 0, all));
            links_.need(taking->step, counter, count);
            if (count < all) links_.need(taking->step, counter, all, Readings::strict);
        }
        if (!feeds_itself && (rate == 1 || rate == 0)) links_.pool_if_shared(jobs, counter);
    }

    Links& links_;
    const std::vector<Step>& steps_;
    std::span<const CriticalSection> sections_;
    std::vector<bool> has_signal_;  // By section, like the next.
    std::vector<bool> has_wait_;
    std::vector<Addition> signals_;
    std::vector<Addition> silent_;
    std::pair<uint32_t, uint32_t> last_release_ = {none, none};  // A section may have a million signals.
    std::optional<Counter> all_signals_;
    std::map<uint32_t, std::vector<Taking>> takings_;  // By kind.
    std::map<uint32_t, uint32_t> codes_;               // By kind, that of its waits.
};

}  // namespace

bool waits_again(const Graph& graph, uint32_t await) {
    const Step& step = graph.steps[await];
    const Step* next = await + 1 < graph.steps.size() ? &graph.steps[await + 1] : nullptr;
    return next != nullptr && next->kind == StepKind::await && next->object == step.object &&
           next->began - step.ended < wire::long_stretch;
}

void link_condition(Links& links, StepList list, std::span<const CriticalSection> sections) {
    Condition(links, sections).link(list);
}

}  // namespace fulcrum::analysis::explain
