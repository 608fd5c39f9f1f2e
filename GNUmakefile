# Everything that make writes goes under $(BUILD). The rules beyond building and installing the
# program are in mk/.
BUILD ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
VERSION := $(shell cat packaging/VERSION)

PACKAGES := libdw libelf libprotobuf-c zlib liblzma yajl ncursesw
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
OWN_CFLAGS := -std=gnu11 -pthread -D_GNU_SOURCE -I. -I$(BUILD)/generated $(WARNINGS) \
	$(if $(WERROR),-Werror) $(shell $(PKG_CONFIG) --cflags $(PACKAGES) | \
	sed 's/-D_[A-Z_]*SOURCE[=0-9]*//g')
OWN_LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -ldl -lm -pthread

LAYERS := base attach profile unwind output cli
SOURCES := $(sort $(shell find $(LAYERS) -name '*.c'))
PROTOS := $(wildcard output/*.proto)
GENERATED_SOURCES := $(PROTOS:output/%.proto=$(BUILD)/generated/%.pb-c.c)
GENERATED_HEADERS := $(GENERATED_SOURCES:.c=.h) $(BUILD)/generated/version.h \
	$(BUILD)/generated/page_sources.h \
	$(BUILD)/generated/calls-unistd.h $(BUILD)/generated/calls-unistd_32.h
LIBRARY_SOURCES := $(filter-out cli/main.c,$(SOURCES)) $(GENERATED_SOURCES)

.PHONY: all install uninstall clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/sampler

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: output/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=output --c_out=$(@D) $<

$(BUILD)/generated/version.h: packaging/VERSION
	@mkdir -p $(@D)
	echo '#define SAMPLER_VERSION "$(VERSION)"' >$@

# The system calls' names, as initialisers of an array; empty where the kernel has no such header.
$(BUILD)/generated/calls-%.h:
	@mkdir -p $(@D)
	echo '#include <asm/$*.h>' | $(CC) -dM -E - 2>/dev/null | \
		sed -nE 's/^#define __NR_([a-z0-9_]+) .*/\1/p' | sort | grep -vx syscalls | \
		sed -E 's/.*/[__NR_&] = "&",/' | $(CC) -E -P -imacros asm/$*.h - >$@ 2>/dev/null || :

# $(call flavour,NAME,COMPILER,FLAGS) defines $(BUILD)/NAME/libsampler.a and how any source file
# becomes an object under $(BUILD)/NAME.
define flavour
$$(BUILD)/$(1)/%.o: %.c | $$(GENERATED_HEADERS)
	@mkdir -p $$(@D)
	$(2) $$(OWN_CFLAGS) $$(CPPFLAGS) $(3) -MMD -MP -c -o $$@ $$<

$$(BUILD)/$(1)/libsampler.a: $$(LIBRARY_SOURCES:%.c=$$(BUILD)/$(1)/%.o)
	@rm -f $$@
	@$$(AR) qcs $$@ $$^

-include $$(shell find $$(BUILD)/$(1) -name '*.d' 2>/dev/null)
endef

$(eval $(call flavour,plain,$$(CC),$$(CFLAGS)))

$(BUILD)/sampler: $(BUILD)/plain/cli/main.o $(BUILD)/plain/libsampler.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(OWN_LIBS) $(LDLIBS)

install: $(BUILD)/sampler
	install -D -m 755 $< $(DESTDIR)$(BINDIR)/sampler

uninstall:
	rm -f $(DESTDIR)$(BINDIR)/sampler

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
