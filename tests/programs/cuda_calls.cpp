// For cuda_stand_in.cpp.
#include <cstdio>

extern "C" void run_rounds(int rounds);

int main() {
    run_rounds(100);  // rounds
    std::puts("done");
}
