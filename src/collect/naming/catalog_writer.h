// Gives files and functions their ids, and writes each to the recording once, with the source lines that it needs.
#pragma once

#include <map>
#include <set>

#include "binary/place.h"
#include "collect/naming/modules.h"

namespace fulcrum::collect {

class CatalogWriter {
public:
    explicit CatalogWriter(recording::Writer& writer) : writer_(writer) {}

    // `module` is null for a JIT's code.
    recording::Place define(const Module* module, const binary::Place& place);

    // Copies the lines around `place` into the recording, unless the source has changed since `module` was built.
    void keep_source(const Module* module, const binary::Place& place);

private:
    std::string_view located(const Module* module, std::string_view path);
    recording::Id file_id(std::string_view path);
    const std::vector<std::string>& lines_of(std::string_view path, Nanos built);

    recording::Writer& writer_;
    std::map<std::string, recording::Id, std::less<>> files_;
    std::map<std::tuple<recording::Id, recording::Id, uint32_t, std::string>, recording::Id> functions_;
    std::set<std::pair<recording::Id, uint32_t>> lines_kept_;
    std::map<std::string, std::vector<std::string>, std::less<>> sources_;
    std::map<std::pair<recording::Id, std::string>, std::string> relative_paths_;  // By module.
    size_t source_bytes_ = 0;
};

}  // namespace fulcrum::collect
