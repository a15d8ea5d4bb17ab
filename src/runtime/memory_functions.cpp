// Private copies of what the compiler calls. libc's would resolve to a sanitizer's or the program's own.
#include <cstddef>

extern "C" {

void* memcpy(void* target, const void* source, size_t size) {
    auto* to = static_cast<char*>(target);
    const auto* from = static_cast<const char*>(source);
    for (; size >= 16; size -= 16, to += 16, from += 16) __builtin_memcpy(to, from, 16);
    while (size-- != 0) *to++ = *from++;
    return target;
}

void* memmove(void* target, const void* source, size_t size) {
    auto* to = static_cast<char*>(target);
    const auto* from = static_cast<const char*>(source);
    for (size_t i = 0; i < size; ++i) {
        const size_t at = to < from ? i : size - 1 - i;
        to[at] = from[at];
    }
    return target;
}

void* memset(void* target, int value, size_t size) {
    for (size_t i = 0; i < size; ++i) static_cast<char*>(target)[i] = static_cast<char>(value);
    return target;
}

int memcmp(const void* left, const void* right, size_t size) {
    for (size_t i = 0; i < size; ++i) {
        const int order = static_cast<const unsigned char*>(left)[i] - static_cast<const unsigned char*>(right)[i];
        if (order != 0) return order;
    }
    return 0;
}

size_t strlen(const char* text) {
    size_t length = 0;
    while (text[length] != '\0') ++length;
    return length;
}
}
