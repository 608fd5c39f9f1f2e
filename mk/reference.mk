# The manual page and the completions list what the program's own tables hold. The tables are read
# from the preprocessed source, because a cross-compiled sampler cannot be run and asked.
REFERENCE := $(BUILD)/generated/reference.tsv
TABLE_SOURCES := cli/main.c cli/option_table.c output/format.c \
	$(shell grep -l '^const struct command command_' $(SOURCES))

$(REFERENCE): packaging/reference/read_tables.awk $(TABLE_SOURCES) $(wildcard cli/*.h) \
		| $(GENERATED_HEADERS)
	$(CC) $(OWN_CFLAGS) $(CPPFLAGS) -w -E -P $(TABLE_SOURCES) >$@.i
	awk -f $< $@.i >$@

# $(call from_tables,FILE,WRITER): fills in the template packaging/FILE.in.
define from_tables
all: $$(BUILD)/$(1)
$$(BUILD)/$(1): packaging/$(1).in $$(REFERENCE) packaging/VERSION packaging/reference/fill.awk \
		packaging/reference/$(2).awk
	@mkdir -p $$(@D)
	awk -v version=$$(VERSION) -v day=$$(shell packaging/source-date +%F) \
		$$(addprefix -f ,$$(filter %.awk,$$^)) $$(REFERENCE) $$< >$$@
endef

$(eval $(call from_tables,man/sampler.1,man))
$(foreach shell,bash zsh fish,$(eval $(call from_tables,completions/sampler.$(shell),$(shell))))
