#include "collect/coverage/coverage_writer.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/source_paths.h"
#include "recording/tally_writer.h"

namespace fulcrum::collect {

CoverageWriter::CoverageWriter(recording::Writer& writer, bool counts) : writer_(writer), counts_(counts) {
    writer.write(recording::CoverageSettings{{}, counts});
}

recording::Id CoverageWriter::file_id(std::string_view path, const Module& module) {
    constexpr off_t largest_source = 32 << 20;
    if (path.empty()) return 0;
    const auto [entry, added] = files_.try_emplace(std::string(path), static_cast<recording::Id>(files_.size() + 1));
    if (!added) return entry->second;
    const Descriptor file = open_source(entry->first);
    struct stat status = {};
    const auto text =
        fstat(file.get(), &status) == 0 && status.st_size <= largest_source ? read_whole(file) : std::nullopt;
    writer_.write(recording::CoveredFile{{},
                                         entry->second,
                                         entry->first,
                                         text.has_value(),
                                         from_timespec(status.st_mtim) > module.file->modified(),
                                         text.value_or("")});
    return entry->second;
}

void CoverageWriter::add(const Module& module, const std::vector<std::string_view>& files, binary::CoveragePlan plan,
                         std::span<const uint64_t> hits) {
    const uint64_t first = modules_.empty() ? 0 : modules_.back().first + modules_.back().counts.size();
    Tallies& tallies = modules_.emplace_back(Tallies{first, std::move(plan.formulas), hits});
    std::vector<recording::Id> ids(files.size());
    const auto id_of = [&](uint32_t file) {
        return ids[file] != 0 ? ids[file] : ids[file] = file_id(files[file], module);
    };
    const auto list = [&](const std::vector<binary::CountedLine>& lines) {
        std::vector<recording::SourceLine> places;
        for (const binary::CountedLine& line : lines) {
            places.push_back({id_of(line.file), line.line});
            tallies.counts.push_back(line.count);
        }
        return places;
    };
    for (binary::CountedFunction& function : plan.counts.functions) {
        tallies.counts.push_back(function.calls);
        recording::CoveredFunction record = {{},
                                             std::move(function.name),
                                             file_name(module.path),
                                             id_of(function.file),
                                             function.line,
                                             list(function.lines)};
        for (const binary::CountedCopy& copy : function.copies) {
            record.copies.push_back({copy.shape, list(copy.blocks)});
            for (const binary::CountedBranch& branch : copy.branches) {
                record.copies.back().branches.push_back({id_of(branch.file), branch.line});
                tallies.counts.insert(tallies.counts.end(), {branch.taken, branch.not_taken});
            }
        }
        writer_.write(record);
    }
    tallies.written.resize(tallies.counts.size());
}

void CoverageWriter::update() {
    recording::TallyWriter out(writer_);
    for (Tallies& module : modules_) {
        // A copy, since the program goes on counting.
        std::vector<uint64_t> hits(module.hits.begin(), module.hits.end());
        if (hits == module.hits_seen) continue;
        const std::vector<uint64_t> values = module.formulas.evaluate(hits);
        module.hits_seen = std::move(hits);
        for (size_t i = 0; i < module.counts.size(); ++i) {
            const uint64_t value = counts_ ? values[module.counts[i]] : std::min<uint64_t>(values[module.counts[i]], 1);
            if (value != module.written[i]) out.add(module.first + i, value - std::exchange(module.written[i], value));
        }
    }
    out.flush();
}

}  // namespace fulcrum::collect
