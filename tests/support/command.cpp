#include "support/command.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>

#include "base/clock.h"
#include "base/failure.h"
#include "base/files.h"

namespace fulcrum::testing {
namespace {

struct Scratch {
    Path path;

    Scratch() {
        std::string pattern = std::filesystem::temp_directory_path() / "fulcrum-test-XXXXXX";
        if (mkdtemp(pattern.data()) == nullptr) throw Failure("mkdtemp: {}", error_text());
        path = pattern;
        std::filesystem::permissions(path, std::filesystem::perms::all | std::filesystem::perms::sticky_bit);
    }
    ~Scratch() {
        std::error_code ignored;
        std::filesystem::remove_all(path, ignored);
    }
};

[[noreturn]] void become(const Words& words, const Path& out, const Path& err) {
    setpgid(0, 0);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(open(out.c_str(), O_WRONLY), STDOUT_FILENO);
    dup2(open(err.c_str(), O_WRONLY), STDERR_FILENO);
    closefrom(3);
    // A test runner in the background has these ignored.
    for (const int signal : {SIGINT, SIGQUIT, SIGHUP, SIGPIPE}) static_cast<void>(std::signal(signal, SIG_DFL));
    const rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    unsetenv("DEBUGINFOD_URLS");
    std::vector<char*> arguments;
    for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);
    if (chdir(scratch().c_str()) == 0) execvp(arguments[0], arguments.data());
    perror(arguments[0]);
    _exit(127);
}

}  // namespace

Words operator+(Words left, const Words& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
}

Command::Command(const Words& words)
    : started_(to_seconds(read_clock())), out_(fresh_path("out")), err_(fresh_path("err")) {
    write_file(out_, "");
    write_file(err_, "");
    pid_ = fork();
    if (pid_ < 0) throw Failure("fork: {}", error_text());
    if (pid_ == 0) become(words, out_, err_);
    setpgid(pid_, pid_);
}

Command::~Command() {
    kill(-pid_, SIGKILL);
    if (!finished_) waitpid(pid_, nullptr, 0);
}

std::string Command::output_so_far() const { return contents(out_); }

bool Command::wait_for_output(const std::string& text) const {
    return eventually([&] { return output_so_far().find(text) != std::string::npos; });
}

Result Command::finish(double patience) {
    int status = 0;

    const Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
    pollfd ended = {process.get(), POLLIN, 0};
    if (process && poll(&ended, 1, static_cast<int>(patience * 1000)) == 0) kill(-pid_, SIGKILL);
    waitpid(pid_, &status, 0);
    finished_ = true;
    const double seconds = to_seconds(read_clock()) - started_;
    return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), contents(out_), contents(err_),
            seconds};
}

Result run(const Words& words) { return Command(words).finish(); }

Result run_in(const Path& folder, const Words& words) {
    std::filesystem::create_directories(folder);
    return run(Words{"env", "--chdir", folder} + words);
}

std::string must(const Words& words) {
    const Result result = run(words);
    if (result.status != 0)
        throw Failure("{} ended with status {}: {}", fmt::join(words, " "), result.status, result.err);
    return result.out;
}

bool eventually(const std::function<bool()>& condition) {
    for (const Nanos deadline = read_clock() + 30 * second; read_clock() < deadline; usleep(10'000)) {
        if (condition()) return true;
    }
    return false;
}

const Path& scratch() {
    static const Scratch folder;
    return folder.path;
}

Path fresh_path(const std::string& name) {
    static std::atomic<int> count = 0;
    return scratch() / fmt::format("{}-{}", ++count, name);
}

std::string contents(const Path& path) { return read_file(path).value_or(""); }

void write_file(const Path& path, const std::string& text) { std::ofstream(path, std::ios::binary) << text; }

}  // namespace fulcrum::testing
