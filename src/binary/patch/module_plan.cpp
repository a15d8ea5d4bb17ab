#include "binary/patch/module_plan.h"

#include "binary/patch/function_probes.h"

namespace fulcrum::binary {
namespace {

class Planner {
public:
    Planner(const CodeMap& map, const PlanRequest& request)
        : map_(map),
          request_(request),
          traced_(map, request),
          probes_(map, request, traced_, plan_),
          trampolines_(map.file()) {
        plan_.obstacles.resize(map.parts().size());
    }

    ModulePlan run() {
        for_each_body(
            map_, [&](const Part& part) { return traced_.needs_probes(part); },
            [&](const Part& part, const Body& body) { plan_function(part, body); });
        while (!waiting_.empty()) move_on(0);
        for (const auto& [index, draft] : lenders_) trampolines_.add(draft.body, draft.windows, draft.probes);
        plan_.bytes = trampolines_.finish();
        return std::move(plan_);
    }

private:
    // Returns why the function's own probes were left out.
    Obstacle fill(std::optional<Draft>& draft, const Part& function, const Body& body,
                  const Windows::Lender& neighbours) {
        const auto begin = [&] {
            draft.emplace(Draft{body, Windows(*body, neighbours)});
            if (is_hook(function.symbol)) probes_.add_hook(*draft, function.symbol);
        };
        begin();
        const Obstacle obstacle =
            traced_.is_traced(function)
                ? probes_.add_entry_and_exits(*draft, traced_.id_of(function), neighbours != nullptr)
                : Obstacle::none;
        if (obstacle != Obstacle::none) begin();
        const bool has_visits = probes_.add_visits(*draft);
        // One that failed alone gets another try.
        if (obstacle == Obstacle::none || neighbours)
            probes_.add_call_probes(*draft, traced_.is_traced(function) && obstacle == Obstacle::none);
        return obstacle == Obstacle::none && !has_visits && !neighbours ? Obstacle::no_room_at_entry : obstacle;
    }

    void plan_function(const Part& function, const Body& body) {
        Obstacle& obstacle = plan_.obstacles[map_.index_of(function)];
        if ((obstacle = body->obstacle()) != Obstacle::none) return;
        Waiting& added = waiting_.emplace_back(Waiting{&function});
        obstacle = fill(added.draft, function, body, {});
        added.is_settled = obstacle == Obstacle::none;
        move_on(neighbourhood);
    }

    // Unoptimised code has no padding, and its small functions have no bytes to spare.
    uint32_t hop_near(uint32_t from) {
        constexpr uint32_t reach = 128;
        for (Waiting& other : waiting_) {
            if (const uint32_t hop = other.is_settled && other.draft ? other.draft->windows.lend_hop(from) : 0)
                return hop;
        }
        for (uint32_t address = from - std::min(from, reach); address < from + reach; ++address) {
            const Part* part = map_.part_at(address);
            if (part == nullptr) continue;
            address = static_cast<uint32_t>(part->range.end - 1);
            if (part->is_cold || request_.untouchable[part->owner] || traced_.needs_probes(*part)) continue;
            auto lender = lenders_.find(part->owner);
            if (lender == lenders_.end()) {
                const Body body = std::make_shared<const FunctionBody>(map_, *part);
                if (body->obstacle() != Obstacle::none) continue;
                lender = lenders_.emplace(part->owner, Draft{body, Windows(*body)}).first;
            }
            if (const uint32_t hop = lender->second.windows.lend_hop(from)) return hop;
        }
        return 0;
    }

    // Functions wait to be written until those around them have had the chance to borrow from them.
    void move_on(size_t to_keep) {
        for (size_t i = 0; i + to_keep / 2 < waiting_.size(); ++i) {
            Waiting& next = waiting_[i];
            if (next.is_settled || !next.draft) continue;
            const Body body = next.draft->kept;
            plan_.obstacles[next.function->owner] =
                fill(next.draft, *next.function, body, [this](uint32_t from) { return hop_near(from); });
            next.is_settled = true;
        }
        if (waiting_.size() <= to_keep) return;
        if (const std::optional<Draft>& draft = waiting_.front().draft)
            trampolines_.add(draft->body, draft->windows, draft->probes);
        waiting_.pop_front();
    }

    struct Waiting {
        const Part* function;
        std::optional<Draft> draft = {};
        bool is_settled = false;
    };
    static constexpr size_t neighbourhood = 24;

    const CodeMap& map_;
    const PlanRequest& request_;
    ModulePlan plan_;
    TracedSet traced_;
    FunctionProbes probes_;
    Trampolines trampolines_;
    std::deque<Waiting> waiting_;
    std::map<uint32_t, Draft> lenders_;  // Functions that have no probes of their own.
};

}  // namespace

ModulePlan plan_module(const CodeMap& map, const PlanRequest& request) { return Planner(map, request).run(); }

}  // namespace fulcrum::binary
