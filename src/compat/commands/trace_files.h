// The files that rocprof-sys writes after a trace, as its settings choose them.
#pragma once

#include "compat/commands/commands.h"
#include "compat/results/results.h"
#include "compat/settings/rank_filter.h"

namespace fulcrum::compat {

class TraceFiles {
public:
    // Acts on the settings.
    TraceFiles(Invocation& call, Functions functions, bool has_regions);

    const FileNames& names() const { return names_; }
    void operator()(const analysis::Request& request) const;

private:
    void choose_profile(Invocation& call, Functions functions);
    void choose_ranks(Invocation& call);
    present::Selection selection_in(const analysis::Request& request) const;
    std::vector<uint32_t> chosen_ranks_of(const analysis::Profile& profile) const;
    void save_all(const analysis::Request& request, const analysis::Profile& profile,
                  const present::Selection& selection, const FileNames& names, uint32_t rank) const;
    void save_metadata(const analysis::Request& request, const analysis::Profile& profile,
                       const FileNames& names) const;

    const Invocation& call_;
    FileNames names_;
    std::filesystem::path trace_name_;
    ProfileStyle style_;
    present::Selection categories_;
    Words regions_;
    RankFilter ranks_;
    std::optional<FilteredRank> own_rank_;
    bool names_forks_;
    bool has_database_;
    bool has_profile_ = false;
    bool has_text_ = false;
    bool has_json_ = false;
    bool is_printed_ = false;
};

}  // namespace fulcrum::compat
