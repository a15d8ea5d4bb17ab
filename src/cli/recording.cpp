#include "cli/recording.h"

#include <filesystem>
#include <iostream>

#include "base/output.h"
#include "cli/console.h"
#include "cli/reading.h"
#include "collect/launch/program.h"
#include "collect/record.h"
#include "present/formats/status_line.h"
#include "present/formats/text.h"
#include "recording/file_names.h"

namespace fulcrum::cli {
namespace {

// Of a job, only the collector of rank 0 has more to say than what went wrong.
void summarise(const std::string& wanted, const collect::Outcome& outcome, const collect::HostRanks* ranks,
               bool is_wanted) {
    const std::string& path = outcome.path;
    if (path != wanted) say("another run is writing " + wanted + ", so this one is in " + path);
    if (outcome.write_error != 0) {
        say(
            fmt::format("writing {} failed ({}), so the recording stops there. The program ran on to its end. Make "
                        "room, or choose another place with -o.",
                        path, error_text(outcome.write_error)));
    }
    if (!is_wanted || (ranks != nullptr && !ranks->has_first_rank())) return;
    if (!outcome.earlier_kept_as.empty()) say("the earlier " + path + " is now " + outcome.earlier_kept_as);
    try {
        if (Destination(path).is_stream) return;
        std::cerr << present::text_summary(
            cli::analyse({.paths = {path}, .call_tree = false, .is_one_of_job = ranks != nullptr}),
            present::Screen::of(STDERR_FILENO), ranks != nullptr && path == wanted ? ranks->common_output() : path);
    } catch (const std::exception& error) {
        say(error.what());
    }
}

// The common name must have no file, so that it stands for the ranks' own.
std::string output_of_rank(const std::string& common, uint32_t rank) {
    if (Destination(common).is_stream) return common;
    if (rank == 0 && std::filesystem::exists(common) && !is_being_written(common))
        say("the earlier " + common + " is now " + recording::keep_numbered(common));
    return recording::path_of_rank(common, rank);
}

}  // namespace

int run(const collect::Options& given, const compat::Recorded& recorded, bool summarises) {
    collect::Options options = given;
    std::optional<collect::HostRanks> host;
    collect::HostRanks* ranks = nullptr;
    collect::Outcome outcome;
    try {
        if (const auto place = given.pid == 0 ? collect::rank_of(getpid()) : std::nullopt) {
            ranks = &host.emplace(*place, given);
            options.output = output_of_rank(given.output, place->record.rank);
            if (const std::optional<int> status = ranks->part_ways()) return *status;
        }
        present::StatusLine status;
        outcome = collect::record(
            options,
            [&](const std::string& text) {
                if (ranks == nullptr) status.show(text);
            },
            ranks);
    } catch (const collect::CannotRun& failure) {
        say(failure.what());
        return failure.exit_status;
    } catch (const std::exception& error) {
        say(error.what());
        return failed_before_program;
    }
    summarise(options.output, outcome, ranks, summarises);
    if (recorded) recorded({outcome.path, ranks != nullptr});
    return outcome.exit_status;
}

int run(const ListOptions& options) {
    present::TextWriter out(present::Screen::of(STDOUT_FILENO));
    try {
        write_listing(out, collect::list_functions(options.program, options.trace));
    } catch (const collect::CannotRun& failure) {
        say(failure.what());
        return failure.exit_status;
    } catch (const Failure& failure) {
        say(failure.what());
        return failed_before_program;
    }
    return print(out.text());
}

}  // namespace fulcrum::cli
