# Each tests/unit/test_*.c is a cmocka program, built plainly and under ASan and UBSan. The other C
# files there are helpers that any of them may call.
SANITIZE := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_TESTS := $(basename $(wildcard tests/unit/test_*.c))
UNIT_HELPERS := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))

$(eval $(call flavour,sanitized,$$(CC),$$(SANITIZE)))

define unit_tests
$$(UNIT_TESTS:%=$$(BUILD)/$(1)/%): %: %.o $$(UNIT_HELPERS:%.c=$$(BUILD)/$(1)/%.o) \
		$$(BUILD)/$(1)/libsampler.a
	$$(CC) $(2) $$(LDFLAGS) -o $$@ $$^ $$(OWN_LIBS) -lcmocka

test-programs: $$(UNIT_TESTS:%=$$(BUILD)/$(1)/%)
endef

$(eval $(call unit_tests,plain,$$(CFLAGS)))
$(eval $(call unit_tests,sanitized,$$(SANITIZE)))

# Each tests/tools/NAME.c is a program on the library that tests or benchmarks run.
TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tools/%,$(wildcard tests/tools/*.c))

$(BUILD)/tools/%: $(BUILD)/plain/tests/tools/%.o $(BUILD)/plain/libsampler.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(OWN_LIBS)

.PHONY: test-programs check bench
test-programs: all $(TOOLS)

check: test-programs
	scripts/pytest $(TESTS)

# ROWS names some of the modules in tests/bench; the default is all.
bench: all $(TOOLS)
	PYTHONPATH=tests scripts/python -m bench $(ROWS)
