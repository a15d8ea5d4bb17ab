// GCC's libgomp has no tool interface, so the entry points of its libgomp_g.h are wrapped.
#include "plugins/openmp/teams.h"

namespace fulcrum::plugins::openmp {
namespace {

using Body = void (*)(void*);

struct Parallel {
    void* reductions;  // GOMP_parallel_reductions reads the first word of the data.
    Body body;
    void* data;
    Team* team;
};

void run_in_team(void* argument) {
    const Parallel& parallel = *static_cast<Parallel*>(argument);
    join_team(parallel.team, call_library<"omp_get_thread_num", int>());
    parallel.body(parallel.data);
    leads_team() ? void(begin_wait("omp barrier", reinterpret_cast<void*>(parallel.body))) : leave_team();
}

// All of their arguments are integers or pointers. Passing on more than a function takes does no harm.
template <Text Name, bool HasReductions = false>
unsigned parallel(Body body, void* data, long a, long b, long c, long d, long e, long f) {
    Parallel own = {HasReductions ? *static_cast<void**>(data) : nullptr, body, data,
                    begin_team(reinterpret_cast<void*>(body))};
    const auto threads = call_library<Name, unsigned>(run_in_team, &own, a, b, c, d, e, f);
    end_wait(true);
    leave_team();
    end_team(own.team);
    return threads;
}

template <Text Name, Text Title>
bool waiting() {
    const bool was_working = begin_wait(Title.letters, call_before(__builtin_return_address(0)));
    const auto is_cancelled = call_library<Name, bool>();
    end_wait(was_working);
    return is_cancelled;
}

// The library copies a task's data as it likes, so each body gets a stand-in of its own that needs none.
constexpr size_t most_task_bodies = 256;
constinit std::array<std::atomic<Body>, most_task_bodies> task_bodies = {};

[[gnu::noinline]] void run_task(void* data, Body body) {
    const bool was_working = set_working(true);
    host->begin_region("omp task", reinterpret_cast<void*>(body));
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

template <Text Name>
void task(Body body, long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
    call_library<Name>(stand_in_for(body), a, b, c, d, e, f, g, h, i, j);
}

#define FULCRUM_GOMP(wrapper, name, ...) \
    wire::Redirection { name, reinterpret_cast<void*>(wrapper<name __VA_OPT__(, ) __VA_ARGS__>) }

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    start(own_host, library);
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

}  // namespace fulcrum::plugins::openmp
