#include "compat/commands/trace_files.h"

#include <fmt/format.h>

#include "analysis/stream/sink.h"
#include "compat/settings/catalogue.h"
#include "compat/settings/chosen_categories.h"
#include "present/export/export.h"

namespace fulcrum::compat {
namespace {

class ForkLog final : public analysis::Sink {
public:
    ForkLog(const Invocation& call, bool is_wanted) : call_(call), is_wanted_(is_wanted) {}

    analysis::Events begin_recording(const analysis::Recording& /*recording*/) override {
        return is_wanted_ ? analysis::Events{analysis::Event::threads} : analysis::Events{};
    }
    void thread_change(const analysis::ThreadChange& change) override {
        if (change.kind == analysis::ThreadChange::Kind::began && change.birth == wire::Birth::fork)
            call_.say(fmt::format("fork() called on PID {} created PID {}", change.parent_pid,
                                  symbols.threads[change.thread].pid));
    }

    analysis::Symbols symbols;

private:
    const Invocation& call_;
    bool is_wanted_;
};

}  // namespace

TraceFiles::TraceFiles(Invocation& call, Functions functions, bool has_regions)
    : call_(call),
      names_(call.file_names()),
      categories_(chosen_categories(call.settings)),
      ranks_(call.settings, "RANK_FILTER_OUTPUT"),
      names_forks_(call.verbosity() > 0),
      has_database_(call.settings.truth("USE_ROCPD")) {
    Settings& settings = call.settings;
    const bool has_trace = settings.has("TRACE") ? settings.truth("TRACE") : !settings.truth("PROFILE");
    has_profile_ = settings.has("PROFILE") ? settings.truth("PROFILE") : !has_trace;
    if (has_trace) trace_name_ = call.placeholders().fill(settings.text("PERFETTO_FILE"), settings);
    if (has_trace && !settings.has("PERFETTO_FILE")) trace_name_.replace_extension();
    if (!trace_name_.empty() && !trace_name_.has_extension())
        trace_name_ += settings.has("--trace-extension") ? settings.text("--trace-extension") : ".proto";
    if (has_profile_) choose_profile(call, functions);
    for (const std::string& name : has_regions ? settings.list("SELECTED_REGIONS", ",") : Words()) {
        if (!stripped(name).empty()) regions_.emplace_back(stripped(name));
    }
    if (ranks_.narrows()) choose_ranks(call);
}

void TraceFiles::choose_ranks(Invocation& call) {
    own_rank_ = filtered_rank(call.settings, call.rank);
    if (const auto warning = own_rank_ ? ranks_.fit_to(own_rank_->ranks) : std::nullopt) call.warn(*warning);
}

void TraceFiles::choose_profile(Invocation& call, Functions functions) {
    Settings& settings = call.settings;
    style_ = {.is_flat = settings.truth("FLAT_PROFILE"),
              .sums_threads = settings.truth("COLLAPSE_THREADS"),
              .is_of_python = functions == Functions::python,
              .has_roots = functions != Functions::python && settings.truth("INIT_ENABLED"),
              .has_whole_paths = settings.truth("--full-filepath"),
              .program = call.program_name,
              .launcher = call.launcher_name};
    style_.has_files = style_.has_whole_paths;
    for (const std::string& label : settings.list("--label", ",")) {
        style_.has_files = style_.has_files || label == "file";
        style_.has_lines = style_.has_lines || label == "line";
        if (label != "file" && label != "line") settings.offer("--label " + label, {}, "--label " + label);
    }
    for (const std::string& component : settings.list("TIMEMORY_COMPONENTS", " \t,;\"")) {
        const std::string origin = "the component " + component;
        style_.counts_trips = style_.counts_trips || component == "trip_count";
        if (component != "trip_count" && component != "wall_clock") settings.offer(origin, {}, origin);
    }
    const bool in_files = settings.truth("FILE_OUTPUT");
    has_text_ = settings.truth("TEXT_OUTPUT") && in_files;
    has_json_ = settings.truth("JSON_OUTPUT") && in_files;
    is_printed_ = settings.truth("COUT_OUTPUT");
}

present::Selection TraceFiles::selection_in(const analysis::Request& request) const {
    present::Selection selection = categories_;
    if (regions_.empty()) return selection;
    const Words& unmet = selection.within.emplace(request, regions_).unmet();
    for (const std::string& name : unmet)
        call_.warn(fmt::format("{} names \"{}\", and there was no such region. The recording has the whole run.",
                               call_.settings.origin_of("SELECTED_REGIONS"), name));
    return selection;
}

// For a launcher that ran under this command.
std::vector<uint32_t> TraceFiles::chosen_ranks_of(const analysis::Profile& profile) const {
    std::vector<uint32_t> ranks;
    if (!profile.job || profile.job->ranks.empty()) {
        if (ranks_.narrows() && !own_rank_) call_.warn(ranks_.origin() + " is ignored, since the run had no ranks.");
        return ranks;
    }
    for (const auto& [rank, use] : profile.job->ranks) ranks.push_back(rank);
    if (own_rank_) return ranks;
    RankFilter filter = ranks_;
    if (const auto warning = filter.fit_to(std::ranges::max(ranks) + 1)) call_.warn(*warning);
    std::erase_if(ranks, [&](uint32_t rank) { return !filter.has(rank); });
    return ranks;
}

void TraceFiles::operator()(const analysis::Request& request) const {
    if (own_rank_ && !ranks_.has(own_rank_->rank)) return;
    ForkLog forks(call_, names_forks_);
    const analysis::Profile profile = analysis::analyse(request, forks.symbols, forks);
    const present::Selection selection = selection_in(request);
    if (call_.rank) return save_all(request, profile, selection, names_, call_.rank->record.rank);
    const std::vector<uint32_t> ranks = chosen_ranks_of(profile);
    analysis::Request own = request;
    if (ranks.empty() || names_.id.empty()) {
        if (ranks_.narrows()) own.filter.ranks = ranks;
        return save_all(own, profile, selection, names_, 0);
    }
    for (const uint32_t rank : ranks) {
        own.filter.ranks = {rank};
        save_all(own, profile, selection, {names_.folder, names_.prefix, std::to_string(rank)}, rank);
    }
}

void TraceFiles::save_all(const analysis::Request& request, const analysis::Profile& profile,
                          const present::Selection& selection, const FileNames& names, uint32_t rank) const {
    // Ranks' files get joined, so they go by the one clock that all hosts have.
    const Nanos origin = call_.rank ? profile.began : 0;
    const auto write = [&](const std::string& path, analysis::Profile (*writer)(const present::Export&)) {
        Output output(path);
        writer({request, std::nullopt, output, origin, rank, &selection});
        output.finish();
        call_.announce(path);
    };
    if (!trace_name_.empty())
        write(trace_name_.has_parent_path() ? names.path_at(trace_name_) : names.path_of(trace_name_),
              present::export_perfetto);
    if (has_database_) write(names.path_of("rocpd.db"), present::export_rocpd);
    for (const TextProfile& one :
         has_profile_ ? text_profiles(request, selection, style_, rank) : std::vector<TextProfile>()) {
        if (has_json_) save(names.path_of(one.metric + ".json"), present::dump(one.json, 2) + "\n");
        if (has_text_) save(names.path_of(one.metric + ".txt"), one.text);
        if (has_text_ || has_json_) call_.announce(names.path_of(one.metric + (has_text_ ? ".txt" : ".json")));
        if (is_printed_) call_.host.print(one.text);
    }
    save_metadata(request, profile, names);
}

void TraceFiles::save_metadata(const analysis::Request& request, const analysis::Profile& profile,
                               const FileNames& names) const {
    present::Json metadata = {
        {"info",
         {{"COMMAND", profile.command}, {"FULCRUM_VERSION", FULCRUM_VERSION}, {"RECORDING", request.paths[0]}}}};
    for (const KnownSetting& known : known_settings()) {
        const Words words = call_.settings.peek(known.name);
        metadata["settings"][call_.product.prefix + std::string(known.name)]["value"] =
            words.empty() && call_.settings.has(known.name) ? "true" : fmt::format("{}", fmt::join(words, " "));
    }
    save(names.path_of("metadata.json"), present::dump({{call_.product.project, {{"metadata", metadata}}}}, 2) + "\n");
}

}  // namespace fulcrum::compat
