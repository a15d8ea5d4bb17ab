#include "analysis/causes/stack_traits.h"

#include "analysis/results/job.h"
#include "base/source_paths.h"

namespace fulcrum::analysis {
namespace {

// The C library has several names for one function, such as __GI___libc_write.
std::string_view plain_name(std::string_view name) {
    for (const std::string_view prefix : {"GI_", "libc_", ""}) {
        name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
        if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
    }
    return name;
}

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

bool names_a_release(std::string_view name) {
    return is_one_of(name, {"free", "cfree", "int_free", "sdallocx"}) || name.starts_with("operator delete");
}

Service service_of(const Symbols::Function& function) {
    const std::string_view name = plain_name(function.name);
    if (name == "[waiting for the GIL]") return Service::gil;
    if (names_a_release(name) || name.starts_with("operator new") ||
        is_one_of(name, {"malloc", "calloc", "realloc", "memalign", "mid_memalign", "aligned_alloc", "posix_memalign",
                         "int_malloc"}) ||
        starts_with_any(function.module, {"libjemalloc", "libtcmalloc", "libmimalloc"}))
        return Service::allocator;
    if (starts_with_any(name, {"cxa_throw", "cxa_rethrow", "cxa_allocate_exception", "cxa_begin_catch", "cxa_end_catch",
                               "Unwind_RaiseException", "Unwind_Resume"}))
        return Service::exception;
    if (starts_with_any(name, {"pthread_mutex_", "pthread_rwlock_", "pthread_spin_", "mtx_lock", "mtx_unlock",
                               "lll_lock_", "GOMP_critical_", "GOMP_atomic_", "omp_set_lock", "omp_unset_lock",
                               "kmpc_critical", "kmpc_end_critical"}) ||
        name.ends_with("::lock_contended"))
        return Service::lock;
    if (starts_with_any(name, {"pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait", "cnd_wait"}))
        return Service::condition;
    if (starts_with_any(name, {"pthread_barrier_wait", "pthread_join", "pthread_clockjoin", "thrd_join"}))
        return Service::meeting;
    if (is_openmp_library(function.module)) return Service::openmp;
    return is_mpi_library(function.module) ? Service::mpi : Service::none;
}

}  // namespace

Events StackTraits::begin_recording(const Recording& recording) {
    catalog_ = &recording.catalog();
    own_.add_modules(recording.catalog());
    return {};
}

const StackTraits::Kind& StackTraits::kind_of(uint32_t index) {
    if (index >= kinds_.size()) kinds_.resize(symbols_.functions.size());
    Kind& kind = kinds_[index];
    if (std::exchange(kind.is_known, true)) return kind;
    const Symbols::Function& function = symbols_.functions[index];
    kind.is_label = function.name.starts_with("[");
    kind.is_language = kind.is_label || is_runtime_library(function.module);
    // A function of the user's may have any name, but an allocator may be linked in.
    const bool is_own = own_.has(function);
    const Service service = service_of(function);
    if (!is_own || is_one_of(function.name, {"malloc", "calloc", "realloc", "free"})) kind.says.service = service;
    kind.is_own = is_own && !kind.is_label && kind.says.service == Service::none;
    kind.is_libc = is_c_library(function.module);
    kind.is_loader =
        (starts_with_any(function.module, {"ld-linux", "ld-2"}) && !function.name.ends_with("tls_get_addr")) ||
        (kind.is_libc &&
         starts_with_any(plain_name(function.name), {"dlopen", "dlsym", "dlvsym", "dlclose", "dladdr"}));
    kind.runs_callback =
        function.name == "Handle._run" && symbols_.files[function.file].path.ends_with("/asyncio/events.py");
    kind.is_event_loop = function.name == "BaseEventLoop._run_once";
    kind.says.frees = names_a_release(plain_name(function.name));
    kind.says.starts_mpi = kind.says.service == Service::mpi && starts_mpi(function.name);
    kind.says.ends_mpi = kind.says.service == Service::mpi && ends_mpi(function.name);
    return kind;
}

Traits StackTraits::extend(Traits traits, uint32_t place) {
    const uint32_t function = symbols_.places[place].function;
    const Kind& kind = kind_of(function);
    traits.depth += kind.is_own ? 1 : 0;
    if (kind.says.service == Service::gil) traits.service = Service::gil;
    if (kind.is_label) return traits;
    traits.entry = !kind.is_libc ? 0 : traits.entry != 0 ? traits.entry : function;
    traits.is_in_callback = kind.runs_callback || (traits.is_in_callback && !kind.is_event_loop);
    traits.is_in_loader = kind.is_loader || (traits.is_in_loader && kind.is_libc);
    if (traits.service == Service::openmp && !kind.is_language) {
        traits.service = Service::none;
        if (traits.region == 0) traits.region = function;
    }
    // The insides of an allocator that is linked in look like the user's code.
    if (kind.is_own && traits.service != Service::allocator) {
        if (symbols_.places[traits.own].function != function) traits.own_caller = traits.own;
        traits.own = place;
        traits.service = Service::none;
        if (traits.role == 0) traits.role = function;
    }
    if (traits.service == Service::none) {
        traits.service = kind.says.service;
        traits.frees = kind.says.frees;
        traits.starts_mpi = kind.says.starts_mpi;
        traits.ends_mpi = kind.says.ends_mpi;
    }
    traits.is_in_team = traits.is_in_team || traits.service == Service::openmp;
    return traits;
}

const Traits& StackTraits::of(uint32_t stack) {
    for (auto next = static_cast<uint32_t>(by_stack_.size()); next <= stack; ++next)
        by_stack_.push_back(extend(by_stack_[symbols_.stacks[next].caller], symbols_.stacks[next].place));
    return by_stack_[stack];
}

std::string_view StackTraits::call_in(const Sample& sample) {
    if (sample.clues->entry != recording::KernelEntry::system_call) return "";
    if (sample.clues->call != 0) return catalog_->names[sample.clues->call].text;
    const std::string_view name = plain_name(symbols_.functions[of(sample.stack).entry].name);
    return name.empty() || name.find("+0x") != std::string_view::npos ? "syscall" : name;
}

}  // namespace fulcrum::analysis
