// Has the interpreter tell of its calls while there is a trace: by a profile function in 3.11, and by sys.monitoring
// since.
//
// One build serves every version, so it uses the C interface by name, without its headers.
#include "plugins/python/steps.h"

namespace fulcrum::plugins::python {
namespace {

using wire::PythonStep;

void follow_recording();

// The GIL guards these.
uint64_t newest_thread = 0;
bool is_setting_profile = false;

void profile_new_threads();

// A generator's frame is entered again at each `next`. Only a first entry stands at a RESUME with no argument.
PythonStep::Kind kind_of_event(const Object* code, int offset, bool is_entry, bool has_result) {
    constexpr uint8_t yield_value = 86;
    constexpr uint8_t quick_resume = 150;
    constexpr uint8_t resume = 151;
    if (offset < 0) return is_entry ? PythonStep::call : PythonStep::end;
    const uint8_t* at = instruction_at(code, offset);
    if (!is_entry) return has_result && at[0] == yield_value ? PythonStep::suspension : PythonStep::end;
    return (at[0] == resume || at[0] == quick_resume) && at[1] == 0 ? PythonStep::call : PythonStep::resumption;
}

int on_profile_event(Object* /*own*/, Object* frame, int event, Object* argument) {
    enum { call = 0, ends = 3, native_call_ends = 6 };
    if (event == native_call_ends) {
        // A thread's state is made by a native call in its creator, which then still has the GIL.
        profile_new_threads();
        after_native_call();
    }
    if (event != call && event != ends) return 0;
    auto* code = call_library<"PyFrame_GetCode", Object*>(frame);
    const int offset = call_library<"PyFrame_GetLasti", int>(frame);
    if (!tell(code, kind_of_event(code, offset, event == call, argument != nullptr), offset)) follow_recording();
    call_library<"Py_DecRef">(code);
    return 0;
}

using Profile = decltype(&on_profile_event);

Profile profile_of(const char* thread) {
    constexpr size_t c_profilefunc = 64;
    return *reinterpret_cast<const Profile*>(thread + c_profilefunc);
}

// In the threads that are newer than `oldest`, which come first. A function of the program's own stays.
void replace_profile(Profile old, Profile fresh, uint64_t oldest) {
    auto* thread =
        call_library<"PyInterpreterState_ThreadHead", char*>(call_library<"PyInterpreterState_Main", void*>());
    for (; thread != nullptr; thread = call_library<"PyThreadState_Next", char*>(thread)) {
        const auto id = call_library<"PyThreadState_GetID", uint64_t>(thread);
        if (id <= oldest) break;
        newest_thread = std::max(newest_thread, id);
        if (profile_of(thread) != old) {
            if (fresh != nullptr) host->warn("has a profile function of its own in a thread, which is not traced.");
            continue;
        }
        is_setting_profile = true;
        if (call_library<"_PyEval_SetProfile", int>(thread, fresh, static_cast<Object*>(nullptr)) != 0)
            call_library<"PyErr_Clear">();
        is_setting_profile = false;
    }
}

void profile_new_threads() { replace_profile(nullptr, on_profile_event, newest_thread); }

// One that the documentation gives to no kind of tool.
constexpr int tool = 4;
Object* monitoring = nullptr;
long usual_events = 0;
std::atomic<long> call_event = 0;

template <class... Arguments>
bool call_monitoring(const char* method, const char* format, Arguments... arguments) {
    using Call = Object* (*)(Object*, const char*, const char*, ...);
    Object* result =
        reinterpret_cast<Call>(symbol<"PyObject_CallMethod">.address)(monitoring, method, format, tool, arguments...);
    call_library<"Py_DecRef">(result);
    if (result == nullptr) call_library<"PyErr_Clear">();
    return result != nullptr;
}

// They make every call dearer, so they are asked for only in a program that switches stacks.
void monitor_native_returns() {
    if (const long wanted = call_event.exchange(0)) call_monitoring("set_events", "il", usual_events | wanted);
}

// None is never freed in these versions, and needs no reference.
template <PythonStep::Kind Kind>
Object* on_monitored_event(Object* /*own*/, Object* const* arguments, ssize_t count) {
    const long offset =
        Kind == PythonStep::suspension && count > 1 ? call_library<"PyLong_AsLong", long>(arguments[1]) : -1;
    if (count > 0 && !tell(arguments[0], Kind, offset)) {
        follow_recording();
    } else if (switches_stacks() && call_event.load(std::memory_order_relaxed) != 0) {
        monitor_native_returns();
    }
    return static_cast<Object*>(symbol<"_Py_NoneStruct">.address);
}

Object* on_native_return(Object* /*own*/, Object* const* /*arguments*/, ssize_t /*count*/) {
    after_native_call();
    return static_cast<Object*>(symbol<"_Py_NoneStruct">.address);
}

std::array<Method, 7> methods = {{{"PY_START", on_monitored_event<PythonStep::call>},
                                  {"PY_RESUME", on_monitored_event<PythonStep::resumption>},
                                  {"PY_THROW", on_monitored_event<PythonStep::resumption>},
                                  {"PY_RETURN", on_monitored_event<PythonStep::end>},
                                  {"PY_YIELD", on_monitored_event<PythonStep::suspension>},
                                  {"PY_UNWIND", on_monitored_event<PythonStep::end>},
                                  {"C_RETURN", on_native_return}}};
// They are never freed, since one may be running when it is taken out.
std::array<Object*, methods.size()> callbacks = {};

long number_of_event(const char* name) {
    auto* events = call_library<"PyObject_GetAttrString", Object*>(monitoring, "events");
    auto* event = events != nullptr ? call_library<"PyObject_GetAttrString", Object*>(events, name) : nullptr;
    const long number = event != nullptr ? call_library<"PyLong_AsLong", long>(event) : 0;
    for (Object* one : {event, events}) call_library<"Py_DecRef">(one);
    if (number <= 0) call_library<"PyErr_Clear">();
    return number;
}

bool start_monitoring() {
    if (monitoring == nullptr) {
        monitoring = call_library<"PySys_GetObject", Object*>("monitoring");
        call_library<"Py_IncRef">(monitoring);
    }
    if (monitoring == nullptr || !call_monitoring("use_tool_id", "is", "fulcrum")) return false;
    for (size_t i = 0; i < methods.size(); ++i) {
        const long event = number_of_event(methods[i].name);
        if (callbacks[i] == nullptr)
            callbacks[i] = call_library<"PyCFunction_NewEx", Object*>(&methods[i], nullptr, nullptr);
        if (!call_monitoring("register_callback", "ilO", event, callbacks[i])) return false;
        if (methods[i].function != on_native_return) usual_events |= event;
    }
    // C_RETURN comes with CALL.
    call_event = number_of_event("CALL");
    return call_monitoring("set_events", "il", usual_events);
}

// The next tool with this id must not inherit the callbacks.
void stop_monitoring() {
    call_event = 0;
    call_monitoring("set_events", "ii", 0);
    for (const Method& method : methods)
        call_monitoring("register_callback", "ilO", number_of_event(method.name), symbol<"_Py_NoneStruct">.address);
    call_monitoring("free_tool_id", "i");
}

// Only a thread that runs Python can change the hooks, so the first event after a recording takes them out.
void follow_recording() {
    static std::atomic<bool> is_on = false;
    static std::atomic<bool> is_changing = false;
    for (bool has_worked = true; has_worked && is_on != host->is_recording() && !is_changing.exchange(true);) {
        if (host->python->layout.minor_version == 11) {
            is_on ? replace_profile(on_profile_event, nullptr, 0) : replace_profile(nullptr, on_profile_event, 0);
        } else if (is_on) {
            stop_monitoring();
        } else if (!(has_worked = start_monitoring())) {
            host->warn("would not let sys.monitoring be used, so its Python calls are not traced.");
        }
        is_on = !is_on && has_worked;
        is_changing = false;
    }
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
    if (event == "sys.setprofile" && !is_setting_profile)
        host->warn(
            "set a profile function of its own, which ends the tracing of Python calls in that thread. Python 3.12 has "
            "room for both.");
    if (call_library<"Py_IsInitialized", int>() == 0 || std::exchange(has_started, true)) return 0;
    if (host->python->layout.minor_version != 11) remove_hook();
    follow_recording();
    return 0;
}

void start_in_running_interpreter() {
    if (call_library<"Py_IsInitialized", int>() == 0) return;
    const int state = call_library<"PyGILState_Ensure", int>();
    follow_recording();
    call_library<"PyGILState_Release">(state);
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
    begin_anew(host->run_in_own_thread != nullptr);
    if (host->run_in_own_thread != nullptr) return host->run_in_own_thread(start_in_running_interpreter);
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
