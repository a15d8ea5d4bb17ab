// Spends half of its time under deep recursion, a third called back from libc and a sixth inlined, and then sleeps.
#include <unistd.h>

#include "work.h"

namespace shop {

struct Till {
    SEPARATE static void count() {
        WORK_FOR(0.3);  // counting
    }
};

SEPARATE void descend(int depth) {
    volatile char frame[300] = {};
    depth == 0 ? Till::count() : descend(depth - 1);
    frame[0] = frame[1];
}

int compare(const void* /*left*/, const void* /*right*/) {
    WORK_FOR(0.2);
    return 0;
}

[[gnu::always_inline]] static inline void tidy() { WORK_FOR(0.1); }

SEPARATE void rest(size_t scratch_size) {
    // A frame of unknown size, which only the frame pointer describes.
    auto* scratch = static_cast<volatile char*>(__builtin_alloca(scratch_size));
    scratch[0] = 0;
    usleep(300'000);
    KEEP_FRAME();
}

}  // namespace shop

int main(int argc, char** /*argv*/) {
    int pair[2] = {};
    shop::descend(150);
    std::qsort(pair, 2, sizeof(int), shop::compare);
    shop::tidy();
    shop::rest(100 * static_cast<size_t>(argc));
    return 0;
}
