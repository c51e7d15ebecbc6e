# The C libraries: installing them, testing them, and the llama.cpp example.

PREFIX ?= /usr/local
# The Cargo profile of the C libraries.
C_PROFILE ?= release
CMAKE ?= $(BIN)/cmake
# Where llama.cpp is installed. If it is not there, micromamba fetches conda-forge's build.
LLAMA_PREFIX ?= build/llama.cpp

C_BUILT = $(CARGO_TARGET_DIR)/$(C_PROFILE:dev=debug)/libmaskwright_c
C_LIB = $(DESTDIR)$(PREFIX)/lib
C_ABI = $(shell sed -n 's/^.define MW_ABI_VERSION //p' include/maskwright.h)
C_VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
C_FILL = sed -e 's|@PREFIX@|$(abspath $(PREFIX))|' -e 's|@VERSION@|$(C_VERSION)|' -e 's|@ABI@|$(C_ABI)|'

.PHONY: c-libraries install header test-c llama-example bench-c

c-libraries:
	cargo build --locked --package maskwright-c --profile $(C_PROFILE) --lib $(C_CARGO_FLAGS)

install: c-libraries
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include" include/maskwright.h include/maskwright.hpp
	install -d "$(C_LIB)/pkgconfig" "$(C_LIB)/cmake/maskwright"
	install -m 644 $(C_BUILT).a "$(C_LIB)/libmaskwright.a"
	install -m 755 $(C_BUILT).so "$(C_LIB)/libmaskwright.so.$(C_ABI)"
	ln -sf libmaskwright.so.$(C_ABI) "$(C_LIB)/libmaskwright.so"
	$(C_FILL) capi/package/maskwright.pc.in > "$(C_LIB)/pkgconfig/maskwright.pc"
	for file in maskwright-config.cmake maskwright-config-version.cmake; do \
	    $(C_FILL) capi/package/$$file.in > "$(C_LIB)/cmake/maskwright/$$file" || exit; \
	done

header:
	MASKWRIGHT_WRITE_HEADER=1 cargo test --locked --package maskwright-c --test header

# With --tests, the libraries and the Rust tests share one debug build of the core.
test-c: $(VENV)/dev
	cargo test --locked --package maskwright-c --tests
	rm -rf build/test-c
	$(MAKE) install PREFIX=build/test-c DESTDIR= C_PROFILE=dev C_CARGO_FLAGS=--tests
	CMAKE="$(CMAKE)" capi/tests/programs/run build/test-c

LLAMA_BUILD = build/llama-example
LLAMA_MODEL = build/smollm2.gguf

llama-example: $(VENV)/llama $(LLAMA_MODEL) $(LLAMA_PREFIX)/include/llama.h
	$(MAKE) install PREFIX=$(LLAMA_BUILD) DESTDIR=
	$(CMAKE) -S examples/llama.cpp -B $(LLAMA_BUILD) -DCMAKE_BUILD_TYPE=Release \
	    -DCMAKE_PREFIX_PATH="$(abspath $(LLAMA_BUILD));$(abspath $(LLAMA_PREFIX))"
	$(CMAKE) --build $(LLAMA_BUILD) -- --silent
	$(LLAMA_BUILD)/generate $(LLAMA_MODEL) examples/llama.cpp/city.schema.json \
	    'Describe Paris in JSON.' > $(LLAMA_BUILD)/city.json
	cat $(LLAMA_BUILD)/city.json
	$(BIN)/python -W ignore -m jsonschema -i $(LLAMA_BUILD)/city.json examples/llama.cpp/city.schema.json
	$(LLAMA_BUILD)/compare $(LLAMA_MODEL) examples/llama.cpp/json.gbnf \
	    'Describe Paris in JSON: its country, its history and its best-known landmark.'

$(LLAMA_MODEL): examples/llama.cpp/to_gguf.py | $(VENV)/llama
	mkdir -p $(@D)
	$(BIN)/python $< $@.partial
	mv $@.partial $@

$(LLAMA_PREFIX)/include/llama.h:
	micromamba create --yes --quiet --prefix $(abspath $(LLAMA_PREFIX)) --channel conda-forge 'llama.cpp=9222=cpu*'

# Takes TOKENIZER=path/to/tokenizer.json.
bench-c: c-libraries
	cargo run --locked --package maskwright-c --profile $(C_PROFILE) --example step_cost -- \
	    $(C_BUILT).so "$(TOKENIZER)"
