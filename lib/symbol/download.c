#include "lib/symbol/download.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <unistd.h>

#include "lib/base/log.h"

#define LIBRARY "libdebuginfod.so.1"
#define FUNCTION(library, name) ((__typeof__(&name))dlsym(library, #name))

/* Says why the command is waiting, once a server is really asked. */
static int announce(debuginfod_client *client, UNUSED long done, UNUSED long total)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);
	const char *url = FUNCTION(library, debuginfod_get_url)(client);
	bool *announced = FUNCTION(library, debuginfod_get_user_data)(client);

	if (url && !*announced)
		log_info("downloading %s", url);
	*announced |= !!url;
	return 0;
}

char *download(enum download kind, const struct identity *identity)
{
	const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
	char id[2 * BUILD_ID_MAX + 1], *path = NULL;

	if (!servers || !*servers || !identity->build_id_size)
		return NULL;

	/* Loaded only now, because it and the libraries behind it take longer than most reports. */
	void *library = dlopen(LIBRARY, RTLD_LAZY);

	if (!library) {
		log_debug("cannot use %s: %s", servers, dlerror());
		return NULL;
	}

	__auto_type find = kind == DOWNLOAD_DEBUG ? FUNCTION(library, debuginfod_find_debuginfo) :
						    FUNCTION(library, debuginfod_find_executable);
	debuginfod_client *client = FUNCTION(library, debuginfod_begin)();

	if (!client)
		return NULL;

	bool announced = false;

	FUNCTION(library, debuginfod_set_user_data)(client, &announced);
	FUNCTION(library, debuginfod_set_progressfn)(client, announce);

	int fd = find(client, identity->build_id, identity->build_id_size, &path);

	FUNCTION(library, debuginfod_end)(client);
	if (fd < 0) {
		log_debug("cannot download build-id %s: %s", identity_build_id(identity, id),
			  strerror(-fd));
		return NULL;
	}
	close(fd);
	return path;
}
