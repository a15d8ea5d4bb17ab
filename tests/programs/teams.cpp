// OpenMP's constructs, in teams of two.
#include <omp.h>

#include <cstdlib>

#include "work.h"

static long rounds;

SEPARATE void heavy() { WORK(60); }

SEPARATE void light() { WORK(1); }

void two_regions() {
    for (long round = 0; round < rounds; ++round) {
#pragma omp parallel num_threads(2)  // uneven
        {
            omp_get_thread_num() == 1 ? heavy() : light();
#pragma omp barrier  // barrier
            KEEP_FRAME();
        }
#pragma omp parallel for num_threads(2) schedule(dynamic)  // even
        for (int i = 0; i < 32; ++i) WORK(0.05);           // loop
    }
}

void tasks() {
    long sum = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    for (long i = 0; i < rounds; ++i) {
#pragma omp task shared(sum) firstprivate(i)  // task
        {
            light();
#pragma omp atomic
            sum += i;
        }
    }
    std::printf("%ld\n", sum);
}

void locks() {
    long sum = 0;
#pragma omp parallel for num_threads(2) reduction(+ : sum)
    for (long i = 0; i < rounds; ++i) {
#pragma omp critical  // critical
        light();
#pragma omp parallel num_threads(1)
        sum += i;
    }
    std::printf("%ld\n", sum);
}

void in_order() {
#pragma omp parallel for num_threads(2) ordered schedule(static, 1)
    for (long i = 0; i < rounds; ++i) {
#pragma omp ordered  // ordered
        light();
    }
}

int main(int argc, char** argv) {
    rounds = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 0;
    return run_case(argc, argv, {{"regions", two_regions}, {"tasks", tasks}, {"locks", locks}, {"ordered", in_order}});
}
