/* Loads and checks the settings file, and reads the token files that it names. */
#include "common/settings.h"

#include "common/error.h"
#include "common/setting_table.h"
#include "common/socket.h"
#include "common/xml_file.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_NAME_LENGTH = 64, MAX_TOKEN_LENGTH = 1024, MIN_STRONG_TOKEN_LENGTH = 16 };

struct Settings {
    char *directory;
    GHashTable *values; /* Setting to text. */
};

static char *dup_plain(const char *text)
{
    GString *plain = g_string_new(text);
    g_string_replace(plain, NO_BREAK_SPACE, " ", 0);
    g_string_replace(plain, BYTE_ORDER_MARK, "", 0);
    return g_string_free(plain, FALSE);
}

char *settings_dup_trimmed(const char *text)
{
    return g_strstrip(dup_plain(text));
}

static gboolean check_name(const char *value, GError **error)
{
    gsize length = strspn(value, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.");
    if (value[length] == '\0' && length <= MAX_NAME_LENGTH)
        return TRUE;
    return FAIL(error, "\"%s\" must be at most %d letters, digits, '-', '_' and '.'", value,
                MAX_NAME_LENGTH);
}

static gboolean check_number(const Setting *setting, const char *value, GError **error)
{
    if (g_ascii_string_to_unsigned(value, 10, setting->min, setting->max, NULL, NULL))
        return TRUE;
    return FAIL(error,
                "\"%s\" is not a whole number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT,
                value, setting->min, setting->max);
}

static gboolean check_choice(const Setting *setting, char *value, GError **error)
{
    g_auto(GStrv) choices = g_strsplit(setting->choices, ", ", -1);
    for (char **choice = choices; *choice != NULL; choice++) {
        if (g_ascii_strcasecmp(*choice, value) == 0) {
            g_strlcpy(value, *choice, strlen(value) + 1);
            return TRUE;
        }
    }
    return FAIL(error, "\"%s\" is not one of: %s", value, setting->choices);
}

static gboolean check_addresses(const Setting *setting, const char *value, GError **error)
{
    g_autoptr(GPtrArray) addresses = address_parse_list(value, setting->scheme, error);
    return addresses != NULL;
}

static gboolean check_value(const Setting *setting, char *value, GError **error)
{
    /* Hadoop would put a value there. Only a command's shell can mean something else by it. */
    if (strstr(value, "${") != NULL && !g_str_has_suffix(setting->name, ".command"))
        return FAIL(error, "${variables} are not supported; write the value out");
    switch (setting->type) {
    case SETTING_NAME:
        return check_name(value, error);
    case SETTING_NUMBER:
        return check_number(setting, value, error);
    case SETTING_CHOICE:
        return check_choice(setting, value, error);
    case SETTING_ADDRESSES:
        return check_addresses(setting, value, error);
    default:
        return TRUE;
    }
}

static gboolean refuse_name(const char *name, const Setting *nearest, GError **error)
{
    return FAIL(error, "%s is not a setting; did you mean %s?", name, nearest->name);
}

/* The file may hold other programs' properties, but not a near miss of one of ours. */
static gboolean check_foreign(const char *name, GError **error)
{
    guint distance = 0;
    const Setting *nearest = setting_nearest(name, &distance);
    if (g_ascii_strncasecmp(name, "skep.", strlen("skep.")) != 0 &&
        distance > SETTING_TYPO_DISTANCE)
        return TRUE;
    return refuse_name(name, nearest, error);
}

static gboolean is_element(const xmlNode *node, const char *name)
{
    return g_ascii_strcasecmp((const char *)node->name, name) == 0;
}

static char *dup_child_text(xmlNode *parent, const char *name)
{
    for (xmlNode *node = xmlFirstElementChild(parent); node; node = xmlNextElementSibling(node)) {
        if (is_element(node, name)) {
            xmlChar *content = xmlNodeGetContent(node);
            char *text = settings_dup_trimmed((const char *)content);
            xmlFree(content);
            return text;
        }
    }
    return NULL;
}

/* As in Hadoop, a later value replaces an earlier one, and an empty one means the default. */
static gboolean read_property(Settings *settings, xmlNode *property, GError **error)
{
    if (!is_element(property, "property"))
        return FAIL(error, "expected <property>, not <%s>", property->name);
    g_autofree char *name = dup_child_text(property, "name");
    g_autofree char *value = dup_child_text(property, "value");
    if (name == NULL || *name == '\0')
        return FAIL(error, "a <property> has no <name>");
    const Setting *setting = setting_find(name);
    if (setting == NULL)
        return check_foreign(name, error);
    if (value == NULL)
        return FAIL(error, "%s has no <value>", setting->name);
    if (*value != '\0' && !check_value(setting, value, error)) {
        g_prefix_error(error, "%s: ", setting->name);
        return FALSE;
    }
    g_hash_table_insert(settings->values, (gpointer)setting, *value ? g_strdup(value) : NULL);
    return TRUE;
}

static gboolean read_document(Settings *settings, const char *path, xmlDoc *document,
                              GError **error)
{
    xmlNode *root = xmlDocGetRootElement(document);
    if (document->intSubset != NULL && document->intSubset->entities != NULL)
        return FAIL(error, "%s: entity declarations are not allowed", path);
    if (!is_element(root, "configuration"))
        return FAIL(error, "%s: expected <configuration>, not <%s>", path, root->name);
    for (xmlNode *node = xmlFirstElementChild(root); node; node = xmlNextElementSibling(node)) {
        if (!read_property(settings, node, error)) {
            g_prefix_error(error, "%s:%ld: ", path, xmlGetLineNo(node));
            return FALSE;
        }
    }
    return TRUE;
}

Settings *settings_load(const char *path, GError **error)
{
    g_autoptr(xmlDoc) document = xml_file_parse(path, error);
    if (document == NULL)
        return NULL;
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autoptr(Settings) settings = g_new0(Settings, 1);
    settings->directory = g_path_get_dirname(absolute);
    settings->values = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return read_document(settings, path, document, error) ? g_steal_pointer(&settings) : NULL;
}

gboolean settings_check(const char *name, const char *value, GError **error)
{
    const Setting *setting = setting_find(name);
    guint distance = 0;
    if (setting == NULL)
        return refuse_name(name, setting_nearest(name, &distance), error);
    g_autofree char *copy = g_strdup(value);
    if (*copy == '\0' || check_value(setting, copy, error))
        return TRUE;
    g_prefix_error(error, "%s: ", setting->name);
    return FALSE;
}

void settings_free(Settings *settings)
{
    if (settings == NULL)
        return;
    g_free(settings->directory);
    g_hash_table_unref(settings->values);
    g_free(settings);
}

const char *settings_text(const Settings *settings, const char *name)
{
    const Setting *setting = setting_find(name);
    g_assert(setting != NULL);
    const char *value = g_hash_table_lookup(settings->values, setting);
    return value != NULL ? value : setting->default_text;
}

gboolean settings_require(const Settings *settings, const char *name, GError **error)
{
    return settings_text(settings, name) != NULL || FAIL(error, "%s must be set", name);
}

static gboolean is_changed(const Settings *settings, const char *name)
{
    return !settings_is(settings, name, setting_find(name)->default_text);
}

gboolean settings_check_needs(const Settings *settings, const char *name, const char *needed,
                              GError **error)
{
    return !is_changed(settings, name) || is_changed(settings, needed) ||
           FAIL(error, "%s needs %s", name, needed);
}

guint64 settings_number(const Settings *settings, const char *name)
{
    const char *value = settings_text(settings, name);
    return value == NULL ? 0 : g_ascii_strtoull(value, NULL, 10);
}

gboolean settings_is(const Settings *settings, const char *name, const char *choice)
{
    return g_strcmp0(settings_text(settings, name), choice) == 0;
}

gboolean settings_flag(const Settings *settings, const char *name)
{
    return settings_is(settings, name, "true");
}

char *settings_dup_path(const Settings *settings, const char *name)
{
    const char *value = settings_text(settings, name);
    return value == NULL ? NULL : g_canonicalize_filename(value, settings->directory);
}

GStrv settings_dup_list(const Settings *settings, const char *name)
{
    const char *value = settings_text(settings, name);
    g_auto(GStrv) items = g_strsplit(value != NULL ? value : "", ",", -1);
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    for (char **item = items; *item != NULL; item++)
        if (*g_strstrip(*item) != '\0')
            g_strv_builder_add(list, *item);
    return g_strv_builder_end(list);
}

GPtrArray *settings_dup_addresses(const Settings *settings, const char *name)
{
    const char *value = settings_text(settings, name);
    return value == NULL ? NULL : address_parse_list(value, setting_find(name)->scheme, NULL);
}

char *settings_read_text_file(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &text, &size, error))
        return NULL;
    if (!g_utf8_validate_len(text, size, NULL))
        return FAIL_NULL(error, "%s is not UTF-8 text", path);
    return dup_plain(text);
}

char *token_read_file(const char *path, GError **error)
{
    g_autofree char *token = settings_read_text_file(path, error);
    if (token == NULL)
        return NULL;
    if (*g_strstrip(token) == '\0')
        return FAIL_NULL(error, "%s is empty", path);
    if (strlen(token) > MAX_TOKEN_LENGTH || strpbrk(token, "\r\n") != NULL)
        return FAIL_NULL(error, "%s must hold one line of at most %d bytes", path,
                         MAX_TOKEN_LENGTH);
    return g_steal_pointer(&token);
}

char *settings_read_token(const Settings *settings, const char *name, GError **error)
{
    if (!settings_require(settings, name, error))
        return NULL;
    g_autofree char *path = settings_dup_path(settings, name);
    char *token = token_read_file(path, error);
    if (token == NULL)
        g_prefix_error(error, "%s: ", name);
    return token;
}

gboolean token_check_strength(const char *token, const char *setting, GError **error)
{
    return strlen(token) >= MIN_STRONG_TOKEN_LENGTH ||
           FAIL(error,
                "%s: keys are made from this token, so it needs at least %d random "
                "characters; try `openssl rand -hex 32`",
                setting, MIN_STRONG_TOKEN_LENGTH);
}

gboolean token_equal(const char *offered, const char *expected)
{
    /* Digests have one length, so the time does not tell the token's length either. */
    g_autofree char *a = g_compute_checksum_for_string(G_CHECKSUM_SHA256, offered, -1);
    g_autofree char *b = g_compute_checksum_for_string(G_CHECKSUM_SHA256, expected, -1);
    volatile int difference = 0;
    for (gsize i = 0; a[i] != '\0'; i++)
        difference |= a[i] ^ b[i];
    return difference == 0;
}
