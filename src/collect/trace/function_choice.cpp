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

}  // namespace

bool FunctionChoice::gives_way_to_python(const std::string& path) const {
    return options_.traces_python && unwind::is_known_python(binary::python_version_of(path));
}

bool FunctionChoice::wants(const PythonFunction& function) const {
    return filter_.takes(CodeFilter::function, function.name) && filter_.takes(CodeFilter::module, "[python]") &&
           filter_.takes(CodeFilter::file, function.file);
}

const char* FunctionChoice::judge_module(const std::string& path, bool is_program) const {
    using enum CodeFilter::Standing;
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
    if (code.size_of(part) < options_.min_size) return {"it is smaller than --min-size"};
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
