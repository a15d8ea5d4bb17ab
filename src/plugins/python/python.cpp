// Tells a trace of Python's calls: by a profile function in 3.11, and by sys.monitoring since.
//
// One build serves every version, so it uses the C interface by name, without its headers.
#include "unwind/python.h"

#include <unordered_map>

#include "plugins/plugin.h"

namespace fulcrum::plugins::python {
namespace {

using wire::PythonStep;

struct Object;

// The interpreter only gives it objects that are alive.
class OwnMemory final : public unwind::Space {
public:
    OwnMemory() { window_ = {reinterpret_cast<const uint8_t*>(page_size), UINT64_MAX / 2, page_size}; }

private:
    unwind::Code locate(uint64_t /*address*/) override { return {}; }
    std::optional<unwind::FrameEntry> find_entry(const unwind::Code& /*code*/, uint64_t /*address*/) override {
        return std::nullopt;
    }
    bool read_elsewhere(uint64_t /*address*/, uint64_t& /*value*/) override { return false; }
};

// The GIL guards these.
auto& code_numbers = *new std::unordered_map<uint64_t, uint32_t>;
uint32_t numbered_in = 0;
uint64_t newest_thread = 0;
bool is_profiling_thread = false;

[[gnu::noinline]] void name_code(uint64_t code, uint32_t number) {
    OwnMemory memory;
    unwind::PythonCode text;
    if (read_code(*host->python, memory, code, false, text))
        emit(wire::PythonNamed{number}, bytes_of(text).first(text.size()));
}

void tell(Object* object, PythonStep::Kind kind) {
    OwnMemory memory;
    const auto code = reinterpret_cast<uint64_t>(object);
    if (std::exchange(numbered_in, *host->process_key) != *host->process_key) code_numbers.clear();
    const auto [entry, added] = code_numbers.try_emplace(identity_of(*host->python, memory, code), code_numbers.size());
    if (added) name_code(code, entry->second);
    emit(PythonStep{entry->second, kind});
}

void profile_new_threads();

// A generator's frame is entered again at each `next`. Only a first entry stands at a RESUME with no argument.
bool is_first_entry(Object* frame, const Object* code) {
    constexpr uint8_t quick_resume = 150;
    constexpr uint8_t resume = 151;
    const int offset = call_library<"PyFrame_GetLasti", int>(frame);
    const auto* at = reinterpret_cast<const uint8_t*>(code) + host->python->layout.code_instructions + offset;
    return offset < 0 || ((at[0] == resume || at[0] == quick_resume) && at[1] == 0);
}

int on_profile_event(Object* /*own*/, Object* frame, int event, Object* /*argument*/) {
    enum { call = 0, ends = 3, native_call_ends = 6 };
    // A thread's state is made by a native call in its creator, which then still has the GIL.
    if (event == native_call_ends) profile_new_threads();
    if (event != call && event != ends) return 0;
    auto* code = call_library<"PyFrame_GetCode", Object*>(frame);
    tell(code, event == ends                 ? PythonStep::end
               : is_first_entry(frame, code) ? PythonStep::call
                                             : PythonStep::resumption);
    call_library<"Py_DecRef">(code);
    return 0;
}

// The newest come first.
void profile_new_threads() {
    const uint64_t known = newest_thread;
    void* thread =
        call_library<"PyInterpreterState_ThreadHead", void*>(call_library<"PyInterpreterState_Main", void*>());
    for (; thread != nullptr; thread = call_library<"PyThreadState_Next", void*>(thread)) {
        const auto id = call_library<"PyThreadState_GetID", uint64_t>(thread);
        if (id <= known) break;
        newest_thread = std::max(newest_thread, id);
        is_profiling_thread = true;
        if (call_library<"_PyEval_SetProfile", int>(thread, on_profile_event, static_cast<Object*>(nullptr)) != 0)
            call_library<"PyErr_Clear">();
        is_profiling_thread = false;
    }
}

// PyMethodDef, for a function that takes an array of arguments.
struct Method {
    const char* name;
    Object* (*function)(Object*, Object* const*, ssize_t);
    int flags = 0x80;
    const char* documentation = nullptr;
};

// None is never freed in these versions, and needs no reference.
template <PythonStep::Kind Kind>
Object* on_monitored_event(Object* /*own*/, Object* const* arguments, ssize_t count) {
    if (count > 0) tell(arguments[0], Kind);
    return static_cast<Object*>(symbol<"_Py_NoneStruct">.address);
}

bool start_monitoring() {
    // One that the documentation gives to no kind of tool.
    constexpr int tool = 4;
    static std::array<Method, 6> methods = {{{"PY_START", on_monitored_event<PythonStep::call>},
                                             {"PY_RESUME", on_monitored_event<PythonStep::resumption>},
                                             {"PY_THROW", on_monitored_event<PythonStep::resumption>},
                                             {"PY_RETURN", on_monitored_event<PythonStep::end>},
                                             {"PY_YIELD", on_monitored_event<PythonStep::end>},
                                             {"PY_UNWIND", on_monitored_event<PythonStep::end>}}};
    auto* monitoring = call_library<"PySys_GetObject", Object*>("monitoring");
    const auto call =
        reinterpret_cast<Object* (*)(Object*, const char*, const char*, ...)>(symbol<"PyObject_CallMethod">.address);
    if (monitoring == nullptr || call(monitoring, "use_tool_id", "is", tool, "fulcrum") == nullptr) return false;
    auto* events = call_library<"PyObject_GetAttrString", Object*>(monitoring, "events");
    long wanted = 0;
    for (Method& method : methods) {
        auto* event = call_library<"PyObject_GetAttrString", Object*>(events, method.name);
        auto* callback = call_library<"PyCFunction_NewEx", Object*>(&method, nullptr, nullptr);
        if (event == nullptr || call(monitoring, "register_callback", "iON", tool, event, callback) == nullptr)
            return false;
        wanted |= call_library<"PyLong_AsLong", long>(event);
    }
    return call(monitoring, "set_events", "il", tool, wanted) != nullptr;
}

// An audit hook is the one thing that can be added before the interpreter starts. The interpreter would free its entry
// with whatever allocator it has by then, so it is given this one, which is taken out of its list again.
std::array<void*, 8> hook_entry = {};

void remove_hook() {
    const std::span words(reinterpret_cast<void**>(host->python->runtime), host->python->runtime_size / sizeof(void*));
    if (const auto head = std::ranges::find(words, hook_entry.data()); head != words.end()) *head = hook_entry[0];
}

int on_audit_event(const char* name, Object* /*arguments*/, void* /*own*/) {
    static bool has_started = false;
    const std::string_view event = name;
    if (event == "cpython._PySys_ClearAuditHooks") {
        remove_hook();
        return 0;
    }
    if (event == "sys.setprofile" && !is_profiling_thread)
        host->warn(
            "set a profile function of its own, which ends the tracing of Python calls in that thread. Python 3.12 has "
            "room for both.");
    if (call_library<"Py_IsInitialized", int>() == 0 || std::exchange(has_started, true)) return 0;
    if (host->python->layout.minor_version == 11) {
        profile_new_threads();
        return 0;
    }
    remove_hook();
    if (start_monitoring()) return 0;
    call_library<"PyErr_Clear">();
    host->warn("would not let sys.monitoring be used, so its Python calls are not traced.");
    return 0;
}

// PyMemAllocatorEx.
struct Allocator {
    void* context;
    void* (*allocate)(void*, size_t);
    std::array<void*, 3> others;
};

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    constexpr int raw_domain = 0;
    start(own_host, library);
    if (call_library<"Py_IsInitialized", int>() != 0)
        return host->warn("started Python before it could be noticed, so its Python calls are not traced.");
    Allocator usual = {};
    call_library<"PyMem_GetAllocator">(raw_domain, &usual);
    Allocator own = {nullptr, [](void*, size_t) -> void* { return hook_entry.data(); }, usual.others};
    call_library<"PyMem_SetAllocator">(raw_domain, &own);
    call_library<"PySys_AddAuditHook">(on_audit_event, nullptr);
    call_library<"PyMem_SetAllocator">(raw_domain, &usual);
}

}  // namespace fulcrum::plugins::python
