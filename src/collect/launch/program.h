// Starting the program as a shell would, and learning how it ended.
#pragma once

#include <sys/resource.h>

#include <csignal>
#include <vector>

#include "base/failure.h"
#include "base/files.h"
#include "wire/basics.h"
#include "wire/environment.h"
#include "wire/executable.h"

namespace fulcrum::collect {

struct CannotRun : Failure {
    CannotRun(const std::string& name, int error);
    int exit_status;
};

// What fulcrum changes in itself and the program must not inherit.
struct Inheritance {
    sigset_t signal_mask;
    sighandler_t on_child;
    rlimit open_files;
};

struct Executable {
    std::string path;
    wire::ExecutableKind kind;
};

// Throws CannotRun.
Executable find_executable(const std::string& name);

struct Ending {
    int status = 0;  // As a shell gives it.
    int signal = 0;
    Nanos processor_time = 0;  // With that of the children that it waited for.
    rusage usage = {};         // Likewise.
    bool outlived_recording = false;
};

class Program {
public:
    // The child waits until `release`.
    Program(const Executable& executable, const std::vector<std::string>& command, const wire::Injection& injection,
            const Inheritance& inheritance);

    int pid() const { return pid_; }

    // Returns once the exec has succeeded. Throws CannotRun.
    void release();

    // Does not block.
    std::optional<Ending> ending();

private:
    std::string name_;
    int pid_ = 0;
    Descriptor channel_;
    std::optional<Ending> ending_;
};

}  // namespace fulcrum::collect
