/* Rounds and bounds column statistics as the metastores' databases do. */
#include "hive/statistics.h"

#include <math.h>

#include "hive/ids.h"

/* Of a DOUBLE(53,4). */
#define SCALE 1e4
#define LIMIT 1e49

enum { DATA_LONG = 2, DATA_TIMESTAMP = 8 }; /* Of ColumnStatisticsData. */
enum { LOW_VALUE = 1, HIGH_VALUE };         /* Of both. Their other fields are the same. */
enum { TIMESTAMP_SECONDS = 1 };

typedef struct {
    int member; /* Of ColumnStatisticsData. */
    int id;
    gboolean is_required;
} DoubleField;

static const DoubleField DOUBLES[] = {
    {3, 1, FALSE}, /* doubleStats.lowValue */
    {3, 2, FALSE}, /* doubleStats.highValue */
    {4, 2, TRUE},  /* stringStats.avgColLen */
    {5, 2, TRUE},  /* binaryStats.avgColLen */
};

static Value *member_of(const Value *column, const DoubleField *field)
{
    return value_field(value_field(column, STATISTICS_DATA), field->member);
}

static Value *double_at(const Value *column, const DoubleField *field)
{
    Value *value = value_field(member_of(column, field), field->id);
    return value != NULL && value->type == T_DOUBLE ? value : NULL;
}

static gboolean is_extreme(const Value *value)
{
    return value != NULL && (isnan(value->real) || fabs(value->real) >= LIMIT);
}

/* MySQL rounds the fraction alone, in binary, with ties to even. */
static double as_stored(double real)
{
    double whole = floor(real);
    return whole + rint((real - whole) * SCALE) / SCALE;
}

/* Unless its driver prepares statements on the server, the metastore reads it as text. */
static double as_read(double real)
{
    char text[64];
    return g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.4f", as_stored(real)), NULL);
}

gboolean statistics_drop_extremes(Value *column)
{
    gboolean has_changed = FALSE;
    for (const DoubleField *field = DOUBLES; field < DOUBLES + G_N_ELEMENTS(DOUBLES); field++) {
        if (!is_extreme(double_at(column, field)))
            continue;
        value_set(member_of(column, field), field->id,
                  field->is_required ? value_new_double(0) : NULL);
        has_changed = TRUE;
    }
    return has_changed;
}

gboolean statistics_coarsen(Value *column)
{
    gboolean has_changed = statistics_drop_extremes(column);
    for (const DoubleField *field = DOUBLES; field < DOUBLES + G_N_ELEMENTS(DOUBLES); field++) {
        Value *value = double_at(column, field);
        if (value == NULL)
            continue;
        gint64 bits = value->integer;
        value->real = as_read(value->real);
        has_changed |= value->integer != bits;
    }
    return has_changed;
}

static gboolean is_made_of(const Value *coarse, const Value *exact, const DoubleField *field)
{
    if (exact == NULL || coarse == NULL)
        return is_extreme(exact);
    if (!is_extreme(exact))
        return coarse->real == as_read(exact->real) || coarse->real == as_stored(exact->real);
    /* Hive turns MySQL's strict mode off, so it stores its limit. A database has one NaN. */
    return (field->is_required && coarse->real == 0) ||
           (isnan(exact->real) ? isnan(coarse->real)
                               : coarse->real == copysign(LIMIT, exact->real));
}

static gboolean refine(Value *coarse, const Value *exact, const DoubleField *field)
{
    if (member_of(coarse, field) == NULL ||
        !is_made_of(double_at(coarse, field), double_at(exact, field), field))
        return FALSE;
    value_set(member_of(coarse, field), field->id, value_copy(double_at(exact, field)));
    return TRUE;
}

void statistics_reconcile(Value *a, Value *b)
{
    for (const DoubleField *field = DOUBLES; field < DOUBLES + G_N_ELEMENTS(DOUBLES); field++) {
        if (!refine(a, b, field))
            refine(b, a, field);
    }
}

void statistics_form_timestamps(Value *column, gboolean is_hive_4)
{
    Value *data = value_field(column, STATISTICS_DATA);
    int from = is_hive_4 ? DATA_LONG : DATA_TIMESTAMP;
    const Value *given = value_field(data, from);
    if (given == NULL || given->type != T_STRUCT ||
        g_strcmp0(value_field_text(column, STATISTICS_TYPE), "timestamp") != 0)
        return;
    Value *member = value_steal(data, from);
    for (int id = LOW_VALUE; id <= HIGH_VALUE; id++) {
        const Value *bound = value_field(member, id);
        if (bound != NULL)
            value_set(member, id,
                      is_hive_4 ? fields("v", value_copy(bound))
                                : value_copy(value_field(bound, TIMESTAMP_SECONDS)));
    }
    value_set(data, is_hive_4 ? DATA_TIMESTAMP : DATA_LONG, member);
}
