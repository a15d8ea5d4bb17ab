// What a trace would cover, found without running the program.
#pragma once

#include "collect/options.h"

namespace fulcrum::collect {

struct ListedFunction {
    std::string name;
    uint64_t size = 0;
    std::string reason;  // Why it is not traced, or "".
    uint64_t address = 0;
};

struct ListedModule {
    std::string path;
    std::string reason;
    std::vector<ListedFunction> functions;
};

struct Listing {
    std::vector<ListedModule> modules;
    std::vector<std::string> warnings;
};

// `program` may also be a library. Throws CannotRun or Failure.
Listing list_functions(const std::string& program, const TraceOptions& options);

}  // namespace fulcrum::collect
