// ROCm's rocpd database. A process's id is its pid, and a thread's is its index in Symbols plus one.
#include <fmt/format.h>

#include <random>

#include "analysis/mpi/call_arguments.h"
#include "analysis/stream/stream.h"
#include "present/export/categories.h"
#include "present/export/database.h"
#include "present/export/export.h"
#include "present/export/open_calls.h"
#include "present/export/rocpd_schema.h"
#include "present/report/format.h"

namespace fulcrum::present::rocpd {
namespace {

std::string new_guid() {
    std::random_device random;
    return fmt::format("{:08x}-{:04x}-4{:03x}-8{:03x}-{:04x}{:08x}", random(), random() >> 16, random() >> 20,
                       random() >> 20, random() >> 16, random());
}

// Numbers each key from 1, and has `write` add its row the first time.
template <class Key>
class Numbering {
public:
    uint64_t operator()(const Key& key, const auto& write) {
        const auto [entry, added] = ids_.try_emplace(key, ids_.size() + 1);
        if (added) write(entry->second);
        return entry->second;
    }

private:
    std::map<Key, uint64_t> ids_;
};

class RocpdWriter : public analysis::Sink {
public:
    explicit RocpdWriter(const Export& job) : job_(job), database_(job.output) {}

    analysis::Profile write() {
        const std::string guid = new_guid();
        database_.run(("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;" + tables_for(guid)).c_str());
        analysis::Profile profile = job_.stream_to(*this, symbols_, "rocpd");
        write_tasks(profile);
        database_.run((views_for(guid) + "COMMIT").c_str());
        return profile;
    }

    analysis::Events begin_recording(const analysis::Recording& recording) override {
        using analysis::Event;
        const std::string host = as_utf8(recording.catalog().start.host);
        node_ = nodes_(host, [&](uint64_t id) {
            database_.insert("rocpd_info_node (id, hash, machine_id, system_name, hostname)", id,
                             hash_bytes(host.data(), host.size()) >> 1, host, "Linux", host);
        });
        first_thread_ = static_cast<uint32_t>(symbols_.threads.size());
        mpi_.emplace(recording);
        return {Event::samples,      Event::call_entries, Event::calls, Event::region_entries, Event::regions,
                Event::device_calls, Event::threads,      Event::notes, Event::metric_points};
    }

    // Metrics belong to no thread, and rocpd gives them to the first.
    void end_recording(const analysis::Recording& /*recording*/) override {
        for (const auto& [name, points] : std::exchange(metrics_, {})) {
            const auto first = std::find_if(symbols_.threads.begin() + first_thread_, symbols_.threads.end(),
                                            [](const auto& one) { return one.is_selected && one.pid == one.tid; });
            if (first == symbols_.threads.end()) return;
            for (const auto& [time, value] : points)
                write_reading(static_cast<uint32_t>(first - symbols_.threads.begin()), category_of_metrics, name, time,
                              value);
        }
    }

    void enter(const analysis::Call& call) override { open_.enter(call, ++events_); }

    void leave(const analysis::Call& call) override {
        const auto [event, parent] = open_.leave(call);
        write_event(event, category_id(call.category), parent);
        if (call.work != nullptr) return write_work(*call.work, call.thread, event);

        database_.insert("rocpd_region (nid, pid, tid, start, end, name_id, event_id)", node_, pid_of(call.thread),
                         task(call.thread), job_.origin + call.began, job_.origin + call.ended, name_id(call.function),
                         event);
        if (call.category != wire::Category::mpi || !mpi_) return write_arguments(event, call.annotations);
        write_arguments(event, mpi_->of(symbols_.threads[call.thread], call.ended));
    }

    // Its name is its innermost function, and its event has the whole stack.
    void sample(const analysis::Sample& sample) override {
        uint64_t& event = events_of_stacks_[{sample.stack, sample.is_running()}];
        if (event == 0) {
            Json names = Json::array();
            for (uint32_t stack = sample.stack; stack != 0; stack = symbols_.stacks[stack].caller)
                names.push_back(symbols_.functions[symbols_.function_of(stack)].name);
            write_event(event = ++events_, text(category_of_samples), 0,
                        dump({{"running", sample.is_running()}, {"stack", names}}));
        }
        database_.insert("rocpd_sample (track_id, timestamp, event_id, extdata)",
                         track(sample.thread, symbols_.functions[symbols_.function_of(sample.stack)].name),
                         job_.origin + sample.time, event, fmt::format(R"({{"weight_ns":{}}})", sample.weight));
    }
    void forget_stacks() override { events_of_stacks_.clear(); }

    void note(const analysis::Note& note) override {
        write_reading(note.thread, "user", std::string(note.name), note.time, note.value);
    }

    void metric_point(const analysis::MetricPoint& point) override {
        metrics_[std::string(point.name)].emplace_back(point.time, point.value);
    }

    void thread_change(const analysis::ThreadChange& change) override {
        using Kind = analysis::ThreadChange::Kind;
        if (change.kind == Kind::joined || !symbols_.threads[change.thread].is_selected) return;
        Task& known = tasks_[static_cast<uint32_t>(task(change.thread) - 1)];
        (change.kind == Kind::began ? known.began : known.ended) = job_.origin + change.time;
        if (change.birth == wire::Birth::fork) parents_[pid_of(change.thread)] = change.parent_pid;
    }

private:
    struct Task {
        uint64_t node = 0;
        std::optional<Nanos> began = {};
        std::optional<Nanos> ended = {};
    };

    uint32_t pid_of(uint32_t thread) const { return symbols_.threads[thread].pid; }
    uint64_t task(uint32_t thread) { return tasks_.try_emplace(thread, Task{node_}).first->first + 1; }

    uint64_t text(const std::string& words) {
        const std::string valid = as_utf8(words);
        return texts_(valid, [&](uint64_t id) { database_.insert("rocpd_string (id, string)", id, valid); });
    }

    uint64_t name_id(uint32_t function) {
        if (function >= name_ids_.size()) name_ids_.resize(symbols_.functions.size());
        uint64_t& id = name_ids_[function];
        return id != 0 ? id : id = text(symbols_.functions[function].name);
    }

    uint64_t category_id(wire::Category category) {
        const auto index = static_cast<size_t>(category);
        uint64_t& id = category_ids_[index];
        return id != 0 ? id : id = text(category_names[index]);
    }

    uint64_t track(uint32_t thread, const std::string& name) {
        return tracks_({thread, name}, [&](uint64_t id) {
            database_.insert("rocpd_track (id, nid, pid, tid, name_id)", id, node_, pid_of(thread), task(thread),
                             text(name));
        });
    }

    // With no `device`, the host's processors.
    uint64_t agent(uint32_t pid, const std::string& device = "", uint64_t index = 0) {
        return agents_({pid, device}, [&](uint64_t id) {
            const std::string name = device.empty() ? "host" : device;
            const uint64_t among_all = device.empty() ? 0 : index + 1;
            database_.insert(
                "rocpd_info_agent (id, nid, pid, type, absolute_index, logical_index, type_index, name, product_name)",
                id, node_, pid, device.empty() ? "CPU" : "GPU", among_all, among_all, index, name, name);
            if (!device.empty())
                database_.insert("rocpd_info_code_object (id, nid, pid, agent_id)", id, node_, pid, id);
        });
    }

    void write_event(uint64_t id, uint64_t category, uint64_t parent, std::string_view details = "{}") {
        database_.insert("rocpd_event (id, category_id, stack_id, parent_stack_id, correlation_id, extdata)", id,
                         category, id, parent, 0, details);
    }

    void write_arguments(uint64_t event, std::span<const analysis::Annotation> all) {
        constexpr std::array types = {"long", "double", "const char*"};
        for (size_t i = 0; i < all.size(); ++i)
            database_.insert("rocpd_arg (event_id, position, type, name, value)", event, i, types[all[i].value.index()],
                             all[i].name,
                             std::visit([](const auto& one) { return fmt::to_string(one); }, all[i].value));
    }

    // With no value, it is a mark.
    void write_reading(uint32_t thread, const char* category, const std::string& name, Nanos time,
                       std::optional<double> value) {
        write_event(++events_, text(category), 0);
        database_.insert("rocpd_sample (track_id, timestamp, event_id)", track(thread, name), job_.origin + time,
                         events_);
        if (!value) return;
        const uint64_t counter = counters_({pid_of(thread), name}, [&](uint64_t id) {
            database_.insert("rocpd_info_pmc (id, nid, pid, agent_id, target_arch, name, symbol, value_type)", id,
                             node_, pid_of(thread), agent(pid_of(thread)), "CPU", name, name, "ABS");
        });
        database_.insert("rocpd_pmc_event (event_id, pmc_id, value)", events_, counter, *value);
    }

    void write_work(const analysis::DeviceWork& work, uint32_t row, uint64_t event) {
        using wire::DeviceKind;
        const uint32_t pid = pid_of(row);
        const uint64_t device = agent(pid, std::string(work.device), work.device_number);
        const uint64_t queue = queues_({pid, symbols_.threads[row].name}, [&](uint64_t id) {
            for (const char* table :
                 {"rocpd_info_queue (id, nid, pid, name)", "rocpd_info_stream (id, nid, pid, name)"})
                database_.insert(table, id, node_, pid, symbols_.threads[row].name);
        });
        const uint64_t launcher = task(work.launcher.value_or(row));
        const Nanos began = job_.origin + work.began;
        const std::string name(work.name);
        if (work.kind != DeviceKind::kernel) {
            return database_.insert(
                "rocpd_memory_copy (nid, pid, tid, start, end, name_id, dst_agent_id, src_agent_id, size, queue_id, "
                "stream_id, region_name_id, event_id)",
                node_, pid, launcher, began, began + work.duration, text(name),
                work.kind == DeviceKind::to_host ? agent(pid) : device,
                work.kind == DeviceKind::to_device ? agent(pid) : device, work.bytes, queue, queue, text(""), event);
        }
        const uint64_t kernel = kernels_({device, name}, [&](uint64_t id) {
            database_.insert(
                "rocpd_info_kernel_symbol (id, nid, pid, code_object_id, kernel_name, display_name, arch_vgpr_count)",
                id, node_, pid, device, name, name, uint64_t{work.shape.registers});
        });
        // Its grid is counted in threads.
        const auto threads = [&](size_t axis) { return uint64_t{work.shape.threads[axis]}; };
        const auto grid = [&](size_t axis) { return threads(axis) * work.shape.blocks[axis]; };
        database_.insert(
            "rocpd_kernel_dispatch (nid, pid, tid, agent_id, kernel_id, dispatch_id, queue_id, stream_id, start, end, "
            "region_name_id, event_id, group_segment_size, workgroup_size_x, workgroup_size_y, workgroup_size_z, "
            "grid_size_x, grid_size_y, grid_size_z)",
            node_, pid, launcher, device, kernel, ++dispatches_, queue, queue, began, began + work.duration, text(""),
            event, uint64_t{work.shape.shared_bytes}, threads(0), threads(1), threads(2), grid(0), grid(1), grid(2));
    }

    void write_tasks(const analysis::Profile& profile) {
        const Nanos end = job_.origin + profile.duration;
        std::map<uint32_t, std::pair<Task, std::string>> processes;
        for (const auto& [index, known] : tasks_) {
            const analysis::Symbols::Thread& thread = symbols_.threads[index];
            const Nanos began = known.began.value_or(job_.origin);
            const Nanos ended = known.ended.value_or(std::max(began, end));
            database_.insert("rocpd_info_thread (id, nid, ppid, pid, tid, name, start, end)", index + 1, known.node,
                             parents_[thread.pid], thread.pid, thread.tid, thread.name, began, ended);
            auto& [whole, name] = processes[thread.pid];
            whole = {known.node, std::min(whole.began.value_or(began), began),
                     std::max(whole.ended.value_or(0), ended)};
            if (thread.pid == thread.tid || name.empty()) name = thread.process;
        }
        for (const auto& [pid, process] : processes) {
            const auto& [whole, name] = process;
            database_.insert("rocpd_info_process (id, nid, ppid, pid, init, fini, start, end, command)", pid,
                             whole.node, parents_[pid], pid, whole.began, whole.ended, whole.began, whole.ended,
                             processes.size() == 1 ? format_command(profile.command) : name);
        }
    }

    const Export& job_;
    Database database_;
    analysis::Symbols symbols_;
    // Of the recording that is being read.
    uint64_t node_ = 0;
    uint32_t first_thread_ = 0;
    std::optional<analysis::MpiArguments> mpi_;
    std::map<std::string, std::vector<std::pair<Nanos, double>>> metrics_;

    uint64_t events_ = 0;
    uint64_t dispatches_ = 0;
    OpenCalls open_;
    std::vector<uint64_t> name_ids_;  // By function.
    std::array<uint64_t, category_names.size()> category_ids_ = {};
    std::map<uint32_t, Task> tasks_;
    std::map<uint32_t, uint32_t> parents_;
    std::map<std::pair<uint32_t, bool>, uint64_t> events_of_stacks_;
    Numbering<std::string> nodes_;
    Numbering<std::string> texts_;
    using Owned = Numbering<std::pair<uint64_t, std::string>>;
    Owned tracks_;
    Owned agents_;
    Owned queues_;
    Owned kernels_;
    Owned counters_;
};

}  // namespace
}  // namespace fulcrum::present::rocpd

fulcrum::analysis::Profile fulcrum::present::export_rocpd(const Export& job) { return rocpd::RocpdWriter(job).write(); }
