# ONNXRUNTIME is the folder with include/ and lib/: an unpacked release, or a conda environment.
ONNXRUNTIME ?= /usr/local
OUTPUT ?= forecast
CFLAGS ?= -O2 -Wall -Wextra

root := $(abspath $(ONNXRUNTIME))
includes := $(addprefix -I$(root)/include,/ /onnxruntime /onnxruntime/core/session)

$(OUTPUT): forecast.c
	$(CC) $(CFLAGS) $(includes) $< -o $@ -L$(root)/lib -Wl,-rpath,$(root)/lib -lonnxruntime -lm
