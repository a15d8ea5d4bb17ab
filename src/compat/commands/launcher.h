// The script that `instrument -o` writes in place of a rewritten program.
#pragma once

#include "base/text.h"
#include "compat/settings/product.h"

namespace fulcrum::compat {

struct Launcher {
    std::string program;
    Words flags;  // Of `instrument`.
};

// Empty for any other file. A name without a slash is looked up in PATH.
std::optional<Launcher> read_launcher(const std::string& name);
// Throws Failure.
void write_launcher(const std::string& path, const Launcher& launcher, const Product& product);

}  // namespace fulcrum::compat
