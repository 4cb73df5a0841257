/* Without a kernel there are no descriptors, and a path is its text. */
#pragma once

#include "names.h"

enum { CURRENT_FOLDER = -100 };

#define name_descriptor(thread, number, known_only) ((void)(number), NAME_IGNORED)
#define name_argument(thread, address, folder, form)                                                                   \
    ((void)(folder), name_string(&(thread)->scratch.name, address, form, NAME_NONE))
