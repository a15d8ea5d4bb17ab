#pragma once

#include <memory>
#include <string>

struct z_stream_s;

namespace fulcrum {

class Gzip {
public:
    Gzip();
    ~Gzip();
    Gzip(const Gzip&) = delete;
    Gzip& operator=(const Gzip&) = delete;

    // Appends to `packed`.
    void add(std::string_view bytes, std::string& packed, bool is_last = false);

private:
    std::unique_ptr<z_stream_s> stream_;
};

}  // namespace fulcrum
