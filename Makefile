PYTHON ?= python3
BIN := .venv/bin
TRANSFORMERS5 := transformers==5.27.1 tokenizers==0.23.3 huggingface_hub==2.8.0

.PHONY: demo test test-all test-transformers5 test-lowest lint bench bench-gpu benchmark studies reference leaderboard

demo: .venv/ready
	$(BIN)/textsiege run

# A process for each core, with one thread each. A file's tests share their trained models.
PYTEST := OMP_NUM_THREADS=1 TOKENIZERS_PARALLELISM=false $(BIN)/pytest --ignore tests/benchmarks \
	--numprocesses logical --maxprocesses 4 --dist loadfile

test: .venv/ready
	$(PYTEST) -m 'not long' $(ARGS)

test-all: test
	$(PYTEST) -m long $(ARGS)

test-transformers5: build/transformers5/ready
	PYTHONPATH=$(CURDIR)/build/transformers5 $(PYTEST) -m 'not long' $(ARGS)

# An overlay on .venv. The packages that transformers 5 shares with it keep their versions.
build/transformers5/ready: .venv/ready
	rm -rf $(@D) && mkdir -p $(@D)
	$(BIN)/pip freeze --exclude-editable | grep == | grep -Eiv '^(transformers|tokenizers|huggingface.hub)==' > $(@D)/pins.txt
	$(BIN)/pip install --quiet --no-warn-conflicts --target $(@D) --constraint $(@D)/pins.txt $(TRANSFORMERS5)
	touch $@

test-lowest:
	PYTHON=$(PYTHON) .ci/lowest $(ARGS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy studies docs
	PYTHONPATH=tests/.ns $(BIN)/lint-imports

# docs/performance.md lists the settings, such as ARGS='-k training --benchmark-compare'.
BENCH := $(BIN)/pytest tests/benchmarks --benchmark-only --benchmark-autosave --benchmark-columns=min

bench benchmark: .venv/ready
	$(BENCH) -m 'not cuda' $(ARGS)

bench-gpu: .venv/ready
	$(BIN)/python -c 'import torch; print(torch.cuda.get_device_name())'
	$(BENCH) -m cuda $(ARGS)

# docs/findings.md describes these. ARGS goes to each run.
SIZE ?= cpu
STUDIES ?= $(basename $(notdir $(sort $(wildcard studies/$(SIZE)/*.toml))))

studies: $(addprefix study-,$(STUDIES))

# sst2.typos runs in sst2's folder, and so attacks the same models.
study-%: .venv/ready
	$(BIN)/textsiege run studies/$(SIZE)/$*.toml --out runs/$(SIZE)/$(basename $*) $(ARGS)
	$(BIN)/textsiege export runs/$(SIZE)/$(basename $*) --out studies/results

SMS := data/sms_spam
study-sms-spam: $(SMS)/train.csv
study-sms-spam.retrained: $(SMS)/successes.jsonl

$(SMS)/train.csv: | .venv/ready
	$(BIN)/python studies/sms_split.py

$(SMS)/successes.jsonl: $(SMS)/train.csv
	$(BIN)/textsiege run studies/sms_harvest.toml --out runs/sms_harvest
	cp runs/sms_harvest/report/successes.jsonl $@

data/hate/train.csv data/ag_news/train.csv data/imdb/train.csv: data/%/train.csv: | .venv/ready
	$(BIN)/python studies/$*_files.py

study-harden-sms: $(SMS)/train.csv runs/cpu/harden-sms/model
study-harden-hate: data/hate/train.csv runs/cpu/harden-hate/model
study-harden-distilbert: runs/cpu/harden-distilbert/model

SIB200 := $(addprefix study-harden-sib200-,ar de en ru zh)
$(SIB200): study-%: data/sib200/original runs/cpu/%/model

data/sib200/original: | .venv/ready
	$(BIN)/textsiege run studies/sib200_model.toml --out runs/sib200_model
	mkdir -p $(@D) && cp -r runs/sib200_model/models/* $@

runs/cpu/harden-%/model: | .venv/ready
	$(BIN)/python studies/harden.py studies/cpu/harden-$*.toml $(@D)

study-ag-news study-ag-news.attacks study-ag-news.released-code study-ag-news.searches: data/ag_news/train.csv
study-imdb: data/imdb/train.csv study-sst2

ifeq ($(SIZE),gpu)
study-sst2 study-ag-news: data/all-MiniLM-L6-v2-float16 data/neighbours.jsonl
endif

data/neighbours.jsonl: data/ag_news/train.csv
	$(BIN)/python studies/neighbours_file.py

data/all-MiniLM-L6-v2-float16: | .venv/ready
	$(BIN)/python studies/float16_backbone.py

study-bert-ner: data/textflint/swap_longer.conll

data/textflint/swap_longer.conll: | .venv/ready
	$(BIN)/python studies/textflint_files.py

$(addprefix study-,arts semeval semeval.longer colake rocore ncbi sciad): data/sciad/dictionary.jsonl

data/sciad/dictionary.jsonl: | .venv/ready
	$(BIN)/python studies/span_files.py

reference: .venv/ready
	$(BIN)/python docs/reference.py

leaderboard: .venv/ready
	rm -rf studies/leaderboard
	$(BIN)/textsiege report studies/results --out studies/leaderboard
	ls studies/results > studies/leaderboard/sources.txt
	$(BIN)/python studies/findings.py

.venv/ready: pyproject.toml constraints.txt
	@echo 'Installing into .venv, which takes a few minutes the first time.'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	PYTHONWARNINGS='ignore:Editable installation' $(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
