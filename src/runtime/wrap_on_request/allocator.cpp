// The allocator's wrappers, for --memory.
//
// A block is told of after it is had and before it is freed, so its address never seems to be in use twice.
#include "runtime/plugins/dynamic_tables.h"
#include "runtime/plugins/redirection.h"
#include "runtime/trace/spans.h"
#include "runtime/wrap/wrapper.h"
#include "runtime/wrap_on_request/watch.h"

namespace fulcrum::runtime {
namespace {

// One of the allocator's functions may call another, and the two must not tell of the same block.
constinit thread_local void* just_allocated = nullptr;
constinit thread_local void* being_freed = nullptr;

template <class Call>
void* allocating(size_t size, Call call) {
    if (!traces_allocations()) return call();
    just_allocated = nullptr;
    void* block = call();
    if (block != nullptr && std::exchange(just_allocated, block) != block)
        instant(wire::OperationKind::allocation, false, as_object(block), size);
    return block;
}

template <class Call>
void* freeing(void* block, Call call) {
    if (block == nullptr || block == being_freed || !traces_allocations()) return call();
    instant(wire::OperationKind::allocation, true, as_object(block));
    being_freed = block;
    void* result = call();
    being_freed = nullptr;
    return result;
}

enum class Shape : uint8_t {
    size,        // (size, ...) gives a block.
    count_size,  // (count, size)
    unit_size,   // (alignment, size)
    into_first,  // (&block, alignment, size) gives an error number.
    resize,      // (block, size, ...)
    release,     // (block, ...)
};

// All of their arguments are integers or pointers. Passing on more than a function takes does no harm.
using Function = void* (*)(size_t, size_t, size_t);

template <Shape Is>
void* through(void* function, size_t a, size_t b, size_t c) {
    const auto call = [=] { return reinterpret_cast<Function>(function)(a, b, c); };
    if constexpr (Is == Shape::into_first) {
        void* error = nullptr;
        allocating(c, [&] {
            return static_cast<int>(as_object(error = call())) == 0 ? *reinterpret_cast<void**>(a) : nullptr;
        });
        return error;
    } else if constexpr (Is == Shape::resize) {
        return allocating(b, [=] { return freeing(reinterpret_cast<void*>(a), call); });
    } else if constexpr (Is == Shape::release) {
        return freeing(reinterpret_cast<void*>(a), call);
    } else {
        return allocating(Is == Shape::size ? a : Is == Shape::count_size ? a * b : b, call);
    }
}

struct Route {
    const char* name;
    Shape shape;
};

// clang-format off
constexpr auto routes = std::to_array<Route>({
    {"malloc", Shape::size}, {"valloc", Shape::size}, {"pvalloc", Shape::size}, {"calloc", Shape::count_size},
    {"memalign", Shape::unit_size}, {"aligned_alloc", Shape::unit_size}, {"posix_memalign", Shape::into_first},
    {"realloc", Shape::resize}, {"free", Shape::release}, {"cfree", Shape::release},
    {"free_sized", Shape::release}, {"free_aligned_sized", Shape::release},
    {"__libc_malloc", Shape::size}, {"__libc_calloc", Shape::count_size}, {"__libc_memalign", Shape::unit_size},
    {"__libc_realloc", Shape::resize}, {"__libc_free", Shape::release},
    // new and new[]: plain, nothrow, aligned, and both.
    {"_Znwm", Shape::size}, {"_ZnwmRKSt9nothrow_t", Shape::size}, {"_ZnwmSt11align_val_t", Shape::size},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t", Shape::size},
    {"_Znam", Shape::size}, {"_ZnamRKSt9nothrow_t", Shape::size}, {"_ZnamSt11align_val_t", Shape::size},
    {"_ZnamSt11align_val_tRKSt9nothrow_t", Shape::size},
    // delete and delete[]: the same four, and two with a size.
    {"_ZdlPv", Shape::release}, {"_ZdlPvRKSt9nothrow_t", Shape::release}, {"_ZdlPvSt11align_val_t", Shape::release},
    {"_ZdlPvSt11align_val_tRKSt9nothrow_t", Shape::release}, {"_ZdlPvm", Shape::release},
    {"_ZdlPvmSt11align_val_t", Shape::release},
    {"_ZdaPv", Shape::release}, {"_ZdaPvRKSt9nothrow_t", Shape::release}, {"_ZdaPvSt11align_val_t", Shape::release},
    {"_ZdaPvSt11align_val_tRKSt9nothrow_t", Shape::release}, {"_ZdaPvm", Shape::release},
    {"_ZdaPvmSt11align_val_t", Shape::release},
    // jemalloc, tcmalloc and mimalloc have names of their own too.
    {"mallocx", Shape::size}, {"rallocx", Shape::resize}, {"dallocx", Shape::release}, {"sdallocx", Shape::release},
    {"tc_malloc", Shape::size}, {"tc_calloc", Shape::count_size}, {"tc_memalign", Shape::unit_size},
    {"tc_realloc", Shape::resize}, {"tc_free", Shape::release}, {"tc_free_sized", Shape::release},
    {"mi_malloc", Shape::size}, {"mi_zalloc", Shape::size}, {"mi_malloc_aligned", Shape::size},
    {"mi_calloc", Shape::count_size}, {"mi_realloc", Shape::resize}, {"mi_free", Shape::release},
    {"mi_free_size", Shape::release},
});
// clang-format on

constinit std::array<void*, routes.size()> originals = {};

template <size_t Index>
void* by_route(size_t a, size_t b, size_t c) {
    return through<routes[Index].shape>(originals[Index], a, b, c);
}

template <size_t... Index>
void redirect_routes(wire::Library allocator, std::index_sequence<Index...> /*all*/) {
    originals = {find_symbol(allocator, routes[Index].name)...};
    redirect(allocator, std::array{wire::Redirection{routes[Index].name, reinterpret_cast<void*>(by_route<Index>)}...});
}

}  // namespace

#define ALLOCATOR(name, shape)                                           \
    FULCRUM_WRAP(void*, name, (size_t a, size_t b, size_t c)) {          \
        return through<Shape::shape>(next_##name.symbol.get(), a, b, c); \
    }

ALLOCATOR(malloc, size)
ALLOCATOR(valloc, size)
ALLOCATOR(pvalloc, size)
ALLOCATOR(calloc, count_size)
ALLOCATOR(memalign, unit_size)
ALLOCATOR(aligned_alloc, unit_size)
ALLOCATOR(posix_memalign, into_first)
ALLOCATOR(realloc, resize)
ALLOCATOR(free, release)

// Preloading misses the allocator's other names, and whoever binds to its library directly, as with RTLD_DEEPBIND.
void watch_allocator() { redirect_routes(next_malloc.symbol.get(), std::make_index_sequence<routes.size()>()); }

}  // namespace fulcrum::runtime
