// jit-PID.dump, as perf's jitdump-specification.txt describes it. Unlike a map, it has lines, and code that moves.
#pragma once

#include "binary/jit_code.h"
#include "unwind/cursor.h"

namespace fulcrum::binary {

class JitDump {
public:
    explicit JitDump(Descriptor file) : file_(std::move(file)) {}

    void read_new_records();
    const JitCode& code() const { return code_; }

private:
    // They come just before their code.
    struct Lines {
        uint64_t start = 0;
        std::string file;
        std::vector<JitCode::Line> lines;
    };

    bool read_header();
    void take_lines(unwind::Cursor in);
    void take_code(unwind::Cursor in);

    Descriptor file_;
    uint64_t offset_ = 0;
    bool is_from_v8_ = false;
    Lines next_lines_;
    JitCode code_;
};

}  // namespace fulcrum::binary
