#include "binary/coverage/coverage_plan.h"

#include <algorithm>

#include "binary/coverage/counting_writer.h"

namespace fulcrum::binary {
namespace {

// The resolvers of ifuncs, which run as the loader relocates a module, and the functions that only they call.
std::vector<bool> parts_run_by_loader(const CodeMap& map) {
    std::vector<bool> is_early(map.parts().size());
    if (std::ranges::none_of(map.parts(), &Part::is_resolver)) return is_early;
    const auto for_each_callee = [&](const Part& part, auto visit) {
        for (const auto* targets : {&part.calls, &part.jumps}) {
            for (const uint32_t target : *targets) {
                if (const Part* callee = map.part_at(target); callee != nullptr && callee != &part) visit(*callee);
            }
        }
    };
    std::vector<unsigned> other_callers(is_early.size());
    std::vector<const Part*> found;
    for (const Part& part : map.parts()) {
        for_each_callee(part, [&](const Part& callee) { ++other_callers[map.index_of(callee)]; });
        if (part.is_resolver) found.push_back(&part);
    }
    for (size_t i = 0; i < found.size(); ++i) {
        is_early[map.index_of(*found[i])] = true;
        for_each_callee(*found[i], [&](const Part& callee) {
            if (--other_callers[map.index_of(callee)] == 0 && !callee.is_resolver) found.push_back(&callee);
        });
    }
    return is_early;
}

// Functions pass through a queue, and get their probes in the middle of it, where they can borrow room from both sides.
class CoveragePlanner {
public:
    CoveragePlanner(const CodeMap& map, SourceLayout& layout, const SourceCounter::Choice& choice)
        : map_(map), choice_(choice), counter_(map, layout, plan_.formulas, choice), trampolines_(map.file()) {}

    CoveragePlan run() {
        for_each_body(
            map_, [&](const Part& part) { return is_near_wanted(map_.index_of(part)); },
            [&](const Part& part, const Body& body) { enqueue(part, body); });
        while (counted_ < queue_.size()) count_next();
        while (!queue_.empty()) write_first();
        plan_.counts = counter_.finish();
        plan_.bytes = trampolines_.finish(probes_);
        return std::move(plan_);
    }

private:
    static constexpr size_t neighbours = 8;

    bool is_near_wanted(size_t index) const {
        const std::vector<Part>& parts = map_.parts();
        for (size_t i = index - std::min<size_t>(index, 2); i <= index + 2 && i < parts.size(); ++i) {
            if (counter_.wanted_in(parts[i]) != nullptr) return true;
        }
        return false;
    }

    void enqueue(const Part& part, const Body& body) {
        if (choice_.is_excluded(part)) return;
        const Obstacle obstacle = is_early_[map_.index_of(part)] ? Obstacle::runs_too_early : body->obstacle();
        if (obstacle != Obstacle::none) {
            if (const std::string* name = counter_.wanted_in(part)) plan_.skipped.emplace_back(*name, obstacle);
            return;
        }
        queue_.emplace_back(&part, FlowProbes(
                                       body, plan_.formulas, [this](uint32_t from) { return borrow_hop(from); },
                                       [this](uint32_t from) { return find_padding(from); }));
        if (queue_.size() - counted_ > neighbours) count_next();
        if (counted_ > neighbours) write_first();
    }

    void count_next() {
        auto& [part, probes] = queue_[counted_];
        if (const std::string* name = counter_.wanted_in(*part); name != nullptr && !counter_.count(*part, probes))
            plan_.skipped.emplace_back(*name, Obstacle::no_room_at_entry);
        ++counted_;
    }

    uint32_t find_padding(uint32_t from) {
        for (size_t i = counted_ - std::min<size_t>(counted_, 2); i <= counted_; ++i) {
            if (const uint32_t hop = queue_[i].second.windows().hop_in_padding(from)) return hop;
        }
        return 0;
    }

    uint32_t borrow_hop(uint32_t from) {
        for (size_t i = 0; i < queue_.size(); ++i) {
            if (const uint32_t hop = i != counted_ ? queue_[i].second.windows().lend_hop(from) : 0) return hop;
        }
        return 0;
    }

    void write_first() {
        CountingWriter(trampolines_, probes_, plan_.formulas, queue_.front().second).write();
        queue_.pop_front();
        --counted_;
    }

    const CodeMap& map_;
    const SourceCounter::Choice& choice_;
    std::vector<bool> is_early_ = parts_run_by_loader(map_);
    CoveragePlan plan_;
    SourceCounter counter_;
    Trampolines trampolines_;
    std::vector<wire::CountingProbe> probes_;
    std::deque<std::pair<const Part*, FlowProbes>> queue_;
    size_t counted_ = 0;
};

}  // namespace

CoveragePlan plan_coverage(const CodeMap& map, SourceLayout& layout, const SourceCounter::Choice& choice) {
    return CoveragePlanner(map, layout, choice).run();
}

}  // namespace fulcrum::binary
