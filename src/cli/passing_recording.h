// A recording that a live command makes only in order to read it.
#pragma once

#include <cstdlib>
#include <filesystem>

#include "base/clock.h"
#include "base/failure.h"
#include "collect/options.h"

namespace fulcrum::cli {

class PassingRecording {
public:
    explicit PassingRecording(int pid) {
        const char* parent = std::getenv("TMPDIR");
        folder_ = std::string(parent != nullptr && *parent != '\0' ? parent : "/tmp") + "/fulcrum-XXXXXX";
        if (mkdtemp(folder_.data()) == nullptr)
            throw Failure("cannot make a temporary folder: {}. Name another place in TMPDIR.", error_text());
        options.output = folder_ + "/live.fulcrum";
        options.pid = pid;
        options.saves = false;
        options.period = from_seconds(1 / collect::sample_frequency);
    }
    ~PassingRecording() {
        std::error_code ignored;
        std::filesystem::remove_all(folder_, ignored);
    }
    PassingRecording(const PassingRecording&) = delete;
    PassingRecording& operator=(const PassingRecording&) = delete;

    collect::Options options;

private:
    std::string folder_;
};

}  // namespace fulcrum::cli
