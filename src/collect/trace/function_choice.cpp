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

bool selects(const Patterns& patterns, std::string_view text) { return patterns.empty() || patterns.any_matches(text); }

}  // namespace

FunctionChoice::FunctionChoice(const TraceOptions& options)
    : options_(options),
      functions_("--function", options.functions),
      modules_("--module", options.modules),
      files_("--file", options.files),
      excluded_functions_("--exclude-function", options.excluded_functions),
      excluded_modules_("--exclude-module", options.excluded_modules),
      excluded_files_("--exclude-file", options.excluded_files) {}

bool FunctionChoice::gives_way_to_python(const std::string& path) const {
    return options_.traces_python && unwind::is_known_python(binary::python_version_of(path));
}

bool FunctionChoice::wants(const PythonFunction& function) {
    const bool is_named = selects(functions_, function.name);
    return is_named && selects(modules_, "[python]") && selects(files_, function.file) &&
           !excluded_functions_.any_matches(function.name) && !excluded_modules_.any_matches("[python]") &&
           !excluded_files_.any_matches(function.file);
}

std::string FunctionChoice::judge_module(const std::string& path, bool is_program) {
    const std::string name = file_name(path);
    const bool is_excluded = excluded_modules_.any_matches(name);
    if (!selects(modules_, name)) return "no --module matches it";
    if (is_excluded) return "--exclude-module matches it";
    if (modules_.empty() && is_launcher(name)) return "it launches ranks, and --module selects it";
    if (modules_.empty() && functions_.empty() && files_.empty() && gives_way_to_python(path))
        return "Python's own calls are traced in its place, unless --python internals is given";
    if (!modules_.empty() || is_program || owner_of_library(path) == Owner::user) return "";
    // Someone who names a function should not have to know which of their libraries it is in.
    const bool searched = (!functions_.empty() || !files_.empty()) && !is_system_library(path);
    return searched ? "" : "it is not a library of your own, and --module selects it";
}

std::string FunctionChoice::judge_function(ModuleCode& code, const binary::Part& part) {
    if (functions_.empty() && is_of_cuda_runtime(part.symbol))
        return "it is of CUDA's runtime, whose calls CUPTI tells of";
    if (!functions_.empty() || !excluded_functions_.empty()) {
        const std::string name = code.name_of(part);
        const bool selected = selects(functions_, name);
        if (excluded_functions_.any_matches(name)) return "--exclude-function matches it";
        if (!selected) return "no --function matches it";
    }
    if (!files_.empty() || !excluded_files_.empty()) {
        const std::string_view source = code.source_of(part);
        if (!files_.empty() && source.empty()) return "it has no debug info for --file to match";
        if (!selects(files_, source)) return "no --file matches it";
        if (!source.empty() && excluded_files_.any_matches(source)) return "--exclude-file matches it";
    }
    if (code.size_of(part) < options_.min_size) return "it is smaller than --min-size";
    return code.size_of(part) > options_.max_size ? "it is larger than --max-size" : "";
}

binary::PlanRequest FunctionChoice::request_for(ModuleCode& code, std::vector<std::string>* reasons) {
    binary::PlanRequest request;
    for (const binary::Part& part : code.map().parts()) {
        const std::string reason = part.is_cold ? describe(binary::Obstacle::not_called) : judge_function(code, part);
        request.traced.push_back(reason.empty());
        request.untouchable.push_back(reason.starts_with("--exclude"));
        if (reasons != nullptr) reasons->push_back(reason);
    }
    if (options_.library_calls)
        request.library_calls = [this](const char* symbol) {
            return !excluded_functions_.any_matches(binary::source_name(symbol));
        };
    return request;
}

std::vector<std::string> FunctionChoice::complaints() const {
    std::vector<std::string> sentences;
    const auto check = [&](const Patterns& patterns, const char* rest) {
        for (const std::string& name : patterns.unmatched())
            sentences.push_back(fmt::format("{} matched {}", name, rest));
    };
    check(modules_, "the file name of no program or library that was loaded.");
    check(functions_,
          "no function. Names have no parameter list here. One that was inlined everywhere has no code of its own, and "
          "one in a system library "
          "needs --module. `fulcrum trace --list` shows the names.");
    check(files_, "the source path of no selected function. It needs debug info: build with -g.");
    return sentences;
}

std::vector<std::string> FunctionChoice::idle_exclusions() const {
    std::vector<std::string> sentences;
    for (const Patterns* patterns : {&excluded_modules_, &excluded_functions_, &excluded_files_}) {
        for (const std::string& name : patterns->unmatched())
            sentences.push_back(name + " matched nothing that would be traced, so it left nothing out.");
    }
    return sentences;
}

}  // namespace fulcrum::collect
