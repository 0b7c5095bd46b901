# Each target installs what it needs on Debian 12. docs/development.md describes them.

JOBS ?= $(shell nproc)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CMAKE_BUILD_TYPE := Release
export PATH := $(CURDIR)/.venv/bin:$(PATH)

sudo := $(if $(filter 0,$(shell id -u)),,sudo)
debian_packages := $(shell grep '^[a-z]' scripts/debian-packages.txt)
cpp_files = $$(find bench examples include python src tests -name '*.cpp' -o -name '*.h')

# build-wheel/ has the same options and the same depth as build/, so ccache supplies its objects.
cmake_options := -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_FLAGS_RELEASE=-O2

.PHONY: build deps configure test lint format demo bench wheel sanitize clean
.NOTPARALLEL:

build: configure
	cmake --build build

deps:
	@dpkg --status $(debian_packages) >/dev/null 2>&1 || { $(sudo) apt-get update && $(sudo) \
	  env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $(debian_packages); }

.venv/bin/uv: | deps
	python3 -m venv .venv
	.venv/bin/pip install --quiet uv

# Installs one of pyproject.toml's dependency groups.
.venv/%.installed: pyproject.toml | .venv/bin/uv
	.venv/bin/uv pip install --python .venv --group $*
	@touch $@

configure: .venv/build.installed
	cmake -B build -G Ninja $(cmake_options) -DVITRAIL_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/.venv/bin/python

test: export VITRAIL_CACHE := $(CURDIR)/build/test-cache
test: build wheel .venv/test.installed
	ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error
	VITRAIL_PROGRAM=$(CURDIR)/build/vitrail .venv/bin/pytest --numprocesses 2 --dist loadfile

lint: configure .venv/lint.installed
	clang-format-22 --dry-run --Werror $(cpp_files)
	.venv/bin/python scripts/check_includes.py
	.venv/bin/ruff format --check
	.venv/bin/ruff check
	.venv/bin/mypy
	run-clang-tidy-22 -p build -j $(JOBS) -quiet -hide-progress '^$(CURDIR)/(bench|examples|python|src|tests)/'

format: .venv/lint.installed
	clang-format-22 -i $(cpp_files)
	.venv/bin/ruff check --fix-only
	.venv/bin/ruff format

demo: configure
	cmake --build build --target vitrail
	rm -rf build/demo && mkdir build/demo
	find /usr/share/games/fortunes -type f ! -name '*.dat' | sort | xargs grep -hv '^%$$' > build/demo/fortunes.txt
	build/vitrail train --data build/demo/fortunes.txt --out build/demo/run --steps 1500 --lr 2e-3 --warmup 100
	build/vitrail generate build/demo/run --prompt 'The meaning of life is' --tokens 300 --temperature 0.7

bench: configure .venv/bench.installed
	cmake --build build --target vitrail vitrail_contestant _native
	.venv/bin/python -m bench $(ARGS)

wheel: .venv/build.installed .venv/wheel.installed
	rm -rf build-wheel/dist dist
	CMAKE_ARGS='$(cmake_options)' .venv/bin/uv build --wheel --python .venv --no-build-isolation \
	  --config-setting build-dir=build-wheel --out-dir build-wheel/dist
	.venv/bin/auditwheel repair --wheel-dir dist build-wheel/dist/*.whl

sanitize: sanitize-address sanitize-thread

sanitize-%: export VITRAIL_CACHE = $(CURDIR)/build/$*/test-cache
sanitize-%: deps
	cmake -B build/$* -G Ninja $(cmake_options) -DVITRAIL_SANITIZE=$*,undefined
	cmake --build build/$* --target vitrail_tests
	ctest --test-dir build/$* --output-on-failure --no-tests=error

clean:
	rm -rf build build-wheel dist
