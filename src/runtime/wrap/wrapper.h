// Interposing on libc.
//
//   FULCRUM_WRAP(int, kill, (pid_t pid, int signal)) { return next_kill(pid, signal); }
//
// exports `kill`, and declares `next_kill`: the definition that the program would have reached without us.
#pragma once

#include <atomic>

#include "cpu/elf.h"

namespace fulcrum::runtime {

// On a processor that came later than a version, its functions have the first.
constexpr const char* version_here(const char* version) {
    const auto minor_of = [](const char* name) {
        int minor = 0;
        for (name += sizeof "GLIBC_2"; *name >= '0'; ++name) minor = minor * 10 + *name - '0';
        return minor;
    };
    return version != nullptr && minor_of(version) < minor_of(first_glibc) ? first_glibc : version;
}

struct alignas(32) NextSymbol {
    const char* name;
    // The version that is wanted, for the few functions of which libc keeps an incompatible old one, and for those
    // that libc_malloc_debug defines under no other.
    const char* version;
    std::atomic<void*> address;

    void* resolve();
    void* get() {
        void* known = address.load(std::memory_order_relaxed);
        return known != nullptr ? known : resolve();
    }
};

template <class Signature>
struct Next;

template <class Result, class... Parameters>
struct Next<Result(Parameters...)> {
    NextSymbol symbol;
    Result operator()(Parameters... arguments) {
        void* known = symbol.address.load(std::memory_order_relaxed);
        return known != nullptr ? reinterpret_cast<Result (*)(Parameters...)>(known)(arguments...)
                                : call_first(arguments...);
    }
    // Apart, so that a wrapper saves no register for it.
    [[gnu::noinline, gnu::cold]] Result call_first(Parameters... arguments) {
        return reinterpret_cast<Result (*)(Parameters...)>(symbol.resolve())(arguments...);
    }
};

// dlsym is wrapped too, and so cannot be found as the others are.
using LookUp = void* (*)(void*, const char*);
LookUp next_dlsym();

// What follows a wrapper whose function an older libc lacks.
long missing_function();

// At start-up, so that no wrapper calls the loader later from a signal handler or a vfork child.
void resolve_next_symbols();
// For an injected runtime, which the loader has put last.
void set_next_symbol(const char* name, void* address);

}  // namespace fulcrum::runtime

#define FULCRUM_NEXT(result, name, parameters, version)                                                            \
    [[gnu::section("fulcrum_next"), gnu::used]] static ::fulcrum::runtime::Next<result parameters> next_##name = { \
        {#name, ::fulcrum::runtime::version_here(version), nullptr}}

// The assembler name keeps the definition clear of libc's declaration and its attributes.
#define FULCRUM_EXPORT(result, name, parameters)                                                \
    extern "C" [[gnu::visibility("default")]] result fulcrum_wrap_##name parameters asm(#name); \
    result fulcrum_wrap_##name parameters

#define FULCRUM_WRAP_VERSION(result, name, version, parameters) \
    FULCRUM_NEXT(result, name, parameters, version);            \
    FULCRUM_EXPORT(result, name, parameters)

#define FULCRUM_WRAP(result, name, parameters) FULCRUM_WRAP_VERSION(result, name, nullptr, parameters)
