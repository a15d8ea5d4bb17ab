#include "recording/bundle.h"

#include <sys/stat.h>

#include "base/failure.h"
#include "base/output.h"
#include "recording/file_names.h"
#include "recording/format.h"

namespace fulcrum::recording {

std::string write_bundle(const std::vector<Location>& parts, const std::string& path) {
    Output output(path);
    const auto write_raw = [&](const auto& value) {
        output.write({reinterpret_cast<const char*>(&value), sizeof value});
    };
    // Stacks and command lines can be private.
    if (!output.draft_path().empty()) chmod(output.draft_path().c_str(), 0600);
    write_raw(FileHeader{magic, bundle_version});
    std::string piece(1 << 18, '\0');
    for (const Location& part : parts) {
        const Descriptor file = open_regular_file(part.path);
        write_raw(part.end - part.start);
        for (uint64_t at = part.start; at < part.end;) {
            const ssize_t size = pread(file.get(), piece.data(), std::min<uint64_t>(piece.size(), part.end - at),
                                       static_cast<off_t>(at));
            if (size <= 0) throw Failure("{} changed while it was being merged. Merge it again.", part.path);
            output.write(std::string_view(piece).substr(0, size));
            at += size;
        }
    }
    std::string kept_as =
        !output.target().empty() && std::filesystem::exists(output.target()) ? keep_numbered(output.target()) : "";
    output.finish();
    return kept_as;
}

}  // namespace fulcrum::recording
