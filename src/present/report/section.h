// A table of typed columns. The text, the JSON, CSV, SQLite and the page are all drawn from these.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "base/text.h"
#include "wire/basics.h"

namespace fulcrum::present {

// What a column holds, and so how it is written. Times are nanoseconds, which data gives as seconds.
enum class Unit : uint8_t {
    text,
    function,  // Readers get its name without template arguments.
    table,
    interval,
    number,  // An id, or a line.
    figure,  // Text that is aligned as a number is.
    count,
    bytes,
    real,
    percent,
    time,      // From samples.
    duration,  // From a trace, and so more exact.
    moment,    // Since the recording began.
};

// The row has no such key.
struct Absent {};

// Text that the page links to the source.
struct Link {
    std::string text;
    std::string file;
    uint32_t line = 0;
};

// Drawn as a bar, on a scale from `least` to `most`.
struct Interval {
    double value;
    double low;
    double high;
    double least;
    double most;
};

struct Section;

// The first is a value that is not known.
using Value = std::variant<std::monostate, Absent, bool, int64_t, uint64_t, double, std::string, Link, Interval,
                           std::shared_ptr<const Section>>;

enum class Style : uint8_t {
    plain,
    leads,        // It stands first.
    spare,        // A narrow terminal does without it.
    unless_zero,  // The same, and it is blank for 0.
    wraps,        // The last column may take several lines.
};

struct Column {
    std::optional<std::string> key;    // In data. None if it is only for readers.
    std::optional<std::string> title;  // For readers. None if it is only in data.
    Unit unit = Unit::text;
    Style style = Style::plain;
    std::function<Value(size_t row)> at;
};

struct Paragraph {
    std::string text;
    std::string lead = "  ";
};

struct Section {
    // Its path in data, with dots between the parts. "" is the top. None if it is only for readers.
    std::optional<std::string> key;
    // One row, which data gives as an object. A list of one column whose key is "" is a list of plain values.
    bool is_record = false;
    size_t rows = 0;
    std::vector<Column> columns;

    // What readers get.
    std::string title;
    std::vector<Paragraph> before;
    std::vector<size_t> shown_rows;
    std::vector<Paragraph> after;

    bool is_shown() const { return !shown_rows.empty() || !before.empty(); }
    // Where it is data too, its figures come first, then its ids and then its names.
    std::vector<const Column*> shown_columns() const;
};

constexpr bool is_number(Unit unit) { return unit >= Unit::number; }

// As readers get it. An interval has no text.
std::string text_of(const Column& column, size_t row);

}  // namespace fulcrum::present
