// Cobertura's coverage-04.dtd, with a package for each folder and a class for each file.
#include <fmt/format.h>
#include <pugixml.hpp>

#include <filesystem>

#include "present/export/covered_sources.h"
#include "present/formats/text_writer.h"

namespace fulcrum::present {
namespace {

using analysis::CoveredFile;

struct XmlOutput final : pugi::xml_writer {
    explicit XmlOutput(Output& into) : output(into) {}
    void write(const void* data, size_t size) override { output.write({static_cast<const char*>(data), size}); }
    Output& output;
};

template <class Value>
void set(pugi::xml_node node, const char* name, const Value& value) {
    node.append_attribute(name) = printable(fmt::format("{}", value)).c_str();
}

void set_rates(pugi::xml_node node, const analysis::Shares& shares) {
    set(node, "line-rate", shares.lines.percent() / 100);
    set(node, "branch-rate", shares.branches.percent() / 100);
    set(node, "complexity", 0);
}

void add_line(pugi::xml_node lines, const CoveredFile& file, uint32_t number, uint64_t count) {
    const pugi::xml_node line = lines.append_child("line");
    analysis::Share ways;
    for (auto [next, end] = file.branches.equal_range(number); next != end; ++next)
        ways.add(next->second.taken != 0), ways.add(next->second.not_taken != 0);
    set(line, "number", number);
    set(line, "hits", count);
    set(line, "branch", ways.total != 0);
    if (ways.total != 0)
        set(line, "condition-coverage",
            fmt::format("{}% ({}/{})", 100 * ways.covered / ways.total, ways.covered, ways.total));
}

void add_class(pugi::xml_node classes, const analysis::CodeCoverage& coverage, const CoveredFile& file,
               const std::string& path) {
    pugi::xml_node element = classes.append_child("class");
    set(element, "name", path);
    set(element, "filename", path);
    set_rates(element, file.shares);
    pugi::xml_node methods = element.append_child("methods");
    for (const auto& [name, function] : uniquely_named(coverage, file)) {
        pugi::xml_node method = methods.append_child("method");
        set(method, "name", name);
        set(method, "signature", "()");
        set_rates(method, function->shares);
        const pugi::xml_node lines = method.append_child("lines");
        for (const auto& [place, count] : function->lines) {
            if (place.first == function->file) add_line(lines, file, place.second, count);
        }
    }
    const pugi::xml_node lines = element.append_child("lines");
    for (const auto& [line, count] : file.lines) add_line(lines, file, line, count);
}

// CI services look for the paths from the top of the repository, which is where they run commands.
std::string source_root(const analysis::CodeCoverage& coverage) {
    const std::string here = std::filesystem::current_path() / "";
    const std::string root = coverage.root();
    return root.starts_with(here) && here != "/" ? here : root;
}

}  // namespace

analysis::Profile export_cobertura(const Export& job) {
    analysis::Profile profile = analysis::analyse(job.request);
    const analysis::CodeCoverage& coverage = coverage_with_lines(profile, "cobertura");
    const std::string root = source_root(coverage);
    pugi::xml_document document;
    pugi::xml_node top = document.append_child("coverage");
    set_rates(top, coverage.shares);
    set(top, "lines-covered", coverage.shares.lines.covered);
    set(top, "lines-valid", coverage.shares.lines.total);
    set(top, "branches-covered", coverage.shares.branches.covered);
    set(top, "branches-valid", coverage.shares.branches.total);
    set(top, "version", "fulcrum");
    set(top, "timestamp", profile.began / second);
    top.append_child("sources").append_child("source").text() = printable(root.empty() ? "." : root).c_str();

    std::map<std::string, std::vector<const CoveredFile*>> folders;
    for (const CoveredFile* file : coverage.sources())
        folders[std::filesystem::path(file->path.substr(root.size())).parent_path()].push_back(file);
    pugi::xml_node packages = top.append_child("packages");
    for (const auto& [folder, files] : folders) {
        pugi::xml_node package = packages.append_child("package");
        analysis::Shares shares;
        for (const CoveredFile* file : files) {
            shares.lines += file->shares.lines;
            shares.branches += file->shares.branches;
        }
        set(package, "name", folder.empty() ? "." : folder);
        set_rates(package, shares);
        const pugi::xml_node classes = package.append_child("classes");
        for (const CoveredFile* file : files) add_class(classes, coverage, *file, file->path.substr(root.size()));
    }
    XmlOutput writer(job.output);
    document.save(writer, " ");
    return profile;
}

}  // namespace fulcrum::present
