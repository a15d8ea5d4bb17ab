// Two inlined functions whose constants are loaded before main's loops, by instructions that still belong to them.
#include <cstdio>

static inline double step(double total) {
    for (int i = 1; i <= 5000; ++i) total = total / 2 + i;
    return total;
}

static inline unsigned long mix(unsigned long hash, unsigned long value) {
    hash ^= value * 0x9e3779b97f4a7c15UL;
    hash ^= hash >> 29;
    return hash * 0xbf58476d1ce4e5b9UL;
}

int main(int count, char** /*words*/) {
    double total = count;
    for (int round = 0; round < 300; ++round) total = step(total);
    unsigned long hash = count;
    for (int round = 0; round < 700 * count; ++round) {
        hash = mix(hash, hash);  // only a call
    }
    std::printf("%f %lu\n", total, hash);
    return 0;
}
