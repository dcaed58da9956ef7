/* Opens the library, and checks that it has every function of this release. */
#include "common/loader.h"

#include <dlfcn.h>

#include "common/error.h"

#define SETTING "skep.library.path"

const skep_api *loader_open_path(const char *path, GError **error)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    skep_get_api_fn get_api = library ? (skep_get_api_fn)dlsym(library, "skep_get_api") : NULL;
    if (get_api == NULL)
        return FAIL_NULL(error, "%s", dlerror());
    const skep_api *api = get_api(SKEP_ABI_VERSION);
    if (api != NULL && api->size >= sizeof *api)
        return api;
    return FAIL_NULL(error, "%s lacks functions that Skep %s needs", path, SKEP_RELEASE);
}

const skep_api *loader_open(const Settings *settings, GError **error)
{
    /* A bare name is for the dynamic linker to find. */
    const char *name = settings_text(settings, SETTING);
    g_autofree char *path =
        strchr(name, '/') == NULL ? g_strdup(name) : settings_dup_path(settings, SETTING);
    const skep_api *api = loader_open_path(path, error);
    if (api == NULL)
        g_prefix_error(error, SETTING ": ");
    return api;
}
