#include "collect/job/launcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "collect/proc.h"

namespace fulcrum::collect {
namespace {

std::string_view value_in(std::string_view environment, std::string_view name) {
    const size_t at = environment.find(fmt::format("{}{}=", '\0', name));
    if (at == std::string_view::npos) return {};
    environment.remove_prefix(at + name.size() + 2);
    return environment.substr(0, environment.find('\0'));
}

bool parse_whole(std::string_view text, uint32_t& number) {
    return !text.empty() && std::from_chars(text.begin(), text.end(), number).ptr == text.end();
}

int launcher_above(int pid) {
    for (auto status = read_status(pid, pid); status && pid > 1; status = read_status(pid, pid)) {
        if (is_launcher(status->name)) return pid;
        pid = status->parent;
    }
    return 0;
}

// MPICH's launcher sets no variable that names the job, but its proxies are all told where it listens.
std::string job_of(std::string_view environment, int launcher) {
    std::string marks;
    for (const char* name : {"OMPI_MCA_orte_precondition_transports", "PMIX_NAMESPACE", "FLUX_JOB_ID", "PALS_APID"})
        marks += value_in(environment, name);
    const std::vector<std::string> words = launcher != 0 ? read_command(launcher) : std::vector<std::string>();
    if (const auto option = std::ranges::find(words, "--control-port"); words.end() - option > 1) marks += option[1];
    if (marks.empty())
        marks = fmt::format("{}.{}", value_in(environment, "SLURM_JOB_ID"), value_in(environment, "SLURM_STEP_ID"));
    // One of them is a key that others must not learn.
    return fmt::format("{:016x}", hash_bytes(marks.data(), marks.size()));
}

}  // namespace

bool is_launcher(std::string_view name) {
    constexpr std::array<std::string_view, 9> names = {"mpirun", "mpiexec", "orterun",    "orted",          "prterun",
                                                       "prted",  "srun",    "slurmstepd", "hydra_pmi_proxy"};
    return std::ranges::count(names, name.substr(0, name.find('.'))) != 0;
}

std::optional<RankPlace> rank_of(int pid) {
    // Slurm's comes last, since the others may run inside one of its steps.
    // PALS tells only how many ranks there are on this host.
    constexpr std::array<std::pair<std::string_view, const char*>, 5> variables = {
        {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
         {"PMI_RANK", "PMI_SIZE"},
         {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
         {"PALS_RANKID", "PALS_LOCAL_SIZE"},
         {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}};
    const std::string environment = '\0' + read_file(proc_path(pid, "environ")).value_or("");
    recording::Rank found = {{}, static_cast<uint32_t>(pid)};
    for (const auto& [rank, ranks] : variables) {
        if (!parse_whole(value_in(environment, rank), found.rank) ||
            !parse_whole(value_in(environment, ranks), found.ranks))
            continue;
        const int launcher = launcher_above(pid);
        const bool may_have_more = rank == "PALS_RANKID";
        if (may_have_more) found.ranks = std::max(found.ranks, found.rank + 1);
        if ((found.ranks < 2 && !may_have_more) || found.rank >= found.ranks || launcher == pid) break;
        found.job = job_of(environment, launcher);
        return RankPlace{found, launcher};
    }
    return std::nullopt;
}

}  // namespace fulcrum::collect
