// The functions that Kokkos looks up in a tool, as Kokkos_Profiling_C_Interface.h types them.
#include <mutex>
#include <string>

#include "plugins/plugin.h"

namespace fulcrum::plugins::kokkos {

struct Space {
    std::array<char, 64> name;
};

struct Settings {
    bool requires_global_fencing;
};

namespace {

using wire::KokkosKind;

struct Use {
    KokkosKind kind;
    std::string label;
    std::string space = {};
    uint64_t bytes = 0;
    uint64_t began = 0;
};

constinit thread_local std::vector<Use>* open_uses = nullptr;
constinit Mutex sections_mutex;
auto& sections = *new std::vector<Use>;

void tell(const Use& use) {
    if (!host->traces) return;
    const auto label = bytes_of_text(use.label);
    emit(wire::KokkosUse{use.began != 0 ? wire::read_ticks() - use.began : 0, use.bytes,
                         static_cast<uint16_t>(label.size()), use.kind},
         label, bytes_of_text(use.space));
}

void begin(Use use, const char* region) {
    begin_region(wire::Category::kokkos, region, nullptr);
    if (!host->traces) return;
    if (open_uses == nullptr) open_uses = new std::vector<Use>;
    open_uses->emplace_back(std::move(use)).began = wire::read_ticks();
}

void end() {
    if (open_uses != nullptr) {
        tell(open_uses->back());
        open_uses->pop_back();
        if (open_uses->empty()) delete std::exchange(open_uses, nullptr);
    }
    host->end_region();
}

// Sections need not nest, which the regions of a trace must.
void switch_section(uint32_t number, bool starts) {
    const std::lock_guard lock(sections_mutex);
    if (number >= sections.size()) return;
    Use& section = sections[number];
    if (!host->traces) return note(starts ? wire::NoteKind::push : wire::NoteKind::pop, section.label.c_str());
    if (!starts && section.began != 0) tell(section);
    section.began = starts ? wire::read_ticks() : 0;
}

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    start(own_host, library);
}

// Kokkos would otherwise add a fence around every kernel, and so change the program.
FULCRUM_PLUGIN_EXPORT void kokkosp_request_tool_settings(uint32_t /*count*/, Settings* settings) {
    settings->requires_global_fencing = false;
}

FULCRUM_PLUGIN_EXPORT void kokkosp_begin_parallel_for(const char* name, uint32_t /*device*/, uint64_t* /*id*/) {
    begin({KokkosKind::parallel_for, name}, name);
}

FULCRUM_PLUGIN_EXPORT void kokkosp_end_parallel_for(uint64_t /*id*/) { end(); }

FULCRUM_PLUGIN_EXPORT void kokkosp_begin_parallel_reduce(const char* name, uint32_t /*device*/, uint64_t* /*id*/) {
    begin({KokkosKind::parallel_reduce, name}, name);
}

FULCRUM_PLUGIN_EXPORT void kokkosp_end_parallel_reduce(uint64_t /*id*/) { end(); }

FULCRUM_PLUGIN_EXPORT void kokkosp_begin_parallel_scan(const char* name, uint32_t /*device*/, uint64_t* /*id*/) {
    begin({KokkosKind::parallel_scan, name}, name);
}

FULCRUM_PLUGIN_EXPORT void kokkosp_end_parallel_scan(uint64_t /*id*/) { end(); }

FULCRUM_PLUGIN_EXPORT void kokkosp_begin_fence(const char* name, uint32_t /*device*/, uint64_t* /*id*/) {
    begin({KokkosKind::fence, name}, name);
}

FULCRUM_PLUGIN_EXPORT void kokkosp_end_fence(uint64_t /*id*/) { end(); }

FULCRUM_PLUGIN_EXPORT void kokkosp_begin_deep_copy(Space to_space, const char* to, const void* /*target*/,
                                                   Space from_space, const char* from, const void* /*source*/,
                                                   uint64_t bytes) {
    begin({KokkosKind::deep_copy, std::string(from) + " to " + to,
           std::string(from_space.name.data()) + " to " + to_space.name.data(), bytes},
          "Kokkos::deep_copy");
}

FULCRUM_PLUGIN_EXPORT void kokkosp_end_deep_copy() { end(); }

FULCRUM_PLUGIN_EXPORT void kokkosp_push_profile_region(const char* name) {
    begin_region(wire::Category::kokkos, name, nullptr);
}

FULCRUM_PLUGIN_EXPORT void kokkosp_pop_profile_region() { host->end_region(); }

FULCRUM_PLUGIN_EXPORT void kokkosp_profile_event(const char* name) { note(wire::NoteKind::mark, name); }

FULCRUM_PLUGIN_EXPORT void kokkosp_create_profile_section(const char* name, uint32_t* number) {
    const std::lock_guard lock(sections_mutex);
    *number = std::ranges::find(sections, name, &Use::label) - sections.begin();
    if (*number == sections.size()) sections.push_back({KokkosKind::section, name});
}

FULCRUM_PLUGIN_EXPORT void kokkosp_start_profile_section(uint32_t number) { switch_section(number, true); }

FULCRUM_PLUGIN_EXPORT void kokkosp_stop_profile_section(uint32_t number) { switch_section(number, false); }

FULCRUM_PLUGIN_EXPORT void kokkosp_allocate_data(Space space, const char* label, const void* /*data*/, uint64_t bytes) {
    tell({KokkosKind::allocation, label, space.name.data(), bytes});
}

FULCRUM_PLUGIN_EXPORT void kokkosp_deallocate_data(Space space, const char* label, const void* /*data*/,
                                                   uint64_t bytes) {
    tell({KokkosKind::release, label, space.name.data(), bytes});
}

}  // namespace fulcrum::plugins::kokkos
