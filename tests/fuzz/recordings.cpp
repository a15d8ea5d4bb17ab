#include <sys/mman.h>
#include <zstd.h>

#include "base/failure.h"
#include "fuzz/targets.h"
#include "present/export/export.h"
#include "present/json_report.h"
#include "present/text_report.h"
#include "present/web/pages.h"
#include "recording/format.h"
#include "recording/reader.h"

namespace fulcrum::testing {

std::string file_holding(Input bytes) {
    static const Descriptor file(memfd_create("input", 0));
    if (ftruncate(file.get(), 0) != 0 || pwrite(file.get(), bytes.data(), bytes.size(), 0) < 0) std::abort();
    return fmt::format("/proc/self/fd/{}", file.get());
}

void read_in_every_way(const std::string& path) {
    const analysis::Request request = {{path}};
    const analysis::Profile profile = analysis::analyse(request);
    present::text_report(profile, {}, 12);
    present::json_report(profile);
    Output output("/dev/null");
    const present::Export job = {request, profile, usual_time(profile), output};
    if (profile.coverage)
        return present::write_coverage_page(profile, *profile.coverage, output), present::export_lcov(job);
    present::write_profile_page(request, profile, output);
    if (!profile.causal.empty()) present::export_coz(job);
    if (!profile.imported_experiments) present::export_perfetto(job), present::export_pprof(job);
}

// Checksums would stop nearly every change at the door, so an input is the chunks' content, unless it is a whole file.
void fuzz_recording(Input input) {
    if (input.starts_with(Input(recording::magic.data(), recording::magic.size())))
        return read_in_every_way(file_holding(input));
    std::string file = raw_bytes(recording::FileHeader{recording::magic, recording::format_version});
    for (const auto& [stream, content] : parts_of(input)) {
        std::string packed(ZSTD_compressBound(content.size()), '\0');
        packed.resize(ZSTD_compress(packed.data(), packed.size(), content.data(), content.size(), -7));
        file += raw_bytes(recording::ChunkHeader::of(stream, packed.size())) + packed;
    }
    read_in_every_way(file_holding(file));
}

Words recording_seeds() {
    constexpr size_t most_of_stream = 6000;
    Words seeds;
    for (const auto& entry : std::filesystem::directory_iterator(source_path("../recordings"))) {
        const std::string file = contents(entry);
        if (file.size() < 30'000) seeds.push_back(file);
        for (const recording::Location& part : recording::Reader({entry.path()}).parts()) {
            std::string& seed = seeds.emplace_back();
            std::map<uint32_t, size_t> taken;
            recording::ChunkHeader header = {};
            for (size_t at = part.start + sizeof(recording::FileHeader); at < std::min(part.end, file.size());
                 at += sizeof header + header.size) {
                std::memcpy(&header, &file[at], sizeof header);
                std::string content(ZSTD_getFrameContentSize(&file[at + sizeof header], header.size), '\0');
                ZSTD_decompress(content.data(), content.size(), &file[at + sizeof header], header.size);
                if (header.stream == 1 || taken[header.stream] < most_of_stream)
                    seed += as_part(header.stream, content);
                taken[header.stream] += content.size();
            }
        }
    }
    std::ranges::sort(seeds);
    return seeds;
}

}  // namespace fulcrum::testing
