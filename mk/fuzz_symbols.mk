# The symbols fuzzer starts from real ELF files, which are built rather than kept in the tree.
SYMBOL_SEEDS := $(BUILD)/fuzz/corpus/symbols
SEED_FLAGS := -O2 -I. -shared -fPIC -nostartfiles -Wl,-z,noseparate-code,-z,norelro

fuzz-symbols: $(SYMBOL_SEEDS)/dwarf5

$(SYMBOL_SEEDS)/dwarf5: tests/targets/named.c tests/targets/named_cxx.cc
	@mkdir -p $(@D)
	$(CC) $(SEED_FLAGS) -gdwarf-4 -gz -o $(@D)/compressed $<
	objcopy --compress-debug-sections=zstd $(@D)/compressed $(@D)/zstd
	$(CC) $(SEED_FLAGS) -s -Wl,--hash-style=sysv -o $(@D)/stripped $<
	$(CXX) $(SEED_FLAGS) -g -DSMALL -o $(@D)/cxx tests/targets/named_cxx.cc
	xz -c $(@D)/compressed >$(@D)/mini
	objcopy --add-section .gnu_debugdata=$(@D)/mini --add-gnu-debuglink=$< $(@D)/stripped $(@D)/mini
	$(CC) $(SEED_FLAGS) -gdwarf-5 -o $@ $<
