# make bench CASES=path/to/maskbench/data [TOKENIZER=name-or-folder] [BENCH_FLAGS='--count 2000']

CASES ?= ../shared/corpus/maskbench.jsonl.xz
BENCH_BUILD = build/bench

.PHONY: bench

bench: TOKENIZER ?= HuggingFaceTB/SmolLM2-135M-Instruct
bench: $(VENV)/bench
	$(MAKE) develop PROFILE=release
	$(MAKE) install PREFIX=$(BENCH_BUILD) DESTDIR= C_PROFILE=release
	cargo build --locked --release --features loaders --example replay
	$(CC) -std=c99 -O2 -Wall -Werror bench/replay.c -o $(BENCH_BUILD)/replay -I$(BENCH_BUILD)/include \
	    -L$(BENCH_BUILD)/lib -lmaskwright -Wl,-rpath,$(abspath $(BENCH_BUILD))/lib
	PYTHONPATH=bench $(BIN)/python -m compare "$(CASES)" "$(TOKENIZER)" --out $(BENCH_BUILD) \
	    --rust $(CARGO_TARGET_DIR)/release/examples/replay --c $(BENCH_BUILD)/replay $(BENCH_FLAGS)
