/* Every option of skepctl. Each command names those that it takes. */
#pragma once

#include "common/json.h"

/* Those that every command takes. */
#define COMMON_OPTIONS "config api token-file ca-file json help"

typedef struct {
    const char *name;
    const char *value; /* Its name in the help, or NULL for a flag. */
    const char *help;
    char letter;
} CliOption;

const CliOption *cli_option_find(const char *name);

/* An object with a text or `true` for each option given. The rest go to `*words`. */
json_t *cli_options_parse(char **argv, GStrv *words, GError **error);
