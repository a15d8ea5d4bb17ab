#include "present/export/categories.h"

namespace fulcrum::present {

Category category_of(const analysis::Symbols::Function& function, bool is_region) {
    using enum Category;
    const std::string& name = function.name;
    if (is_region) return name.starts_with("omp ") ? openmp : user;
    if (function.module == "[python]") return python;
    if (function.module == "[device]")
        return name == "copy" || name == "fill" || name.starts_with("copy ") ? copy : kernel;
    if (name.starts_with("ucp_")) return ucx;
    if (name.starts_with("shmem") || name.starts_with("pshmem")) return shmem;
    if (function.module != "[wrapped]") return host;
    static constexpr auto prefixes = std::to_array<std::pair<const char*, Category>>({{"MPI_", mpi},
                                                                                      {"pthread_", pthread},
                                                                                      {"omp ", openmp},
                                                                                      {"hip", hip},
                                                                                      {"nccl", rccl},
                                                                                      {"cu", cuda},
                                                                                      {"numa_", numa},
                                                                                      {"mbind", numa},
                                                                                      {"move_pages", numa},
                                                                                      {"migrate_pages", numa}});
    for (const auto& [prefix, category] : prefixes) {
        if (name.starts_with(prefix)) return category;
    }
    return name.starts_with("cl") && name.size() > 2 && std::isupper(name[2]) != 0 ? opencl : host;
}

}  // namespace fulcrum::present
