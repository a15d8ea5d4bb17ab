// GCC's libgomp has no tool interface, so the entry points of its libgomp_g.h are wrapped.
#include "plugins/openmp/teams.h"

namespace fulcrum::plugins::openmp {
namespace {

using Body = void (*)(void*);

// Python's wheels each bring a copy of the library under a name of their own. Each copy gets its own wrappers.
constexpr size_t most_copies = 8;

template <Text Name>
constinit std::array<void*, most_copies> originals = {};

template <size_t Copy, Text Name, class Result = void, class... Arguments>
Result call_copy(Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(originals<Name>[Copy])(arguments...);
}

struct Parallel {
    void* reductions;  // GOMP_parallel_reductions reads the first word of the data.
    Body body;
    void* data;
    Team* team;
    int (*thread_number)();
};

void run_in_team(void* argument) {
    const Parallel& parallel = *static_cast<Parallel*>(argument);
    join_team(parallel.team, parallel.thread_number());
    parallel.body(parallel.data);
    leads_team() ? void(begin_wait("omp barrier", reinterpret_cast<void*>(parallel.body))) : leave_team();
}

// All of their arguments are integers or pointers. Passing on more than a function takes does no harm.
template <size_t Copy, Text Name, bool HasReductions = false>
unsigned parallel(Body body, void* data, long a, long b, long c, long d, long e, long f) {
    Parallel own = {HasReductions ? *static_cast<void**>(data) : nullptr, body, data,
                    begin_team(reinterpret_cast<void*>(body)), call_copy<Copy, "omp_get_thread_num", int>};
    const auto threads = call_copy<Copy, Name, unsigned>(run_in_team, &own, a, b, c, d, e, f);
    end_wait(true);
    leave_team();
    end_team(own.team);
    return threads;
}

template <size_t Copy, Text Name, Text Title>
bool waiting() {
    const bool was_working = begin_wait(Title.letters, call_before(__builtin_return_address(0)));
    const auto is_cancelled = call_copy<Copy, Name, bool>();
    end_wait(was_working);
    return is_cancelled;
}

// The library copies a task's data as it likes, so each body gets a stand-in of its own that needs none.
constexpr size_t most_task_bodies = 256;
constinit std::array<std::atomic<Body>, most_task_bodies> task_bodies = {};

[[gnu::noinline]] void run_task(void* data, Body body) {
    note_task(true);
    const bool was_working = set_working(true);
    begin_region(wire::Category::openmp, "omp task", reinterpret_cast<void*>(body));
    body(data);
    host->end_region();
    set_working(was_working);
}

template <size_t... Index>
constexpr std::array<Body, most_task_bodies> stand_ins(std::index_sequence<Index...> /*all*/) {
    return {[](void* data) { run_task(data, task_bodies[Index]); }...};
}

Body stand_in_for(Body body) {
    static constexpr auto all = stand_ins(std::make_index_sequence<most_task_bodies>());
    for (size_t step = 0; step < most_task_bodies; ++step) {
        const size_t index = (reinterpret_cast<uint64_t>(body) / 16 + step) % most_task_bodies;
        Body found = task_bodies[index];
        if ((found == nullptr && task_bodies[index].compare_exchange_strong(found, body)) || found == body)
            return all[index];
    }
    return body;
}

template <size_t Copy, Text Name>
void task(Body body, long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
    note_task(false);
    call_copy<Copy, Name>(stand_in_for(body), a, b, c, d, e, f, g, h, i, j);
}

// A construct without a name has no argument, and stands for one lock in each copy.
template <size_t Copy, Text Title, bool IsUnnamed>
uint64_t lock_of(void* argument) {
    return reinterpret_cast<uint64_t>(IsUnnamed ? &originals<Title>[Copy] : argument);
}

// The nestable locks that the thread has, once for each time that it has set them.
constinit thread_local std::array<uint64_t, 16> nested_locks = {};

void replace_nested_lock(uint64_t old_lock, uint64_t new_lock) {
    if (const auto place = std::ranges::find(nested_locks, old_lock); place != nested_locks.end()) *place = new_lock;
}

template <size_t Copy, Text Name, Text Title, bool IsUnnamed = false, bool Nests = false>
void acquiring(void* argument) {
    const uint64_t lock = lock_of<Copy, Title, IsUnnamed>(argument);
    const bool has_it = Nests && std::ranges::count(nested_locks, lock) != 0;
    if (Nests) replace_nested_lock(0, lock);
    if (has_it) return call_copy<Copy, Name>(argument);
    const auto frame = reinterpret_cast<uint64_t>(__builtin_frame_address(0));
    begin_region(wire::Category::openmp, Title.letters, call_before(__builtin_return_address(0)));
    if (host->traces_locks)
        push_with_callers({lock, 0, wire::OperationKind::mutex, wire::Category::openmp}, Title.letters, frame);
    call_copy<Copy, Name>(argument);
    const wire::Pop pop = {0, 0, wire::OperationKind::mutex, false};
    if (host->traces_locks) host->emit(pop.type, frame, {bytes_of(pop)});
    host->end_region();
}

template <size_t Copy, Text Name, Text Title, bool IsUnnamed = false, bool Nests = false>
void releasing(void* argument) {
    const uint64_t lock = lock_of<Copy, Title, IsUnnamed>(argument);
    if (Nests) replace_nested_lock(lock, 0);
    if (host->traces_locks && !(Nests && std::ranges::count(nested_locks, lock) != 0))
        emit(wire::Instant{lock, 0, wire::OperationKind::mutex, true});
    call_copy<Copy, Name>(argument);
}

#define FULCRUM_GOMP(wrapper, name, ...)                \
    (originals<name>[Copy] = host->find(library, name), \
     redirection(name, wrapper<Copy, name __VA_OPT__(, ) __VA_ARGS__>))

template <size_t Copy>
void wrap_copy(wire::Library library) {
    originals<"omp_get_thread_num">[Copy] = host->find(library, "omp_get_thread_num");
    // In a causal run, a thread that waits for a lock spins or sleeps like any other.
    if (host->traces)
        host->redirect(library, std::array{
                                    FULCRUM_GOMP(acquiring, "GOMP_critical_start", "omp critical", true),
                                    FULCRUM_GOMP(releasing, "GOMP_critical_end", "omp critical", true),
                                    FULCRUM_GOMP(acquiring, "GOMP_ordered_start", "omp ordered", true),
                                    FULCRUM_GOMP(releasing, "GOMP_ordered_end", "omp ordered", true),
                                    FULCRUM_GOMP(acquiring, "GOMP_critical_name_start", "omp critical"),
                                    FULCRUM_GOMP(releasing, "GOMP_critical_name_end", "omp critical"),
                                    FULCRUM_GOMP(acquiring, "omp_set_lock", "omp lock"),
                                    FULCRUM_GOMP(releasing, "omp_unset_lock", "omp lock"),
                                    FULCRUM_GOMP(acquiring, "omp_set_lock_", "omp lock"),
                                    FULCRUM_GOMP(releasing, "omp_unset_lock_", "omp lock"),
                                    FULCRUM_GOMP(acquiring, "omp_set_nest_lock", "omp lock", false, true),
                                    FULCRUM_GOMP(releasing, "omp_unset_nest_lock", "omp lock", false, true),
                                    FULCRUM_GOMP(acquiring, "omp_set_nest_lock_", "omp lock", false, true),
                                    FULCRUM_GOMP(releasing, "omp_unset_nest_lock_", "omp lock", false, true),
                                });
    host->redirect(library, std::array{
                                FULCRUM_GOMP(parallel, "GOMP_parallel"),
                                FULCRUM_GOMP(parallel, "GOMP_parallel_sections"),
                                FULCRUM_GOMP(parallel, "GOMP_parallel_loop_static"),
                                FULCRUM_GOMP(parallel, "GOMP_parallel_loop_dynamic"),
                                FULCRUM_GOMP(parallel, "GOMP_parallel_loop_guided"),
                                FULCRUM_GOMP(parallel, "GOMP_parallel_loop_runtime"),
                                FULCRUM_GOMP(parallel, "GOMP_parallel_loop_nonmonotonic_dynamic"),
                                FULCRUM_GOMP(parallel, "GOMP_parallel_loop_nonmonotonic_guided"),
                                FULCRUM_GOMP(parallel, "GOMP_parallel_loop_nonmonotonic_runtime"),
                                FULCRUM_GOMP(parallel, "GOMP_parallel_loop_maybe_nonmonotonic_runtime"),
                                FULCRUM_GOMP(parallel, "GOMP_parallel_reductions", true),
                                FULCRUM_GOMP(waiting, "GOMP_barrier", "omp barrier"),
                                FULCRUM_GOMP(waiting, "GOMP_barrier_cancel", "omp barrier"),
                                FULCRUM_GOMP(waiting, "GOMP_loop_end", "omp barrier"),
                                FULCRUM_GOMP(waiting, "GOMP_loop_end_cancel", "omp barrier"),
                                FULCRUM_GOMP(waiting, "GOMP_sections_end", "omp barrier"),
                                FULCRUM_GOMP(waiting, "GOMP_sections_end_cancel", "omp barrier"),
                                FULCRUM_GOMP(waiting, "GOMP_taskwait", "omp taskwait"),
                                FULCRUM_GOMP(waiting, "GOMP_taskgroup_end", "omp taskgroup"),
                                FULCRUM_GOMP(task, "GOMP_task"),
                                FULCRUM_GOMP(task, "GOMP_taskloop"),
                                FULCRUM_GOMP(task, "GOMP_taskloop_ull"),
                            });
}

template <size_t... Copy>
void wrap_next_copy(wire::Library library, std::index_sequence<Copy...> /*all*/) {
    static constinit size_t copies = 0;
    if (copies == most_copies)
        return host->warn("has over 8 copies of libgomp, and the later ones' regions are not named.");
    std::array{wrap_copy<Copy>...}[copies++](library);
}

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    start(own_host, library);
    wrap_next_copy(library, std::make_index_sequence<most_copies>());
}

}  // namespace fulcrum::plugins::openmp
