// A recording, written again as the files that scripts expect. Every function may throw Failure.
#pragma once

#include "analysis/analyse.h"
#include "base/text.h"
#include "collect/trace/listing.h"
#include "compat/results/call_paths.h"
#include "compat/results/file_names.h"
#include "compat/settings/product.h"
#include "present/formats/json.h"

namespace fulcrum::compat {

// One measure as timemory lays it out, such as wall_clock.
struct TextProfile {
    std::string metric;
    std::string text;
    present::Json json;
};

std::vector<TextProfile> text_profiles(const analysis::Request& request, const present::Selection& selection,
                                       const ProfileStyle& style, uint32_t rank);

// Both add to what the file holds, unless `resets`.
void save_coz_profile(const analysis::Profile& profile, const std::string& path, bool as_json, bool resets);
void save_experiments(const analysis::Profile& profile, const Product& product, const std::string& path, bool resets);

// Returns the lines that sum it up.
Words save_coverage(const analysis::CodeCoverage& coverage, const Product& product, bool by_block,
                    const FileNames& names);

// `kind` is available, instrumented, excluded, overlapping or coverage.
bool is_listed_as(const collect::ListedFunction& function, const std::string& kind);
void save_function_list(const collect::Listing& listing, const Product& product, const std::string& kind,
                        const Words& formats, const FileNames& names);

}  // namespace fulcrum::compat
