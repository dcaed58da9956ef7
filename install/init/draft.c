/* Builds up a settings file, property by property. */
#include "install/init/draft.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <sys/random.h>

#include "common/error.h"
#include "common/setting_table.h"
#include "common/settings.h"

enum { TOKEN_BYTES = 24 };

struct Draft {
    GHashTable *values; /* Setting to text. */
    GHashTable *pinned; /* A set of Setting. */
};

Draft *draft_new(void)
{
    Draft *draft = g_new(Draft, 1);
    draft->values = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    draft->pinned = g_hash_table_new(NULL, NULL);
    return draft;
}

void draft_free(Draft *draft)
{
    g_hash_table_unref(draft->values);
    g_hash_table_unref(draft->pinned);
    g_free(draft);
}

static gboolean suits_xml(const char *text)
{
    for (const char *byte = text; *byte != '\0'; byte++)
        if (g_ascii_iscntrl(*byte) && strchr("\t\r\n", *byte) == NULL)
            return FALSE;
    return g_utf8_validate(text, -1, NULL);
}

gboolean draft_set(Draft *draft, const char *name, const char *value, GError **error)
{
    if (draft_is_pinned(draft, name))
        return TRUE;
    g_autofree char *trimmed = g_strstrip(g_strdup(value));
    if (!suits_xml(trimmed))
        return FAIL(error, "%s: the value is not plain UTF-8 text", name);
    if (!settings_check(name, trimmed, error))
        return FALSE;
    const Setting *setting = setting_find(name);
    for (char *letter = trimmed; setting->type == SETTING_CHOICE && *letter != '\0'; letter++)
        *letter = g_ascii_tolower(*letter);
    g_hash_table_insert(draft->values, (gpointer)setting,
                        *trimmed != '\0' ? g_steal_pointer(&trimmed) : NULL);
    return TRUE;
}

gboolean draft_pin(Draft *draft, const char *name, const char *value, GError **error)
{
    g_hash_table_remove(draft->pinned, setting_find(name));
    return draft_set(draft, name, value, error) &&
           g_hash_table_add(draft->pinned, (gpointer)setting_find(name));
}

gboolean draft_is_pinned(const Draft *draft, const char *name)
{
    return g_hash_table_contains(draft->pinned, setting_find(name));
}

const char *draft_get(const Draft *draft, const char *name)
{
    const Setting *setting = setting_find(name);
    const char *value = g_hash_table_lookup(draft->values, setting);
    return value != NULL ? value : setting->default_text;
}

static char *dup_xml(const Draft *draft)
{
    GString *xml = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                                "<!-- For all the settings: man live-hive-site.xml -->\n"
                                "<configuration>\n");
    for (const Setting *setting = setting_table(); setting->name != NULL; setting++) {
        const char *value = g_hash_table_lookup(draft->values, setting);
        if (value == NULL)
            continue;
        g_autofree char *property = g_markup_printf_escaped(
            "  <property><name>%s</name><value>%s</value></property>\n", setting->name, value);
        g_string_append(xml, property);
    }
    return g_string_free(g_string_append(xml, "</configuration>\n"), FALSE);
}

/* A folder that hands its group down, as /etc/skep does, says that the group is to read it. */
static gboolean is_for_group(const char *folder)
{
    GStatBuf status;
    return g_stat(folder, &status) == 0 && (status.st_mode & S_ISGID) != 0;
}

static gboolean write_file(const char *path, const char *text, int mode, GError **error)
{
    const GFileSetContentsFlags flags =
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    return g_file_set_contents_full(path, text, -1, flags, mode, error);
}

static gboolean write_token(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(name, folder);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return TRUE;
    guchar secret[TOKEN_BYTES];
    if (getentropy(secret, sizeof secret) != 0)
        return FAIL(error, "Cannot make a token: %s", g_strerror(errno));
    g_autofree char *token = g_compute_checksum_for_data(G_CHECKSUM_SHA256, secret, sizeof secret);
    g_autofree char *line = g_strconcat(token, "\n", NULL);
    g_autofree char *home = g_path_get_dirname(path);
    return write_file(path, line, is_for_group(home) ? 0640 : 0600, error);
}

gboolean draft_write(const Draft *draft, const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return FAIL(error, "%s exists. Edit it, or remove it to start again", path);
    /* Under a stricter mask, the services could not read what root writes for them. */
    umask(022);
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0755) != 0)
        return FAIL(error, "Cannot make %s: %s", folder, g_strerror(errno));
    const char *const tokens[] = {draft_get(draft, "skep.link.token.file"),
                                  draft_get(draft, "skep.api.token.file")};
    for (gsize i = 0; i < G_N_ELEMENTS(tokens); i++)
        if (tokens[i] != NULL && !write_token(folder, tokens[i], error))
            return FALSE;
    g_autofree char *xml = dup_xml(draft);
    return write_file(path, xml, 0644, error);
}
