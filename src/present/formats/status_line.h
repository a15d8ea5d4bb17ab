// A line on standard error that shows long work progressing. It appears only on a terminal.
#pragma once

#include <string>

#include "wire/basics.h"

namespace fulcrum::present {

// The profiled program shares the terminal, so the line stands at the right edge and leaves the cursor where it was.
class StatusLine {
public:
    StatusLine();
    ~StatusLine();
    StatusLine(const StatusLine&) = delete;
    StatusLine& operator=(const StatusLine&) = delete;

    void show(const std::string& text);

private:
    Nanos next_draw_;
    size_t drawn_ = 0;
};

}  // namespace fulcrum::present
