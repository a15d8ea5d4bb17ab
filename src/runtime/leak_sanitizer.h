// Null unless the program was built with LeakSanitizer, as AddressSanitizer's are.
#pragma once

#include <cstddef>

[[gnu::weak]] void register_leak_root(const void* start, size_t size) asm("__lsan_register_root_region");
[[gnu::weak]] void unregister_leak_root(const void* start, size_t size) asm("__lsan_unregister_root_region");
