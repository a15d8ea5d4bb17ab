#include "collect/causal/code_search.h"

#include "base/source_paths.h"
#include "binary/names.h"
#include "collect/module_code.h"

namespace fulcrum::collect {
namespace {

// Also without a parameter list, which a user may have typed.
std::string without_arguments(std::string_view name) {
    std::string kept;
    int depth = 0;
    for (const char letter : name) {
        const bool follows_name =
            !kept.empty() && (std::isalnum(static_cast<unsigned char>(kept.back())) != 0 || kept.back() == '_');
        if ((letter == '<' || letter == '(') && (depth != 0 || (follows_name && !kept.ends_with("operator")))) {
            ++depth;
        } else if (depth == 0) {
            kept += letter;
        } else if (letter == '>' || letter == ')') {
            --depth;
        }
    }
    return kept;
}

// What is sure to stand in the function's symbol, however that is mangled.
std::string last_identifier(const std::string& wanted) {
    const std::string name = without_arguments(wanted);
    const size_t start = name.find_last_of(":~");
    const std::string last = name.substr(start == std::string::npos ? 0 : start + 1);
    const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    return std::ranges::all_of(last, is_plain) ? last : "";
}

}  // namespace

bool is_called(const std::string& name, const std::string& wanted) {
    const std::string bare = wanted.find('<') != std::string::npos ? name : without_arguments(name);
    const std::string typed = wanted.find('<') != std::string::npos ? wanted : without_arguments(wanted);
    // Fortran adds an underscore.
    return bare == typed || bare.ends_with("::" + typed) || bare == typed + "_";
}

CodeSearch::CodeSearch(const Module& module, std::unique_ptr<binary::ElfFile> file, bool is_program)
    : file_(std::move(file)) {
    if (is_program || !is_system_library(module.path)) {
        source_ = std::make_unique<binary::SourceMap>(*file_, *module.unwind_table, module.path);
    } else {
        symbols_ = std::make_unique<binary::SymbolTable>(*file_, nullptr);
    }
}

binary::DebugInfo* CodeSearch::debug_info() {
    if (source_ && source_->lines_deferred()) source_->load_lines();
    return source_ ? source_->debug_info() : nullptr;
}

std::vector<CodeSearch::Function> CodeSearch::functions(std::string_view part) const {
    std::vector<Function> found;
    for (const binary::AddressRange& range : symbols().sized_functions()) {
        const char* symbol = symbols().find(range.start)->value;
        const auto has_part = [&](std::string_view name) { return name.find(part) != std::string_view::npos; };
        const auto twins = symbols().twins_at(range.start);
        if (const auto twin = std::ranges::find_if(twins, has_part); twin != twins.end()) symbol = *twin;
        if (has_part(symbol) && !binary::is_named_cold(symbol) && !binary::is_split_off(symbol))
            found.push_back({static_cast<uint32_t>(range.start), binary::source_name(symbol)});
    }
    return found;
}

std::vector<CodeSearch::Function> CodeSearch::functions_called(const std::string& wanted) const {
    std::vector<Function> found = functions(last_identifier(wanted));
    std::erase_if(found, [&](const Function& function) { return !is_called(function.name, wanted); });
    return found;
}

std::vector<uint64_t> CodeSearch::inlined_calls(const std::string& wanted) {
    const binary::DebugInfo::Filter is_it = [&](std::string_view name) { return is_called(std::string(name), wanted); };
    return debug_info() != nullptr ? debug_info()->starts_of_inlined(last_identifier(wanted), is_it, *file_)
                                   : std::vector<uint64_t>();
}

binary::DebugInfo::LineStarts CodeSearch::starts_of(const SourceLine& line) {
    if (debug_info() == nullptr) return {};
    return debug_info()->starts_of_line([&](std::string_view file) { return line.is_in(file); }, line.number);
}

}  // namespace fulcrum::collect
