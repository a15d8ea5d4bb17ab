// The cases of programs/ailments.cpp, for the tests and the benchmark.
#pragma once

#include "support/clusters.h"
#include "support/processor.h"
#include "support/tracing.h"

namespace fulcrum::testing {

struct Ailment {
    const char* name;
    const char* cause;
    const char* mark;     // Of the line to be named, or null.
    const char* mention;  // In the evidence.
};

inline const std::vector<Ailment> ailments = {
    {"refaults", "page_faults", "refaults", "40.0 MiB"},
    {"churn", "allocator", "churn", "blocks of 2.0 KiB"},
    {"leak", "heap_growth", "leak", "not freed"},
    {"tiny_writes", "small_io", "tiny_writes",
     calls_keep_first_argument ? "write of 16 B at a time, on /" : "write of 16 B at a time"},
    {"long_holds", "lock_contention", "long_holds", "update_table"},
    {"neighbours", "false_sharing", "count_in", "counters.misses"},
    {"one_atomic", "atomic_contention", "count_in", "counters.hits"},
    {"crowd", "oversubscription", "spin_until", "busy threads"},
    {"spin", "spinning", "spin_until", "only waits"},
    {"bound", "binding", nullptr, "share 1 processor,"},
    {"uneven_threads", "imbalance", "share", "Of 2 threads"},
    {"serial_threads", "serial", "prepare", "works alone"},
    {"uneven_team", "imbalance", "share", "region"},
    {"serial_team", "serial", "prepare", "outside any parallel region"},
    {"scalar", "scalar_loop", "scalar", "one number at a time"},
    {"narrow", "narrow_vectors", "narrow", "4 numbers at a time"},
    {"division", "division", "division", "dividing"},
    {"throws", "exceptions", "throws", "Throwing"},
    {"lookups", "dynamic_loader", "lookups", "symbols"},
    {"sorts", "unoptimised", "sorts", "-O0"},
};

// Whether these cost anything depends on the disk and on the processor.
inline const std::vector<Ailment> ailments_of_some_machines = {
    {"flushes", "fsync", "flushes", "flushed.log"},
    {"denormals", "denormals", "denormals", "near zero"},
};

inline Words ailing(const std::string& name, bool is_cured = false) {
    const char* level = name == "sorts" && !is_cured ? "-O0" : "-O2";
    const Words command = {build_steady("ailments.cpp", {"g++", "-std=c++20", level, "-g", "-fopenmp"}), name};
    return is_cured ? command + Words{"cured"} : command;
}

inline Words uneven_ranks(bool is_cured) {
    const Words job = mpirun("openmpi") + Words{build_with_mpi("openmpi", "uneven_mpi.cpp")};
    return is_cured ? job + Words{"cured"} : job;
}

}  // namespace fulcrum::testing
