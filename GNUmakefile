# Everything that make writes goes under $(BUILD). The rules beyond building and installing the
# program are in mk/.
BUILD ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/sampler
UNITDIR ?= $(PREFIX)/lib/systemd/system
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
VERSION := $(shell cat packaging/VERSION)

# libdeflate only inflates debug data faster than zlib does, and not every system has it.
LIBDEFLATE ?= $(shell $(PKG_CONFIG) --exists libdeflate && echo libdeflate)
PACKAGES := libdw libelf libprotobuf-c zlib liblzma libzstd yajl ncursesw $(LIBDEFLATE)
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
OWN_CFLAGS := -std=gnu11 -pthread -D_GNU_SOURCE -I. -I$(BUILD)/generated $(WARNINGS) \
	$(if $(WERROR),-Werror) $(if $(LIBDEFLATE),-DHAVE_LIBDEFLATE) \
	$(shell $(PKG_CONFIG) --cflags $(PACKAGES) | \
	sed 's/-D_[A-Z_]*SOURCE[=0-9]*//g')
OWN_LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -ldl -lrt -lm -pthread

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

# Calls $(1) with the mode, the source and the destination of each file that is installed.
define each_installed
$(call $(1),755,$(BUILD)/sampler,$(BINDIR)/sampler)
$(call $(1),644,$(BUILD)/man/sampler.1,$(MANDIR)/man1/sampler.1)
$(call $(1),644,$(BUILD)/completions/sampler.bash,$(BASHDIR)/sampler)
$(call $(1),644,$(BUILD)/completions/sampler.zsh,$(ZSHDIR)/_sampler)
$(call $(1),644,$(BUILD)/completions/sampler.fish,$(FISHDIR)/sampler.fish)
$(call $(1),644,packaging/systemd/sampler@.service.in,$(UNITDIR)/sampler@.service)
$(foreach page,LICENSE $(wildcard README.md docs/*.*),
$(call $(1),644,$(page),$(DOCDIR)/$(page)))
endef
install_file = install -D -m $(1) $(2) "$(DESTDIR)$(3)"
remove_file = rm -f "$(DESTDIR)$(3)"

install: all
	$(call each_installed,install_file)
	sed -i 's|@BINDIR@|$(BINDIR)|' "$(DESTDIR)$(UNITDIR)/sampler@.service"

uninstall:
	$(call each_installed,remove_file)
	rmdir "$(DESTDIR)$(DOCDIR)/docs" "$(DESTDIR)$(DOCDIR)" 2>/dev/null || :

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
