C_FILES = $(shell find $(LAYERS) tests scripts -name '*.[ch]' -o -name '*.cc')
SHELL_FILES = $(shell grep -rlE '^\#!.*\b(ba)?sh$$' scripts .ci packaging tests)
PYTHON_FILES = $(shell find scripts packaging -name '*.py')
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(shell find $(LAYERS) tests scripts -name '*.c'))

.PHONY: lint lint-format lint-tidy lint-shell lint-python lint-layers format
lint: lint-format lint-shell lint-python lint-layers lint-tidy

lint-format:
	@clang-format --dry-run -Werror $(C_FILES)

format:
	@clang-format -i $(C_FILES)

lint-tidy: $(TIDY_STAMPS)

$(BUILD)/tidy/%.ok: % .clang-tidy | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(OWN_CFLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@$(CC) $(OWN_CFLAGS) -MM -MP -MT $@ -MF $@.d $<
	@touch $@

-include $(wildcard $(TIDY_STAMPS:=.d))

lint-shell:
	@shellcheck $(SHELL_FILES)

lint-python:
	@scripts/python -m flake8 scripts packaging tests
	@$(if $(PYTHON_FILES),scripts/python -m mypy --no-error-summary $(PYTHON_FILES))

lint-layers:
	@scripts/check-layers
