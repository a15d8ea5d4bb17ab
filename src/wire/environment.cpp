#include "wire/environment.h"

#include <elf.h>

#include <cstring>
#include <initializer_list>

namespace fulcrum::wire {
namespace {

const char* value_if_named(const char* entry, const char* name) {
    while (*name != '\0' && *entry == *name) {
        ++entry;
        ++name;
    }
    return *name == '\0' && *entry == '=' ? entry + 1 : nullptr;
}

size_t count(char* const* environment) {
    size_t entries = 0;
    while (environment != nullptr && environment[entries] != nullptr) ++entries;
    return entries;
}

// Writes the parts as one string at `space`, which it advances.
char* join(char*& space, std::initializer_list<const char*> parts) {
    char* start = space;
    for (const char* part : parts) {
        while (*part != '\0') *space++ = *part++;
    }
    *space++ = '\0';
    return start;
}

// The name of `entry` if it is one of the lists to which an item is prepended.
const char* list_name(const char* entry) {
    if (value_if_named(entry, preload_variable) != nullptr) return preload_variable;
    return value_if_named(entry, asan_variable) != nullptr ? asan_variable : nullptr;
}

}  // namespace

const char* find_variable(char* const* environment, const char* name) {
    for (; environment != nullptr && *environment != nullptr; ++environment) {
        if (const char* value = value_if_named(*environment, name)) return value;
    }
    return nullptr;
}

size_t injected_size(char* const* environment, const Injection& injection) {
    const size_t per_entry = std::strlen(injection.runtime_path) + std::strlen(injection.ticket) + 64;
    size_t size = (count(environment) + 5) * sizeof(char*) + 3 * per_entry;
    for (; environment != nullptr && *environment != nullptr; ++environment) {
        if (list_name(*environment) != nullptr) size += std::strlen(*environment) + per_entry;
    }
    return size;
}

char** inject(char* const* environment, const Injection& injection, void* space) {
    const size_t entries = count(environment);
    auto** result = static_cast<char**>(space);
    char** next = result;
    auto* text = reinterpret_cast<char*>(result + entries + 5);
    const auto item_for = [&](const char* name) {
        return name == preload_variable ? injection.runtime_path : asan_setting;
    };
    for (size_t i = 0; i < entries; ++i) {
        if (value_if_named(environment[i], session_variable) != nullptr) continue;
        const char* name = list_name(environment[i]);
        *next++ = name == nullptr ? environment[i]
                                  : join(text, {name, "=", item_for(name), ":", value_if_named(environment[i], name)});
    }
    char** const kept_end = next;
    for (const char* name : {preload_variable, asan_variable}) {
        if (find_variable(environment, name) == nullptr) *next++ = join(text, {name, "=", item_for(name)});
    }
    *next++ = join(text, {session_variable, "=", injection.ticket});
    // `withdraw` needs an even number of entries to take out.
    if ((next - kept_end) % 2 != 0) {
        *next = next[-1];
        ++next;
    }
    *next = nullptr;
    return result;
}

size_t withdrawn_size(char* const* environment) {
    size_t size = 1;
    for (; *environment != nullptr; ++environment) {
        if (list_name(*environment) != nullptr) size += std::strlen(*environment) + 1;
    }
    return size;
}

void withdraw(char** environment, char* space) {
    char** kept = environment;
    for (; *environment != nullptr; ++environment) {
        if (value_if_named(*environment, session_variable) != nullptr) continue;
        const char* name = list_name(*environment);
        if (name == nullptr) {
            *kept++ = *environment;
            continue;
        }
        const char* rest = *environment;
        while (*rest != '\0' && *rest != ':') ++rest;
        if (*rest == ':') *kept++ = join(space, {name, "=", rest + 1});
    }
    // Some code finds the auxiliary vector by walking past the end, so the gap is filled with entries to ignore.
    for (*kept++ = nullptr; environment - kept >= 1; kept += 2) {
        kept[0] = reinterpret_cast<char*>(AT_IGNORE);
        kept[1] = nullptr;
    }
}

}  // namespace fulcrum::wire
