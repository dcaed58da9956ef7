/* What a later release stored is refused as newer, whatever else it holds, and never as damaged. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "state/entry.h"
#include "state/snapshot.h"
#include "wire/pack.h"
#include "work/records.h"

/* Each stored struct begins with its format. */
static GBytes *stored_in_format(int format)
{
    g_autoptr(Value) value = fields("i", format);
    return pack(value);
}

static void assert_refused(const GError *error, skep_status status, const char *words)
{
    assert_non_null(error);
    assert_int_equal(error->code, status);
    assert_non_null(strstr(error->message, words));
}

static void a_newer_snapshot_is_refused(void **state G_GNUC_UNUSED)
{
    g_autoptr(ReplicatedState) replicated = replicated_new((StateListener){0});
    g_autoptr(GBytes) snapshot = stored_in_format(ORDER_FORMAT + 1);
    g_autoptr(GError) error = NULL;
    assert_false(replicated_restore(replicated, bytes_view(snapshot), &error));
    assert_refused(error, SKEP_CONFLICT, "upgrade Skep");
}

static skep_status load_an_unknown_record_first(void *format, skep_record_fn record, void *argument)
{
    g_autoptr(GBytes) bytes = stored_in_format(*(const int *)format);
    record(argument, "later", bytes_view(bytes));
    record(argument, "identity", bytes_view(bytes));
    return SKEP_OK;
}

static GError *refusal_of_state(int format)
{
    skep_host host = {.context = &format, .load = load_an_unknown_record_first};
    g_auto(Records) records = {0};
    GError *error = NULL;
    assert_false(records_load(&host, &records, &error));
    return error;
}

static void an_unknown_record_is_damage_unless_the_state_is_newer(void **state G_GNUC_UNUSED)
{
    g_autoptr(GError) known = refusal_of_state(1);
    assert_refused(known, SKEP_INVALID, "record later is damaged");
    g_autoptr(GError) newer = refusal_of_state(INT32_MAX);
    assert_refused(newer, SKEP_CONFLICT, "newer format");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_newer_snapshot_is_refused),
        cmocka_unit_test(an_unknown_record_is_damage_unless_the_state_is_newer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
