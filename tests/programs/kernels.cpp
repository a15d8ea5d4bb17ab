// Rounds of a long and a short Kokkos kernel, and one of everything else that a tool is told of.
#include <Kokkos_Core.hpp>
#include <impl/Kokkos_Profiling.hpp>

#include "work.h"

int main(int argc, char** argv) {
    const long rounds = std::strtol(argv[1], nullptr, 10);
    const Kokkos::ScopeGuard guard(argc, argv);
    const Kokkos::View<double*> cells("cells", 1000);
    const Kokkos::View<double*> copy("copy", 1000);
    uint32_t section = 0;
    Kokkos::Profiling::createProfileSection("all rounds", &section);
    Kokkos::Profiling::startSection(section);
    double sum = 0;
    for (long round = 0; round < rounds; ++round) {
        Kokkos::Profiling::pushRegion("step");
        Kokkos::parallel_for("relax", 6, [=](int i) {
            WORK(1);
            cells(i) = i;
        });
        Kokkos::parallel_reduce(
            "norm", 4,
            [=](int i, double& part) {
                WORK(0.03);
                part += cells(i);
            },
            sum);
        Kokkos::Profiling::popRegion();
    }
    Kokkos::Profiling::stopSection(section);
    Kokkos::deep_copy(copy, cells);
    Kokkos::fence();
    std::printf("%g %s\n", sum, std::getenv("KOKKOS_PROFILE_LIBRARY") != nullptr ? "has a tool" : "has no tool");
}
