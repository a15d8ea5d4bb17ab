#include "base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

namespace fulcrum {

Gzip::Gzip() : stream_(std::make_unique<z_stream>()) {
    // Higher levels take several times as long over columns of numbers, for a few percent.
    constexpr int level = 3;
    constexpr int with_gzip_header = MAX_WBITS + 16;
    if (deflateInit2(stream_.get(), level, Z_DEFLATED, with_gzip_header, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        throw std::bad_alloc();
}

Gzip::~Gzip() { deflateEnd(stream_.get()); }

void Gzip::add(std::string_view bytes, std::string& packed, bool is_last) {
    std::array<Bytef, 1 << 16> room;
    stream_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_->avail_in = bytes.size();
    do {
        stream_->next_out = room.data();
        stream_->avail_out = room.size();
        deflate(stream_.get(), is_last ? Z_FINISH : Z_NO_FLUSH);
        packed.append(reinterpret_cast<const char*>(room.data()), room.size() - stream_->avail_out);
    } while (stream_->avail_out == 0);
}

}  // namespace fulcrum
