/* Every setting that Skep knows. docs/settings.md says what each does. */
#pragma once

#include <glib.h>

enum { SETTING_TYPO_DISTANCE = 2 };

typedef enum {
    SETTING_TEXT,
    SETTING_NAME, /* Letters, digits, '-', '_' and '.'; at most 64. */
    SETTING_NUMBER,
    SETTING_CHOICE,
    SETTING_ADDRESSES
} SettingType;

typedef struct {
    const char *name;
    SettingType type;
    const char *default_text; /* The default, or NULL. */
    guint64 min, max;         /* Of a number. */
    const char *choices;      /* In lower case, separated by ", ". */
    const char *scheme;       /* Of addresses, or NULL. */
} Setting;

/* Both ignore letter case. */
const Setting *setting_find(const char *name);
/* `*distance` is at most SETTING_TYPO_DISTANCE only for a likely typo. */
const Setting *setting_nearest(const char *name, guint *distance);

/* The whole table, which ends with a NULL name. */
const Setting *setting_table(void);
