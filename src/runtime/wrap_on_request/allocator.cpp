// The allocator's wrappers, for --memory.
//
// A block is told of after it is had and before it is freed, so its address never seems to be in use twice.
#include "runtime/trace/spans.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

void freeing(void* block) {
    if (block != nullptr && traces_allocations()) instant(wire::Subject::allocation, true, as_object(block));
}

void* allocated(void* block, size_t size) {
    if (block != nullptr) instant(wire::Subject::allocation, false, as_object(block), size);
    return block;
}

}  // namespace

#define ALLOCATES(name, parameters, arguments, size)                                                  \
    FULCRUM_WRAP(void*, name, parameters) {                                                           \
        return traces_allocations() ? allocated(next_##name arguments, size) : next_##name arguments; \
    }

ALLOCATES(malloc, (size_t size), (size), size)
ALLOCATES(calloc, (size_t count, size_t size), (count, size), (count * size))
ALLOCATES(memalign, (size_t unit, size_t size), (unit, size), size)
ALLOCATES(aligned_alloc, (size_t unit, size_t size), (unit, size), size)
ALLOCATES(valloc, (size_t size), (size), size)
ALLOCATES(pvalloc, (size_t size), (size), size)

FULCRUM_WRAP(int, posix_memalign, (void** block, size_t unit, size_t size)) {
    if (!traces_allocations()) return next_posix_memalign(block, unit, size);
    const int error = next_posix_memalign(block, unit, size);
    if (error == 0) allocated(*block, size);
    return error;
}

FULCRUM_WRAP(void*, realloc, (void* block, size_t size)) {
    freeing(block);
    return traces_allocations() ? allocated(next_realloc(block, size), size) : next_realloc(block, size);
}

FULCRUM_WRAP(void, free, (void* block)) {
    freeing(block);
    next_free(block);
}

}  // namespace fulcrum::runtime
