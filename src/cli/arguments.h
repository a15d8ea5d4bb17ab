// From the command line to a request for one command.
#pragma once

#include <variant>

#include "collect/options.h"

namespace fulcrum::cli {

// The program's own statuses leave recording commands only the top of the range.
constexpr int failed_before_program = 125;
constexpr int failed = 1;
constexpr int misused = 2;

struct ReportOptions {
    std::vector<std::string> paths;
    bool json = false;
    size_t top = 12;
};

struct ListOptions {
    std::string program;
    collect::TraceOptions trace;
};

struct DoctorOptions {};

// Help or an error has been printed already.
struct Finished {
    int status;
};

using Request = std::variant<collect::Options, ListOptions, ReportOptions, DoctorOptions, Finished>;

Request parse_arguments(int argc, char** argv);

}  // namespace fulcrum::cli
