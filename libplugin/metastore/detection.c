/* Detects capabilities from a database's fields, from settings, and by trying methods. */
#include "metastore/detection.h"

#include <string.h>

#include "metastore/details.h"

/* This many jobs rely on one answer, which would otherwise cost each write a round trip. */
enum { TRANSLATION_CREDIT = 1000 };

static const struct {
    Capability capability;
    const char *name;
} SETTINGS[] = {
#define SETTING(capability, name) {capability, name},
#include "rules/dialects.def"
};

gboolean read_shown_database(Metastore *metastore, const char *name, Value **database,
                             GError **error)
{
    if (!rpc_find(metastore, "get_database", fields("s", name), 1, database, error))
        return FALSE;
    capabilities_observe(&metastore->capabilities, SKEP_OBJECT_DATABASE, *database);
    return TRUE;
}

static gboolean read_indicators(Metastore *metastore, const Key *near, GError **error)
{
    const char *names[] = {near != NULL ? near->database : NULL, "default"};
    for (guint i = 0; i < G_N_ELEMENTS(names) && metastore->capabilities.known == 0; i++) {
        g_autoptr(Value) database = NULL;
        if (names[i] != NULL && !read_shown_database(metastore, names[i], &database, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_setting(Metastore *metastore, Capability capability, const char *name,
                             GError **error)
{
    gint *credit = capability == CAN_TRANSLATE ? metastore->translation_credit : NULL;
    gboolean is_present = credit != NULL && g_atomic_int_add(credit, -1) > 0;
    if (!is_present) {
        g_autoptr(Value) value = metastore_get_setting(metastore, name, error);
        if (value == NULL)
            return FALSE;
        const char *text = value_text(value);
        is_present = text != NULL && text[strspn(text, " \t\r\n")] != '\0';
        if (credit != NULL)
            g_atomic_int_set(credit, is_present ? TRANSLATION_CREDIT : 0);
    }
    capabilities_settle(&metastore->capabilities, capability, is_present);
    return TRUE;
}

gboolean read_capabilities(Metastore *metastore, const Key *near, guint wanted, GError **error)
{
    if (!read_indicators(metastore, near, error))
        return FALSE;
    /* All that is asked below came after catalogs. */
    guint open =
        metastore_can(metastore, CAN_NAME_CATALOGS) ? wanted & ~metastore->capabilities.settled : 0;
    for (guint i = 0; i < G_N_ELEMENTS(SETTINGS); i++) {
        Capability capability = SETTINGS[i].capability;
        if ((open & capability) != 0 && !metastore_can(metastore, capability) &&
            !read_setting(metastore, capability, SETTINGS[i].name, error))
            return FALSE;
    }
    g_autoptr(Value) procedures = NULL;
    g_autoptr(Value) packages = NULL;
    return ((open & CAN_HOLD_PROCEDURES) == 0 ||
            list_routines(metastore, SKEP_OBJECT_PROCEDURE, "default", &procedures, error)) &&
           ((open & CAN_HOLD_PACKAGES) == 0 ||
            list_routines(metastore, SKEP_OBJECT_PACKAGE, "default", &packages, error));
}

gboolean read_purging(Metastore *metastore, const Key *near, gboolean *obeys, GError **error)
{
    if (!read_indicators(metastore, near, error) ||
        (!metastore_can(metastore, CAN_PURGE) &&
         !read_capabilities(metastore, near, CAN_TRANSLATE, error)))
        return FALSE;
    *obeys = metastore_can(metastore, CAN_PURGE) || metastore_can(metastore, CAN_TRANSLATE);
    return TRUE;
}
