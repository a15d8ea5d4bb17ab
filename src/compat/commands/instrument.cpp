// rocprof-sys-instrument. Nothing needs rewriting, so its output is a launcher.
#include <fmt/format.h>

#include <regex>

#include "collect/launch/program.h"
#include "collect/proc.h"
#include "compat/commands/commands.h"
#include "compat/commands/launcher.h"
#include "compat/results/results.h"
#include "compat/settings/catalogue.h"
#include "present/formats/text_writer.h"

namespace fulcrum::compat {
namespace {

namespace fs = std::filesystem;

constexpr auto instrument_flags = std::to_array<Flag>({
    {"-o --output"},
    {"-p --pid"},
    {"-M --mode", "MODE"},
    {"--coverage"},
    {"--env"},
    {"-C --config", "CONFIG_FILE"},
    {"-I --function-include"},
    {"-E --function-exclude"},
    {"-R --function-restrict"},
    {"-MI --module-include"},
    {"-ME --module-exclude"},
    {"-MR --module-restrict"},
    {"--caller-include"},
    {"-i --min-instructions"},
    {"-r --min-address-range"},
    {"--exe-only"},
    {"--label"},
    {"--selected-regions", "SELECTED_REGIONS"},
    {"--simulate"},
    {"--dump-info"},
    {"--print-available"},
    {"--print-instrumented"},
    {"--print-excluded"},
    {"--print-overlapping"},
    {"--print-coverage"},
    {"--print-format"},
    {"-e --error"},
    {"-l --instrument-loops"},
    {"-v --verbose", "VERBOSE"},
});

void offer_embedded_settings(Settings& settings) {
    for (const std::string& word : settings.words("--env")) {
        const size_t equals = word.find('=');
        if (equals == std::string::npos) throw Failure("--env takes NAME=VALUE, and got {}.", word);
        const std::string name = word.substr(0, equals);
        if (std::ranges::any_of(products, [&](const Product& one) { return name.starts_with(one.prefix); })) {
            settings.offer(setting_name(name), {word.substr(equals + 1)}, "--env " + name);
        } else {
            setenv(name.c_str(), word.c_str() + equals + 1, 0);
        }
    }
}

// To rocprof-sys a module is a source file, or a binary that has no debug info.
bool names_binary(const Invocation& call, const std::string& pattern) {
    static const std::regex library(R"(\.so\b|^\^?lib[^.]*$)");
    const bool is_python = !call.lead.empty();
    return !is_python && (std::regex_search(pattern, library) || replaced(replaced(replaced(pattern, "^", ""), "$", ""),
                                                                          "\\", "") == file_name(call.command[0]));
}

// Sources go by their whole paths here.
void add_modules(Invocation& call, const char* flag, Words& binaries, Words& sources) {
    for (const std::string& one : call.settings.words(flag)) {
        names_binary(call, one) ? binaries.push_back(one)
                                : sources.push_back(one.starts_with("^") ? "(^|/)" + one.substr(1) : one);
    }
}

void print_list(Invocation& call, const collect::Listing& listing, const std::string& kind) {
    const std::string form =
        call.settings.choice("--print-" + kind, {"", "functions", "functions+", "modules", "pair", "pair+"});
    std::set<std::string> rows;
    for (const collect::ListedModule& module : listing.modules) {
        for (const collect::ListedFunction& function : module.functions) {
            const std::string name = file_name(module.path);
            if (is_listed_as(function, kind))
                rows.insert(present::printable(form == "modules" ? name
                                               : form.starts_with("pair")
                                                   ? fmt::format("[{}] --> [{}]", name, function.name)
                                                   : function.name));
        }
    }
    call.host.print(fmt::format("# {}\n{}\n", kind, fmt::join(rows, "\n")));
}

// Those that are in the listing only because they call something.
void name_forced_callers(Invocation& call, const std::string& program, const collect::Listing& listing) {
    collect::TraceOptions without = chosen_functions(call, false);
    if (std::exchange(without.kept.callees, {}).empty()) return;
    const collect::Listing fewer = collect::list_functions(program, without);
    for (size_t i = 0; i < std::min(fewer.modules.size(), listing.modules.size()); ++i) {
        const auto& before = fewer.modules[i].functions;
        const auto& after = listing.modules[i].functions;
        for (size_t k = 0; k < std::min(before.size(), after.size()); ++k) {
            if (!before[k].reason.empty() && after[k].reason.empty())
                call.say(fmt::format("[function][Forcing] caller-include-regex :: '{}'", after[k].name));
        }
    }
}

void report_functions(Invocation& call, const std::string& program, const FileNames& names) {
    Words formats =
        call.settings.has("--print-format") ? call.settings.list("--print-format", ",") : Words{"txt", "json"};
    if (std::ranges::count(formats, "xml") != 0)
        call.warn("--print-format xml has no equivalent in fulcrum, and is ignored.");
    const collect::Listing listing = collect::list_functions(program, chosen_functions(call, false));
    for (const std::string& warning : listing.warnings) call.warn(warning);
    if (call.verbosity() >= 2) name_forced_callers(call, program, listing);
    for (const std::string kind : {"available", "instrumented", "excluded", "overlapping", "coverage"}) {
        save_function_list(listing, call.product, kind, formats, names);
        if (call.settings.has("--print-" + kind)) print_list(call, listing, kind);
    }
}

FileNames names_of_lists(Invocation& call) {
    Invocation undated = call;
    undated.settings.offer("TIME_OUTPUT", {"off"});
    FileNames names = undated.file_names();
    names.id.clear();
    return names;
}

fs::path output_path(Settings& settings, const fs::path& program) {
    if (!settings.text("--output").empty()) return settings.text("--output");
    const fs::path name = program.filename();
    return !fs::exists(name)                  ? name
           : name.string().starts_with("lib") ? "instrumented" / name
                                              : fs::path(name.string() + ".inst");
}

void write_output(Invocation& call, const fs::path& program, const fs::path& output) {
    if (fs::exists(output) && fs::equivalent(output, program))
        throw Failure("{} is the program itself, which a launcher needs. Name another output.", output.string());
    const std::string path = FileNames().path_at(output);
    if (std::regex_search(program.filename().string(), std::regex(R"(\.so(\.\d+)*$)"))) {
        fs::copy_file(program, path, fs::copy_options::overwrite_existing);
        return call.warn(fmt::format("{} is an unchanged copy. To trace a library, instrument its program with -MI {}.",
                                     path, program.filename().string()));
    }
    Launcher launcher = {program};
    for (const GivenFlag& given : call.flags) {
        const std::string name = given.flag != nullptr ? split(given.flag->spellings, " ").back() : "";
        const bool is_unknown = name.empty() && find_known(setting_name(given.typed)) == nullptr;
        if (is_unknown || name == "--output" || name.starts_with("--print") || name == "--instrument-loops" ||
            name == "--error" || name == "--verbose" || name == "--dump-info")
            continue;
        launcher.flags.push_back(given.typed);
        for (const std::string& value : given.values)
            launcher.flags.push_back(name == "--config" ? fs::absolute(value).string() : value);
    }
    write_launcher(path, launcher, call.product);
    call.say(fmt::format("wrote the launcher {}, which runs {} as it is.", path, program.string()));
}

}  // namespace

void adopt_launcher(Invocation& call, const Words& flags) {
    offer_flags(parse_flags(flags, instrument_flags), call.settings);
    offer_embedded_settings(call.settings);
}

collect::TraceOptions chosen_functions(Invocation& call, bool is_coverage) {
    Settings& settings = call.settings;
    collect::TraceOptions chosen;
    chosen.code.excluded_functions = settings.words("--function-exclude");
    add_modules(call, "--module-exclude", chosen.code.excluded_modules, chosen.code.excluded_files);
    add_modules(call, "--module-restrict", chosen.code.modules, chosen.code.files);
    const std::string program = "^" + quoted_pattern(file_name(call.command[0])) + "$";
    const bool is_restricted = !chosen.code.modules.empty() || settings.truth("--exe-only");
    if (settings.truth("--exe-only")) chosen.code.modules = {program};
    // All that is not excluded is taken, so to include something only spares it from the limits on size.
    chosen.kept = {.functions = settings.words("--function-include"), .callees = settings.words("--caller-include")};
    add_modules(call, "--module-include", chosen.kept.modules, chosen.kept.files);
    if (is_coverage) return chosen;

    std::ranges::copy(chosen.kept.modules, std::back_inserter(chosen.code.modules));
    if (!is_restricted && !chosen.code.modules.empty()) chosen.code.modules.push_back(program);
    chosen.code.functions = settings.words("--function-restrict");
    chosen.every_call = !chosen.code.functions.empty();
    constexpr double bytes_of_instruction = 4;
    const double usual = settings.number("DEFAULT_MIN_INSTRUCTIONS");
    const double instructions = settings.has("--min-instructions") ? settings.number("--min-instructions") : usual;
    const double size = std::max(instructions * bytes_of_instruction, settings.number("--min-address-range"));
    // Python's functions have no size.
    if (chosen.code.functions.empty() && call.lead.empty()) chosen.min_size = static_cast<uint64_t>(size);
    return chosen;
}

int instrument_command(Invocation& call, const Words& words) {
    Settings& settings = call.settings;
    call.read_words(words, instrument_flags);
    call.read_variables();
    offer_embedded_settings(settings);
    call.read_config_files();
    if (settings.has("--pid")) {
        if (call.tag.empty()) call.tag = settings.text("--pid");
        call.command = {collect::program_of(static_cast<int>(std::min(settings.number("--pid"), double{INT32_MAX})))};
        return call.record(translate_by_mode(call, Functions::chosen));
    }
    call.require_command();
    call.open_launcher();
    const std::string& given = call.command[0];
    const fs::path program =
        fs::absolute(fs::is_regular_file(given) ? given : collect::find_executable(given).path).lexically_normal();
    const bool only_prepares = settings.truth("--simulate") || settings.has("--output");
    const fs::path output = settings.has("--output") ? output_path(settings, program) : "";
    if (!output.empty()) call.tag = tag_of(output);
    const bool wants_lists = settings.truth("--dump-info") || std::ranges::any_of(call.flags, [](const GivenFlag& one) {
                                 return one.typed.starts_with("--print-");
                             });
    if (only_prepares || wants_lists) report_functions(call, program, names_of_lists(call));
    if (!only_prepares) return profile_program(call, Functions::chosen);

    // Its files belong to a later run, so their folders are not made yet.
    call.is_rehearsal = true;
    const Translation translation = translate_by_mode(call, Functions::chosen);
    Words arguments = translation.words();
    arguments.insert(arguments.begin(), translation.options.mode());
    if (settings.truth("--simulate") && translation.options.trace) arguments.emplace_back("--list");
    arguments.insert(arguments.end(), {"--", program});
    call.explain(arguments);
    if (!settings.truth("--simulate")) write_output(call, program, output);
    return 0;
}

}  // namespace fulcrum::compat
