/* What a program that the host starts inherits. */
#include "host/files/child.h"

#include "host/base/time_slice.h"
#include "tests/unit/host/support.h"

static void keep_line(void *text, const char *line)
{
    g_string_append(text, line);
}

/* NULL where the kernel does not say. */
static char *slice_of_a_child(void)
{
    GString *text = g_string_new(NULL);
    int status = child_run((const char *[]){"grep", "se.slice", "/proc/self/sched", NULL}, NULL,
                           keep_line, text, NULL, NULL);
    return g_string_free(text, status != 0);
}

static void a_child_gets_the_usual_time_slice(void **state G_GNUC_UNUSED)
{
    g_autofree char *usual = slice_of_a_child();
    time_slice_shorten();
    g_autofree char *own = NULL;
    g_file_get_contents("/proc/self/sched", &own, NULL, NULL);
    if (usual == NULL || strstr(own, usual) != NULL) /* Linux before 6.12 ignores the wish. */
        skip();
    g_autofree char *found = slice_of_a_child();
    assert_string_equal(found, usual);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_child_gets_the_usual_time_slice)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
