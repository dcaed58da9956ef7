/* Starts a child process, and collects its output. */
#include "host/files/child.h"

#include <signal.h>
#include <sys/prctl.h>

#include "common/error.h"
#include "host/base/time_slice.h"

/* In a group of its own, so that what a script has started stops with it. */
static void prepare_child(gpointer unused G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    time_slice_restore();
}

static void kill_group(GSubprocess *child)
{
    const char *pid = g_subprocess_get_identifier(child);
    if (pid != NULL)
        kill(-(pid_t)g_ascii_strtoll(pid, NULL, 10), SIGKILL);
}

int child_run(const char *const *argv, GStrv environment, LineFn take_line, void *argument,
              GCancellable *stop, GError **error)
{
    g_autoptr(GSubprocessLauncher) launcher =
        g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE);
    g_subprocess_launcher_set_environ(launcher, environment);
    g_subprocess_launcher_set_child_setup(launcher, prepare_child, NULL, NULL);
    g_autoptr(GSubprocess) child = g_subprocess_launcher_spawnv(launcher, argv, error);
    if (child == NULL)
        return -1;
    g_autoptr(GDataInputStream) lines =
        g_data_input_stream_new(g_subprocess_get_stdout_pipe(child));
    for (char *line; (line = g_data_input_stream_read_line(lines, NULL, stop, NULL)) != NULL;
         g_free(line)) {
        g_autofree char *valid = g_utf8_make_valid(line, -1);
        take_line(argument, valid);
    }
    if (!g_subprocess_wait(child, stop, NULL)) {
        kill_group(child);
        g_subprocess_wait(child, NULL, NULL);
    }
    if (g_subprocess_get_if_exited(child))
        return g_subprocess_get_exit_status(child);
    (void)FAIL(error, "%s was killed", argv[0]);
    return -1;
}
