#include <string.h>

#include "unwind/symbols/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO_FREE char *symbol = xstrndup((const char *)bytes, size);
	AUTO(buffer_deinit) struct buffer name = { 0 };
	struct demangler demangler = { 0 };

	symbol[symbol_stem_length(symbol, strlen(symbol))] = '\0';
	demangle(&demangler, symbol, &name);
	if (name.size > NAME_MAX_BYTES)
		abort();
	return 0;
}
