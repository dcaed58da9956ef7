/* Works out which folders a round compares. */
#pragma once

#include <jansson.h>

/*
 * Gives a list of requests like those of skep_host.fetch_files: one for each folder of `zone` and
 * each other zone. `directories` are those of catalog.directories, from after `position`, and
 * `rules` are the path rules that copy, by their identities.
 */
json_t *survey_folders(const json_t *directories, json_t *rules, const char *zone,
                       json_int_t position);
