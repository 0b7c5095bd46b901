#pragma once

// All of Vitrail's public C++ API.

#include "vitrail/array.h"
#include "vitrail/model.h"
#include "vitrail/options.h"
