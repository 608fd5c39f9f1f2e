# The source archive, and the packages that are built from it.
export MAINTAINER ?= The sampler authors <sampler@example.org>
ARCHIVE := $(BUILD)/sampler-$(VERSION).tar.gz

# A package is built as its own recipe says, whatever this make was given.
PACKAGER := env $(addprefix -u ,MAKEFLAGS MFLAGS MAKELEVEL BUILD WERROR CFLAGS CPPFLAGS LDFLAGS \
	DESTDIR PREFIX BINDIR DATADIR MANDIR DOCDIR UNITDIR BASHDIR ZSHDIR FISHDIR)

.PHONY: dist deb rpm
dist:
	packaging/make-dist $(ARCHIVE)

deb: dist
	$(PACKAGER) packaging/make-deb $(ARCHIVE) $(DEB_FLAGS)

rpm: dist
	$(PACKAGER) packaging/make-rpm $(ARCHIVE) $(RPM_FLAGS)
