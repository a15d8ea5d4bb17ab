// What one command is asked to do.
#pragma once

#include <variant>

#include "analysis/request.h"
#include "analysis/results/profile.h"
#include "collect/options.h"

namespace fulcrum::cli {

// The program's own statuses leave recording commands only the top of the range.
constexpr int failed_before_program = 125;
constexpr int failed = 1;
constexpr int misused = 2;

struct Reading {
    std::vector<std::string> paths;
    analysis::Filter filter;
};

struct ReportOptions : Reading {
    bool json = false;
    bool csv = false;
    std::string table = "functions";
    std::optional<double> fail_under;
    size_t top = 12;
    analysis::Questions questions;
};

struct AnnotateOptions : Reading {
    std::string function;
    bool json = false;
};

struct ViewOptions : Reading {
    std::string output;
    bool opens = true;
};

struct ExportOptions : Reading {
    std::string format;
    std::string output;
    std::optional<analysis::TimeKind> time;
};

struct DiffOptions : Reading {
    std::string before;
    std::string after;
    bool json = false;
    std::string output;
    bool opens = true;
    std::optional<double> fail_above;
    std::optional<analysis::TimeKind> time;
    size_t top = 12;
};

struct MergeOptions : Reading {
    std::string output;
};

struct ListOptions {
    std::string program;
    collect::TraceOptions trace;
};

struct TopOptions {
    int pid = 0;
    double duration = 0;
};

struct DumpOptions {
    int pid = 0;
};

struct SaveOptions {
    std::string recording;
};

struct DoctorOptions {};

// Help or an error has been printed already.
struct Finished {
    int status;
};

using Request = std::variant<collect::Options, ListOptions, ReportOptions, AnnotateOptions, ViewOptions, ExportOptions,
                             DiffOptions, MergeOptions, TopOptions, DumpOptions, SaveOptions, DoctorOptions, Finished>;

}  // namespace fulcrum::cli
