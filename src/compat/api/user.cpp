// The user library, built once for each FULCRUM_PREFIX. It only passes calls on to a table, which a profiler fills.
#include <array>
#include <atomic>
#include <bit>

#include "wire/plugins/user_api.h"

#define FULCRUM_JOIN(prefix, name) prefix##_##name
#define FULCRUM_NAME(prefix, name) FULCRUM_JOIN(prefix, name)
#define FULCRUM_API(Result, name) extern "C" [[gnu::visibility("default")]] Result FULCRUM_NAME(FULCRUM_PREFIX, name)

namespace {

using namespace fulcrum::wire::user_api;
using Entries = std::array<void*, sizeof(Callbacks) / sizeof(void*)>;

constinit Callbacks table = {};

template <class... Arguments>
int pass_on(int (*&entry)(Arguments...), Arguments... arguments) {
    const auto callback = std::atomic_ref(entry).load(std::memory_order_acquire);
    return callback == nullptr ? no_binding : callback(arguments...) == 0 ? success : internal;
}

int configure(int mode, Callbacks wanted, Callbacks* earlier) {
    if (mode < unite || mode > intersect) return invalid_category;
    if (earlier != nullptr) *earlier = table;
    const auto given = std::bit_cast<Entries>(wanted);
    auto entries = std::bit_cast<Entries>(table);
    for (size_t i = 0; i < entries.size(); ++i) {
        if (mode == replace || (mode == unite && given[i] != nullptr)) entries[i] = given[i];
        if (mode == intersect && given[i] != entries[i]) entries[i] = nullptr;
        __atomic_store_n(reinterpret_cast<void**>(&table) + i, entries[i], __ATOMIC_RELEASE);
    }
    return success;
}

}  // namespace

FULCRUM_API(int, user_start_trace)() { return pass_on(table.start_trace); }
FULCRUM_API(int, user_stop_trace)() { return pass_on(table.stop_trace); }
FULCRUM_API(int, user_start_thread_trace)() { return pass_on(table.start_thread_trace); }
FULCRUM_API(int, user_stop_thread_trace)() { return pass_on(table.stop_thread_trace); }
FULCRUM_API(int, user_push_region)(const char* name) { return pass_on(table.push_region, name); }
FULCRUM_API(int, user_pop_region)(const char* name) { return pass_on(table.pop_region, name); }
FULCRUM_API(int, user_progress)(const char* name) { return pass_on(table.progress, name); }

FULCRUM_API(int, user_push_annotated_region)(const char* name, Annotation* values, size_t count) {
    return pass_on(table.push_annotated_region, name, values, count);
}

FULCRUM_API(int, user_pop_annotated_region)(const char* name, Annotation* values, size_t count) {
    return pass_on(table.pop_annotated_region, name, values, count);
}

FULCRUM_API(int, user_annotated_progress)(const char* name, Annotation* values, size_t count) {
    return pass_on(table.annotated_progress, name, values, count);
}

FULCRUM_API(int, user_configure)(int mode, Callbacks wanted, Callbacks* earlier) {
    return configure(mode, wanted, earlier);
}

FULCRUM_API(int, user_get_callbacks)(Callbacks* current) {
    return current != nullptr ? configure(unite, {}, current) : bad_value;
}

FULCRUM_API(const char*, user_error_string)(int status) {
    constexpr std::array<const char*, 5> texts = {"success", "no profiler is attached", "a value is not allowed",
                                                  "there is no such mode", "the callback failed"};
    return status >= success && status <= internal ? texts[status] : "there is no such error";
}

// What later versions of rocprof-sys have in place of the above.
FULCRUM_API(int, causal_progress)(const char* name) { return pass_on(table.progress, name); }
FULCRUM_API(int, causal_begin)(const char* name) { return pass_on(table.push_region, name); }
FULCRUM_API(int, causal_end)(const char* name) { return pass_on(table.pop_region, name); }

FULCRUM_API(int, causal_annotated_progress)(const char* name, Annotation* values, size_t count) {
    return pass_on(table.annotated_progress, name, values, count);
}
