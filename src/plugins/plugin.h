// What every plugin starts from. Plugins may be called while the process exits, so nothing of theirs is ever destroyed.
#pragma once

#include <linux/futex.h>

#include <algorithm>
#include <atomic>
#include <string_view>
#include <utility>
#include <vector>

#include "cpu/ticks.h"
#include "wire/plugins/events.h"
#include "wire/plugins/host.h"
#include "wire/syscall.h"

#define FULCRUM_PLUGIN_EXPORT extern "C" [[gnu::visibility("default")]]

// The library's own function, as its header declares it.
#define FULCRUM_ORIGINAL(name) reinterpret_cast<decltype(&name)>(::fulcrum::plugins::symbol<#name>.address)

namespace fulcrum::plugins {

inline const wire::PluginHost* host = nullptr;

// The runtime would take a pthread mutex for one of the program's.
class Mutex {
public:
    void lock() {
        if (uint32_t seen = free; state_.compare_exchange_strong(seen, taken, std::memory_order_acquire)) return;
        while (state_.exchange(wanted, std::memory_order_acquire) != free)
            raw_syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, wanted, nullptr);
    }

    void unlock() {
        if (state_.exchange(free, std::memory_order_release) == wanted)
            raw_syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
    }

private:
    static constexpr uint32_t free = 0;
    static constexpr uint32_t taken = 1;
    static constexpr uint32_t wanted = 2;

    std::atomic<uint32_t> state_ = free;
};

template <class Event>
wire::PluginHost::Bytes bytes_of(const Event& event) {
    return std::as_bytes(std::span(&event, 1));
}

inline wire::PluginHost::Bytes bytes_of_text(std::string_view text) {
    return std::as_bytes(std::span(text.substr(0, wire::longest_text)));
}

template <class Event, class... Rest>
bool emit(const Event& event, Rest... rest) {
    return host->emit(Event::type, 0, {bytes_of(event), rest...});
}

inline void note(wire::NoteKind kind, const char* name) {
    if (host->note != nullptr) host->note(static_cast<int>(kind), name, nullptr);
}

// In a trace, as `note` would begin it, but with the category.
inline void push_region(wire::OperationKind kind, wire::Category category, const char* name, const void* code) {
    const auto text = bytes_of_text(name != nullptr ? name : "");
    emit(wire::Push{reinterpret_cast<uint64_t>(code), static_cast<uint16_t>(text.size()), kind, category}, text);
}

// Ended by `end_region` of the host.
inline void begin_region(wire::Category category, const char* name, const void* code) {
    host->traces ? push_region(wire::OperationKind::guarded_region, category, name, code)
                 : host->begin_region(name, code);
}

// For steps: the same number in another process stands for something else.
inline uint64_t own_object(uint64_t number) { return hash_bytes(&number, sizeof number, *host->process_key); }

inline void note_effect(wire::StepKind kind, uint64_t object) {
    if (host->explains) host->note_effect(kind, object);
}

inline void push_with_callers(wire::Push push, std::string_view name, uint64_t stack) {
    struct {
        wire::Push fixed;
        std::array<char, 96> name;
    } event;
    event.fixed = push;
    event.fixed.name_size = name.copy(event.name.data(), event.name.size());
    host->emit_with_callers(push.type, stack, bytes_of(event).first(sizeof push + event.fixed.name_size));
}

template <size_t Size>
struct Text {
    constexpr Text(const char (&text)[Size]) { std::copy_n(text, Size, letters); }
    char letters[Size] = {};
};

// Something that the library defines. To mention one is to have it looked up at the start.
struct Symbol {
    explicit Symbol(const char* own_name) : name(own_name), next(std::exchange(first, this)) {}

    static inline Symbol* first = nullptr;
    const char* name;
    Symbol* next;
    void* address = nullptr;
};

template <Text Name>
inline Symbol symbol(Name.letters);

inline void start(const wire::PluginHost* own_host, wire::Library library) {
    host = own_host;
    for (Symbol* one = Symbol::first; one != nullptr; one = one->next) one->address = host->find(library, one->name);
}

template <class Function>
wire::Redirection redirection(const char* name, Function* wrapper) {
    return {name, reinterpret_cast<void*>(wrapper)};
}

// For a library whose header the plugin does without.
template <Text Name, class Result = void, class... Arguments>
Result call_library(Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(symbol<Name>.address)(arguments...);
}

}  // namespace fulcrum::plugins
