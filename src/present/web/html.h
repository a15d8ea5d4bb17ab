// The page around its data. web/src/data has the other side of both layouts.
#pragma once

#include "base/output.h"
#include "present/formats/json.h"

namespace fulcrum::present {

// What is too large to be read before the first view: tables as JSON, a zero byte, then columns of numbers.
class Detail {
public:
    explicit Detail(const Json& tables) : bytes_(dump(tables) + '\0') {}

    void add(uint64_t number);
    // Zigzag, as in protocol buffers.
    void add_signed(int64_t number) { add(static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63)); }

    template <class Rows, class Value>
    void add_column(const Rows& rows, Value value) {
        for (const auto& row : rows) add(std::invoke(value, row));
    }

    const std::string& bytes() const { return bytes_; }

private:
    std::string bytes_;
};

void write_html(const Json& summary, const Detail& detail, Output& output);

}  // namespace fulcrum::present
