#include "plugins/python/greenlets.h"

#include "plugins/python/steps.h"

namespace fulcrum::plugins::python {
namespace {

thread_local bool follows_greenlets = false;

Object* none() { return static_cast<Object*>(symbol<"_Py_NoneStruct">.address); }

// A new reference, or null. The module is the one in C, so no Python runs.
Object* call_greenlet(const char* function, Object* argument = nullptr) {
    auto* modules = call_library<"PySys_GetObject", Object*>("modules");
    auto* module =
        modules != nullptr ? call_library<"PyDict_GetItemString", Object*>(modules, "greenlet._greenlet") : nullptr;
    if (module == nullptr) return nullptr;
    using Call = Object* (*)(Object*, const char*, const char*, ...);
    Object* result = reinterpret_cast<Call>(symbol<"PyObject_CallMethod">.address)(
        module, function, argument != nullptr ? "(O)" : nullptr, argument);
    if (result == nullptr) call_library<"PyErr_Clear">();
    return result;
}

// False if greenlet is not loaded. A function of the program's own stays.
bool replace_tracer(Object* old, Object* fresh) {
    Object* present = call_greenlet("gettrace");
    if (present == old) call_library<"Py_DecRef">(call_greenlet("settrace", fresh));
    call_library<"Py_DecRef">(present);
    return present != nullptr;
}

Object* own_tracer();

Object* on_switch(Object* /*own*/, Object* const* /*arguments*/, ssize_t /*count*/) {
    if (host->is_recording()) {
        after_native_call();
    } else {
        follows_greenlets = false;
        replace_tracer(own_tracer(), none());
    }
    call_library<"Py_IncRef">(none());
    return none();
}

Object* own_tracer() {
    static Method method = {"fulcrum", on_switch};
    static auto* function = call_library<"PyCFunction_NewEx", Object*>(&method, nullptr, nullptr);
    return function;
}

}  // namespace

void follow_greenlets() {
    if (!follows_greenlets && own_tracer() != nullptr) follows_greenlets = replace_tracer(none(), own_tracer());
}

}  // namespace fulcrum::plugins::python
