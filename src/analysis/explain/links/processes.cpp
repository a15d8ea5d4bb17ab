// The rules of starting threads and processes, of exec, and of waiting for children.
#include "analysis/explain/links/links.h"

namespace fulcrum::analysis::explain {
namespace {

struct Child {
    uint32_t process;
    uint32_t started_by = none;
    uint32_t reaped_by = none;
};

class Family {
public:
    explicit Family(Links& links)
        : links_(links), graph_(links.graph), steps_(links.steps), children_(graph_.processes.size()) {
        for (uint32_t process = 0; process < children_.size(); ++process) children_[process].process = process;
        for (const Strand& strand : graph_.strands) {
            const uint32_t process = graph_.images[strand.image].process;
            for (uint32_t index = strand.first; index < strand.end; ++index) {
                const Step& step = steps_[index];
                if (step.kind == StepKind::start) by_ticket_[step.object] = index;
                if (step.kind == StepKind::spawn)
                    spawns_.emplace(std::tuple(strand.recording, step.amount, step.began), index);
                if (step.kind == StepKind::kill)
                    kills_.emplace(std::tuple(strand.recording, step.amount, step.began), index);
                if (step.kind == StepKind::shell) shells_.emplace(std::pair(process, step.began), index);
                if (step.kind == StepKind::reap && !step.has(step_flag::failed | step_flag::unfinished))
                    reaps_.push_back(index);
            }
        }
    }

    void link_starts() {
        for (const Strand& strand : graph_.strands) {
            const auto starter = by_ticket_.find(steps_[strand.first].object);
            if (steps_[strand.first].object != 0 && starter != by_ticket_.end()) start(strand, starter->second);
        }
        for (const Process& process : graph_.processes) {
            if (const Strand& first = graph_.main_of(graph_.images[process.images.front()]);
                !steps_[first.first].was_woken())
                link_spawn(process, first);
            for (size_t i = 1; i < process.images.size(); ++i)
                link_exec(graph_.images[process.images[i - 1]], graph_.main_of(graph_.images[process.images[i]]));
        }
    }

    std::set<uint32_t> link_ends() {
        find_reapers();
        std::map<uint32_t, std::vector<Child>> by_reaper;
        for (const Child& child : children_) {
            if (child.reaped_by != none) by_reaper[graph_.strand_of(child.reaped_by)].push_back(child);
        }
        std::set<uint32_t> runners;
        for (auto& [strand, children] : by_reaper) {
            std::ranges::sort(children, {}, &Child::reaped_by);
            const bool runs_jobs = refills_slots(children);
            std::vector<Give> ends;
            for (const Child& child : children) {
                const Process& process = graph_.processes[child.process];
                steps_[child.reaped_by].wait = Wait::linked;
                if (process.was_killed) {
                    link_kill(process, child.reaped_by);
                    continue;
                }
                ends.push_back(links_.give_after(graph_.last_step_of(process)));
                const Readings readings = runs_jobs ? Readings::strict : Readings::both;
                links_.need_after_poll(child.reaped_by, links_.counter({ends.back()}, readings), 1, readings);
            }
            if (!runs_jobs) continue;
            runners.insert(strand);
            const Counter any = links_.counter(std::move(ends), Readings::usual);
            uint32_t count = 0;
            for (const Child& child : children) {
                if (!graph_.processes[child.process].was_killed)
                    links_.need_after_poll(child.reaped_by, any, ++count, Readings::usual);
            }
        }
        return runners;
    }

private:
    void start(const Strand& strand, uint32_t by) {
        links_.start(links_.give_at(by), strand.first);
        const uint32_t process = graph_.images[strand.image].process;
        if (graph_.process_of(by) == process) return;
        children_[process].started_by = by;
        graph_.processes[process].parent = graph_.process_of(by);
    }

    void link_spawn(const Process& process, const Strand& strand) {
        // The time of a process without a runtime is read just before its parent's step.
        const Nanos time = steps_[strand.first].ended + (strand.is_opaque ? millisecond : 0);
        auto spawn = spawns_.upper_bound({strand.recording, strand.own_pid, time});
        if (spawn != spawns_.begin() && (--spawn)->first >= std::tuple(strand.recording, strand.own_pid, Nanos{0}))
            return start(strand, spawn->second);
        if (process.parent == none) return;
        auto shell = shells_.upper_bound({process.parent, time});
        if (shell != shells_.begin() && (--shell)->first.first == process.parent) {
            start(strand, shell->second);
            shells_.erase(shell);
        }
    }

    void link_exec(const Image& before, const Strand& strand) {
        uint32_t from = graph_.main_of(before).end - 1;
        for (const uint32_t one : before.strands) {
            if (const uint32_t last = graph_.strands[one].end - 1; steps_[last].kind == StepKind::exec) from = last;
        }
        links_.start(links_.give_after(from), strand.first);
    }

    // Its end came when the run chose, however far it had got.
    void link_kill(const Process& process, uint32_t reap) {
        const Strand& strand = graph_.strands[process.last_strand];
        auto kill = kills_.upper_bound({strand.recording, strand.own_pid, steps_[reap].ended});
        if (kill != kills_.begin() && (--kill)->first >= std::tuple(strand.recording, strand.own_pid, Nanos{0}))
            links_.need_after_poll(reap, links_.counter({links_.give_at(kill->second)}), 1);
    }

    void find_reapers() {
        std::multimap<std::tuple<uint32_t, uint32_t, Nanos>, uint32_t> by_pid;
        std::multimap<std::pair<uint32_t, Nanos>, uint32_t> opened;  // By popen. By parent and end.
        for (Child& child : children_) {
            const Process& process = graph_.processes[child.process];
            const Strand& strand = graph_.strands[process.last_strand];
            by_pid.emplace(std::tuple(strand.recording, strand.own_pid, process.ended), child.process);
            if (child.started_by == none || steps_[child.started_by].kind != StepKind::shell) continue;
            if (process.ended <= steps_[child.started_by].ended) {
                child.reaped_by = child.started_by;
            } else {
                opened.emplace(std::pair(process.parent, process.ended), child.process);
            }
        }
        for (const uint32_t reap : reaps_) {
            const Step& step = steps_[reap];
            const uint32_t recording = graph_.strands[graph_.strand_of(reap)].recording;
            if (step.amount != 0) {
                auto child = by_pid.upper_bound({recording, step.amount, step.ended});
                if (child != by_pid.begin() && (--child)->first >= std::tuple(recording, step.amount, Nanos{0}))
                    children_[child->second].reaped_by = reap;
            } else if (auto child = opened.upper_bound({graph_.process_of(reap), step.ended});
                       child != opened.begin() && (--child)->first.first == graph_.process_of(reap)) {
                children_[child->second].reaped_by = reap;
                opened.erase(child);
            }
        }
    }

    // A shell waits for the job that it started last. make and ninja start a new one beside those that are left.
    bool refills_slots(const std::vector<Child>& children) const {
        std::map<uint32_t, const Child*> events;
        for (const Child& child : children) {
            if (child.started_by == none || child.started_by == child.reaped_by) continue;
            events[child.started_by] = events[child.reaped_by] = &child;
        }
        std::set<uint32_t> alive;
        std::optional<uint32_t> last_reaped;
        size_t refills = 0;
        for (const auto& [step, child] : events) {
            if (step == child->reaped_by) {
                alive.erase(child->started_by);
                last_reaped = child->started_by;
                continue;
            }
            if (last_reaped && alive.upper_bound(*last_reaped) != alive.end()) ++refills;
            last_reaped.reset();
            alive.insert(step);
        }
        constexpr size_t enough_to_tell = 2;
        return refills >= enough_to_tell;
    }

    Links& links_;
    Graph& graph_;
    std::vector<Step>& steps_;
    std::vector<Child> children_;  // By process.
    std::unordered_map<uint32_t, uint32_t> by_ticket_;
    std::multimap<std::tuple<uint32_t, uint32_t, Nanos>, uint32_t> spawns_;  // By recording, pid and time.
    std::multimap<std::pair<uint32_t, Nanos>, uint32_t> shells_;             // By process and time.
    std::multimap<std::tuple<uint32_t, uint32_t, Nanos>, uint32_t> kills_;   // Like the spawns.
    std::vector<uint32_t> reaps_;
};

}  // namespace

std::set<uint32_t> link_processes(Links& links) {
    Family family(links);
    family.link_starts();
    return family.link_ends();
}

}  // namespace fulcrum::analysis::explain
