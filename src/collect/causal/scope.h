// Decides which line or function each address counts for. Fed on the symbolizer's thread, read on the main one.
#pragma once

#include <mutex>

#include "binary/source_map.h"
#include "collect/causal/selection.h"
#include "collect/naming/catalog_writer.h"
#include "wire/scope_map.h"

namespace fulcrum::collect {

class Scope {
public:
    struct Target {
        recording::Target record;
        std::set<size_t> selected_by;      // Indexes into the selection's names.
        std::string module_without_lines;  // Set if a line was wanted and there was only a function.
    };

    explicit Scope(const CausalOptions& options) : selection_(options), by_(options.by) {}

    const Selection& selection() const { return selection_; }

    // Maps the whole function around a sampled address, so that its other addresses are known before they are sampled.
    void add_function_at(const Module& module, binary::SourceMap& source, CatalogWriter& catalog, uint64_t address);

    void publish(wire::ScopeMap& map, bool even_if_unchanged);

    std::optional<Target> target(uint32_t id) const;

    bool overflowed() const;

private:
    uint32_t define_target(const Module& module, CatalogWriter& catalog, const binary::Place& place,
                           const std::vector<size_t>& matches);
    wire::Targets targets_at(const Module& module, binary::SourceMap& source, CatalogWriter& catalog, uint64_t address);

    Selection selection_;
    Granularity by_;
    // The symbolizer's alone. A piece's start and end, by module.
    std::map<uint64_t, std::map<uint64_t, uint64_t>> mapped_;
    std::map<std::tuple<bool, recording::Id, recording::Id, uint32_t>, uint32_t> ids_;

    mutable std::mutex mutex_;
    std::vector<Target> targets_;
    std::vector<wire::ScopeRange> ranges_;
    size_t ranges_sorted_ = 0;
};

}  // namespace fulcrum::collect
