#include "collect/launch/program.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <climits>
#include <filesystem>
#include <sstream>

namespace fulcrum::collect {
namespace {

std::string advice_for(int error, const std::string& name) {
    if (error == ENOENT && std::filesystem::exists(name)) {
        return name.find('/') == std::string::npos
                   ? " For the one in this folder, write ./" + name + "."
                   : " The file is there, but the interpreter or loader that it names is not.";
    }
    if (error == ENOENT) return " Check the name, or give its path.";
    return error == EACCES ? " It must be a file with execute permission." : "";
}

Nanos to_nanos(const timeval& time) { return time.tv_sec * second + time.tv_usec * microsecond; }

bool is_on_path(const std::string& name) {
    const char* path = std::getenv("PATH");
    std::istringstream folders(path != nullptr ? path : "");
    std::error_code ignored;
    for (std::string folder; std::getline(folders, folder, ':');) {
        if (std::filesystem::is_regular_file(std::filesystem::path(folder) / name, ignored)) return true;
    }
    return false;
}

}  // namespace

CannotRun::CannotRun(const std::string& name, int error)
    : Failure("cannot run {}: {}.{}", name, error == ENOENT ? "not found" : error_text(error), advice_for(error, name)),
      exit_status(error == ENOENT ? 127 : 126) {}

Executable find_executable(const std::string& name) {
    std::array<char, PATH_MAX> buffer;
    const char* path = wire::find_in_path(name.c_str(), std::getenv("PATH"), buffer.data(), buffer.size());
    if (path == nullptr) throw CannotRun(name, is_on_path(name) ? EACCES : ENOENT);
    if (access(path, X_OK) != 0) throw CannotRun(name, errno);
    return {path, wire::classify_executable(path)};
}

Program::Program(const Executable& executable, const std::vector<std::string>& command,
                 const wire::Injection& injection, const Inheritance& inheritance)
    : name_(command.front()) {
    std::vector<char*> space(wire::injected_size(environ, injection) / sizeof(char*) + 1);
    char** environment =
        executable.kind == wire::ExecutableKind::preloadable ? wire::inject(environ, injection, space.data()) : environ;
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);
    // With a slash in it, execvpe does not search again, but still hands a script with no "#!" to the shell.
    const std::string path = executable.path.find('/') != std::string::npos ? executable.path : "./" + executable.path;

    std::array<int, 2> ends = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) pid_ = fork();
    if (ends[0] < 0 || pid_ < 0)
        throw Failure("cannot start a process: {}. Check `ulimit -u` and `ulimit -n`.", error_text());
    channel_ = Descriptor(ends[0]);
    const Descriptor child_end(ends[1]);
    if (pid_ != 0) return;

    close(ends[0]);
    char go = 0;
    if (read(ends[1], &go, 1) != 1) _exit(125);
    setrlimit(RLIMIT_NOFILE, &inheritance.open_files);
    static_cast<void>(signal(SIGCHLD, inheritance.on_child));
    sigprocmask(SIG_SETMASK, &inheritance.signal_mask, nullptr);
    execvpe(path.c_str(), arguments.data(), environment);
    const int error = errno;
    send(ends[1], &error, sizeof error, MSG_NOSIGNAL);
    _exit(126);
}

void Program::release() {
    send(channel_.get(), "", 1, MSG_NOSIGNAL);
    int error = 0;
    if (recv(channel_.get(), &error, sizeof error, MSG_WAITALL) != sizeof error) return;
    waitpid(pid_, nullptr, 0);
    throw CannotRun(name_, error);
}

std::optional<Ending> Program::ending() {
    int status = 0;
    rusage usage = {};
    if (!ending_ && wait4(pid_, &status, WNOHANG, &usage) == pid_) {
        const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        ending_ = {signal != 0 ? 128 + signal : WEXITSTATUS(status), signal,
                   to_nanos(usage.ru_utime) + to_nanos(usage.ru_stime), usage};
    }
    return ending_;
}

}  // namespace fulcrum::collect
