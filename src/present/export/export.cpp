#include "present/export/export.h"

#include "base/failure.h"
#include "present/export/selection.h"

namespace fulcrum::present {

analysis::Profile Export::stream_to(analysis::Sink& sink, analysis::Symbols& symbols, const char* format) const {
    analysis::Profile profile =
        selection != nullptr ? analysis::analyse(request, symbols, SelectingSink(*selection, symbols, sink).front())
                             : analysis::analyse(request, symbols, sink);
    if (profile.coverage)
        throw Failure("{} holds times, which coverage has none of. Use lcov or cobertura, or `fulcrum report --json`.",
                      format);
    if (profile.imported_experiments)
        throw Failure("{} holds stacks or events, which a profile of Coz's has none of. Use `fulcrum report --json`.",
                      format);
    return profile;
}

}  // namespace fulcrum::present
