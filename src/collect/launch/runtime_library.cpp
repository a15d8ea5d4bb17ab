#include "collect/launch/runtime_library.h"

#include <filesystem>

#include "base/failure.h"

namespace fulcrum::collect {

RuntimeLibrary::RuntimeLibrary(Kind kind, bool samples_heap) {
    std::error_code error;
    const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", error);
    if (error) throw Failure("cannot read /proc/self/exe: {}. fulcrum needs /proc to be mounted.", error.message());
    path_ = self.parent_path().parent_path() / FULCRUM_RUNTIME_DIR /
            fmt::format("libfulcrum-runtime{}{}.so",
                        kind == wide     ? "-wide"
                        : kind == causal ? "-causal"
                                         : "",
                        samples_heap ? "-heap" : "");
    file_ = open_regular_file(path_);
    if (!file_)
        throw Failure("cannot read {}: {}. Keep the bin and lib folders of fulcrum together, or install it again.",
                      path_, error_text());
    // LD_PRELOAD splits at spaces and colons and expands $LIB, with no way to quote them.
    const bool is_usable = path_.find_first_of(" :$") == std::string::npos;
    preload_path_ = is_usable ? path_ : fmt::format("/proc/{}/fd/{}", getpid(), file_.get());
}

}  // namespace fulcrum::collect
