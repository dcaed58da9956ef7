/* The report of `skepctl doctor`: what its tests have found so far. */
#pragma once

#include "api/skepctl/command.h"
#include "common/settings.h"

typedef enum { LEVEL_OK, LEVEL_WARNING, LEVEL_FAULT } Level;

typedef struct {
    Invocation *invocation;
    Settings *settings; /* NULL without a file. */
    json_t *findings;
    guint faults;
} Doctor;

/* Records a finding, and prints it unless JSON is wanted. `remedy` is NULL for LEVEL_OK. */
void add_finding(Doctor *doctor, Level level, const char *subject, const char *remedy,
                 const char *format, ...) G_GNUC_PRINTF(5, 6);
