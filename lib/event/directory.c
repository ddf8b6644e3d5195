#include "lib/event/directory.h"

#include <dirent.h>
#include <fnmatch.h>

void directory_match(int at, const char *path, const char *pattern, struct arena *arena,
		     name_vec *out)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(at, path, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (name[0] != '.' && fnmatch(pattern, name, FNM_CASEFOLD) == 0)
			vec_push(out, arena_strdup(arena, name));
		free(entries[i]);
	}
}
