#include "base/code_filter.h"

#include "base/files.h"
#include "base/source_paths.h"

namespace fulcrum {

CodeFilter::CodeFilter(const CodePatterns& patterns, const std::string& prefix)
    : selections_{Patterns(prefix + "module", patterns.modules), Patterns(prefix + "file", patterns.files),
                  Patterns(prefix + "function", patterns.functions)},
      exclusions_{Patterns("--exclude-module", patterns.excluded_modules),
                  Patterns("--exclude-file", patterns.excluded_files),
                  Patterns("--exclude-function", patterns.excluded_functions)} {}

CodeFilter::Verdict CodeFilter::judge(Level level, std::string_view text) const {
    // Both are always asked, so that neither seems to have matched nothing.
    const bool is_selected = !selects(level) || (!text.empty() && selections_[level].any_matches(text));
    if (excludes(level, text)) return Verdict::excluded;
    return is_selected ? Verdict::taken : Verdict::not_selected;
}

CodeFilter::Standing CodeFilter::standing_of(const std::string& path, bool is_program) const {
    const Verdict verdict = judge(module, file_name(path));
    if (verdict != Verdict::taken) return verdict == Verdict::excluded ? Standing::excluded : Standing::not_selected;
    if (selects(module)) return Standing::named;
    if (is_program) return Standing::program;
    const Owner owner = owner_of_library(path);
    if (owner == Owner::user) return Standing::users_library;
    // Someone who names a file or a function should not have to know which library it is in.
    if ((selects(file) || selects(function)) && !is_system_library(path)) return Standing::searched;
    return owner == Owner::package ? Standing::packaged : Standing::languages;
}

Words CodeFilter::unmatched_exclusions() const {
    Words names;
    for (const Level level : {module, file, function}) {
        for (std::string& name : unmatched_exclusions(level)) names.push_back(std::move(name));
    }
    return names;
}

}  // namespace fulcrum
