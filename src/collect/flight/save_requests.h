// How `fulcrum save` reaches the run that is writing a recording: by an abstract socket that is named after the file.
#pragma once

#include <string>

#include "base/files.h"

namespace fulcrum::collect {

// Empty if the name is taken.
Descriptor listen_for_saves(const std::string& recording);
// Empty if nobody is asking. Another user is sent away.
Descriptor next_asker(const Descriptor& listener);
// `text` is the name of the copy, or why there is none.
void answer_asker(const Descriptor& asker, bool is_saved, const std::string& text);

// Waits, and returns the path of the copy. Throws Failure.
std::string ask_to_save(const std::string& recording);

}  // namespace fulcrum::collect
