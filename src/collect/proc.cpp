#include "collect/proc.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

namespace fulcrum::collect {
namespace {

// Takes fields off the front of a line.
class Fields {
public:
    explicit Fields(std::string_view text) : rest_(text) {}

    std::string_view next(char separator = ' ') {
        const std::string_view field = rest_.substr(0, rest_.find(separator));
        rest_.remove_prefix(std::min(rest_.size(), field.size() + 1));
        return field;
    }
    void skip(int count) {
        while (count-- > 0) next();
    }
    uint64_t number(int base = 10, char separator = ' ') {
        std::string_view field = next(separator);
        if (field.starts_with("0x")) field.remove_prefix(2);
        uint64_t value = 0;
        std::from_chars(field.data(), field.data() + field.size(), value, base);
        return value;
    }
    std::string_view rest() const { return rest_.substr(std::min(rest_.find_first_not_of(' '), rest_.size())); }
    bool empty() const { return rest_.empty(); }

private:
    std::string_view rest_;
};

}  // namespace

std::string proc_path(int pid, std::string_view file) { return fmt::format("/proc/{}/{}", pid, file); }
std::string task_path(int pid, int tid, std::string_view file) {
    return fmt::format("/proc/{}/task/{}/{}", pid, tid, file);
}

static std::optional<TaskStatus> read_status_at(const std::string& path) {
    const std::string text = read_file(path).value_or("");
    // The name may hold anything, parentheses too.
    const size_t open = text.find('(');
    const size_t close = text.rfind(')');
    if (open == std::string::npos || close == std::string::npos || close + 3 > text.size()) return std::nullopt;
    TaskStatus status = {text.substr(open + 1, close - open - 1), text[close + 2]};
    Fields fields(std::string_view(text).substr(close + 2));
    fields.skip(1);
    status.parent = static_cast<int>(fields.number());
    fields.skip(5);
    for (uint64_t* total : {&status.minor_faults, &status.minor_faults, &status.major_faults, &status.major_faults})
        *total += fields.number();
    for (int part = 0; part < 4; ++part) status.processor_time += fields.number() * (second / sysconf(_SC_CLK_TCK));
    fields.skip(2);
    status.threads = fields.number();
    fields.skip(1);
    status.start_time = fields.number();
    fields.skip(9);
    status.blocked_signals = fields.number();
    fields.skip(1);
    status.caught_signals = fields.number();
    fields.skip(17);
    status.ending = static_cast<int>(fields.number());
    return status;
}

std::optional<TaskStatus> read_status(int pid, int tid) { return read_status_at(task_path(pid, tid, "stat")); }

std::optional<TaskStatus> read_status(int pid) { return read_status_at(proc_path(pid, "stat")); }

std::optional<Schedule> read_schedule(const Descriptor& schedstat) {
    std::array<char, 96> buffer;
    const ssize_t size = pread(schedstat.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0) return std::nullopt;
    Fields fields({buffer.data(), static_cast<size_t>(size)});
    return Schedule{fields.number(), fields.number(), fields.number()};
}

std::optional<BlockedAt> parse_blocked_at(const std::string& syscall_file) {
    if (syscall_file.empty() || syscall_file.starts_with("running")) return std::nullopt;
    Fields fields(syscall_file);
    BlockedAt at;
    if (syscall_file.starts_with("-")) {
        fields.skip(1);
    } else {
        at.system_call = static_cast<long>(fields.number());
        at.first_argument = fields.number(16);
        fields.skip(2);
        at.fourth_argument = fields.number(16);
        fields.skip(2);
    }
    at.stack_pointer = fields.number(16);
    at.program_counter = fields.number(16);
    return at;
}

std::vector<Mapping> parse_mappings(const std::string& maps_file) {
    std::vector<Mapping> mappings;
    for (Fields lines(maps_file); !lines.empty();) {
        Fields fields(lines.next('\n'));
        Mapping& mapping = mappings.emplace_back();
        mapping.start = fields.number(16, '-');
        mapping.end = fields.number(16);
        mapping.executable = fields.next().find('x') != std::string_view::npos;
        mapping.offset = fields.number(16);
        fields.skip(2);
        mapping.path = fields.rest();
    }
    return mappings;
}

std::vector<Mapping> read_mappings(int tid) { return parse_mappings(read_file(proc_path(tid, "maps")).value_or("")); }

std::string why_memory_is_closed() {
    const std::string scope = read_line("/proc/sys/kernel/yama/ptrace_scope");
    if (scope == "3")
        return "Its memory may not be read, because kernel.yama.ptrace_scope is 3, which only a restart undoes.";
    if (scope.empty() || scope == "0")
        return "Its memory may not be read, because it is another user's or has raised its privileges. Run fulcrum "
               "with sudo.";
    return fmt::format(
        "Its memory may not be read, because kernel.yama.ptrace_scope is {}. Run fulcrum with sudo, or allow it: "
        "sudo sysctl kernel.yama.ptrace_scope=0",
        scope);
}

bool is_own_file_of(int pid, const std::string& path) {
    struct stat here = {};
    struct stat there = {};
    struct stat process = {};
    if (stat(path.c_str(), &here) != 0) return false;
    const bool is_public = (here.st_mode & S_IROTH) != 0;
    // Once it has ended, that much can still be told.
    if (stat(proc_path(pid, "root").c_str(), &there) != 0 || stat(proc_path(pid, "").c_str(), &process) != 0)
        return is_public;
    return stat((proc_path(pid, "root") + path).c_str(), &there) == 0 && here.st_dev == there.st_dev &&
           here.st_ino == there.st_ino && (is_public || process.st_uid == geteuid() || here.st_uid == process.st_uid);
}

bool is_traced(int pid) {
    const auto status = read_file(proc_path(pid, "status"));
    return status && status->find("\nTracerPid:\t0\n") == std::string::npos;
}

std::string program_of(int pid) {
    std::error_code ignored;
    return std::filesystem::read_symlink(proc_path(pid, "exe"), ignored);
}

static std::vector<int> numbers_in(const std::string& folder) {
    std::vector<int> numbers;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        if (const uint64_t number = Fields(entry->path().filename().native()).number())
            numbers.push_back(static_cast<int>(number));
    }
    return numbers;
}

std::vector<int> list_threads(int pid) { return numbers_in(proc_path(pid, "task")); }
std::vector<int> list_processes() { return numbers_in("/proc"); }

std::set<int> children_of(const std::set<int>& parents) {
    std::set<int> children;
    for (const int pid : list_processes()) {
        const auto status = read_status(pid, pid);
        if (status && parents.contains(status->parent) && !status->process_has_ended() && pid != getpid())
            children.insert(pid);
    }
    return children;
}

std::string_view field_of(std::string_view text, std::string_view name) {
    for (Fields lines(text); !lines.empty();) {
        Fields line(lines.next('\n'));
        if (line.next(':') == name) return line.rest().substr(line.rest().starts_with('\t') ? 1 : 0);
    }
    return {};
}

int id_inside(int pid, int tid) {
    const std::string text = read_file(task_path(pid, tid, "status")).value_or("");
    const std::string_view line = field_of(text, "NSpid");
    return line.empty() ? tid : static_cast<int>(Fields(line.substr(line.rfind('\t') + 1)).number());
}

int thread_known_inside_as(int pid, int tid) {
    // The newest come last.
    const std::vector<int> threads = list_threads(pid);
    const auto found =
        std::find_if(threads.rbegin(), threads.rend(), [&](int one) { return id_inside(pid, one) == tid; });
    return found != threads.rend() ? *found : 0;
}

std::vector<std::string> read_command(int pid) {
    const std::string text = read_file(proc_path(pid, "cmdline")).value_or("");
    std::vector<std::string> words;
    for (Fields fields(text); !fields.empty();) words.emplace_back(fields.next('\0'));
    return words;
}

}  // namespace fulcrum::collect
