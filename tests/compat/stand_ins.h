#pragma once

#include <regex>

#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {

// With both components, and a space in its path.
inline const Path& compat_prefix() {
    static const Path prefix = install("stand ins").parent_path().parent_path();
    return prefix;
}

// It has no search path to its library, as when the original has been uninstalled.
inline Path annotated(const std::string& tool = "rocprof-sys", const Words& compiler = {"g++", "-O2", "-g"}) {
    return build("annotated.cpp",
                 compiler + Words{"-I" + (compat_prefix() / "include").string(),
                                  tool == "omnitrace" ? "-DUSES_OMNITRACE" : "-Wall"},
                 {"-L" + (compat_prefix() / "lib").string(), "-l" + tool + "-user"});
}

inline Words plain_names() {
    return {"ROCPROFSYS_TIME_OUTPUT=off", "ROCPROFSYS_USE_PID=off", "ROCPROFSYS_OUTPUT_PATH=out"};
}

struct Job {
    Path folder = fresh_path("job");

    // `words` may begin with variables.
    Result run(const Words& words) const {
        return run_in(
            folder,
            Words{"PATH=" + (compat_prefix() / "bin").string() + ":/usr/bin:/bin", "HOME=" + folder.string()} + words);
    }

    // Throws unless exactly one path under the folder matches.
    Path file(const std::string& pattern) const {
        std::vector<Path> found;
        std::string all;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
            const std::string name = entry.path().lexically_relative(folder);
            if (std::regex_match(name, std::regex(pattern))) found.push_back(entry.path());
            all += name + "\n";
        }
        if (found.size() != 1) throw std::runtime_error("not one file matches " + pattern + " among\n" + all);
        return found[0];
    }
};

// The label and the count of each row of a text profile.
inline Words rows_of(const Path& profile) {
    static const std::regex row(R"(\| (\|?\d*>>> .*?) +\| +(\d+) \|)");
    const std::string text = contents(profile);
    Words rows;
    for (std::sregex_iterator next(text.begin(), text.end(), row), end; next != end; ++next)
        rows.push_back(next->str(1) + " " + next->str(2));
    return rows;
}

inline std::string query(const Path& database, const std::string& sql) { return must({"sqlite3", database, sql}); }

inline size_t count_of(const std::string& text, const std::string& part) {
    size_t count = 0;
    for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
    return count;
}

}  // namespace fulcrum::testing
