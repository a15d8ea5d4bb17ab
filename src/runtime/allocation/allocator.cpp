// The allocator's wrappers. Only the runtime that --memory preloads has them, so no other run pays for them.
//
// A block is told of after it is had and before it is freed, so its address never seems to be in use twice.
#include "runtime/trace/spans.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

void* allocated(void* block, size_t size) {
    if (block != nullptr && traces_memory()) instant(wire::Subject::allocation, false, as_object(block), size);
    return block;
}

void freeing(void* block) {
    if (block != nullptr && traces_memory()) instant(wire::Subject::allocation, true, as_object(block));
}

}  // namespace

FULCRUM_WRAP(void*, malloc, (size_t size)) { return allocated(next_malloc(size), size); }
FULCRUM_WRAP(void*, calloc, (size_t count, size_t size)) { return allocated(next_calloc(count, size), count * size); }
FULCRUM_WRAP(void*, memalign, (size_t unit, size_t size)) { return allocated(next_memalign(unit, size), size); }
FULCRUM_WRAP(void*, aligned_alloc, (size_t unit, size_t size)) {
    return allocated(next_aligned_alloc(unit, size), size);
}
FULCRUM_WRAP(void*, valloc, (size_t size)) { return allocated(next_valloc(size), size); }
FULCRUM_WRAP(void*, pvalloc, (size_t size)) { return allocated(next_pvalloc(size), size); }

FULCRUM_WRAP(int, posix_memalign, (void** block, size_t unit, size_t size)) {
    const int error = next_posix_memalign(block, unit, size);
    if (error == 0) allocated(*block, size);
    return error;
}

FULCRUM_WRAP(void*, realloc, (void* block, size_t size)) {
    freeing(block);
    return allocated(next_realloc(block, size), size);
}

FULCRUM_WRAP(void, free, (void* block)) {
    freeing(block);
    next_free(block);
}

}  // namespace fulcrum::runtime
