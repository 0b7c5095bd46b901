#pragma once

#include <string>
#include <string_view>

#include "driver/profile.h"

namespace vitrail {

/// An HTML page that needs no other file: the graph of fused groups, each group's tiles and memory levels, a
/// roofline plot and the workers' timeline. The profile is a measured one.
std::string explain_page(std::string_view title, const Profile& profile);

/// The page with `{data}` in place of its data. The build makes it from the files in `page/`.
std::string_view explain_page_template();

}  // namespace vitrail
