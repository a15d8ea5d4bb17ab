// Tells a trace of Python's calls: by a profile function in 3.11, and by sys.monitoring since.
//
// One build serves every version, so it uses the C interface by name, without its headers.
#include "unwind/python.h"

#include <mutex>
#include <unordered_map>

#include "plugins/plugin.h"

namespace fulcrum::plugins::python {
namespace {

using wire::PythonStep;

struct Object;

using unwind::OwnMemory;

// The GIL guards these, or where there is none the mutex.
Mutex numbers_mutex;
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

uint32_t number_of(uint64_t code) {
    OwnMemory memory;
    std::unique_lock lock(numbers_mutex, std::defer_lock);
    if (host->python->layout.is_free_threaded()) lock.lock();
    if (std::exchange(numbered_in, *host->process_key) != *host->process_key) code_numbers.clear();
    const auto [entry, added] = code_numbers.try_emplace(identity_of(*host->python, memory, code), code_numbers.size());
    if (added) name_code(code, entry->second);
    return entry->second;
}

// As of the thread's last event.
struct FrameStack {
    uint64_t innermost;
    uint64_t outermost;
    uint32_t process_key;
};
thread_local FrameStack frame_stack = {};

uint32_t activation_of(uint64_t frame) { return static_cast<uint32_t>(frame >> 3 ^ frame >> 35); }

uint64_t running_frame() {
    OwnMemory memory;
    return innermost_frame(*host->python, memory, call_library<"PyThreadState_Get", uint64_t>());
}

void monitor_native_returns();

// Nothing tells of a switch between greenlets, but the frames are then not those of the last event.
void follow_stack(uint64_t expected, uint64_t frame) {
    if (frame_stack.process_key != *host->process_key) frame_stack = {0, 0, *host->process_key};
    if (expected == frame_stack.innermost && expected != 0) return;
    OwnMemory memory;
    for (uint64_t caller = frame; caller != 0; caller = calling_frame(*host->python, memory, caller)) frame = caller;
    if (std::exchange(frame_stack.outermost, frame) == frame) return;
    emit(PythonStep{0, PythonStep::switch_over, activation_of(frame)});
    if (frame_stack.innermost != 0) monitor_native_returns();
}

void after_native_call() {
    const uint64_t frame = running_frame();
    follow_stack(frame, frame);
    frame_stack.innermost = frame;
}

void tell(Object* code, PythonStep::Kind kind) {
    OwnMemory memory;
    const uint64_t frame = running_frame();
    const uint64_t caller = calling_frame(*host->python, memory, frame);
    const bool enters = kind == PythonStep::call || kind == PythonStep::resumption;
    follow_stack(enters ? caller : frame, frame);
    frame_stack.innermost = enters ? frame : caller;
    emit(PythonStep{number_of(reinterpret_cast<uint64_t>(code)), kind, activation_of(frame)});
}

void profile_new_threads();

// A generator's frame is entered again at each `next`. Only a first entry stands at a RESUME with no argument.
PythonStep::Kind kind_of_event(Object* frame, const Object* code, bool is_entry, bool has_result) {
    constexpr uint8_t yield_value = 86;
    constexpr uint8_t quick_resume = 150;
    constexpr uint8_t resume = 151;
    const int offset = call_library<"PyFrame_GetLasti", int>(frame);
    if (offset < 0) return is_entry ? PythonStep::call : PythonStep::end;
    const auto* at = reinterpret_cast<const uint8_t*>(code) + host->python->layout.code_instructions + offset;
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
    tell(code, kind_of_event(frame, code, event == call, argument != nullptr));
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

Object* on_native_return(Object* /*own*/, Object* const* /*arguments*/, ssize_t /*count*/) {
    after_native_call();
    return static_cast<Object*>(symbol<"_Py_NoneStruct">.address);
}

// One that the documentation gives to no kind of tool.
constexpr int tool = 4;
Object* monitoring = nullptr;
long usual_events = 0;
long call_event = 0;

template <class... Arguments>
bool call_monitoring(const char* method, const char* format, Arguments... arguments) {
    using Call = Object* (*)(Object*, const char*, const char*, ...);
    return reinterpret_cast<Call>(symbol<"PyObject_CallMethod">.address)(monitoring, method, format, tool,
                                                                         arguments...) != nullptr;
}

// They make every call dearer, so they are asked for only in a program that switches stacks.
void monitor_native_returns() {
    const long wanted = __atomic_exchange_n(&call_event, 0, __ATOMIC_RELAXED);
    if (wanted != 0 && !call_monitoring("set_events", "il", usual_events | wanted)) call_library<"PyErr_Clear">();
}

bool start_monitoring() {
    static std::array<Method, 7> methods = {{{"PY_START", on_monitored_event<PythonStep::call>},
                                             {"PY_RESUME", on_monitored_event<PythonStep::resumption>},
                                             {"PY_THROW", on_monitored_event<PythonStep::resumption>},
                                             {"PY_RETURN", on_monitored_event<PythonStep::end>},
                                             {"PY_YIELD", on_monitored_event<PythonStep::suspension>},
                                             {"PY_UNWIND", on_monitored_event<PythonStep::end>},
                                             {"C_RETURN", on_native_return}}};
    monitoring = call_library<"PySys_GetObject", Object*>("monitoring");
    if (monitoring == nullptr || !call_monitoring("use_tool_id", "is", "fulcrum")) return false;
    call_library<"Py_IncRef">(monitoring);
    auto* events = call_library<"PyObject_GetAttrString", Object*>(monitoring, "events");
    for (Method& method : methods) {
        auto* event = call_library<"PyObject_GetAttrString", Object*>(events, method.name);
        auto* callback = call_library<"PyCFunction_NewEx", Object*>(&method, nullptr, nullptr);
        if (event == nullptr || !call_monitoring("register_callback", "iON", event, callback)) return false;
        if (method.function != on_native_return) usual_events |= call_library<"PyLong_AsLong", long>(event);
    }
    // C_RETURN comes with CALL.
    call_event = call_library<"PyLong_AsLong", long>(call_library<"PyObject_GetAttrString", Object*>(events, "CALL"));
    return call_monitoring("set_events", "il", usual_events);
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
