#include "runtime/trace/modules.h"

#include <bit>

#include "runtime/loaded_object.h"
#include "runtime/process.h"
#include "runtime/thread.h"
#include "runtime/trace/writer.h"

namespace fulcrum::runtime {
namespace {

// Planning a very large module takes seconds, and its debug file may have to be fetched.
constexpr Nanos patience_for_plan = 120 * second;
// For a running process the plans are made beforehand.
constexpr Nanos patience_while_gathered = second;

struct Module {
    const link_map* object;  // Null in a free place.
    ModuleExtent extent;
    bool present;
    Patches patches;
};

constinit std::array<Module, 4096> modules = {};
std::atomic<size_t> modules_used;
// A bit for each place that has had a plan. Most have none, and every walk of a stack searches the rest.
constinit std::array<std::atomic<uint64_t>, modules.size() / 64> planned = {};
std::atomic<uint64_t> generation;
std::atomic<uint32_t> throttled_so_far;
std::atomic<bool> all_are_removed;
// An answer that comes too late must not be taken for the next one.
bool gave_up = false;

// Held briefly, with signals blocked, while code is written to. The loader's own lock keeps its calls apart.
std::atomic<bool> writing_code;
// From the loader's notice until it is done, a module may vanish.
std::atomic<bool> loader_busy;

std::span<Module> known_modules() { return {modules.data(), modules_used.load()}; }

std::span<const uint32_t> throttled_ids() {
    const wire::TraceControl& control = process.control().trace;
    return {control.throttled.data(), std::min<size_t>(control.throttled_count, control.throttled.size())};
}

// A program that names _r_debug has a stale copy of it.
const r_debug_extended* loader_state() {
    for (const Elf64_Dyn* entry = _r_debug.r_map->l_ld; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr != 0)
            return reinterpret_cast<const r_debug_extended*>(entry->d_un.d_ptr);
    }
    return reinterpret_cast<const r_debug_extended*>(&_r_debug);
}

template <class Visit>
void for_each_namespace(Visit visit) {
    for (const r_debug_extended* space = loader_state(); space != nullptr;
         space = space->base.r_version >= 2 ? space->r_next : nullptr)
        visit(space->base);
}

ModuleExtent extent_of(const link_map& object) {
    const auto dynamic = reinterpret_cast<uint64_t>(object.l_ld);
    ModuleExtent extent = {object.l_addr, dynamic, dynamic + 1};
    for (const Elf64_Phdr& segment : LoadedObject(object, object.l_addr).segments()) {
        if (segment.p_type != PT_LOAD) continue;
        extent.start = std::min(extent.start, object.l_addr + segment.p_vaddr);
        extent.end = std::max(extent.end, object.l_addr + segment.p_vaddr + segment.p_memsz);
    }
    return extent;
}

// A trace needs it in order with the calls, so there it goes into the trace ring.
bool announce(const Module& module, bool wants_plan) {
    const LoadedObject object(*module.object, module.extent.bias);
    if (!object.is_program() && process.points != nullptr && process.points->probes.wanted_in != wire::ProbeTable::all)
        return false;
    wire::ModuleNotice notice = object.notice(module.extent.bias, module.extent.start, module.extent.end);
    notice.wants_plan = wants_plan;
    const std::span path(object.path(), std::min<size_t>(std::strlen(object.path()), PATH_MAX));
    if (process.trace != nullptr) return emit(wire::ModuleLoaded{notice}, 0, std::as_bytes(path));
    return this_thread.block != nullptr && this_thread.block->ring->write(notice, path.data(), path.size());
}

void patch(Module& module) {
    if (this_thread.block == nullptr) return;
    wire::Ring& ring = *this_thread.block->ring;
    const wire::PlanAnswer& answer = ring.answer();
    const uint32_t answers = answer.given;
    if (!announce(module, !gave_up) || gave_up) return;
    gave_up =
        !wait_for_collector(answer.given, answers, process.is_gathered ? patience_while_gathered : patience_for_plan);
    if (gave_up || answer.rings == 0) return;
    const size_t stride = process.control().ring_stride;
    const size_t size = answer.rings * stride;
    void* plan = wire::map_rings(process.session, stride, answer.first_ring, answer.rings);
    const size_t place = &module - modules.data();
    planned[place / 64] |= uint64_t{1} << place % 64;
    const auto problem = plan != nullptr
                             ? module.patches.apply(*static_cast<const wire::Plan*>(plan), size, module.extent)
                             : wire::ModuleProblem::no_room;
    if (problem && process.trace != nullptr) emit(wire::ModuleProblem{module.extent.start, *problem});
    if (problem && process.trace == nullptr) ring.write(wire::PlanFailed{*problem});
    module.patches.remove_probes(throttled_ids(), 0);
}

Module* find(const link_map* object) {
    const auto found = std::ranges::find(known_modules(), object, &Module::object);
    return found != known_modules().end() ? &*found : nullptr;
}

void add(const link_map& object) {
    const ModuleExtent extent = extent_of(object);
    // The loader stands in every namespace, but is mapped once.
    const auto same_place = [&](const Module& other) {
        return other.object != nullptr && other.extent.start == extent.start;
    };
    if (object.l_ld == nullptr || std::ranges::any_of(known_modules(), same_place)) return;
    Module* module = find(nullptr);
    if (module == nullptr && modules_used < modules.size()) module = &modules[modules_used++];
    if (module == nullptr)
        return static_cast<void>(emit(wire::ModuleProblem{0, wire::ModuleProblem::too_many_modules}));
    module->object = &object;
    module->extent = extent;
    patch(*module);
}

void forget_unloaded() {
    for (Module& module : known_modules()) module.present = false;
    for_each_namespace([](const r_debug& space) {
        for (const link_map* object = space.r_map; object != nullptr; object = object->l_next) {
            if (Module* module = find(object)) module->present = module->extent.bias == object->l_addr;
        }
    });
    for (Module& module : known_modules()) {
        if (module.object == nullptr || module.present) continue;
        module.object = nullptr;
        module.patches.release();
        ++generation;
        emit(wire::ModuleUnloaded{module.extent.start});
    }
}

}  // namespace

void loader_changed() {
    // Probes outlast the recording, so modules that go must still be noticed.
    const bool is_recording = recording();
    if (!is_recording && (modules_used == 0 || process.is_sandboxed)) return;
    const uint64_t began = wire::read_ticks();
    enabled_thread();
    const InternalScope internal;
    loader_busy = true;
    while (writing_code) raw_syscall(SYS_sched_yield);
    bool settled = true;
    for_each_namespace([&](const r_debug& space) { settled = settled && space.r_state == r_debug::RT_CONSISTENT; });
    // At start-up the loader has mapped everything, but has not said so yet.
    if (!settled && modules_used != 0) return;
    forget_unloaded();
    for_each_namespace([=](const r_debug& space) {
        for (const link_map* object = space.r_map; is_recording && object != nullptr; object = object->l_next) {
            if (find(object) == nullptr) add(*object);
        }
    });
    loader_busy = false;
    emit_pause_since(began);
}

void forget_parent_patching() { writing_code = false; }

void announce_inherited_modules() {
    // If the loader was unloading, its list cannot be trusted.
    for (const Module& module : known_modules()) {
        if (module.object != nullptr && !loader_busy) announce(module, false);
    }
}

void remove_throttled_probes() {
    if (throttled_ids().size() == throttled_so_far || writing_code.exchange(true)) return;
    if (!loader_busy) {
        const std::span<const uint32_t> ids = throttled_ids();
        for (const Module& module : known_modules()) module.patches.remove_probes(ids, throttled_so_far);
        throttled_so_far = static_cast<uint32_t>(ids.size());
    }
    writing_code = false;
}

void remove_all_probes() {
    if (all_are_removed || process.is_sandboxed) return;
    const InternalScope internal;
    if (writing_code.exchange(true)) return;
    if (!loader_busy) {
        for (const Module& module : known_modules()) module.patches.remove_all_probes();
        all_are_removed = true;
    }
    writing_code = false;
}

bool undo_patches() {
    if (writing_code) return false;
    forget_unloaded();
    for (Module& module : known_modules()) module.patches.undo();
    return true;
}

void forget_modules() {
    for (Module& module : known_modules()) {
        if (module.patches.is_in_force()) continue;
        module.object = nullptr;
        module.patches.release();
    }
    while (modules_used != 0 && modules[modules_used - 1].object == nullptr) --modules_used;
    ++generation;
    throttled_so_far = 0;
    all_are_removed = loader_busy = gave_up = false;
}

uint64_t place_after_patching(uint64_t address) {
    for (const Module& module : known_modules()) address = module.patches.place_of(address);
    return address;
}

std::optional<PatchedCode> patched_code_at(uint64_t address) {
    for (size_t first = 0; first < modules_used; first += 64) {
        for (uint64_t bits = planned[first / 64]; bits != 0; bits &= bits - 1) {
            if (const auto code = modules[first + std::countr_zero(bits)].patches.code_at(address)) return code;
        }
    }
    return std::nullopt;
}

uint64_t module_generation() { return generation.load(std::memory_order_relaxed); }

}  // namespace fulcrum::runtime
