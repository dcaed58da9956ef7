/* Opens a zone's order and state as skepd does, for the programs that measure them. */
#pragma once

#include "common/log.h"
#include "host/storage.h"
#include "support.h"

static inline Storage *open_storage(const char *settings_file, Loop *loop)
{
    GError *error = NULL;
    Settings *settings = settings_load(settings_file, &error);
    require_no_error(error);
    log_configure(settings, NULL);
    Storage *storage = storage_new(settings, &error);
    require_no_error(error);
    storage_open(storage, loop, &error);
    require_no_error(error);
    return storage;
}
