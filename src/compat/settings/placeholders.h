// The %keys% in the names of rocprof-sys's results.
#pragma once

#include "collect/job/launcher.h"
#include "compat/settings/settings.h"

namespace fulcrum::compat {

class Placeholders {
public:
    // `tag` stands for the program, in place of its own name.
    Placeholders(const Words& command, const std::string& tag, const std::optional<collect::RankPlace>& rank,
                 const std::string& launch_time);

    // Text that is no placeholder stays as it is.
    std::string fill(const std::string& text, Settings& settings) const;

    const std::map<std::string, std::string>& values() const { return values_; }

private:
    std::map<std::string, std::string> values_;
};

std::string tag_of(const std::string& program);

}  // namespace fulcrum::compat
