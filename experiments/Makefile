# Rebuilds the figures of docs/results.md and docs/super-resolution.md from the commands alone:  make -j2 DATA=folder
# It can be stopped and started again. Everything goes into $(WORK), since it derives from real irises.

ifndef DATA
$(error Name the folder of the databases, as in: make -j2 DATA=~/irises)
endif
WORK ?= $(DATA)/iristools-work
PYTHON ?= python3
HERE := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))

SHELL := bash
.SHELLFLAGS := -o pipefail -ec
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
MAKEFLAGS += --no-builtin-rules

.PHONY: all super-resolution fusion recognition cameras trust
all: super-resolution fusion recognition cameras trust
super-resolution fusion recognition cameras trust: %: $(WORK)/%.md

include $(addprefix $(HERE)/,data.mk models.mk super-resolution.mk fusion.mk recognition.mk cameras.mk trust.mk)
