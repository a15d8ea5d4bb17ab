// mpi.h, made to work without linking the library, which the program may have loaded privately.
#pragma once

#include <mpi.h>

#include <mutex>

#include "plugins/plugin.h"

#ifdef FULCRUM_STANDARD_ABI
#include "plugins/mpi/standard_abi.h"
#elif defined(OPEN_MPI)
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) static_cast<type>(::fulcrum::plugins::symbol<#global>.address)
#endif

#define PMPI(name) FULCRUM_ORIGINAL(PMPI_##name)

namespace fulcrum::plugins::mpi {

// What an array of statuses holds. The standard ABI's are larger than Open MPI's.
struct Status : MPI_Status {
#ifdef FULCRUM_STANDARD_ABI
    std::array<char, 8 * sizeof(int) - sizeof(MPI_Status)> rest;
#endif
};

// Guards the plugin's tables if several threads may call MPI at once. Never held while waiting for another rank.
class TablesLock {
public:
    static inline bool is_needed = false;

    TablesLock() {
        if (is_needed) mutex().lock();
    }
    ~TablesLock() {
        if (is_needed) mutex().unlock();
    }
    TablesLock(const TablesLock&) = delete;
    TablesLock& operator=(const TablesLock&) = delete;

private:
    static Mutex& mutex() {
        static constinit Mutex shared;
        return shared;
    }
};

}  // namespace fulcrum::plugins::mpi
