// NVTX is all in its header, which hands a tool its table of functions to fill in. The numbers and the layout are those
// of nvtxTypes.h and nvToolsExt.h, which promise never to change them.
#include <atomic>
#include <codecvt>
#include <locale>
#include <mutex>
#include <set>

#include "plugins/devices/ranges.h"

namespace fulcrum::plugins::devices {
namespace {

struct Attributes {
    enum MessageType : int32_t { none, narrow, wide, registered };

    std::array<uint64_t, 4> looks;
    MessageType message_type;
    const void* message;
};

using Slot = void (**)();

struct Callbacks {
    size_t size;
    int (*table_of)(int module, Slot** slots, unsigned* count);
};

// As in nvtxExtTypes.h.
struct Extension {
    struct Segment {
        size_t id;
        size_t count;
        void** slots;
    };

    uint16_t version;
    uint16_t size;
    uint16_t module;
    uint16_t compatibility;
    size_t count;
    Segment* segments;
};

// What NVTX returns with no tool.
constexpr int depth_not_tracked = -2;

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

std::string text_of(const wchar_t* text) {
    return text != nullptr ? std::wstring_convert<std::codecvt_utf8<wchar_t>>("?").to_bytes(text) : "";
}

std::string text_of(const Attributes* attributes) {
    if (attributes == nullptr || attributes->message_type == Attributes::none) return "";
    return attributes->message_type == Attributes::wide ? text_of(static_cast<const wchar_t*>(attributes->message))
                                                        : text_of(static_cast<const char*>(attributes->message));
}

constinit std::atomic<uint64_t> last_range = 0;
constinit Mutex strings_mutex;
auto& registered_strings = *new std::set<std::string>;

// Domains are not told apart.
template <class Message, class... Domain>
struct Taking {
    static void mark(Domain... /*domain*/, Message message) { note(wire::NoteKind::mark, text_of(message).c_str()); }

    static int push(Domain... /*domain*/, Message message) {
        host->begin_region(text_of(message).c_str(), nullptr);
        return depth_not_tracked;
    }

    static int pop(Domain... /*domain*/) {
        host->end_region();
        return depth_not_tracked;
    }

    static uint64_t begin(Domain... /*domain*/, Message message) {
        const uint64_t number = ++last_range;
        start_range(number, text_of(message).c_str());
        return number;
    }

    static void end(Domain... /*domain*/, uint64_t number) { end_range(number); }

    // A string's handle is its text.
    static const char* keep(Domain... /*domain*/, Message message) {
        const std::lock_guard lock(strings_mutex);
        return registered_strings.insert(text_of(message)).first->c_str();
    }
};

// From number 1 on. Null leaves NVTX to do nothing.
template <class... Functions>
void fill(const Callbacks& callbacks, int module, Functions... functions) {
    Slot* slots = nullptr;
    unsigned count = 0;
    if (callbacks.table_of(module, &slots, &count) == 0) return;
    const std::array<void*, sizeof...(Functions)> all = {(void*)functions...};
    for (size_t i = 0; i < std::min<size_t>(all.size(), count); ++i) {
        if (all[i] != nullptr && slots[i + 1] != nullptr) *slots[i + 1] = reinterpret_cast<void (*)()>(all[i]);
    }
}

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    start(own_host, library);
}

FULCRUM_PLUGIN_EXPORT int InitializeInjectionNvtx2(const void* (*table_of)(uint32_t)) {
    using Full = Taking<const Attributes*>;
    using Narrow = Taking<const char*>;
    using Wide = Taking<const wchar_t*>;
    using InDomain = Taking<const Attributes*, void*>;
    constexpr int core = 1;
    constexpr int with_domains = 5;
    const auto* callbacks = static_cast<const Callbacks*>(table_of(1));
    if (callbacks == nullptr) return 0;
    fill(*callbacks, core, Full::mark, Narrow::mark, Wide::mark, Full::begin, Narrow::begin, Wide::begin, Full::end,
         Full::push, Narrow::push, Wide::push, Full::pop);
    fill(*callbacks, with_domains, InDomain::mark, InDomain::begin, InDomain::end, InDomain::push, InDomain::pop,
         nullptr, nullptr, nullptr, nullptr, Taking<const char*, void*>::keep, Taking<const wchar_t*, void*>::keep);
    return 1;
}

// NCCL begins a range in the usual way and ends it with a payload. Payloads are not read, so such a start has no name.
FULCRUM_PLUGIN_EXPORT int InitializeInjectionNvtxExtension(const Extension* extension) {
    constexpr uint16_t payloads = 2;
    constexpr size_t first_slot = 3;
    static constexpr const char* name = "[range with a payload]";
    using Plain = Taking<const char*>;
    const std::array functions = {reinterpret_cast<void*>(+[] { return Plain::push(name); }),
                                  reinterpret_cast<void*>(Plain::pop),
                                  reinterpret_cast<void*>(+[] { return Plain::begin(name); }),
                                  reinterpret_cast<void*>(Taking<const char*, void*>::end)};
    if (extension->module == payloads && extension->count != 0 &&
        extension->segments->count >= first_slot + functions.size())
        std::ranges::copy(functions, extension->segments->slots + first_slot);
    return 1;
}

}  // namespace fulcrum::plugins::devices
