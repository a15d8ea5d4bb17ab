// The calls of HSA that are wrapped.
#include "plugins/devices/hsa/hsa.h"

#include "plugins/devices/hsa/work.h"
#include "plugins/devices/pending.h"

namespace fulcrum::plugins::devices {
namespace {

constexpr auto hsa = wire::Backend::hsa;

// Whether the program has queues or copies of its own.
constinit std::atomic<bool> is_used_directly = false;
constinit std::atomic<bool> times_copies = false;

// What HIP and OpenCL ask of HSA is seen in their own calls.
bool is_programs_call(const void* caller) {
    if (is_in_call()) return false;
    const std::string_view path = host->path_of(caller);
    return path.find("libamdhip64") == path.npos && path.find("libamdocl") == path.npos;
}

void begin_to_use(hsa_agent_t agent) {
    static constinit std::array<std::atomic<bool>, 256> is_named = {};
    is_used_directly = true;
    const std::optional<uint16_t> device = host->traces ? device_number(agent) : std::nullopt;
    if (!device || is_named[*device % is_named.size()].exchange(true)) return;
    std::array<char, 65> name = {};
    HSA(agent_get_info)(agent, HSA_AGENT_INFO_NAME, name.data());
    emit(wire::DeviceNamed{*device, hsa}, bytes_of_text(name.data()));
}

void warn_of_unseen_kernels(std::atomic<bool>& has_warned, const char* cause) {
    if (!has_warned.exchange(true))
        host->warn((std::string("gives HSA kernels that are missing from the profile, because ") + cause).c_str());
}

hsa_status_t create_hsa_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                              void (*on_error)(hsa_status_t, hsa_queue_t*, void*), void* argument,
                              uint32_t private_bytes, uint32_t group_bytes, hsa_queue_t** queue) {
    const bool is_programs = is_programs_call(__builtin_return_address(0));
    const hsa_status_t result =
        HSA(queue_create)(agent, size, type, on_error, argument, private_bytes, group_bytes, queue);
    if (result != HSA_STATUS_SUCCESS) return result;
    if (is_programs) begin_to_use(agent);
    static std::atomic<bool> has_warned = false;
    if (!note_queue(*queue, agent, is_programs))
        warn_of_unseen_kernels(has_warned, "another profiler has their queue. Run it without that one.");
    return result;
}

// Neither may be turned off again, as HIP does for copies whenever it has no use for their times.
hsa_status_t time_queue(hsa_queue_t* queue, int is_on) {
    return HSA(amd_profiling_set_profiler_enabled)(queue, is_programs_queue(queue) ? 1 : is_on);
}
hsa_status_t time_copies(bool is_on) { return HSA(amd_profiling_async_copy_enable)(is_on || times_copies); }

hsa_status_t symbol_info(hsa_executable_symbol_t symbol, hsa_executable_symbol_info_t what, void* value) {
    const hsa_status_t result = HSA(executable_symbol_get_info)(symbol, what, value);
    if (result == HSA_STATUS_SUCCESS && what == HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT &&
        is_programs_call(__builtin_return_address(0)))
        note_kernel(symbol, *static_cast<const uint64_t*>(value));
    return result;
}

hsa_status_t shut_down() {
    release_all_signals();
    times_copies = false;
    return HSA(shut_down)();
}

// Nothing unless the doorbell is of one of the program's own queues.
std::optional<Dispatches> before_doorbell(const hsa_queue_t& queue, uint64_t index, const void* caller) {
    if (launched_by_hip != nullptr) {
        if (std::optional<Watch> kernel = kernel_at(queue, index)) *launched_by_hip = std::move(*kernel);
        return std::nullopt;
    }
    if (is_in_call()) return std::nullopt;
    static std::atomic<bool> has_warned_of_queue = false;
    static std::atomic<bool> has_warned_of_race = false;
    std::optional<Dispatches> found = new_dispatches(queue);
    if (!found && is_programs_call(caller))
        warn_of_unseen_kernels(has_warned_of_queue,
                               "their queue was made as a library loaded, or not by hsa_queue_create.");
    if (found && found->has_missed_some)
        warn_of_unseen_kernels(has_warned_of_race, "the device took them before the host rang their doorbell.");
    return found;
}

template <Text Name>
void store(hsa_signal_t signal, hsa_signal_value_t value) {
    const hsa_queue_t* queue = queue_of_doorbell(signal);
    if (queue == nullptr) return release_signal(signal), call_library<Name>(signal, value);
    std::optional<Dispatches> found = before_doorbell(*queue, value, __builtin_return_address(0));
    if (!found || found->kernels.empty()) return call_library<Name>(signal, value);
    const uint32_t launch = next_launch();
    begin_call(Name.letters, Effect::none, hsa, launch);
    // First, since another thread may wait for them as soon as they run.
    const bool collects = add_kernels(std::move(*found), launch);
    call_library<Name>(signal, value);
    if (collects) collect_hsa_work();
    end_call();
}

struct CopyRequest {
    const void* to;
    const void* from;
    uint64_t bytes;
    std::array<hsa_agent_t, 2> agents;
    hsa_signal_t signal;
};

template <Text Name, class Signature>
struct HsaWrapping;

template <Text Name, class Result, class... Parameters>
struct HsaWrapping<Name, Result(Parameters...)> {
    static Result changing(Parameters... arguments) {
        release_signal(std::get<0>(std::tuple(arguments...)));
        return call_library<Name, Result>(arguments...);
    }

    static Result waiting(Parameters... arguments) {
        if (!is_used_directly || !is_programs_call(__builtin_return_address(0)))
            return call_library<Name, Result>(arguments...);
        begin_call(Name.letters, Effect::waits, hsa);
        const auto result = call_library<Name, Result>(arguments...);
        collect_hsa_work();
        end_call();
        return result;
    }

    template <auto Describe>
    static Result copying(Parameters... arguments) {
        const CopyRequest asked =
            is_programs_call(__builtin_return_address(0)) ? Describe(arguments...) : CopyRequest();
        const auto agent =
            std::ranges::find_if(asked.agents, [&](auto one) { return asked.bytes != 0 && device_number(one); });
        // An empty copy never completes its signal.
        if (agent == asked.agents.end()) return call_library<Name, Result>(arguments...);
        begin_to_use(*agent);
        if (!times_copies && HSA(amd_profiling_async_copy_enable)(true) == HSA_STATUS_SUCCESS) times_copies = true;
        const wire::DeviceWork work = {
            0, 0, asked.bytes, next_launch(), 0, *device_number(*agent), hsa, kind_of_copy(asked.to, asked.from)};
        begin_call(Name.letters, Effect::none, hsa, work.launch);
        Watch watched = watch(asked.signal);
        const auto result = call_library<Name, Result>(arguments...);
        if (result == HSA_STATUS_SUCCESS && add_copy(work, std::move(watched))) collect_hsa_work();
        end_call(asked.bytes, result != HSA_STATUS_SUCCESS);
        return result;
    }
};

constexpr auto copy_block = [](void* to, hsa_agent_t to_agent, const void* from, hsa_agent_t from_agent, size_t size,
                               uint32_t, const hsa_signal_t*, hsa_signal_t signal, auto... /*engine*/) {
    return CopyRequest{to, from, size, {to_agent, from_agent}, signal};
};
constexpr auto copy_rectangle = [](const hsa_pitched_ptr_t* to, const hsa_dim3_t*, const hsa_pitched_ptr_t* from,
                                   const hsa_dim3_t*, const hsa_dim3_t* range, hsa_agent_t agent,
                                   hsa_amd_copy_direction_t, uint32_t, const hsa_signal_t*, hsa_signal_t signal) {
    if (to == nullptr || from == nullptr || range == nullptr) return CopyRequest();
    return CopyRequest{to->base, from->base, uint64_t{range->x} * range->y * range->z, {agent, agent}, signal};
};

// The header may be older than these.
using CopyOnEngine = hsa_status_t(void*, hsa_agent_t, const void*, hsa_agent_t, size_t, uint32_t, const hsa_signal_t*,
                                  hsa_signal_t, int, bool);
using WaitForAll = decltype(hsa_amd_signal_wait_any);

#define FULCRUM_HSA_AS(name, signature, ...) redirection(#name, HsaWrapping<#name, signature>::__VA_ARGS__)
#define FULCRUM_HSA(name, ...) FULCRUM_HSA_AS(name, decltype(name), __VA_ARGS__)
#define FULCRUM_STORE(name) redirection(#name, store<#name>)
// In each memory order, by today's names and by those of HSA 1.0.
#define FULCRUM_CHANGE(name)                                                                \
    FULCRUM_HSA(name##_relaxed, changing), FULCRUM_HSA(name##_scacquire, changing),         \
        FULCRUM_HSA(name##_screlease, changing), FULCRUM_HSA(name##_scacq_screl, changing), \
        FULCRUM_HSA(name##_acquire, changing), FULCRUM_HSA(name##_release, changing),       \
        FULCRUM_HSA(name##_acq_rel, changing)

}  // namespace

void wrap_hsa(wire::Library library) {
    host->redirect(library, std::array{
                                redirection("hsa_queue_create", create_hsa_queue),
                                redirection("hsa_amd_profiling_set_profiler_enabled", time_queue),
                                redirection("hsa_amd_profiling_async_copy_enable", time_copies),
                                redirection("hsa_executable_symbol_get_info", symbol_info),
                                redirection("hsa_shut_down", shut_down),

                                FULCRUM_STORE(hsa_signal_store_relaxed),
                                FULCRUM_STORE(hsa_signal_store_screlease),
                                FULCRUM_STORE(hsa_signal_store_release),
                                FULCRUM_STORE(hsa_signal_silent_store_relaxed),
                                FULCRUM_STORE(hsa_signal_silent_store_screlease),
                                FULCRUM_CHANGE(hsa_signal_add),
                                FULCRUM_CHANGE(hsa_signal_exchange),
                                FULCRUM_CHANGE(hsa_signal_cas),
                                FULCRUM_HSA(hsa_signal_destroy, changing),

                                FULCRUM_HSA(hsa_signal_wait_relaxed, waiting),
                                FULCRUM_HSA(hsa_signal_wait_scacquire, waiting),
                                FULCRUM_HSA(hsa_signal_wait_acquire, waiting),
                                FULCRUM_HSA(hsa_signal_group_wait_any_relaxed, waiting),
                                FULCRUM_HSA(hsa_signal_group_wait_any_scacquire, waiting),
                                FULCRUM_HSA(hsa_amd_signal_wait_any, waiting),
                                FULCRUM_HSA_AS(hsa_amd_signal_wait_all, WaitForAll, waiting),

                                FULCRUM_HSA(hsa_amd_memory_async_copy, copying<copy_block>),
                                FULCRUM_HSA_AS(hsa_amd_memory_async_copy_on_engine, CopyOnEngine, copying<copy_block>),
                                FULCRUM_HSA(hsa_amd_memory_async_copy_rect, copying<copy_rectangle>),
                            });
}

}  // namespace fulcrum::plugins::devices
