// Sending the calls of a library's functions to wrappers, without the loader's help.
#pragma once

#include <span>

#include "wire/plugins/host.h"

namespace fulcrum::runtime {

// Changes the library's own table, which later bindings read, and every binding that has been made.
void redirect(wire::Library library, std::span<const wire::Redirection> functions);

// Only an injected runtime keeps what this needs.
void undo_redirections();

}  // namespace fulcrum::runtime
