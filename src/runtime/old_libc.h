// Doing without what glibc gained after 2.28, which is the oldest that the runtime works with.
#pragma once

#include <dlfcn.h>

extern "C" [[gnu::weak, gnu::visibility("default")]] char fulcrum_single_threaded asm("__libc_single_threaded");

namespace fulcrum::runtime {

inline bool may_have_threads() { return &fulcrum_single_threaded == nullptr || fulcrum_single_threaded == 0; }

// In place of _dl_find_object, and as safe in a signal handler.
int find_in_link_maps(void* address, dl_find_object* found);

}  // namespace fulcrum::runtime
