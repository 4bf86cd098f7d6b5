# Needs only Python, make and git. Everything is installed into .venv and .cache.

PYTHON ?= python3
# Without bytecode, each of the many processes that the tests start would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE
# The interpreters of `make matrix`.
PYTHON_OLDEST ?= python3.9
PYTHON_IMAGE ?= python3.12
PYTHON_NEWEST ?= python3.13
MATRIX_TESTS ?= -n 3 $(filter-out %_resilience.py %_properties.py $(foreach each,docs pages properties simulator,tests/$(each)/%),$(wildcard tests/*/test_*.py))

# Ansible finds a collection only under this path, so the checkout is linked there.
LINK := .cache/collections/ansible_collections/steady/proxmox
SITE := .cache/site
# A venv of its own, as it needs an older ansible-lint than ours.
IMPORTER := .cache/galaxy-importer
MATRIX_PACKAGES := -r requirements.txt aiohttp ansible-builder ansible-runner cmarkgfm configobj hypothesis jsonpatch jsonschema prometheus_client pytest pytest-xdist trustme
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check

# The warning is from ansible-core 2.19, which imports DSA from cryptography.
ANSIBLE := env PATH="$(CURDIR)/.venv/bin:$$PATH" ANSIBLE_COLLECTIONS_PATH="$(CURDIR)/.cache/collections" \
	ANSIBLE_HOME="$(CURDIR)/.cache/ansible" PYTHONWARNINGS="ignore:DSA is deprecated"

.PHONY: help venv demo lab lab-stop acceptance test lint site pytest molecule properties bench docs screenshot release matrix matrix-oldest matrix-image matrix-newest
.NOTPARALLEL:

help:  ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-12s %s\n", $$1, $$2}' Makefile

venv: .venv/.installed $(LINK)/galaxy.yml  ## Install the pinned development tools into .venv

.venv/.installed: requirements-dev.txt
	@test -x .venv/bin/python || $(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit( \
		"The development tools need Python 3.11 or later. Name one, as in: make PYTHON=python3.11 $(MAKECMDGOALS)")'
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	@echo 'Installing Ansible and the development tools into .venv. This can take a few minutes.'
	.venv/bin/python $(PIP_INSTALL) -r requirements-dev.txt
	@touch $@

$(LINK)/galaxy.yml:
	@mkdir -p $(dir $(LINK))
	ln -sfn ../../../.. $(LINK)

demo: venv  ## Plan, apply, apply again and find drift, on a simulated cluster
	@.venv/bin/python -m tools.demo

lab: venv  ## Start a simulated cluster for the tutorial, and print its variables
	@.venv/bin/python -m tools.background_lab start .cache/lab
	@printf '\n# The lab is running. To set these in your shell: . .cache/lab/env\n# To end it: make lab-stop\n'

lab-stop: venv  ## End that cluster
	@.venv/bin/python -m tools.background_lab stop .cache/lab

acceptance: venv  ## Try the collection on your own cluster; see docs/start/acceptance.md
	@exec .venv/bin/python -m tools.acceptance --storage="$$STORAGE" --bridge="$$BRIDGE" --ids="$$IDS" --node="$$ON_NODE" \
		--files="$$FILES" --image-url="$$IMAGE_URL" --oci-image="$$OCI_IMAGE" --ha="$$HA" --cases="$$CASES" --clean="$$CLEAN"

test: lint site pytest molecule  ## Run all four below

lint: venv  ## Run ruff, mypy and ansible-lint
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy -p ansible_collections.steady.proxmox.plugins -p tools -p tests.pvesim
	@$(ANSIBLE) ansible-lint --offline </dev/null

# In a copy: the README is the home page, and Zensical takes the .cache beside mkdocs.yml for its own.
site: venv  ## Build the manual into .cache/site/html; a broken link or anchor fails it
	@rm -rf $(SITE) && mkdir -p $(SITE)/pages
	@cp -R README.md CHANGELOG.md docs examples $(SITE)/pages && cp mkdocs.yml $(SITE)
	.venv/bin/zensical build --strict --config-file $(SITE)/mkdocs.yml
	@echo 'To read it: python3 -m http.server --bind 127.0.0.1 --directory $(SITE)/html'

# Three workers keep two cores busy, as some tests wait.
pytest: venv  ## Run the tests
	.venv/bin/pytest -n 3

molecule: venv  ## Run the role's molecule scenario
	@trap '$(ANSIBLE) molecule destroy' INT TERM; $(ANSIBLE) molecule test </dev/null

# The longest tests come first, so that both workers end at about the same time.
properties: venv  ## Run the property tests with 20,000 examples, and every interruption
	PROPERTY_EXAMPLES=20000 INTERRUPTION_STRIDE=1 .venv/bin/pytest -n 2 --dist worksteal \
		tests/properties/test_*.py tests/*/*_properties.py \
		tests/engine/test_interruption_resilience.py tests/addresses/test_address_ranges_resilience.py

bench: venv  ## Measure against community.proxmox
	.venv/bin/python -m tests.benchmark

docs: venv  ## Write docs/reference again from the source
	.venv/bin/python -m tools.reference

screenshot: venv  ## Regenerate docs/images/plan.png; needs Chromium
	.venv/bin/python -m tests.pages.screenshot

# The importer only logs what it dislikes short of a refusal, so its log decides. One warning is untrue: with the
# collections path that the importer gives it, ansible-lint finds no playbook by its full name.
release: venv $(IMPORTER)/.installed  ## Build the tarball into dist, and check it as Galaxy would
	rm -rf dist
	@$(ANSIBLE) ansible-galaxy collection build --output-path dist </dev/null
	@cd $(IMPORTER) && PATH="$$PWD/bin:$$PATH" GALAXY_IMPORTER_ANSIBLE_LOCAL_TMP="$$PWD/tmp" \
		python -m galaxy_importer.main "$(CURDIR)"/dist/*.tar.gz </dev/null | tee log
	@grep -q 'completed successfully' $(IMPORTER)/log
	@! grep -E '^(WARNING|ERROR)' $(IMPORTER)/log | grep -vE 'Failed to find steady\.proxmox\.\w+ playbook'
	.venv/bin/pytest -q tests/tools/test_install_in_ansible.py

$(IMPORTER)/.installed: | venv
	.venv/bin/python -m venv $(IMPORTER)
	$(IMPORTER)/bin/python $(PIP_INSTALL) galaxy-importer==0.4.44
	@touch $@

matrix: $(LINK)/galaxy.yml  ## Test on ansible-core 2.15 with Python 3.9, on that of AWX's image, and on the newest
	@$(MAKE) --no-print-directory --keep-going matrix-oldest matrix-image matrix-newest

matrix-oldest: INTERPRETER = $(PYTHON_OLDEST)
matrix-oldest: CORE = ansible-core~=2.15.0
matrix-image: INTERPRETER = $(PYTHON_IMAGE)
matrix-image: CORE = $(shell grep -o 'ansible-core[^ ]*' awx/execution-environment.yml)
matrix-newest: INTERPRETER = $(PYTHON_NEWEST)
matrix-newest: CORE = ansible-core
matrix-oldest matrix-image matrix-newest: $(LINK)/galaxy.yml
	@test -x .cache/$@/bin/pip || $(INTERPRETER) -m venv .cache/$@ || { \
		echo "$(INTERPRETER) does not run. Name the interpreters: make matrix PYTHON_OLDEST=... PYTHON_IMAGE=... PYTHON_NEWEST=..."; exit 1; }
	.cache/$@/bin/python $(PIP_INSTALL) --upgrade '$(CORE)' $(MATRIX_PACKAGES)
	@.cache/$@/bin/python -c 'import platform, ansible.release as core; \
		print("ansible-core", core.__version__, "on Python", platform.python_version())'
	.cache/$@/bin/pytest $(MATRIX_TESTS)
