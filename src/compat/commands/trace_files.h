// The files that rocprof-sys writes after a trace, as its settings choose them.
#pragma once

#include "compat/commands/commands.h"
#include "compat/results/results.h"

namespace fulcrum::compat {

class TraceFiles {
public:
    // Acts on the settings.
    TraceFiles(Invocation& call, Functions functions);

    const FileNames& names() const { return names_; }
    void operator()(const analysis::Request& request) const;

private:
    void choose_profile(Invocation& call, Functions functions);
    void save_all(const analysis::Request& request, const analysis::Profile& profile, const FileNames& names,
                  uint32_t rank) const;
    void save_metadata(const analysis::Request& request, const analysis::Profile& profile,
                       const FileNames& names) const;

    const Invocation& call_;
    FileNames names_;
    std::filesystem::path trace_name_;
    ProfileStyle style_;
    bool names_forks_;
    bool has_database_;
    bool has_profile_ = false;
    bool has_text_ = false;
    bool has_json_ = false;
    bool is_printed_ = false;
};

}  // namespace fulcrum::compat
