// system and popen start their shell behind the exec wrappers' backs, with the environment as the program sees it.
// So the command becomes one that starts the same shell again with the runtime, and libc does all the rest as ever.
#include <unistd.h>

#include <cstdio>

#include "runtime/causal/delays.h"
#include "runtime/connection.h"
#include "runtime/explain/call_steps.h"
#include "runtime/memory.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

// The kernel's MAX_ARG_STRLEN.
size_t longest_argument() { return 32 * page_size(); }

class ShellText {
public:
    explicit ShellText(char* space) : space_(space) {}

    bool fits() const { return size_ < longest_argument(); }

    void add(const char* text) {
        for (; *text != '\0'; ++text) add(*text);
    }

    void add_quoted(const char* text) {
        add('\'');
        for (; *text != '\0'; ++text) *text == '\'' ? add("'\\''") : add(*text);
        add('\'');
    }

    void add_variable(const char* name, const char* value, const char* rest) {
        add(name);
        add('=');
        add_quoted(value);
        if (rest != nullptr) {
            add(':');
            add_quoted(rest);
        }
        add(' ');
    }

private:
    void add(char letter) {
        if (fits()) space_[size_++] = letter;
    }

    char* space_;
    size_t size_ = 0;
};

template <class Run>
auto run_with_runtime(const char* command, Run run) {
    const bool follow = command != nullptr && recording() && runtime_reachable();
    char* space = follow ? map_private(longest_argument()) : nullptr;
    if (space == nullptr) return run(command);
    ensure_collector_in_reach();
    ShellText text(space);
    const wire::Injection injection = process.injection();
    text.add_variable(wire::preload_variable, injection.runtime_path,
                      wire::find_variable(environ, wire::preload_variable));
    text.add_variable(wire::asan_variable, wire::asan_setting, wire::find_variable(environ, wire::asan_variable));
    text.add_variable(wire::session_variable, injection.ticket, nullptr);
    text.add("exec /bin/sh -c ");
    text.add_quoted(command);
    text.add(" sh");  // $0, which error messages show.
    const auto call = [&] { return run(text.fits() ? space : command); };
    const auto result = explains() ? explain_call(StepKind::shell, call, FULCRUM_SITE) : blocking(call);
    raw_syscall(SYS_munmap, space, longest_argument());
    return result;
}

}  // namespace

FULCRUM_WRAP(int, system, (const char* command)) {
    return run_with_runtime(command, [](const char* text) { return next_system(text); });
}

FULCRUM_WRAP(FILE*, popen, (const char* command, const char* mode)) {
    return run_with_runtime(command, [&](const char* text) { return next_popen(text, mode); });
}

}  // namespace fulcrum::runtime
