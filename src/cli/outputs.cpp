#include "cli/outputs.h"

#include <algorithm>
#include <filesystem>

#include "base/failure.h"
#include "cli/browser.h"
#include "cli/console.h"
#include "present/report/format.h"
#include "present/web/pages.h"
#include "recording/reader.h"

namespace fulcrum::cli {

std::string not_an_input(const std::string& path, const std::vector<std::string>& inputs) {
    std::error_code ignored;
    const auto is_it = [&](const std::string& input) { return std::filesystem::equivalent(input, path, ignored); };
    if (recording::is_recording(path) || std::ranges::any_of(inputs, is_it))
        throw Failure("{} is a recording, and would be lost. Name another file with -o.", path);
    return path;
}

std::string page_named_after(const std::string& recording) {
    std::string path = std::filesystem::path(recording).filename().replace_extension(".html");
    if (std::filesystem::exists(path) && !present::is_page(path))
        throw Failure("{} is not a page of fulcrum's, and would be lost. Name a file with -o.", path);
    return path;
}

void finish_page(Output& output, bool opens) {
    const bool is_file = !output.draft_path().empty();
    output.finish();
    if (!is_file) return;
    const std::string wrote =
        fmt::format("wrote {} ({})", output.path(), present::format_bytes(std::filesystem::file_size(output.path())));
    const std::string browser = opens ? browser_command() : "";
    say(wrote + (browser.empty() ? ". It opens in any browser, on any machine."
                 : start_browser(browser, output.path())
                     ? ", and asked the browser to open it."
                     : ", but could not start " + browser + ". Open it by hand, or set BROWSER."));
}

}  // namespace fulcrum::cli
