# A thin front for CMake. Each target installs the Debian or Ubuntu packages that it lacks.
BUILD ?= build
PREFIX ?= /usr/local
RANKS ?= $(shell n=$$(nproc); echo $$((n < 2 ? 2 : n > 4 ? 4 : n)))
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
MAKEFLAGS += --no-print-directory

# $(call need,COMMAND,PACKAGE): the package, unless its command is here from elsewhere.
need = $(if $(shell command -v $(1)),,$(2))
TOOLS = $(call need,$(CC),gcc libc6-dev) $(call need,cmake,cmake)
TEST_TOOLS = $(TOOLS) libcriterion-dev $(call need,pkg-config,pkg-config) $(call need,python3,python3) \
    python3-numpy libucx-dev libibverbs-dev librdmacm-dev $(call need,ip,iproute2)
DEB = $(shell command -v apt-get)
CONFIGURE = cmake -S . -B $(BUILD) --log-level=NOTICE $(if $(MPICC),-DGCOLL_MPICC=$(MPICC)) $(CMAKE_FLAGS)
COMPILE = cmake --build $(BUILD) --parallel $(JOBS)

.PHONY: all run test stress stacks compare bench bench-ucx catalogue ptx gpu-bundle install package \
    clean configure configure-tests
.NOTPARALLEL:

all: configure
	@$(COMPILE)

run: configure
	@$(COMPILE) --target gcoll-run gcoll-bench
	$(BUILD)/bin/gcoll-run -n $(RANKS) $(BUILD)/bin/gcoll-bench -c all -b 8 -e 32M -f 16

test: configure-tests
	@$(COMPILE)
	cd $(BUILD) && ctest --output-on-failure --no-tests=error $(if $(EXCEPT),-E '^($(EXCEPT))$$')
	@grep -aF '[SKIP]' $(BUILD)/Testing/Temporary/LastTest.log || true

stress: configure-tests
	@$(COMPILE)
	tests/failure/stress.sh $(BUILD) $(SEED)

stacks:
	tests/stacks/run.sh $(BUILD)/stacks $(STACKS)

compare:
	@cmake/need.sh $(TOOLS) $(call need,python3,python3)
	python3 bench/compare/compare.py $(BUILD)/peers --docs docs

bench: TOOLS += strace
bench: configure
	@$(COMPILE) --target gcoll-run gcoll-bench footprint host-reduce profile-cost
	bench/figures.sh $(BUILD)/bin

bench-ucx:
	@cmake/need.sh $(TOOLS)
	bench/compare/ucx.sh $(BUILD)/peers/openmpi

catalogue: configure
	@$(COMPILE) --target gcoll-lab
	$(BUILD)/bin/gcoll-lab catalogue docs

ptx gpu-bundle: configure-tests
	@$(COMPILE) --target $@

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

package: TOOLS += $(if $(DEB),dpkg-dev file)
package: all
	cd $(BUILD) && cpack -G 'TGZ$(if $(DEB),;DEB)'

clean:
	rm -rf $(BUILD)

configure:
	@cmake/need.sh $(TOOLS)
	@$(CONFIGURE)

configure-tests:
	@cmake/need.sh $(TEST_TOOLS)
	@$(CONFIGURE) -DGCOLL_TESTS=ON
