#include "collect/trace/listing.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <filesystem>
#include <sstream>

#include "collect/launch/program.h"
#include "collect/registry/exec_watch.h"
#include "collect/trace/function_choice.h"
#include "collect/trace/plans.h"

namespace fulcrum::collect {
namespace {

std::string own_loader() {
    const auto self = binary::ElfFile::open("/proc/self/exe");
    if (!self) throw Failure("cannot read /proc/self/exe: {}.", error_text());
    for (const GElf_Phdr& segment : self->segments()) {
        if (segment.p_type == PT_INTERP) return reinterpret_cast<const char*>(&self->image()[segment.p_offset]);
    }
    return "";
}

// The loader maps them and says where it found each, but runs none of their code.
std::vector<std::string> libraries_of(const std::string& path) {
    std::array<std::string, 3> words = {own_loader(), "--list", std::filesystem::absolute(path)};
    const std::array<char*, 4> arguments = {words[0].data(), words[1].data(), words[2].data(), nullptr};
    const Descriptor output(memfd_create("libraries", MFD_CLOEXEC));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
    pid_t loader = 0;
    if (posix_spawn(&loader, arguments[0], &actions, nullptr, arguments.data(), environ) == 0)
        waitpid(loader, nullptr, 0);
    posix_spawn_file_actions_destroy(&actions);

    std::vector<std::string> paths;
    std::istringstream lines(read_whole(output).value_or(""));
    for (std::string line; std::getline(lines, line);) {
        constexpr std::string_view arrow = " => ";
        const size_t start = line.find(arrow) != std::string::npos ? line.find(arrow) + arrow.size() : line.find('/');
        const size_t end = line.rfind(" (0x");
        if (start < end && end != std::string::npos) paths.push_back(line.substr(start, end - start));
    }
    return paths;
}

ListedModule list_module(const std::string& path, bool is_program, FunctionChoice& choice) {
    if (const char* reason = choice.judge_module(path, is_program)) return {path, reason, {}};
    auto file = binary::ElfFile::open(path);
    ListedModule listed = {path, why_not_patchable(file.get()), {}};
    if (!listed.reason.empty()) return listed;
    ModuleCode code(std::move(file), path, true);
    std::vector<const char*> reasons;
    const binary::ModulePlan plan = binary::plan_module(code.map(), choice.request_for(code, &reasons));
    for (const binary::Part& part : code.map().parts()) {
        const uint32_t index = code.map().index_of(part);
        if (part.is_cold && (part.owner != index || part.symbol == nullptr || binary::is_named_cold(part.symbol)))
            continue;
        listed.functions.push_back({code.name_of(part), code.size_of(part),
                                    reasons[index] == nullptr ? describe(plan.obstacles[index]) : reasons[index],
                                    part.range.start});
    }
    return listed;
}

}  // namespace

Listing list_functions(const std::string& program, const TraceOptions& options) {
    FunctionChoice choice(options);
    const auto named = program.find('/') != std::string::npos ? binary::ElfFile::open(program) : nullptr;
    const bool is_library = named && !named->is_program();
    const Executable executable =
        is_library ? Executable{program, wire::ExecutableKind::preloadable} : find_executable(program);
    if (!binary::ElfFile::open(executable.path))
        throw Failure("{} is a script or for another processor. Give --list the 64-bit program that it runs.",
                      executable.path);
    const std::string path = std::filesystem::canonical(executable.path);
    Listing listing;
    if (executable.kind != wire::ExecutableKind::preloadable) {
        listing.modules.push_back({path, fmt::format("it {}", why_no_runtime(executable.kind)), {}});
        return listing;
    }
    listing.modules.push_back(list_module(path, true, choice));
    for (const std::string& library : libraries_of(path))
        listing.modules.push_back(list_module(library, false, choice));
    listing.warnings = choice.complaints();
    std::ranges::copy(choice.idle_exclusions(), std::back_inserter(listing.warnings));
    return listing;
}

}  // namespace fulcrum::collect
