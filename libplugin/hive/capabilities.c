/* Infers a server's capabilities from the fields that its objects have, and stores them. */
#include "hive/capabilities.h"

enum { STORED_KNOWN = 1, STORED_PRESENT };

typedef struct {
    guint shows;
    guint rules_out;
    int database_field;
    int table_field;
    int version;
} Indicator;

static const Indicator INDICATORS[] = {
#define INDICATOR(shows, rules_out, database_field, table_field, version)                          \
    {shows, rules_out, database_field, table_field, version},
#include "rules/dialects.def"
};

static void learn(Capabilities *capabilities, guint which, gboolean is_present)
{
    capabilities->known |= which;
    capabilities->present = (capabilities->present & ~which) | (is_present ? which : 0);
}

static void take_indicator(Capabilities *capabilities, const Indicator *indicator, guint open,
                           gboolean is_set)
{
    learn(capabilities, indicator->shows & open, is_set);
    learn(capabilities, indicator->rules_out & open, !is_set);
}

void capabilities_observe(Capabilities *capabilities, skep_object_kind kind, const Value *object)
{
    if (object == NULL || (kind != SKEP_OBJECT_TABLE && kind != SKEP_OBJECT_DATABASE))
        return;
    gboolean is_table = kind == SKEP_OBJECT_TABLE;
    for (const Indicator *indicator = INDICATORS; indicator < INDICATORS + G_N_ELEMENTS(INDICATORS);
         indicator++) {
        int field = is_table ? indicator->table_field : indicator->database_field;
        if (field == 0)
            continue;
        guint open = ~capabilities->settled & (is_table ? G_MAXUINT : ~capabilities->by_table);
        take_indicator(capabilities, indicator, open, value_field(object, field) != NULL);
        capabilities->by_table |= is_table ? indicator->shows | indicator->rules_out : 0;
    }
}

void capabilities_settle(Capabilities *capabilities, Capability capability, gboolean is_present)
{
    learn(capabilities, capability, is_present);
    capabilities->settled |= capability;
}

gboolean capabilities_have(Capabilities capabilities, Capability capability)
{
    return (capabilities.present & capability) == capability;
}

gboolean capabilities_lack(Capabilities capabilities, Capability capability)
{
    return (capabilities.known & ~capabilities.present & capability) != 0;
}

int capabilities_version(Capabilities capabilities)
{
    if (capabilities_have(capabilities, CAN_HOLD_ROUTINES | CAN_HOLD_TIMESTAMP_STATISTICS))
        return 4;
    if (capabilities_have(capabilities, CAN_NAME_CATALOGS))
        return 3;
    return capabilities_lack(capabilities, CAN_NAME_CATALOGS) ? 2 : 0;
}

Capabilities capabilities_of_version(int version)
{
    Capabilities capabilities = {0};
    for (guint i = 0; version != 0 && i < G_N_ELEMENTS(INDICATORS); i++)
        take_indicator(&capabilities, &INDICATORS[i], G_MAXUINT, version >= INDICATORS[i].version);
    return capabilities;
}

Value *capabilities_encode(Capabilities capabilities)
{
    return fields("ii", (int)capabilities.known, (int)capabilities.present);
}

Capabilities capabilities_decode(const Value *value, int version)
{
    if (value == NULL)
        return capabilities_of_version(version);
    return (Capabilities){.known = (guint)value_field_integer(value, STORED_KNOWN),
                          .present = (guint)value_field_integer(value, STORED_PRESENT)};
}
