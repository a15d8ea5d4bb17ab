#include "runtime/plugins/discovery.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/attach/gathering.h"
#include "runtime/jits.h"
#include "runtime/plugins/dynamic_tables.h"
#include "runtime/plugins/host.h"
#include "runtime/process.h"
#include "runtime/python_frames.h"
#include "runtime/trace/spans.h"
#include "runtime/wrap/wrapper.h"
#include "runtime/wrap_on_request/watch.h"

namespace fulcrum::runtime {
namespace {

struct Known {
    const char* mark;  // A function that only such a library defines.
    void (*meet)(wire::Library);
    bool has_copies = false;
    bool was_met = false;
};

// A plugin must see its library start.
bool wants_plugin_for(const char* subject) {
    if (process.is_injected)
        warn({"uses ", subject, ", which is seen only as ordinary code unless fulcrum launches the program."});
    return wants_plugins();
}

void meet_mpi(wire::Library library) {
    PluginPath path;
    if (!wants_plugin_for("MPI")) return;
    const auto tables = DynamicTables::at(library);
    std::string_view name = tables ? tables->path() : "";
    while (std::ranges::count(name, '/') != 0) name.remove_prefix(1);
    if (name.starts_with("libmpi_abi")) {
        start_plugin("mpi-abi", "MPI's standard ABI", library, path);
    } else if (find_symbol(library, "ompi_mpi_comm_world") != nullptr) {
        start_plugin("openmpi", "Open MPI", library, path);
    } else if (find_symbol(library, "MPIR_Dup_fn") != nullptr) {
        start_plugin("mpich", "MPICH", library, path);
    } else {
        warn(
            {"uses an MPI whose binary interface is not Open MPI's, MPICH's or the standard one, so its messages are "
             "not followed."});
    }
}

// LLVM's library has GCC's entry points too, and tells of them through OMPT.
void meet_openmp(wire::Library library) {
    PluginPath path;
    if (wants_plugin_for("OpenMP") && find_symbol(library, "__kmpc_fork_call") == nullptr)
        start_plugin("gomp", "GCC's OpenMP", library, path);
}

void meet_python(wire::Library library) {
    PluginPath path;
    if (process.control().python == wire::PythonView::off || !adopt_python(library)) return;
    if (watch_python_arenas != nullptr) watch_python_arenas(library);
    if (!traces()) return;
    if (process.is_gathered && mailbox.gathering.python_plugin != nullptr) {
        start_loaded_plugin(mailbox.gathering.python_plugin, library);
    } else if (wants_plugin_for("Python")) {
        start_plugin("python", "Python", library, path);
    }
}

void meet_plainly(const char* name, const char* subject, wire::Library library) {
    PluginPath path;
    if (wants_plugin_for(subject)) start_plugin(name, subject, library, path);
}

constinit std::array<Known, 12> known = {{
    {"PMPI_Init", meet_mpi},
    {"GOMP_parallel", meet_openmp, true},
    {python_mark, meet_python},
    {unwind::Hotspot::mark, adopt_hotspot},
    {"clEnqueueNDRangeKernel", [](wire::Library library) { meet_plainly("opencl", "OpenCL", library); }},
    {"cuptiGetResultString", [](wire::Library library) { meet_plainly("cuda", "CUDA", library); }},
    {"hipModuleLaunchKernel", [](wire::Library library) { meet_plainly("hip", "HIP", library); }},
    {"hsa_amd_profiling_get_dispatch_time", [](wire::Library library) { meet_plainly("hip", "HSA", library); }},
    {"roctxRangePushA", [](wire::Library library) { meet_plainly("roctx", "ROCTx", library); }},
    {"ncclAllReduce", [](wire::Library library) { meet_plainly("nccl", "NCCL or RCCL", library); }},
    {"rocprofsys_user_configure",
     [](wire::Library library) { meet_plainly("user-api", "rocprof-sys's user library", library); }},
    {"omnitrace_user_configure",
     [](wire::Library library) { meet_plainly("user-api", "Omnitrace's user library", library); }},
}};

// Before then libc may not be ready for dlopen, nor a sanitizer for its interceptors.
constinit bool libraries_are_ready = false;
constinit std::atomic<bool> is_looking = false;
constinit uint64_t loads_seen = 0;

// It never waits: the thread that is looking may want the loader's lock, and this one may have it.
[[gnu::noinline]] void look_for_libraries() {
    if (!libraries_are_ready || !recording() || process.control().coverage || is_looking.exchange(true)) return;
    const int error = errno;
    struct Met {
        Known* one;
        wire::Library library;
    };
    // Not cleared, since every dlsym comes here.
    std::array<Met, 32> found;
    size_t count = 0;
    const uint64_t seen_before = loads_seen;
    for_each_module([&](const dl_phdr_info& module) {
        loads_seen = module.dlpi_adds;
        if (loads_seen == seen_before && !process.is_gathered) return true;
        const DynamicTables tables(module);
        for (Known& one : known) {
            // Once a copy has been met, its mark leads to the plugin.
            const wire::Library mark = one.was_met ? nullptr : tables.address_of(one.mark);
            if (mark == nullptr || !tables.holds(reinterpret_cast<uint64_t>(mark)) || count == found.size()) continue;
            found[count++] = {&one, mark};
            one.was_met = !one.has_copies;
        }
        return false;
    });
    for (const auto& [one, library] : std::span(found).first(count)) one->meet(library);
    errno = error;
    is_looking = false;
}

// The program's own tool comes first.
bool is_set(const char* variable) { return wire::find_variable(environ, variable) != nullptr; }

// Kokkos loads the tool that one of two variables names. The answer never stands in the environment, which the program
// and its children would see. Versions that know the newer name complain of the older.
[[gnu::noinline]] char* kokkos_tool(std::string_view variable, const void* caller) {
    constexpr const char* newer = "KOKKOS_TOOLS_LIBS";
    constexpr const char* older = "KOKKOS_PROFILE_LIBRARY";
    static constinit PluginPath path = {};
    if ((variable != newer && variable != older) || !wants_plugins()) return nullptr;
    const auto asker = DynamicTables::at(caller);
    if (!asker || !asker->has_text("kokkosp_") || (variable == older && asker->has_text(newer))) return nullptr;
    if (is_set(newer) || is_set(older)) {
        warn(
            {"has a Kokkos tool of its own, so its kernels are not named. Unset ", is_set(newer) ? newer : older, "."});
        return nullptr;
    }
    return start_plugin("kokkos", "Kokkos", nullptr, path) != nullptr ? path.data() : nullptr;
}

// CUDA's driver and NVTX's header each load the library that a variable names, as Kokkos does.
[[gnu::noinline]] char* nvidia_tool(std::string_view variable) {
    static constinit std::array<PluginPath, 2> paths = {};
    const bool is_cuda = variable == "CUDA_INJECTION64_PATH";
    if ((!is_cuda && variable != "NVTX_INJECTION64_PATH") || !wants_plugins()) return nullptr;
    if (is_set(variable.data())) {
        warn({"has another profiler, which ", variable.data(),
              " names, so only its host code is profiled. Unset that."});
        return nullptr;
    }
    PluginPath& path = paths[is_cuda ? 0 : 1];
    return start_plugin(is_cuda ? "cuda" : "nvtx", is_cuda ? "CUDA" : "NVTX", nullptr, path) != nullptr ? path.data()
                                                                                                        : nullptr;
}

// What fulcrum.h and coz.h look for. The loader's search does not reach an injected runtime.
[[gnu::noinline]] void* own_interface(std::string_view name) {
    if (!name.starts_with("fulcrum_") && !name.starts_with("_coz_")) return nullptr;
    const auto own = DynamicTables::at(&process);
    return own ? own->address_of(name.data()) : nullptr;
}

}  // namespace

void meet_loaded_libraries() {
    libraries_are_ready = true;
    for (Known& one : known) one.was_met = false;
    look_for_libraries();
}

// Whoever loads a library looks something up in it next. This ends in a jump, since dlsym goes by its caller.
FULCRUM_EXPORT(void*, dlsym, (void* handle, const char* name)) {
    if (void* own = process.is_injected && handle == RTLD_DEFAULT ? own_interface(name) : nullptr) return own;
    look_for_libraries();
    return next_dlsym()(handle, name);
}

using Procedure = void (*)();
FULCRUM_WRAP(int, __libc_start_main,
             (Procedure main, int count, char** words, Procedure init, Procedure fini, Procedure loader_fini,
              void* stack_end)) {
    libraries_are_ready = true;
    if (process.points != nullptr && watch_streams != nullptr) watch_streams(true);
    look_for_libraries();
    ask_node_for_map(words);
    return next___libc_start_main(main, count, words, init, fini, loader_fini, stack_end);
}

FULCRUM_WRAP(char*, getenv, (const char* name)) {
    char* tool = name[0] == 'K'                     ? kokkos_tool(name, __builtin_return_address(0))
                 : name[0] == 'C' || name[0] == 'N' ? nvidia_tool(name)
                                                    : nullptr;
    return tool != nullptr ? tool : next_getenv(name);
}

// An OpenMP runtime that has OMPT calls this as it starts.
FULCRUM_EXPORT(void*, ompt_start_tool, (unsigned version, const char* runtime)) {
    using Start = void* (*)(unsigned, const char*);
    const auto next = reinterpret_cast<Start>(dlsym(RTLD_NEXT, "ompt_start_tool"));
    void* other = next != nullptr ? next(version, runtime) : nullptr;
    if (!wants_plugins()) return other;
    if (other != nullptr || is_set("OMP_TOOL_LIBRARIES")) {
        warn({"has an OpenMP tool of its own, so its parallel regions are not named."});
        return other;
    }
    PluginPath path;
    void* plugin = start_plugin("ompt", "OpenMP", nullptr, path);
    return plugin != nullptr ? reinterpret_cast<Start>(dlsym(plugin, "fulcrum_start_ompt"))(version, runtime) : nullptr;
}

}  // namespace fulcrum::runtime
