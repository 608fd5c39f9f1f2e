#include "profile/digest.h"

uint64_t frames_digest(const struct location *const *frames, size_t depth)
{
	uint64_t digest = depth;

	/* The frames' own digests are well mixed, so a light step between them is enough. */
	for (size_t i = 0; i < depth; i++)
		digest = ((digest << 23 | digest >> 41) ^ frames[i]->digest) * 0x9fb21c651e98df25;
	return hash_u64(digest);
}

uint64_t labels_digest(const struct label *labels, size_t count)
{
	uint64_t digest = count;

	for (const struct label *label = labels; count--; label++) {
		digest = hash_combine(digest, hash_text(label->key));
		if (label->text)
			digest = hash_combine(digest, hash_text(label->text));
		else
			digest = hash_combine(hash_combine(digest, label->number),
					      hash_text(label->unit ?: ""));
	}
	return digest;
}
