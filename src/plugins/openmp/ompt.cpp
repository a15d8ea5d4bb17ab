// The tool interface of OpenMP 5, which LLVM's and Intel's runtimes have.
#include <omp-tools.h>

#include "plugins/openmp/teams.h"

namespace fulcrum::plugins::openmp {
namespace {

// What a thread has begun and not ended. Past its capacity only the depth is known.
template <class Item>
class Nest {
public:
    void push(Item item) {
        if (depth_++ < items_.size()) items_[depth_ - 1] = item;
    }
    Item top() const { return depth_ - 1 < items_.size() ? items_[depth_ - 1] : Item(); }
    Item pop() {
        const Item item = top();
        depth_ = saturating_sub(depth_, 1);
        return item;
    }
    bool is_overfull() const { return depth_ > items_.size(); }

private:
    std::array<Item, 256> items_ = {};
    size_t depth_ = 0;
};

struct RunningTask {
    const ompt_data_t* interrupted = nullptr;
    bool was_working = true;
};

struct Wait {
    bool is_last = false;
    bool was_working = true;
};

struct ThreadEvents {
    Nest<RunningTask> tasks;
    Nest<Wait> waits;
    Nest<bool> has_shared_work;  // For each team.
    uint64_t acquiring_at = 0;   // The frame that told of it.
};

constinit thread_local ThreadEvents events;

void on_parallel_begin(ompt_data_t* /*task*/, const ompt_frame_t* /*frame*/, ompt_data_t* parallel,
                       unsigned /*threads*/, int /*flags*/, const void* code) {
    parallel->ptr = begin_team(call_before(code));
}

void on_parallel_end(ompt_data_t* parallel, ompt_data_t* /*task*/, int /*flags*/, const void* /*code*/) {
    if (parallel->ptr != nullptr) end_team(static_cast<Team*>(parallel->ptr));
}

// Code from GCC does not always tell of the end, so the next barrier does.
void end_shared_work() {
    if (!events.has_shared_work.top()) return;
    host->end_region();
    events.has_shared_work.pop();
    events.has_shared_work.push(false);
}

void on_implicit_task(ompt_scope_endpoint_t end, ompt_data_t* parallel, ompt_data_t* /*task*/, unsigned /*threads*/,
                      unsigned number, int flags) {
    if (end == ompt_scope_begin) {
        events.has_shared_work.push(false);
        if ((flags & ompt_task_initial) == 0 && parallel->ptr != nullptr)
            join_team(static_cast<Team*>(parallel->ptr), number);
        return;
    }
    end_shared_work();
    events.has_shared_work.pop();
    if ((flags & ompt_task_initial) == 0) leave_team();
}

void on_work(ompt_work_t kind, ompt_scope_endpoint_t end, ompt_data_t* /*parallel*/, ompt_data_t* /*task*/,
             uint64_t /*count*/, const void* code) {
    // OpenMP 5.2 has a kind for each schedule.
    constexpr int first_schedule = 10;
    if (kind != ompt_work_loop && kind != ompt_work_sections && static_cast<int>(kind) < first_schedule) return;
    end_shared_work();
    if (end != ompt_scope_begin) return;
    begin_region(wire::Category::openmp, kind == ompt_work_sections ? "omp sections" : "omp loop", call_before(code));
    events.has_shared_work.pop();
    events.has_shared_work.push(true);
}

// A worker hears of the end of its team's last barrier only when the next team begins, so it leaves at the start.
void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t end, ompt_data_t* /*parallel*/, ompt_data_t* /*task*/,
             const void* code) {
    constexpr int implicit = 2;
    constexpr int ends_parallel = 9;
    if (end != ompt_scope_begin) {
        if (const Wait wait = events.waits.pop(); !wait.is_last) end_wait(wait.was_working);
        return;
    }
    const char* name = kind == ompt_sync_region_taskwait    ? "omp taskwait"
                       : kind == ompt_sync_region_taskgroup ? "omp taskgroup"
                                                            : nullptr;
    if (name == nullptr) end_shared_work();
    const int number = kind;
    const bool is_last = !leads_team() && (number == ends_parallel || (number == implicit && code == nullptr));
    if (is_last) leave_team();
    events.waits.push({is_last, is_last || begin_wait(name != nullptr ? name : "omp barrier", call_before(code))});
}

void on_task_create(ompt_data_t* /*parent*/, const ompt_frame_t* /*frame*/, ompt_data_t* task, int /*flags*/,
                    int /*has_dependences*/, const void* code) {
    note_task(false);
    task->ptr = const_cast<void*>(call_before(code));
}

void on_task_switch(ompt_data_t* prior, ompt_task_status_t status, ompt_data_t* next) {
    if (next == nullptr) return;
    if (events.tasks.is_overfull() ? status == ompt_task_complete : next == events.tasks.top().interrupted) {
        host->end_region();
        set_working(events.tasks.pop().was_working);
    } else if (status == ompt_task_switch || status == ompt_task_yield) {
        note_task(true);
        events.tasks.push({prior, set_working(true)});
        begin_region(wire::Category::openmp, "omp task", next->ptr);
    }
}

void end_acquiring(bool has_it) {
    if (events.acquiring_at == 0) return;
    const wire::Pop pop = {0, 0, wire::OperationKind::mutex, !has_it};
    if (host->traces_locks) host->emit(pop.type, events.acquiring_at, {bytes_of(pop)});
    events.acquiring_at = 0;
    host->end_region();
}

void on_acquire(ompt_mutex_t kind, unsigned /*hint*/, unsigned /*implementation*/, ompt_wait_id_t lock,
                const void* code) {
    end_acquiring(false);
    if (kind == ompt_mutex_atomic || kind == ompt_mutex_test_lock || kind == ompt_mutex_test_nest_lock) return;
    const std::string_view name = kind == ompt_mutex_critical  ? "omp critical"
                                  : kind == ompt_mutex_ordered ? "omp ordered"
                                                               : "omp lock";
    begin_region(wire::Category::openmp, name.data(), call_before(code));
    events.acquiring_at = reinterpret_cast<uint64_t>(__builtin_frame_address(0));
    if (host->traces_locks)
        push_with_callers({lock, 0, wire::OperationKind::mutex, wire::Category::openmp}, name, events.acquiring_at);
}

void on_acquired(ompt_mutex_t /*kind*/, ompt_wait_id_t /*lock*/, const void* /*code*/) { end_acquiring(true); }

// The thread has it already.
void on_nested_lock(ompt_scope_endpoint_t /*end*/, ompt_wait_id_t /*lock*/, const void* /*code*/) {
    end_acquiring(false);
}

void on_released(ompt_mutex_t kind, ompt_wait_id_t lock, const void* /*code*/) {
    if (host->traces_locks && kind != ompt_mutex_atomic) emit(wire::Instant{lock, 0, wire::OperationKind::mutex, true});
}

// A form with `nowait` has a number that is 8 higher.
void on_target(ompt_target_t kind, ompt_scope_endpoint_t end, int /*device*/, ompt_data_t* /*task*/,
               ompt_data_t* /*target_task*/, ompt_data_t* /*target*/, const void* code) {
    constexpr std::array names = {"omp target", "omp target enter data", "omp target exit data", "omp target update"};
    if (end != ompt_scope_end)
        begin_region(wire::Category::openmp, names[(kind - 1U) % names.size()], call_before(code));
    if (end != ompt_scope_begin) host->end_region();
}

void on_target_data(ompt_scope_endpoint_t end, ompt_data_t* /*target_task*/, ompt_data_t* /*target*/, ompt_id_t* /*id*/,
                    ompt_target_data_op_t operation, void* /*from*/, int /*from_device*/, void* /*to*/,
                    int /*to_device*/, size_t bytes, const void* code) {
    constexpr unsigned asynchronous = 16;
    const unsigned kind = operation & ~asynchronous;
    if (kind != ompt_target_data_transfer_to_device && kind != ompt_target_data_transfer_from_device) return;
    if (end != ompt_scope_end) {
        begin_region(wire::Category::openmp,
                     kind == ompt_target_data_transfer_to_device ? "omp copy to device" : "omp copy to host",
                     call_before(code));
        if (host->traces) host->note(static_cast<int>(wire::NoteKind::integer), "bytes", &bytes);
    }
    if (end != ompt_scope_begin) host->end_region();
}

int initialise(ompt_function_lookup_t look_up, int /*device*/, ompt_data_t* /*tool*/) {
    const auto set = [&]<class Callback>(ompt_callbacks_t event, Callback callback) {
        reinterpret_cast<ompt_set_callback_t>(look_up("ompt_set_callback"))(
            event, reinterpret_cast<ompt_callback_t>(callback));
    };
    set(ompt_callback_parallel_begin, ompt_callback_parallel_begin_t{on_parallel_begin});
    set(ompt_callback_parallel_end, ompt_callback_parallel_end_t{on_parallel_end});
    set(ompt_callback_implicit_task, ompt_callback_implicit_task_t{on_implicit_task});
    set(ompt_callback_work, ompt_callback_work_t{on_work});
    set(ompt_callback_sync_region_wait, ompt_callback_sync_region_t{on_wait});
    set(ompt_callback_task_create, ompt_callback_task_create_t{on_task_create});
    set(ompt_callback_task_schedule, ompt_callback_task_schedule_t{on_task_switch});
    set(ompt_callback_target_emi, ompt_callback_target_emi_t{on_target});
    set(ompt_callback_target_data_op_emi, ompt_callback_target_data_op_emi_t{on_target_data});
    if (!host->traces) return 1;
    set(ompt_callback_mutex_acquire, ompt_callback_mutex_acquire_t{on_acquire});
    set(ompt_callback_mutex_acquired, ompt_callback_mutex_t{on_acquired});
    set(ompt_callback_nest_lock, ompt_callback_nest_lock_t{on_nested_lock});
    set(ompt_callback_mutex_released, ompt_callback_mutex_t{on_released});
    return 1;
}

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    start(own_host, library);
}

FULCRUM_PLUGIN_EXPORT ompt_start_tool_result_t* fulcrum_start_ompt(unsigned /*version*/, const char* /*runtime*/) {
    static ompt_start_tool_result_t tool = {initialise, [](ompt_data_t*) {}, {}};
    return &tool;
}

}  // namespace fulcrum::plugins::openmp
