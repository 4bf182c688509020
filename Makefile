# Each target installs the Debian and Python packages that it needs, if they are missing.

BUILD_PACKAGES := g++ cmake ninja-build pkg-config tzdata libbrotli-dev libcctz-dev libdeflate-dev libedit-dev \
	liblz4-dev libpcre2-dev librdkafka-dev libsnappy-dev libutf8proc-dev libxxhash-dev libyaml-dev libzstd-dev nettle-dev zlib1g-dev \
	libmicrohttpd-dev libnghttp2-dev libprotobuf-c-dev libssl-dev protobuf-c-compiler
PYTHON_PACKAGES := python3-dev python3-venv
JAVA_PACKAGES := default-jdk-headless maven openssl
INTEGRATION_PACKAGES := confluent-kafka deltalake pyspark[connect,pipelines]==4.3.0
FUZZ_PACKAGES := clang libclang-rt-dev llvm
LINT_PACKAGES := clang-format clang-tidy libclang-rt-dev

JOBS := $(shell nproc)
# CI turns this on. A newer compiler's warnings must not stop a user's build.
WERROR ?= OFF
PYTHON := .venv/bin/python
PIP := $(PYTHON) -m pip --quiet --disable-pip-version-check
PIP_INSTALL := $(PIP) install
CONFIGURE := cmake -S . -G Ninja --log-level=WARNING -DHITHERTO_TESTS=ON -DHITHERTO_WERROR=$(WERROR)
CONFIGURE_RELEASE := $(CONFIGURE) -B build/release -DCMAKE_BUILD_TYPE=Release -DHITHERTO_LIBRARY=ON -DHITHERTO_SHELL=ON
CONFIGURE_SANITIZED := $(CONFIGURE) -B build/sanitized -DCMAKE_BUILD_TYPE=Debug -DHITHERTO_SANITIZE=ON
# The C++ driver links. Without the flag, the sanitizer starts late, inside p11-kit's newlocale, and breaks its lock.
CONFIGURE_THREADS := $(CONFIGURE) -B build/threads -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-fsanitize=thread \
	-DCMAKE_CXX_FLAGS=-fsanitize=thread
CTEST := ctest --output-on-failure --parallel $(JOBS)

# `make lint-tidy FILES="src/sql/lexer.c"` checks just those C files.
C_FILES = $(or $(FILES),$(shell find bench examples include src python tests tools -name '*.[ch]' -o -name '*.cpp'))

.PHONY: demo build local-wheel package wheel test test-release test-sanitized test-python test-integration lint lint-format lint-tidy lint-python \
	test-kills test-stream-kills test-threads test-faults fuzz format record compare bench bench-interrupts docs clean build-packages python-packages lint-packages java-packages
.NOTPARALLEL:

demo: build
	build/release/hitherto -f examples/trades_and_quotes.sql

build: build-packages
	$(CONFIGURE_RELEASE)
	cmake --build build/release --target hitherto library

# pip builds in build/release too, so that the engine is compiled once. Its settings must not stay in the cache.
# This wheel uses the system's shared libraries.
local-wheel: build $(PYTHON)
	$(PIP_INSTALL) scikit-build-core
	rm -rf build/wheel
	$(PIP) wheel --no-build-isolation --config-settings build-dir=build/release --wheel-dir build/wheel .
	rm build/release/CMakeCache.txt
	$(CONFIGURE_RELEASE)

package: local-wheel
	$(PIP_INSTALL) --force-reinstall build/wheel/*.whl

# This one, in dist/, carries them.
wheel: local-wheel
	$(PIP_INSTALL) auditwheel patchelf
	PATH="$(CURDIR)/.venv/bin:$$PATH" auditwheel repair --wheel-dir dist build/wheel/*.whl

test: test-release test-sanitized test-python

test-release: build
	cmake --build build/release
	$(CTEST) --test-dir build/release

test-sanitized: build-packages
	$(CONFIGURE_SANITIZED)
	cmake --build build/sanitized
	$(CTEST) --test-dir build/sanitized

test-python: package
	$(PIP_INSTALL) pytest deltalake duckdb numpy pandas polars pyarrow
	$(PYTHON) -m pytest --quiet

# With real peers on loopback. Each is fetched on first use.
test-integration: package java-packages
	$(PIP_INSTALL) pytest pandas pyarrow $(INTEGRATION_PACKAGES)
	$(PYTHON) -m pytest --quiet tests/integration

test-stream-kills: package
	$(PIP_INSTALL) pytest
	$(PYTHON) -m pytest --quiet tests/long/test_stream_kills.py

# Fifty Spark Connect clients for five minutes.
.PHONY: test-server-soak test-server-threads
test-server-soak: package
	$(PIP_INSTALL) pytest pandas pyarrow $(INTEGRATION_PACKAGES)
	$(PYTHON) -m pytest --quiet --capture=no tests/long/test_server_soak.py

test-server-threads: package
	$(PIP_INSTALL) pytest pandas pyarrow $(INTEGRATION_PACKAGES)
	$(CONFIGURE_THREADS)
	cmake --build build/threads --target hitherto
	HITHERTO_SHELL=build/threads/hitherto $(PYTHON) -m pytest --quiet tests/integration/test_connect_service.py tests/integration/test_connect_data.py

test-threads: build-packages
	$(CONFIGURE_THREADS)
	cmake --build build/threads
	$(CTEST) --test-dir build/threads --exclude-regex fuzz

# `make test` steps over some of the allocations and file calls that this fails.
test-faults: build-packages
	$(CONFIGURE_SANITIZED)
	cmake --build build/sanitized --target test_fault_sweep
	build/sanitized/tests/test_fault_sweep --every

# `make fuzz TARGETS="csv json" FUZZ_SECONDS=60` runs just those, for a minute each.
TARGETS := sql parquet csv json variant arrow delta checkpoint connect
FUZZ_SECONDS := 600
fuzz: build-packages
	@tools/install_packages.sh $(FUZZ_PACKAGES)
	CC=clang CXX=clang++ $(CONFIGURE) -B build/fuzz -DCMAKE_BUILD_TYPE=Debug -DHITHERTO_SANITIZE=ON \
		-DCMAKE_C_FLAGS="-O1 -fsanitize=fuzzer-no-link"
	cmake --build build/fuzz --target fuzzer
	tests/fuzz/run.sh build/fuzz $(FUZZ_SECONDS) $(TARGETS)

# Each of these takes minutes, with a real Kafka broker: 100 kills, ten minutes of memory, and Spark as a peer.
.PHONY: test-kafka-kills test-kafka-memory test-against-spark
test-kafka-kills test-kafka-memory test-against-spark: package java-packages
	$(PIP_INSTALL) pytest pandas pyarrow $(INTEGRATION_PACKAGES)
	$(PYTHON) -m pytest --quiet --capture=no tests/long/$(subst -,_,$@).py

.PHONY: test-cdc-kills
test-cdc-kills: package
	$(PIP_INSTALL) pytest pyarrow
	$(PYTHON) -m pytest --quiet tests/long/test_cdc_kills.py

# Kills a writer of a Delta table at 200 random moments.
test-kills: package
	$(PIP_INSTALL) deltalake pyarrow
	$(PYTHON) tests/long/kill_writer.py $(ARGS)

lint: lint-python lint-format lint-tidy

lint-format: lint-packages
	@clang-format --dry-run --Werror $(C_FILES)

lint-tidy: build-packages python-packages lint-packages
	@$(CONFIGURE) -B build/lint -DCMAKE_BUILD_TYPE=Debug -DHITHERTO_PYTHON=ON -DHITHERTO_WIDE_KERNELS=OFF -DHITHERTO_WERROR=OFF
	@cmake --build build/lint --target messages
	@printf '%s\n' $(filter %.c %.cpp,$(C_FILES)) | \
		xargs -r -P $(JOBS) -n 4 clang-tidy -p build/lint --quiet --extra-arg=-fno-caret-diagnostics

lint-python: $(PYTHON)
	$(PIP_INSTALL) mypy numpy polars ruff
	$(PYTHON) tools/check_layers.py
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy

format: lint-packages $(PYTHON)
	@clang-format -i $(C_FILES)
	$(PIP_INSTALL) ruff
	$(PYTHON) -m ruff check --select I --fix
	$(PYTHON) -m ruff format

record: $(PYTHON) java-packages
	$(if $(FILES),,$(error Name the files, as in: make record FILES=tests/sql/select/basics.test))
	$(PIP_INSTALL) pyspark==4.3.0
	$(PYTHON) tools/record.py $(FILES)

compare: package java-packages
	$(PIP_INSTALL) pyspark==4.3.0
	$(PYTHON) tools/compare_with_spark.py $(ARGS)

bench: package java-packages
	$(PIP_INSTALL) chdb duckdb duckdb-cli numpy pandas polars pyarrow $(INTEGRATION_PACKAGES)
	cmake --build build/release --target read_result
	$(PYTHON) bench/run.py $(ARGS)

ROWS := 10000000
bench-interrupts: build
	cmake --build build/release --target interrupts
	build/release/interrupts $(ROWS)

docs: build $(PYTHON)
	cmake --build build/release --target function_reference
	build/release/function_reference > docs/functions.md
	$(PYTHON) bench/chart.py docs/benchmarks.md > docs/speed.svg

clean:
	rm -rf build .venv

build-packages:
	@tools/install_packages.sh $(BUILD_PACKAGES)

python-packages:
	@tools/install_packages.sh $(PYTHON_PACKAGES)

lint-packages:
	@tools/install_packages.sh $(LINT_PACKAGES)

java-packages:
	@tools/install_packages.sh $(JAVA_PACKAGES)

$(PYTHON): | python-packages
	python3 -m venv .venv
