// Tells the user's own functions from those of libraries.
#pragma once

#include "analysis/reader/catalog.h"
#include "analysis/stream/symbols.h"

namespace fulcrum::analysis {

class OwnCode {
public:
    explicit OwnCode(const Symbols& symbols) : symbols_(symbols) {}

    void add_modules(const Catalog& catalog);
    bool has(const Symbols::Function& function) const;

private:
    const Symbols& symbols_;
    std::map<std::string, bool> is_users_module_;  // By file name.
};

}  // namespace fulcrum::analysis
