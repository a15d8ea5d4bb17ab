#include "base/output.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <csignal>
#include <filesystem>
#include <random>

#include "base/failure.h"

namespace fulcrum {
namespace {

namespace fs = std::filesystem;

std::array<char, PATH_MAX> draft_to_remove;

void remove_draft_and_end(int signal) {
    unlink(draft_to_remove.data());
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(raise(signal));
}

void remove_when_interrupted(const std::string& draft) {
    draft_to_remove[draft.copy(draft_to_remove.data(), PATH_MAX - 1)] = '\0';
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGXFSZ}) {
        if (std::signal(signal, remove_draft_and_end) == SIG_IGN) static_cast<void>(std::signal(signal, SIG_IGN));
    }
}

}  // namespace

Destination::Destination(const std::string& path) : file(path) {
    constexpr int most_links = 40;
    std::error_code ignored;
    for (int links = 0; links < most_links && fs::is_symlink(file, ignored); ++links) {
        const fs::path folder = fs::weakly_canonical(fs::absolute(file, ignored).parent_path(), ignored);
        is_stream = folder.string().starts_with("/proc/") && folder.filename() == "fd";
        file = folder / (is_stream ? fs::path(file).filename() : fs::read_symlink(file, ignored));
        if (is_stream) return;
    }
    is_stream = file.empty() || (fs::exists(file, ignored) && !fs::is_regular_file(file, ignored));
}

Descriptor Destination::open_stream() const {
    // One of our own keeps its position, and may be a socket, which cannot be opened by name.
    const bool is_own = file.starts_with(fmt::format("/proc/{}/fd/", getpid()));
    return Descriptor(is_own ? fcntl(std::stoi(file_name(file)), F_DUPFD_CLOEXEC, 0)
                             : open(file.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
}

void hold_while_writing(const Descriptor& file) { flock(file.get(), LOCK_EX); }

bool is_being_written(const std::string& path) {
    return flock(open_regular_file(path).get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void check_not_being_written(const std::string& path) {
    if (is_being_written(path))
        throw Failure("{} is being written by another run. Choose another place with -o.", path);
}

Output::Output(std::string path) : path_(std::move(path)) {
    std::error_code ignored;
    const Destination destination(path_);
    const fs::file_status status = fs::status(destination.file, ignored);
    if (path_ == "-") {
        file_ = Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    } else if (destination.is_stream) {
        file_ = destination.open_stream();
    } else {
        target_ = destination.file;
        check_not_being_written(path_);
        if (fs::exists(status) && access(target_.c_str(), W_OK) != 0) fail();
        draft_ = fs::path(target_).replace_filename(fmt::format(".fulcrum-draft-{:x}", std::random_device()()));
        remove_when_interrupted(draft_);
        const auto mode = fs::exists(status) ? static_cast<mode_t>(status.permissions()) : 0666;
        file_ = Descriptor(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
        if (file_ && fs::exists(status)) fchmod(file_.get(), mode);
    }
    if (!file_) fail();
}

Output::~Output() {
    if (!draft_.empty()) unlink(draft_.c_str());
}

void Output::fail() const {
    throw Failure("cannot write {}: {}. Choose another place with -o.", path_ == "-" ? "to standard output" : path_,
                  error_text());
}

void Output::flush() {
    for (std::string_view left = buffer_; !left.empty();) {
        const ssize_t written = ::write(file_.get(), left.data(), left.size());
        if (written < 0) fail();
        left.remove_prefix(written);
    }
    buffer_.clear();
}

void Output::finish() {
    flush();
    if (!draft_.empty() && rename(draft_.c_str(), target_.c_str()) != 0) fail();
    draft_.clear();
}

}  // namespace fulcrum
