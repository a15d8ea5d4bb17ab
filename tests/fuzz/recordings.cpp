#include <sys/mman.h>
#include <zstd.h>

#include "base/failure.h"
#include "fuzz/targets.h"
#include "present/export/export.h"
#include "present/formats/json.h"
#include "present/formats/text.h"
#include "present/web/pages.h"
#include "recording/codec.h"
#include "recording/format.h"
#include "recording/reader.h"

namespace fulcrum::testing {

std::string file_holding(Input bytes) {
    static const Descriptor file(memfd_create("input", 0));
    if (ftruncate(file.get(), 0) != 0 || pwrite(file.get(), bytes.data(), bytes.size(), 0) < 0) std::abort();
    return fmt::format("/proc/self/fd/{}", file.get());
}

void read_and_present(const std::string& path) {
    const analysis::Request request = {{path}};
    const analysis::Profile profile = analysis::analyse(request);
    Output output("/dev/null");
    const present::Export job = {request, std::nullopt, output};
    const bool has_events = !profile.coverage && !profile.imported_experiments;
    switch (std::filesystem::file_size(path) % 5) {
        case 0: present::text_of(present::report_on(profile), {}); break;
        case 1: present::json_text(present::report_on(profile)); break;
        case 2: present::write_page(request, output); break;
        case 3:
            (has_events         ? present::export_perfetto
             : profile.coverage ? present::export_lcov
                                : present::export_coz)(job);
            break;
        default:
            if (has_events) present::export_pprof(job);
    }
}

// Checksums would stop nearly every change at the door, so an input is the chunks' content, unless it is a whole file.
void fuzz_recording(Input input) {
    if (input.starts_with(Input(recording::magic.data(), recording::magic.size())))
        return read_and_present(file_holding(input));
    std::string file = raw_bytes(recording::FileHeader{recording::magic, recording::format_version});
    for (const auto& [stream, content] : parts_of(input)) {
        std::string packed(ZSTD_compressBound(content.size()), '\0');
        packed.resize(ZSTD_compress(packed.data(), packed.size(), content.data(), content.size(), -7));
        file += raw_bytes(recording::ChunkHeader::of(stream, packed.size())) + packed;
    }
    read_and_present(file_holding(file));
}

Words recording_seeds() {
    Words seeds;
    for (const auto& entry : std::filesystem::directory_iterator(source_path("../recordings"))) {
        const std::string file = contents(entry);
        if (file.size() < 15'000) seeds.push_back(file);
        for (const recording::Location& part : recording::Reader({entry.path()}).parts()) {
            std::string& seed = seeds.emplace_back();
            std::map<uint64_t, size_t> taken;
            recording::ChunkHeader header = {};
            for (size_t at = part.start + sizeof(recording::FileHeader); at < std::min(part.end, file.size());
                 at += sizeof header + header.size) {
                std::memcpy(&header, &file[at], sizeof header);
                std::string content(ZSTD_getFrameContentSize(&file[at + sizeof header], header.size), '\0');
                ZSTD_decompress(content.data(), content.size(), &file[at + sizeof header], header.size);
                std::string kept;
                uint64_t number = 0;
                for (Input rest = content, body; recording::decode(rest, number) && recording::decode(rest, body);) {
                    if (header.stream != 1 ? taken[number] > 600
                                           : number == recording::Phase::number && taken[number] > 2000)
                        continue;
                    taken[number] += body.size();
                    recording::encode(kept, number), recording::encode(kept, std::string(body));
                }
                if (!kept.empty()) seed += as_part(header.stream, kept);
            }
        }
    }
    std::ranges::sort(seeds);
    return seeds;
}

}  // namespace fulcrum::testing
