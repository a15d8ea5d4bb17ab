// Running real commands from a test or a benchmark.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace fulcrum::testing {

using Words = std::vector<std::string>;
using Path = std::filesystem::path;

Words operator+(Words left, const Words& right);

struct Result {
    int status = 0;  // As a shell gives it.
    std::string out;
    std::string err;
    double seconds = 0;
};

// A command in a process group of its own, which is killed if it outlives this object or its `patience` in seconds.
class Command {
public:
    explicit Command(const Words& words);
    ~Command();
    Command(const Command&) = delete;
    Command& operator=(const Command&) = delete;

    int pid() const { return pid_; }
    std::string output_so_far() const;
    bool wait_for_output(const std::string& text) const;
    Result finish(double patience = 120);

private:
    int pid_ = 0;
    bool finished_ = false;
    double started_;
    Path out_;
    Path err_;
};

Result run(const Words& words);
// In a folder of its own, with variables given as NAME=VALUE before the command.
Result run_in(const Path& folder, const Words& words);

// Throws if the command fails. Returns its output.
std::string must(const Words& words);

// Polls for up to half a minute.
bool eventually(const std::function<bool()>& condition);

// The working folder of every command. Any user may write there, and it is removed at exit.
const Path& scratch();
Path fresh_path(const std::string& name);

std::string contents(const Path& path);
void write_file(const Path& path, const std::string& text);

}  // namespace fulcrum::testing
