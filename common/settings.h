/*
 * A zone's live-hive-site.xml. Loading checks every value against common/setting_table.c, so most
 * getters cannot fail. Every error names the property.
 */
#pragma once

#include <glib.h>

typedef struct Settings Settings;

Settings *settings_load(const char *path, GError **error);
void settings_free(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)

/* Whether that is a setting, and loading would accept that value for it. */
gboolean settings_check(const char *name, const char *value, GError **error);
/* Trims the text, and removes the no-break spaces and byte-order marks that pasting leaves. */
char *settings_dup_trimmed(const char *text);

/* Fails unless the setting has a value or a default. */
gboolean settings_require(const Settings *settings, const char *name, GError **error);
/* Fails if `name` is changed from its default, and `needed` is not. */
gboolean settings_check_needs(const Settings *settings, const char *name, const char *needed,
                              GError **error);

/* The value, else the default, else NULL or zero. A choice comes back in lower case. */
const char *settings_text(const Settings *settings, const char *name);
guint64 settings_number(const Settings *settings, const char *name);
gboolean settings_flag(const Settings *settings, const char *name);
gboolean settings_is(const Settings *settings, const char *name, const char *choice);
/* Absolute: a relative path starts at the file's directory. */
char *settings_dup_path(const Settings *settings, const char *name);
/* Its comma-separated items, without the space around them. Blank ones are left out. */
GStrv settings_dup_list(const Settings *settings, const char *name);
/* Of Address. */
GPtrArray *settings_dup_addresses(const Settings *settings, const char *name);

/* The secret in the file that a required setting names, without the space around it. */
char *settings_read_token(const Settings *settings, const char *name, GError **error);
/* A UTF-8 file, without a byte-order mark, and with plain spaces. */
char *settings_read_text_file(const char *path, GError **error);
char *token_read_file(const char *path, GError **error);
/* Refuses a short token. It is for those that keys are made from, which can be guessed offline. */
gboolean token_check_strength(const char *token, const char *setting, GError **error);
/* Takes the same time wherever the two differ. */
gboolean token_equal(const char *offered, const char *expected);
