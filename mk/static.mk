# `make static` links one file that needs nothing of the machine but /proc. Only the sources that
# test SAMPLER_STATIC are compiled again, so no header may test it.
STATIC_SOURCES := $(shell grep -l SAMPLER_STATIC $(SOURCES))
STATIC_LDFLAGS ?= -static-pie -Wl,--strip-debug
STATIC_LIBS = $(patsubst -lyajl,-lyajl_s,$(shell $(PKG_CONFIG) --static --libs \
	$(PACKAGES))) -liberty -lrt -lm -pthread

$(eval $(call flavour,static,$$(CC),$$(CFLAGS) -DSAMPLER_STATIC))

.PHONY: static
static: $(BUILD)/sampler-static

# glibc only warns of dlopen and of name look-ups, which need its shared libraries at run time.
$(BUILD)/sampler-static: $(STATIC_SOURCES:%.c=$(BUILD)/static/%.o) \
		$(if $(filter cli/main.c,$(STATIC_SOURCES)),,$(BUILD)/plain/cli/main.o) \
		$(BUILD)/plain/libsampler.a
	@! grep -rn --include='*.h' SAMPLER_STATIC $(LAYERS) || \
		{ echo 'make static: test SAMPLER_STATIC in .c files only' >&2; exit 1; }
	$(CC) $(CFLAGS) $(LDFLAGS) $(STATIC_LDFLAGS) -Wl,--fatal-warnings -Wl,-Map=$@.map -o $@ $^ \
		-Wl,--start-group $(STATIC_LIBS) $(LDLIBS) -Wl,--end-group
