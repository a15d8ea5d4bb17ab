#include "collect/trace/function_choice.h"

#include <fmt/core.h>

#include "base/source_paths.h"
#include "binary/interpreter.h"
#include "binary/names.h"
#include "collect/job/launcher.h"
#include "unwind/python_layout.h"

namespace fulcrum::collect {

namespace {

// nvcc links it into the program.
bool is_of_cuda_runtime(const char* symbol) {
    const std::string_view name = symbol != nullptr ? symbol : "";
    return name.starts_with("libcudart_static_") || name.starts_with("__cuda") ||
           (name.starts_with("cuda") && name.size() > 4 && std::isupper(name[4]) != 0);
}

struct Api {
    const char* name;
    wire::Category category;
    const char* library;
    const char* calls;
};

// What a program calls in a loop while it waits is left out.
constexpr std::array<Api, 2> known_apis = {{
    {"ucx", wire::Category::ucx, R"(^libucp\.so)",
     "^ucp_(init_version|cleanup|(put|get)(_nb[ix]?)?|(tag|stream|am)_(send|recv|msg_recv)(_sync|_data)?(_nb[rx]?)?|"
     "atomic_[a-z_]*[0-9]*|(ep|worker)_(create|destroy|close|flush|fence|wait)(_nbx?)?|mem_(un)?map)$"},
    {"shmem", wire::Category::shmem, R"(^lib(oshmem|sma|shmem)\b)", "^p?shmemx?_(?!internal_|ds_|lock_|test|.*_test)"},
}};

bool calls_any(ModuleCode& code, const binary::Part& part, const Patterns& callees) {
    const binary::CodeMap& map = code.map();
    std::vector<binary::Instruction> instructions;
    binary::decode(map.file(), part.range, instructions);
    for (const binary::Instruction& one : instructions) {
        if (!one.calls() && !one.branches() && one.flow != binary::Flow::indirect_jump) continue;
        const binary::Destination to = map.linkage().destination_of(one);
        if (to.imported != nullptr && callees.any_matches(binary::source_name(to.imported))) return true;
        const binary::Part* callee = map.part_at(to.address);
        if (callee != nullptr && callee->range.start == to.address && !callee->is_cold &&
            (callee != &part || one.calls()) && callees.any_matches(code.name_of(*callee)))
            return true;
    }
    return std::ranges::any_of(part.cold_parts,
                               [&](uint32_t cold) { return calls_any(code, map.parts()[cold], callees); });
}

}  // namespace

wire::Category category_of_library(const std::string& path) {
    for (const Api& api : known_apis) {
        if (Patterns("--api", {api.library}).any_matches(file_name(path))) return api.category;
    }
    return wire::Category::host;
}

FunctionChoice::FunctionChoice(const TraceOptions& options)
    : options_(options),
      filter_(options.code),
      kept_functions_("--keep-function", options.kept.functions),
      kept_files_("--keep-file", options.kept.files),
      kept_modules_("--keep-module", options.kept.modules),
      kept_callees_("--keep-callers-of", options.kept.callees) {
    for (const Api& api : known_apis) {
        if (std::ranges::count(options.apis, api.name) != 0)
            apis_.emplace_back(Patterns("--api", {api.library}), Patterns("--api", {api.calls}));
    }
}

const Patterns* FunctionChoice::calls_of_api(const std::string& path) const {
    // One that --module names is traced whole.
    if (apis_.empty() || filter_.standing_of(path, false) == CodeFilter::Standing::named) return nullptr;
    for (const auto& [library, calls] : apis_) {
        if (library.any_matches(file_name(path))) return &calls;
    }
    return nullptr;
}

bool FunctionChoice::is_kept(ModuleCode& code, const binary::Part& part) const {
    return (!kept_functions_.empty() && kept_functions_.any_matches(code.name_of(part))) ||
           (!kept_modules_.empty() && kept_modules_.any_matches(file_name(code.path()))) ||
           (!kept_files_.empty() && kept_files_.any_matches(code.source_of(part))) ||
           (!kept_callees_.empty() && calls_any(code, part, kept_callees_));
}

bool FunctionChoice::gives_way_to_python(const std::string& path) const {
    return options_.traces_python && unwind::is_known_python(binary::python_version_of(path));
}

bool FunctionChoice::wants(const PythonFunction& function) const {
    return filter_.takes(CodeFilter::function, function.name) && filter_.takes(CodeFilter::module, "[python]") &&
           filter_.takes(CodeFilter::file, function.file);
}

const char* FunctionChoice::judge_module(const std::string& path, bool is_program) const {
    using enum CodeFilter::Standing;
    if (calls_of_api(path) != nullptr) return nullptr;
    const CodeFilter::Standing standing = filter_.standing_of(path, is_program);
    if (standing == not_selected) return "no --module matches it";
    if (standing == excluded) return "--exclude-module matches it";
    if (standing == named) return nullptr;
    if (is_launcher(file_name(path))) return "it launches ranks, and --module selects it";
    if (!filter_.selects(CodeFilter::function) && !filter_.selects(CodeFilter::file) && gives_way_to_python(path))
        return "Python's own calls are traced in its place, unless --python internals is given";
    if (standing == packaged || standing == languages)
        return "it is not a library of your own, and --module selects it";
    return nullptr;
}

FunctionChoice::Refusal FunctionChoice::judge_function(ModuleCode& code, const binary::Part& part) const {
    using enum CodeFilter::Verdict;
    if (part.is_cold) return {describe(binary::Obstacle::not_called)};
    if (const Patterns* calls = calls_of_api(code.path())) {
        if (filter_.excludes(CodeFilter::function, code.name_of(part))) return {"--exclude-function matches it", true};
        return {calls->any_matches(code.name_of(part)) ? nullptr : "it is not one of the calls that --api traces"};
    }
    if (!filter_.selects(CodeFilter::function) && is_of_cuda_runtime(part.symbol))
        return {"it is of CUDA's runtime, whose calls CUPTI tells of"};
    if (filter_.narrows(CodeFilter::function)) {
        const CodeFilter::Verdict verdict = filter_.judge(CodeFilter::function, code.name_of(part));
        if (verdict == excluded) return {"--exclude-function matches it", true};
        if (verdict == not_selected) return {"no --function matches it"};
    }
    if (filter_.narrows(CodeFilter::file)) {
        const std::string_view source = code.source_of(part);
        const CodeFilter::Verdict verdict = filter_.judge(CodeFilter::file, source);
        if (verdict == excluded) return {"--exclude-file matches it", true};
        if (verdict == not_selected)
            return {source.empty() ? "it has no debug info for --file to match" : "no --file matches it"};
    }
    if (code.size_of(part) < options_.min_size && !is_kept(code, part)) return {"it is smaller than --min-size"};
    if (code.size_of(part) > options_.max_size) return {"it is larger than --max-size"};
    return {};
}

binary::PlanRequest FunctionChoice::request_for(ModuleCode& code, std::vector<const char*>* reasons) const {
    binary::PlanRequest request;
    for (const binary::Part& part : code.map().parts()) {
        const Refusal refusal = judge_function(code, part);
        request.traced.push_back(refusal.reason == nullptr);
        request.untouchable.push_back(refusal.is_exclusion);
        if (reasons != nullptr) reasons->push_back(refusal.reason);
    }
    if (options_.library_calls)
        request.library_calls = [this](const char* symbol) {
            return !filter_.excludes(CodeFilter::function, binary::source_name(symbol));
        };
    return request;
}

std::vector<std::string> FunctionChoice::complaints() const {
    std::vector<std::string> sentences;
    const auto check = [&](CodeFilter::Level level, const char* rest) {
        for (const std::string& name : filter_.unmatched_selections(level))
            sentences.push_back(fmt::format("{} matched {}", name, rest));
    };
    check(CodeFilter::module, "the file name of no program or library that was loaded.");
    check(CodeFilter::function,
          "no function. Names have no parameter list here. One that was inlined everywhere has no code of its own, and "
          "one in a system library needs --module. `fulcrum trace --list` shows the names.");
    check(CodeFilter::file, "the source path of no selected function. It needs debug info: build with -g.");
    return sentences;
}

std::vector<std::string> FunctionChoice::idle_exclusions() const {
    std::vector<std::string> sentences = filter_.unmatched_exclusions();
    for (std::string& name : sentences) name += " matched nothing that would be traced, so it left nothing out.";
    return sentences;
}

}  // namespace fulcrum::collect
