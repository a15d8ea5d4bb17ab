#include "collect/attach/from_inside.h"

#include "base/clock.h"
#include "base/failure.h"
#include "binary/marks.h"
#include "collect/attach/target.h"

namespace fulcrum::collect {
namespace {

class Joiner {
public:
    Joiner(Collector& collector, Recorder& recorder, Guardian& guardian, const Options& options)
        : collector_(collector), recorder_(recorder), guardian_(guardian), options_(options) {}

    // Returns why not, or "".
    std::string join(int pid) {
        try {
            const Target target(pid);
            const std::vector<binary::AddressRange> marks = prepare(target);
            collector_.server().listen_near(target.some_thread(), read_clock());
            guardian_.ask_to_join(pid, collector_.server().whole_ticket());
            std::optional<std::string> problem;
            while (!(problem = guardian_.answer())) collector_.work(guardian_.descriptor(), UINT64_MAX);
            if (!problem->empty()) return *problem;
            for (const binary::AddressRange& mark : marks)
                target.write(mark.start, std::vector<std::byte>(mark.end - mark.start));
            return "";
        } catch (const TargetGone&) {
            return "It has ended.";
        } catch (const Failure& failure) {
            return failure.what();
        }
    }

private:
    // Planning can take seconds, so it is done while the process still runs. Returns what its marks remember.
    std::vector<binary::AddressRange> prepare(const Target& target) {
        Process stand_in = {.name = read_line(proc_path(target.pid(), "comm"))};
        const std::string program = program_of(target.some_thread());
        std::vector<binary::AddressRange> marks;
        std::set<uint64_t> biases;
        for (const Mapping& mapping : target.mappings()) {
            const Module* module =
                mapping.executable ? recorder_.modules().mapped(target.some_thread(), mapping) : nullptr;
            const auto start =
                module != nullptr && module->file ? module->file->address_of_code(mapping.offset) : std::nullopt;
            if (!start || module->is_runtime || !biases.insert(mapping.start - *start).second) continue;
            collector_.prepare(*module, mapping.path == program, stand_in);
            for (const auto& [first, end] : marks_in(*module))
                marks.push_back({first + mapping.start - *start, end + mapping.start - *start});
        }
        return marks;
    }

    const std::vector<binary::AddressRange>& marks_in(const Module& module) {
        const auto [entry, is_new] = marks_.try_emplace(&module);
        const auto file = is_new ? module.file->reopen() : nullptr;
        if (!file || !(binary::has_note_marks(*file) || (!options_.trace && binary::has_progress_marks(*file))))
            return entry->second;
        entry->second = binary::memories_of_marks(*file, module.path);
        if (entry->second.empty()) {
            recorder_.warn("marks that were not found",
                           fmt::format("The marks in {} that were passed before fulcrum attached stay off, since it "
                                       "has no symbols or debug info by which to find them. Build it with -g{}.",
                                       module.path, options_.causal ? ", or name a function with --progress" : ""));
        }
        return entry->second;
    }

    Collector& collector_;
    Recorder& recorder_;
    Guardian& guardian_;
    const Options& options_;
    std::map<const Module*, std::vector<binary::AddressRange>> marks_;
};

}  // namespace

void attach_from_inside(Collector& collector, Recorder& recorder, Guardian& guardian, const Options& options,
                        const std::function<bool()>& is_called_off) {
    Joiner joiner(collector, recorder, guardian, options);
    const std::string refusal = joiner.join(options.pid);
    bool has_any = refusal.empty();
    // A generation at a time. A child that is made after its parent has joined is in the run already.
    for (std::set<int> generation = {options.pid}; !(generation = children_of(generation)).empty();) {
        for (const int pid : generation) {
            if (is_called_off() || pid == guardian.pid() || collector.registry().find(pid) != nullptr) continue;
            const std::string name = read_line(proc_path(pid, "comm"));
            const std::string problem = joiner.join(pid);
            has_any = has_any || problem.empty();
            if (const auto status = read_status(pid, pid); !problem.empty() && status && !status->process_has_ended())
                recorder.warn("children that were not attached to",
                              fmt::format("The child {} (pid {}) is not in the recording. {}", name, pid, problem));
        }
    }
    if (!has_any) throw Failure("cannot attach to process {}. {}", options.pid, refusal);
    // It may be only a launcher, such as a container's.
    if (!refusal.empty())
        recorder.warn("attaching",
                      fmt::format("Only the descendants of process {} are in the recording. {}", options.pid, refusal));
    collector.follow(options.pid, false);
}

}  // namespace fulcrum::collect
