#include "compat/commands/invocation.h"

#include <functional>
#include <set>

#include "base/failure.h"
#include "base/files.h"
#include "collect/launch/runtime_library.h"
#include "compat/commands/launcher.h"
#include "compat/settings/catalogue.h"
#include "compat/settings/rank_filter.h"
#include "present/report/format.h"

namespace fulcrum::compat {

void Invocation::read_words(const Words& words, std::span<const Flag> known, std::string_view separator) {
    const auto parting = std::ranges::find(words, separator);
    const bool is_all_command =
        parting == words.end() && !separator.empty() && !words.empty() && !words[0].starts_with("-");
    const Words own(words.begin(), is_all_command ? words.begin() : parting);
    command = is_all_command ? words : Words(parting == words.end() ? parting : parting + 1, words.end());
    if (!command.empty()) {
        tag = tag_of(command[0]);
        program_name = file_name(command[0]);
    }
    const auto asks = [&](const char* flag) { return std::ranges::count(own, flag) != 0; };
    if (asks("--version")) throw Answered{host.print(fmt::format("{} (fulcrum {})\n", name_, FULCRUM_VERSION))};
    const bool asks_topic = std::ranges::any_of(own, [](const std::string& one) { return one.starts_with("--help="); });
    if (asks_topic || asks("--help") || asks("-h") || asks("-?"))
        throw Answered{host.print(fmt::format(
            "Usage: {} [FLAG...]{}\n\nThis is fulcrum, which translates these flags, shown with the settings that they "
            "stand for.\nIt names whatever has no equivalent. docs/migration.md has the details.\n\n{}",
            name_, separator.empty() ? "" : fmt::format(" {} PROGRAM [ARG...]", separator), describe_flags(known)))};
    flags = parse_flags(own, known);
    offer_flags(flags, settings, repeats);
}

void Invocation::read_variables(std::string_view prefix) {
    Words names;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (text.starts_with(prefix)) names.emplace_back(text.substr(0, text.find('=')));
    }
    std::ranges::stable_partition(names, std::not_fn(is_former_name));
    for (const std::string& name : names)
        settings.offer(setting_name(name), {std::string(stripped(variable(name).value_or("")))}, name);
}

void Invocation::read_variables() {
    read_variables(product.prefix);
    for (const Product& other : products) read_variables(other.prefix);
}

void Invocation::read_config_files() {
    offer_config_files(product, settings);
    for (const char* list : {"ROCM_DOMAINS", "AMD_SMI_METRICS"}) {
        for (const std::string& subject : settings.list(list, " \t,;:")) {
            const std::string origin = fmt::format("{} in {}", subject, settings.origin_of(list));
            if (!is_always_recorded(subject)) settings.offer(origin, {}, origin);
        }
    }
    choose_speakers();
}

void Invocation::choose_speakers() {
    const auto own = settings.has("RANK_FILTER_LOGS") ? filtered_rank(settings, rank) : std::nullopt;
    if (!own) return;
    RankFilter filter(settings, "RANK_FILTER_LOGS");
    const std::optional<std::string> warning = filter.fit_to(own->ranks);
    if (filter.narrows()) speaks_ = filter.has(own->rank);
    if (warning) warn(*warning);
}

void Invocation::require_command() const {
    if (command.empty())
        throw Failure("no program to run: end the command with {} PROGRAM [ARG...]",
                      name_.starts_with("coz") ? "---" : "--");
}

std::optional<Words> Invocation::open_launcher() {
    static const std::set<std::string> wrappers = {"env", "nice", "numactl", "taskset", "time", "timeout"};
    const std::string first = file_name(command[0]);
    const bool is_wrapped = collect::is_launcher(first) || wrappers.contains(first) || settings.has("--launcher");
    for (std::string& word : std::span(command).first(is_wrapped ? command.size() : 1)) {
        const std::optional<Launcher> launcher = read_launcher(word);
        if (!launcher) continue;
        if (read_launcher(launcher->program))
            throw Failure(
                "{} is a launcher that stands in the place of the program which it runs. Build that program again, and "
                "keep the two apart.",
                launcher->program);
        launcher_name = file_name(word);
        program_name = file_name(launcher->program);
        tag = tag_of(std::exchange(word, launcher->program));
        return launcher->flags;
    }
    return std::nullopt;
}

std::string Invocation::launch_time() {
    std::array<char, 256> text = {};
    tm local = {};
    return {text.data(),
            strftime(text.data(), text.size(), settings.text("TIME_FORMAT").c_str(), localtime_r(&began_, &local))};
}

Placeholders Invocation::placeholders() { return {command, tag, rank, launch_time()}; }

std::string Invocation::own_id() const {
    const Words attached = settings.peek("--pid");
    if (!attached.empty() && number_in(attached[0])) return attached[0];
    return std::to_string(rank ? rank->record.rank : getpid());
}

FileNames Invocation::file_names() {
    std::string folder = settings.text("OUTPUT_PATH");
    if (folder.empty()) folder = fmt::format("{}-%tag%-output", product.key);
    if (settings.truth("TIME_OUTPUT")) folder += "/%launch_time%";
    std::string prefix = settings.text("OUTPUT_PREFIX");
    if (!prefix.empty() && std::isalnum(static_cast<unsigned char>(prefix.back())) != 0) prefix += '-';
    // Other ranks would overwrite the first one's files.
    const bool needs_id = settings.truth("USE_PID") || (rank && rank->record.rank != 0);
    const Placeholders known = placeholders();
    FileNames names = {known.fill(folder, settings), known.fill(prefix, settings), needs_id ? own_id() : ""};
    // A process keeps its id, so attaching again would overwrite the last results.
    const std::filesystem::path first = names.folder;
    for (int session = 2; settings.has("--pid") && std::filesystem::exists(names.path_of("metadata.json")); ++session)
        names.folder = first / fmt::format("session-{}", session);
    return names;
}

std::string Invocation::recording_path(FileNames names, const std::string& name) const {
    if (rank) names.id.clear();
    return is_rehearsal ? "" : names.path_of(name + ".fulcrum");
}

void Invocation::say(const std::string& text) const {
    if (speaks_.value_or(!rank || rank->record.rank == 0)) host.say(text);
}

int Invocation::verbosity() {
    if (settings.words("VERBOSE").empty()) return 1;
    const std::optional<double> level = number_in(settings.text("VERBOSE"));
    return static_cast<int>(std::clamp(level ? *level : settings.truth("VERBOSE") ? 1.0 : 0.0, -1.0, 9.0));
}

void Invocation::explain(const Words& arguments) const {
    for (const std::string& warning : settings.warnings()) warn(warning);
    say("the same as: fulcrum " + present::format_command(arguments));
}

int Invocation::record(Translation translation) const {
    collect::Options& options = translation.options;
    options.command = lead;
    options.command.insert(options.command.end(), command.begin(), command.end());
    Words words = {options.mode(), "-o", options.output};
    words.insert(words.end(), translation.words().begin(), translation.words().end());
    if (!command.empty()) words.emplace_back("--");
    words.insert(words.end(), options.command.begin(), options.command.end());
    explain(words);

    bool has_failed = false;
    const auto write_files = [&](const Recording& recording) {
        try {
            translation.finish(
                {.paths = {recording.path}, .call_tree = false, .findings = false, .is_one_of_job = recording.is_rank});
        } catch (const std::exception& error) {
            host.say(fmt::format("{} The recording {} is whole.", error.what(), recording.path));
            has_failed = true;
        }
    };
    const int status = host.record(options, write_files, speaks_.value_or(true));
    return status == 0 && has_failed ? 1 : status;
}

std::filesystem::path private_folder() { return std::filesystem::path(collect::RuntimeLibrary().folder()) / "compat"; }

void offer_user_libraries() {
    const std::string libraries = variable("LD_LIBRARY_PATH").value_or("");
    setenv("LD_LIBRARY_PATH", (libraries + (libraries.empty() ? "" : ":") + private_folder().string()).c_str(), 1);
}

}  // namespace fulcrum::compat
