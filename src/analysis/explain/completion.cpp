#include "analysis/explain/completion.h"

#include <numeric>

#include "analysis/explain/large_lists.h"

namespace fulcrum::analysis::explain {
namespace {

Nanos beginning_of(const Strand& strand) { return strand.loose.front().began; }

Nanos last_ran(const Strand& strand) {
    const auto tick = std::find_if(strand.ticks.rbegin(), strand.ticks.rend(),
                                   [](const Tick& one) { return one.kind < Tick::blocked; });
    return std::max(strand.loose.back().began, tick != strand.ticks.rend() ? tick->time : 0);
}

// Only streams are flushed after it.
bool calls_exit(const Strand& strand) {
    return std::any_of(strand.loose.rbegin(), strand.loose.rend(),
                       [](const Step& step) { return step.kind == StepKind::process_ended; });
}

class Lives {
public:
    explicit Lives(Graph& graph) : graph_(graph) {
        for (const Strand& strand : graph.strands) {
            for (const Step& step : strand.loose) {
                const bool names_child =
                    step.kind == StepKind::spawn || step.kind == StepKind::reap || step.kind == StepKind::kill;
                if (names_child && step.amount != 0)
                    mentions_.emplace(strand.recording, step.amount, step.kind,
                                      step.kind == StepKind::reap ? step.ended : step.began);
                if (step.kind == StepKind::reap && !step.has(step_flag::blocked))
                    late_reaps_.emplace(strand.recording, step.amount, step.ended);
            }
            exits_.push_back(calls_exit(strand));
            graph.ended = std::max(graph.ended, beginning_of(strand));
        }
    }

    void group() {
        std::vector<uint32_t> order(graph_.strands.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [&](uint32_t index) { return beginning_of(graph_.strands[index]); });
        std::map<std::pair<uint32_t, uint32_t>, uint32_t> current;  // By recording and pid, the image.
        for (const uint32_t index : order) {
            Strand& strand = graph_.strands[index];
            const auto [entry, is_new_pid] = current.try_emplace({strand.recording, strand.own_pid}, 0);
            if (is_new_pid || strand.is_main()) {
                if (is_new_pid || !goes_on_as(graph_.images[entry->second], strand)) {
                    const auto parent = current.find({strand.recording, strand.loose.front().other});
                    const bool has_parent = parent != current.end() && parent != entry;
                    graph_.processes.push_back({has_parent ? graph_.images[parent->second].process : none});
                    graph_.images.push_back({static_cast<uint32_t>(graph_.processes.size() - 1)});
                } else {
                    graph_.images.push_back({graph_.images[entry->second].process});
                }
                entry->second = static_cast<uint32_t>(graph_.images.size() - 1);
                graph_.processes[graph_.images.back().process].images.push_back(entry->second);
            }
            strand.image = entry->second;
            graph_.images[strand.image].strands.push_back(index);
        }
    }

    void end(Process& process) {
        for (size_t i = 0; i + 1 < process.images.size(); ++i)
            cut(graph_.images[process.images[i]], beginning_of(graph_.main_of(graph_.images[process.images[i + 1]])));
        const Image& image = graph_.images[process.images.back()];
        const Strand& main = graph_.main_of(image);
        const auto exiting = std::ranges::find_if(image.strands, [&](uint32_t strand) { return exits_[strand]; });
        if (exiting != image.strands.end()) {
            process.last_strand = *exiting;
            process.ended = graph_.strands[*exiting].loose.back().ended;
            return cut(image, process.ended, *exiting);
        }
        process.last_strand = *std::ranges::max_element(
            image.strands, {}, [&](uint32_t strand) { return last_ran(graph_.strands[strand]); });
        const Nanos last_sign = last_ran(graph_.strands[process.last_strand]);

        const std::optional<Nanos> reaped = first_mention(main, StepKind::reap, beginning_of(main));
        process.ended = reaped.value_or(graph_.was_launched(main) ? graph_.ended : last_sign);
        if (reaped && late_reaps_.contains({main.recording, main.own_pid, *reaped}))
            process.ended = std::min(last_sign, *reaped);
        process.was_killed =
            first_mention(main, StepKind::kill, beginning_of(main)).value_or(UINT64_MAX) <= reaped.value_or(0);
        cut(image, process.ended);
    }

private:
    std::optional<Nanos> first_mention(const Strand& child, StepKind kind, Nanos from) const {
        const auto found = mentions_.lower_bound({child.recording, child.own_pid, kind, from});
        if (found == mentions_.end() || *found > std::tuple(child.recording, child.own_pid, kind, UINT64_MAX))
            return std::nullopt;
        return std::get<Nanos>(*found);
    }

    // And not that the pid has passed to a new process.
    bool goes_on_as(const Image& image, const Strand& next) const {
        if (next.loose.front().object != 0) return false;
        if (first_mention(next, StepKind::reap, beginning_of(graph_.main_of(image))).value_or(UINT64_MAX) <
            beginning_of(next))
            return false;
        return std::ranges::none_of(image.strands, [&](uint32_t strand) { return exits_[strand]; });
    }

    void cut(const Image& image, Nanos time, uint32_t spared = none) {
        for (const uint32_t index : image.strands) {
            std::deque<Step>& steps = graph_.strands[index].loose;
            Step& last = steps.back();
            const Nanos end = std::max(time, last.ended);
            if (last.has(step_flag::unfinished)) {
                last.ended = end;
            } else if (index != spared && last.kind != StepKind::thread_ended && last.kind != StepKind::exec) {
                steps.push_back({.began = end, .ended = end, .kind = StepKind::cut});
            }
        }
    }

    Graph& graph_;
    std::set<std::tuple<uint32_t, uint32_t, StepKind, Nanos>> mentions_;  // Of a pid, in a recording.
    std::set<std::tuple<uint32_t, uint32_t, Nanos>>
        late_reaps_;           // That did not have to wait, and so tell nothing of the end.
    std::vector<bool> exits_;  // By strand.
};

}  // namespace

void complete_lives(Graph& graph) {
    Lives lives(graph);
    lives.group();
    for (Process& process : graph.processes) lives.end(process);
}

void gather_steps(Graph& graph) {
    size_t count = 0;
    for (const Strand& strand : graph.strands) count += strand.loose.size();
    graph.steps.reserve(count);
    for (Strand& strand : graph.strands) {
        strand.first = static_cast<uint32_t>(graph.steps.size());
        for (bool is_setting_up = false; !strand.loose.empty(); strand.loose.pop_front()) {
            Step& step = graph.steps.emplace_back(strand.loose.front());
            if (step.kind == StepKind::set_up) is_setting_up = step.object != 0;
            if (is_setting_up) step.flags |= in_set_up;
            if (graph.steps.size() % (1 << 20) == 0) trim();
        }
        strand.end = static_cast<uint32_t>(graph.steps.size());
        std::deque<Step>().swap(strand.loose);
    }

    // The run ends with a launched program, or with a child that was waited for after that. If the recording ended
    // first, it ends with whatever was last at work.
    const auto finished = [&](const Process& process) {
        const Step& last = graph.steps[graph.last_step_of(process)];
        const Strand& strand = graph.strands[process.last_strand];
        // It has been waiting since before it was attached to.
        const bool never_ran =
            last.kind == StepKind::cut &&
            (strand.end - strand.first == 2 || graph.steps[strand.end - 2].kind == StepKind::joining_run) &&
            std::ranges::none_of(strand.ticks, [](const Tick& one) { return one.kind < Tick::blocked; });
        return never_ran                         ? graph.steps[strand.end - 2].ended
               : last.has(step_flag::unfinished) ? last.began
                                                 : process.ended;
    };
    constexpr Nanos time_to_settle = 200 * millisecond;
    const Process* last = nullptr;
    for (const Process& process : graph.processes) {
        if (graph.was_launched(graph.strands[process.last_strand]) &&
            (last == nullptr || finished(process) > finished(*last)))
            last = &process;
    }
    if (last == nullptr || finished(*last) + time_to_settle < graph.ended)
        last = &*std::ranges::max_element(graph.processes, {}, finished);
    graph.last_step = graph.last_step_of(*last);
    graph.ended = std::max(graph.ended, graph.steps[graph.last_step].ended);
}

}  // namespace fulcrum::analysis::explain
