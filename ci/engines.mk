# Tests the plugins in real vLLM and SGLang servers, on the CPU. Each takes about 6.5 GB to install.

ENGINES ?= .venv-engines
PYTEST_FLAGS ?=

.PHONY: test-engines test-vllm test-sglang engines-wheel

test-engines: test-vllm test-sglang

test-vllm test-sglang: test-%: $(ENGINES)/%/installed engines-wheel
	$(ENGINES)/$*/bin/pip install --quiet --force-reinstall --no-deps $(ENGINES)/wheel/*.whl
	ci/engines/isolated $(ENGINES)/$*/bin/pytest $(PYTEST_FLAGS) \
		tests/servers/test_requests.py tests/servers/test_$*.py

engines-wheel: $(VENV)/demo
	rm -rf $(ENGINES)/wheel
	$(BIN)/maturin build --locked --profile $(PROFILE) --out $(ENGINES)/wheel

$(ENGINES)/%/installed: ci/engines/install $(shell find ci/engines/*_rig -name '*.py' -o -name '*.toml')
	ci/engines/install $* $(@D)
	touch $@
