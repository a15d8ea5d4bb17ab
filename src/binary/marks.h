// The marks of fulcrum.h and coz.h in a module.
#pragma once

#include "binary/elf_file.h"

namespace fulcrum::binary {

// Whether it looks for the functions behind progress points.
bool has_progress_marks(const ElfFile& file);
// The same for regions and the other notes.
bool has_note_marks(const ElfFile& file);

// A mark looks for a profiler only once. Clearing these bytes, in this order, makes each look again. They are found
// by their symbols, or for coz.h by the debug info.
std::vector<AddressRange> memories_of_marks(const ElfFile& file, const std::string& path);

}  // namespace fulcrum::binary
