#include "profile/sample.h"

const struct label *labels_find(const struct label *labels, size_t count, const char *key)
{
	for (size_t i = 0; i < count; i++) {
		if (strcmp(labels[i].key, key) == 0)
			return &labels[i];
	}
	return NULL;
}
