// Builds a section from a list of items and a function for each column. Cells are worked out only when they are drawn.
#pragma once

#include <algorithm>
#include <numeric>

#include "base/ranking.h"
#include "present/report/section.h"

namespace fulcrum::present {

template <class Item>
class Rows;

template <class Plain>
Value value_of(const Plain& plain) {
    if constexpr (std::is_integral_v<Plain> && !std::is_same_v<Plain, bool>) {
        return static_cast<std::conditional_t<std::is_signed_v<Plain>, int64_t, uint64_t>>(plain);
    } else if constexpr (std::is_convertible_v<Plain, std::string_view>) {
        return std::string(plain);
    } else if constexpr (requires { plain.has_value(); }) {
        return plain ? value_of(*plain) : Value();
    } else if constexpr (requires { plain.section; }) {
        return std::make_shared<const Section>(plain.section);
    } else {
        return plain;
    }
}

template <class Plain>
Value only_if(bool is_present, const Plain& plain) {
    return is_present ? value_of(plain) : Absent();
}

// An item that is a pointer stands for what it points to, which must outlive the section.
template <class Item>
class Rows {
public:
    using Row = std::remove_cv_t<std::remove_pointer_t<Item>>;
    using Cell = std::function<Value(const Row&)>;

    explicit Rows(std::vector<Item> items, std::optional<std::string> key = {})
        : items_(std::make_shared<const std::vector<Item>>(std::move(items))) {
        section.key = std::move(key);
        section.rows = items_->size();
    }

    // `get` is a function of a row, or a member of one. These add a column to data, for readers, or to both.
    template <class Get>
    Rows& data(const std::string& key, Unit unit, const Get& get) {
        return add({key, {}, unit}, cell_of(get));
    }
    template <class Get>
    Rows& shown(const std::string& title, Unit unit, const Get& get, Style style = Style::plain) {
        return add({{}, title, unit, style}, cell_of(get));
    }
    template <class Get>
    Rows& both(const std::string& key, const std::string& title, Unit unit, const Get& get,
               Style style = Style::plain) {
        return add({key, title, unit, style}, cell_of(get));
    }
    // The same in every row.
    Rows& fixed(const std::string& key, Unit unit, const Value& value) {
        return add({key, {}, unit}, [value](const Row&) { return value; });
    }

    // Readers get the first rows.
    Rows& show(std::string title, size_t most = SIZE_MAX) {
        section.title = std::move(title);
        section.shown_rows.resize(std::min(most, section.rows));
        std::iota(section.shown_rows.begin(), section.shown_rows.end(), 0);
        return *this;
    }
    // Readers get the heaviest rows, and none whose weight is 0.
    Rows& show(std::string title, size_t most, const std::function<uint64_t(const Row&)>& weight) {
        show(std::move(title));
        const auto weigh = [&](size_t row) { return weight(row_in(*items_, row)); };
        std::erase_if(section.shown_rows, [&](size_t row) { return weigh(row) == 0; });
        put_largest_first(section.shown_rows, weigh);
        section.shown_rows.resize(std::min(most, section.shown_rows.size()));
        return *this;
    }

    size_t size() const { return section.rows; }
    const Row& operator[](size_t row) const { return row_in(*items_, row); }

    Section section;

private:
    static const Row& row_in(const std::vector<Item>& items, size_t row) {
        if constexpr (std::is_pointer_v<Item>) {
            return *items[row];
        } else {
            return items[row];
        }
    }

    template <class Get>
    static Cell cell_of(const Get& get) {
        return [get = std::decay_t<Get>(get)](const Row& row) { return value_of(std::invoke(get, row)); };
    }

    Rows& add(Column column, Cell cell) {
        column.at = [items = items_, cell = std::move(cell)](size_t row) { return cell(row_in(*items, row)); };
        section.columns.push_back(std::move(column));
        return *this;
    }

    std::shared_ptr<const std::vector<Item>> items_;
};

// Values that are not in a list.
class Record {
public:
    explicit Record(std::optional<std::string> key = {}) : section{std::move(key), true, 1} {}

    template <class Plain>
    Record& add(const std::string& key, Unit unit, const Plain& plain) {
        section.columns.push_back({key, {}, unit, Style::plain, [value = value_of(plain)](size_t) { return value; }});
        return *this;
    }

    Section section;
};

// Pointers to the items of a list or a map.
template <class Items>
auto all_of(const Items& items) {
    std::vector<const typename Items::value_type*> found;
    found.reserve(items.size());
    for (const auto& item : items) found.push_back(&item);
    return found;
}

// The same with the largest `key` first, and without those whose key is zero.
template <class Items, class Key>
auto largest_of(const Items& items, Key key, size_t most = SIZE_MAX) {
    auto found = all_of(items);
    std::erase_if(found, [&](const auto* item) { return key(*item) == decltype(key(*item)){}; });
    put_largest_first(found, [&](const auto* item) { return key(*item); });
    found.resize(std::min(found.size(), most));
    return found;
}

template <class Items>
auto plain_list(const Items& items, Unit unit) {
    using Item = typename Items::value_type;
    return Rows<Item>({items.begin(), items.end()}).data("", unit, [](const Item& item) { return item; });
}

// For the entries of a map.
constexpr auto key_of_entry = [](const auto& entry) { return entry.first; };

}  // namespace fulcrum::present
