/* The field ids of each kind of constraint, and the columns that Hive 3.1 forgets. */
#include "hive/constraint.h"

static const ConstraintKind KINDS[] = {
    [CONSTRAINT_PRIMARY_KEY] = {5, 4, {3}}, [CONSTRAINT_FOREIGN_KEY] = {10, 7, {6, 3}},
    [CONSTRAINT_UNIQUE] = {6, 5, {4}},      [CONSTRAINT_NOT_NULL] = {5, 4, {4}},
    [CONSTRAINT_DEFAULT] = {6, 4, {4}},     [CONSTRAINT_CHECK] = {6, 4, {4}},
};

const ConstraintKind *constraint_kind(int number)
{
    return number > 0 && number < (int)G_N_ELEMENTS(KINDS) ? &KINDS[number] : NULL;
}

static void drop_unless_in_both(Value *a, Value *b, int field)
{
    if (value_field(a, field) == NULL || value_field(b, field) == NULL) {
        value_set(a, field, NULL);
        value_set(b, field, NULL);
    }
}

void constraint_drop_forgotten_columns(Value *a, Value *b)
{
    for (int number = 1; constraint_kind(number) != NULL; number++) {
        const Value *rows = value_field(a, number);
        const Value *others = value_field(b, number);
        for (guint i = 0; i < MIN(value_count(rows), value_count(others)); i++) {
            for (size_t k = 0; k < G_N_ELEMENTS(KINDS[number].column_fields); k++)
                drop_unless_in_both(value_at(rows, i), value_at(others, i),
                                    KINDS[number].column_fields[k]);
        }
    }
}

gboolean constraint_has_forgotten_columns(const Value *constraint)
{
    const Value *rows = value_at(constraint, 0);
    const ConstraintKind *kind = rows != NULL ? constraint_kind(rows->id) : NULL;
    if (kind == NULL)
        return FALSE;
    FOR_EACH_VALUE (row, rows) {
        for (size_t k = 0; k < G_N_ELEMENTS(kind->column_fields); k++) {
            if (kind->column_fields[k] != 0 && value_field(row, kind->column_fields[k]) == NULL)
                return TRUE;
        }
    }
    return FALSE;
}
