/* Claims the tables whose folders have changed, and ends each claim with their file steps. */
#pragma once

#include "file_scan/scan_state.h"

GPtrArray *publications_new(void);
/* Makes claims for `to_publish`, a few at a time. */
void publications_pump(Engine *engine);
